"""rq-usage friction, from logs, dumps and samples, and limits that hold only while others wait."""

import time

import pytest

from dumps import HOUR, dump, epoch, row
from harness import SMALL, shared


def overall(rq, *flags, **options):
    return rq.records("rq-usage", "friction", *flags, **options)[0]


def real_log(name):
    (path,) = shared("traces/jobs").glob(f"{name}*")
    return path


@pytest.mark.parametrize("log, capacity, user, expected", [
    ("KTH", 100, 6, (49463.74, 10009.26, 9262.76, 10542.85)),
    ("KTH", 100, 3, (42398.94, 6984.21, 10271.85, 12484.92)),
    ("KTH", 100, 14, (35852.48, 9435.89, 5703.72, 11169.76)),
    ("HPC2N", 240, 1, (67088.62, 449.71, 2301.20, 1917.72)),
])
def test_real_logs_give_the_reference_figures(rq, log, capacity, user, expected):
    found = overall(rq, "--from", real_log(log), "--user", user, "--capacity", capacity, "--replay")
    figures = [found[key] for key in ("core_hours", "blocked_hours", "share_hours")]
    assert figures == pytest.approx(expected[:3], abs=0.01)
    assert found["replay_hours"] == pytest.approx(expected[3], rel=0.02)
    assert not rq.ledger.exists()


def test_the_report_has_a_verdict_a_heat_map_and_limits_that_can_be_pasted(local):
    flags = ["--from", real_log("KTH"), "--user", 6]
    shown = local.run("rq-usage", "friction", *flags).stdout
    assert all(part in shown for part in ("rough estimate", "\nWed  ", "[[limit]]"))
    assert len(local.records("rq-usage", "friction", *flags, "--week")) == 168
    local.use_site(local.run("rq-usage", "friction", *flags, "--limits").stdout)
    local.run("rq-match", "--check")
    assert local.watch("limit", "--status")


def test_a_dump_counts_waiting_from_eligibility_and_each_pool_alone(rq):
    noon = epoch("2026-01-05T12:00")
    rows = [row(1, noon, 4, cores=6), row(2, noon, 4, cores=2, User="ann"),
            row(3, noon + 4 * HOUR, 1, cores=4, User="ann", wait=4 * HOUR, Eligible="2026-01-05T14:00:00"),
            row(4, noon + 4 * HOUR, 1, User="ann", wait=4 * HOUR, Partition="gpu")]
    for cells in rows:
        cells.setdefault("Eligible", cells["Submit"])
    rq.write("dump", dump(rows, list(rows[2])))
    pools = {pool["queue"]: pool for pool in rq.records("rq-usage", "friction", "--from", "dump", "--user", "me",
                                                        "--capacity", "normal=8", "--capacity", "gpu=1")}
    assert [pools["normal"][key] for key in ("core_hours", "share_hours", "blocked_hours")] == [24, 1.5, 2]
    assert (pools["gpu"]["share_hours"], pools["all"]["share_hours"]) == (0, 1.5)
    assert overall(rq, "--from", "dump", "--user", "me")["blocked_hours"] is None
    assert "nobody" in rq.run("rq-usage", "friction", "--from", "dump", "--user", "nobody", status=2).stderr


def test_samples_cover_only_the_time_since_the_first_pass(slurm):
    began = time.time()
    slurm.run("rq-watch")
    time.sleep(1)
    found = overall(slurm, "--source", "samples", "--since", "4h")
    assert 0 < found["observed_hours"] * HOUR <= time.time() - began + 2
    assert found["coverage"] == pytest.approx(found["observed_hours"] / 4, rel=0.01)
    assert found["idle_core_hours"] == 0


def test_a_site_that_hides_other_peoples_jobs_is_not_called_quiet(slurm):
    slurm.shim("scontrol", '"$real" "$@" | sed "s/^PrivateData .*/PrivateData = jobs,usage/"')
    slurm.shim("sacct", "")
    slurm.use_site("[[limit]]\ncores = 1\nothers_waiting = 5")
    slurm.run("rq-watch")
    found = overall(slurm)
    assert found["others_hidden"] and found["share_hours"] is None and "hides" in found["verdict"]
    slurm.match(*SMALL, "--cores", 2, status=4)


def test_a_courtesy_limit_applies_until_there_is_a_sample(slurm):
    slurm.use_site("[[limit]]\ncores = 1\nothers_waiting = 1000")
    slurm.match(*SMALL, "--cores", 2, status=4)
    slurm.run("rq-watch")
    slurm.match(*SMALL, "--cores", 2)


def test_a_pass_says_why_it_could_not_sample_the_queue(slurm):
    slurm.shim("scontrol", '[[ $* == "show config" ]] || exec "$real" "$@"')
    assert "scontrol show config printed no settings" in slurm.run("rq-watch").stderr
