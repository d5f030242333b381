"""Limits, budgets and deferred jobs."""

import time

import pytest

from harness import SMALL, until
from histories import remember

FOREVER = ["--", "sleep", 600]
GATED = ["--", "sh", "-c", "until [ -e go$RQ_ID ] || [ -e go ]; do sleep 0.1; done"]


def statuses(rq, *flags):
    return [plan["status"] for plan in rq.records("rq-match", *flags, status=None)]


@pytest.mark.parametrize("cap, room", [("cores = 5", 2), ('mem = "3G"', 3), ("jobs = 4", 4), ("pending = 1", 1)])
def test_each_measure_is_counted(local, cap, room):
    local.use_site(f"[[limit]]\n{cap}")
    assert statuses(local, "--cores", 2, "--mem", "1G", "--count", 5) == ["placed"] * room + ["full"] * (5 - room)


def test_gpus_are_counted_and_a_job_without_any_passes(local):
    local.use_site("[queue.gpu]\nmax_gpus = 4\n[[limit]]\ngpus = 2")
    rows = local.records("rq-match", "--batch", "-", stdin="gpus\n2\n1\n0\n", status=4)
    assert [row["status"] for row in rows] == ["placed", "full", "placed"]


@pytest.mark.parametrize("key", ["class", "account", "user"])
def test_a_limit_covers_only_its_own(local, key):
    local.use_site(f'[[limit]]\n{key} = "a*"\njobs = 1')
    local.submit(f"--{key}", "ann", *FOREVER)
    local.submit_all(f"--{key}", "ann", *FOREVER, status=4)
    local.submit_all(f"--{key}", "bob", "--count", 2, *FOREVER)
    assert statuses(local, f"--{key}", "amy") == ["placed" if key == "user" else "full"]


def test_a_full_queue_gives_way_to_the_next_best(local):
    local.use_site('[[limit]]\nqueue = "small"\ncores = 2')
    jobs = local.submit_all(*SMALL, "--count", 3, *FOREVER)
    assert [job["queue"] for job in local.jobs(*jobs)] == ["small", "small", "large"]
    (limit,) = local.watch("limit").values()
    assert (limit["used"], limit["allowed"]) == (2, 2)


def test_more_than_a_limit_could_ever_allow_is_no_fit_unless_the_limit_is_conditional(local):
    local.use_site("[[limit]]\ncores = 2")
    assert local.match("--cores", 3, status=3)["status"] == "no_fit"
    local.use_site('[[limit]]\ncores = 2\nwhen = "Mon-Sun"')
    assert local.match("--cores", 3, status=4)["status"] == "full"


def test_a_window_follows_the_local_clock_across_midnight(local):
    local.use_site('[[limit]]\ncores = 1\nwhen = "22:00-06:00"')
    hour = time.gmtime().tm_hour

    def at(wanted):
        return local.match("--cores", 2, env={"TZ": f"XXX{(hour - wanted + 12) % 24 - 12:+d}"}, status=None)["status"]

    assert [at(22), at(2), at(6), at(20)] == ["full", "full", "placed", "placed"]


def test_a_budget_counts_what_was_used_and_what_may_still_be(local):
    local.use_site('[[limit]]\ncore_hours = 20\nperiod = "30d"')
    remember(local, dict(cores=4, hours=3), dict(cores=4, hours=3, start=int(time.time()) - 40 * 86400))
    local.submit("--cores", 2, "--time", "3h", *FOREVER)
    assert statuses(local, "--time", "1h", "--count", 3) == ["placed", "placed", "full"]
    assert statuses(local, "--time", "21h") == ["no_fit"]
    assert "--time" in local.match(status=3)["reasons"][0]
    (budget,) = local.records("rq-usage", "budgets")
    assert (budget["allowed"], budget["spent"]) == (20, pytest.approx(12, abs=0.1))
    assert "core_hours" in local.run("rq-usage").stdout


def test_a_stale_ledger_keeps_nobody_out_unless_it_is_too_soon_to_ask(slurm):
    slurm.use_site("[[limit]]\njobs = 1", 'poll_interval = "1h"')
    held = slurm.job(slurm.submit(*SMALL, *slurm.site.hold(slurm), "--", "true"))
    slurm.run("scancel", held["job_id"])
    held = slurm.job(slurm.submit(*SMALL, *slurm.site.hold(slurm), "--", "true"))
    slurm.run("scancel", held["job_id"])
    slurm.submit_all(*SMALL, "--", "true", status=4)


@pytest.mark.parametrize("site", ["local", "slurm"], indirect=True)
def test_64_processes_racing_for_20_cores_get_exactly_20(site):
    site.use_site("[[limit]]\ncores = 20", 'poll_interval = "1h"')
    flags = site.site.hold(site) if site.site.real else []
    racers = [site.start("rq-submit", *SMALL, *flags, *FOREVER) for _ in range(64)]
    said = "".join(racer.communicate()[1] for racer in racers)
    assert sorted(racer.returncode for racer in racers) == [0] * 20 + [4] * 44, said
    assert len(site.jobs()) == 20 and "locked" not in said


def test_a_deferred_job_runs_later_with_the_script_folder_and_environment_it_was_given(local):
    local.use_site("[[limit]]\njobs = 1")
    first = local.submit(*GATED)
    local.write("there/job.sh", "#!/bin/sh\necho $GIVEN $1 ${LATER-unset} >seen")
    second = local.submit("--defer", "job.sh", "word", cwd=local.home / "there", env={"GIVEN": "then"})
    (local.home / "there/job.sh").unlink()
    assert local.job(second)["state"] == "deferred"
    local.write("go", "")
    local.run("rq-watch", "--wait", first, second, env={"LATER": "now"})
    assert local.read("there/seen") == "then word unset\n"


def test_deferred_jobs_go_oldest_first_and_small_ones_do_not_overtake_for_ever(local):
    local.use_site("[[limit]]\ncores = 2")
    running = local.submit(*GATED)
    wide = local.submit("--defer", "--cores", 2, *GATED)
    narrow = local.submit("--defer", *GATED)
    local.run("rq-watch")
    assert [job["state"] for job in local.jobs(wide, narrow)] == ["deferred"] * 2
    local.write(f"go{running}", "")
    local.watch_until(wide, "running")
    assert local.job(narrow)["state"] == "deferred"
    local.write("go", "")
    local.wait(narrow)


def test_one_users_deferred_jobs_do_not_hold_back_anothers(local):
    local.use_site('[[limit]]\nuser = "*"\njobs = 1\n[[limit]]\ncores = 6')
    local.submit_all("--user", "ann", "--defer", "--count", 9, *FOREVER)
    assert local.job(local.submit("--user", "bob", "--defer", *FOREVER))["state"] != "deferred"


@pytest.mark.unsanitized
def test_10000_jobs_drain_through_a_limit_of_500(local):
    """Jobs that wait behind a blocker are cancelled, in place of running to their end."""
    local.site.hold(local)
    local.use_site('[[limit]]\nclass = "many"\njobs = 500')
    jobs = local.submit_all("--class", "many", "--defer", "--count", 10_000, "--", "true")
    for sent in range(0, 1500, 500):
        waiting = [job for (job,) in local.sql("SELECT id FROM jobs WHERE class = 'many' AND state = 'pending'")]
        assert waiting == jobs[sent:sent + 500]
        local.run("rq-submit", "--cancel", "class=many", "state=pending")
        until(lambda: local.run("rq-watch", "--quiet") and local.job(jobs[sent + 500])["state"] == "pending")
    assert local.sql("SELECT count(*) FROM jobs WHERE state = 'deferred'") == [(8000,)]
