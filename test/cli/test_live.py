"""rq-match --live on every back end. Other tests use the same clusters meanwhile, so most figures are bounds."""

import pytest

from harness import SMALL, until


def live_queue(rq, name):
    return next(row for row in rq.records("rq-match", "--queues", "--live") if row["queue"] == name)


def test_every_back_end_tells_what_is_free(site):
    until(lambda: site.match("--queue", "large", "--cores", 2, *SMALL, "--live")["fits_now"], "room")
    row = live_queue(site, "large")
    assert list(row)[-4:] == ["free_cores", "free_mem_bytes", "free_gpus", "waiting"]
    assert row["free_cores"] is not None and row["waiting"] is not None


@pytest.mark.parametrize("site", ["local", pytest.param("gridengine", marks=pytest.mark.cluster),
                                  pytest.param("htcondor", marks=pytest.mark.cluster)], indirect=True)
def test_a_running_job_takes_its_cores_and_memory(site):
    cores, gigabytes = (8, 64) if site.site.name == "local" else (32, 128)
    site.watch_until(site.submit("--cores", 3, "--mem", "6G", "--time", "5m", "--", "sleep", 600), "running")

    def shows_it():
        row = live_queue(site, "large")
        return 0 < row["free_cores"] <= cores - 3 and 0 < row["free_mem_bytes"] <= (gigabytes - 6) << 30

    until(shows_it, "the snapshot to show the job")
    assert site.match("--queue", "large", "--cores", cores, *SMALL, "--live")["fits_now"] == 0


def test_what_waits_takes_the_room_first(local):
    local.watch_until(local.submit("--cores", 5, *SMALL, "--", "sleep", 600), "running")
    answer = local.run("rq-match", "--cores", 4, *SMALL, "--live")
    assert "with --cores 3 it would start now" in answer.stderr and "FITS_NOW" in answer.stdout
    assert [row["fits_now"] for row in local.records("rq-match", "--count", 4, *SMALL, "--live")] == [3, 2, 1, 0]
    local.submit("--cores", 8, *SMALL, "--", "true")
    assert (live_queue(local, "large")["free_cores"], live_queue(local, "large")["waiting"]) == (0, 1)
