"""rq-watch --detach and --as-job, and site.watcher."""

import os
import re
import signal

from harness import SMALL, until

ONE_AT_A_TIME = "[[limit]]\njobs = 1"
GATED = ["--", "sh", "-c", "until [ -e go ]; do sleep 0.2; done"]


def watchers(rq):
    """The processes that hold a heartbeat. Asking for them makes no pass."""
    return rq.watch("process", "--status")


def check_that_all_finish_and_the_watcher_leaves(rq, jobs):
    until(lambda: [job["state"] for job in rq.jobs()] == ["completed"] * jobs, "the campaign", pause=1)
    until(lambda: not watchers(rq), "the watcher to leave", seconds=200, pause=1)
    assert not rq.watch("event", "--status")


def test_deferring_warns_unless_a_pass_was_made_lately(local):
    local.use_site(ONE_AT_A_TIME)
    assert "rq-watch --detach" in local.run("rq-submit", "--count", 2, "--defer", *GATED).stderr
    local.run("rq-watch")
    assert "rq-watch --detach" not in local.run("rq-submit", "--defer", "--", "true").stderr


def test_one_of_several_detached_watchers_stays_and_finishes_the_work(local):
    local.use_site(ONE_AT_A_TIME)
    local.submit_all("--count", 3, "--defer", *GATED)
    racers = [local.start("rq-watch", "--detach") for _ in range(4)]
    said = [racer.communicate()[1] for racer in racers]
    assert [racer.returncode for racer in racers] == [0] * 4
    assert sorted("a watcher already" in text for text in said) == [False, True, True, True]
    assert list(watchers(local)) == ["rq-watch --detach"]
    local.write("go", "")
    check_that_all_finish_and_the_watcher_leaves(local, 3)


def test_a_killed_watcher_raises_an_alert_and_the_next_submission_replaces_it(local):
    local.use_site(ONE_AT_A_TIME, 'watcher = "process"')
    said = local.run("rq-submit", "--count", 2, "--defer", *GATED).stderr
    os.kill(int(re.search(r"in the background, as \D*(\d+)", said)[1]), signal.SIGKILL)
    until(lambda: "rq-watch --detach" in local.run("rq-watch", "--quiet").stdout, "the alert")
    assert "in the background" in local.run("rq-submit", "--defer", "--", "true").stderr
    local.write("go", "")
    until(lambda: [job["state"] for job in local.jobs()] == ["completed"] * 3 and not watchers(local), pause=1)


def test_a_watcher_that_cannot_start_says_so_before_it_detaches(local):
    local.profile("[site]\nschedulr = 1")
    assert "schedulr" in local.run("rq-watch", "--detach", status=2).stderr


def test_a_watchers_job_finishes_a_campaign_and_counts_against_no_limit(site):
    site.use_site(ONE_AT_A_TIME, 'watcher = "job"')
    assert "will watch" in site.run("rq-submit", *SMALL, "--count", 2, "--defer", *GATED).stderr
    assert "a watcher already" in site.run("rq-watch", "--as-job").stderr
    site.write("go", "")
    check_that_all_finish_and_the_watcher_leaves(site, 2)


def test_a_watchers_job_has_a_successor_that_outlives_it(slurm):
    def listed():
        lines = slurm.run("squeue", "-h", "--name", "rq-watch", "-o", "%Z %T %i").stdout.splitlines()
        return dict(line.split()[1:] for line in lines if line.split()[0] == str(slurm.home))

    slurm.use_site(ONE_AT_A_TIME)
    slurm.submit_all(*SMALL, "--count", 2, "--defer", *GATED)
    slurm.run("rq-watch", "--as-job")
    first = until(lambda: len(jobs := listed()) == 2 and jobs, "a successor")
    slurm.run("scancel", first["RUNNING"])
    until(lambda: len(jobs := listed()) == 2 and jobs.get("RUNNING") == first["PENDING"], "its own successor")
    slurm.write("go", "")
    check_that_all_finish_and_the_watcher_leaves(slurm, 2)
    until(lambda: not listed(), "the last successor to be cancelled")


def test_a_watchers_job_hands_over_before_its_time_limit(local):
    local.use_site(ONE_AT_A_TIME + '\n[class.rq-watch]\ntime = "24s"', 'watcher = "job"')
    local.submit_all("--count", 2, "--defer", *GATED)
    places = set()

    def has_moved_on():
        places.update(record["where"] for record in watchers(local).values() if "job" not in record["where"])
        return len(places) > 1

    until(has_moved_on, "a second watcher")
    local.write("go", "")
    check_that_all_finish_and_the_watcher_leaves(local, 2)
