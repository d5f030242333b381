"""--continue and --warn: going on after a time limit or pre-emption."""

import re

import pytest

from harness import SMALL, until
from own_cluster import own_cluster
from packing import start_requeued_job

# It needs three runs, and saves its work when it is warned.
CHECKPOINTS = """
    #!/bin/bash
    trap 'echo "saved $RQ_ATTEMPT"; exit 1' USR1
    echo "run $RQ_ATTEMPT with $RQ_TIME_S"
    ((RQ_ATTEMPT == 3)) && exit
    while :; do sleep 0.1; done
"""
WARNED_AT_ONCE = ["--mem", "200M", "--time", "5m", "--warn", "USR1@296s"]
STORY = "run 1 with 300\nsaved 1\nrun 2 with 300\nsaved 2\nrun 3 with 300\n"


def test_a_warned_job_goes_on_under_its_id_and_in_its_log(site):
    site.write("job.sh", CHECKPOINTS)
    (job,) = site.wait(site.submit(*WARNED_AT_ONCE, "--continue", 5, "job.sh"))
    assert site.sql("SELECT state FROM attempts") == [("timeout",), ("timeout",), ("completed",)]
    assert site.read(job["output"]) == STORY
    assert site.sql("SELECT count(DISTINCT output) FROM attempts") == [(1,)]


def test_tasks_of_an_array_or_a_pack_go_on_too(local):
    local.write("job.sh", CHECKPOINTS)
    ids = local.submit_all(*WARNED_AT_ONCE, "--continue", 2, "--count", 2, "job.sh")
    ids += local.submit_all(*WARNED_AT_ONCE, "--continue", 2, "--count", 2, "--pack", "20m", "job.sh")
    assert [local.read(job["output"]) for job in local.wait(*ids)] == [STORY] * 4


def test_a_job_that_is_killed_at_its_limit_goes_on_until_its_count_is_used_up(local):
    local.use_site('[class.long]\ncontinue = 1\nwarn = "USR1@1h"')
    (job,) = local.wait(local.submit("--class", "long", "--time", "1s", "--", "sleep", 60), status=7)
    assert (job["state"], job["attempts"], job["time_s"]) == ("timeout", 2, 1)
    (waste,) = local.records("rq-usage", "waste")
    assert 0 < waste["failed_core_hours"] < waste["core_hours"]
    local.run("rq-submit", "--again", job["id"], "--continue", 0, "--wait", status=7)
    assert local.job(job["id"])["attempts"] == 3


def test_a_class_s_warning_is_left_out_for_a_task_that_is_too_short_for_it(local):
    local.use_site('[class.long]\nwarn = "USR1@1h"')
    ids = local.submit_all(*SMALL, "--class", "long", "--pack", "20m", "--count", 1, "--", "sleep", 1)
    assert [job["state"] for job in local.wait(*ids)] == ["completed"]


def test_a_failure_before_the_warning_and_a_success_after_it_are_final(local):
    early = local.submit(*SMALL, "--warn", "USR1@1m", "--continue", 3, "--", "false")
    late = local.submit(*WARNED_AT_ONCE, "--continue", 3, "--", "sh", "-c", "trap 'exit 0' USR1; sleep 60 & wait")
    jobs = local.wait(early, late, status=7)
    assert [(job["state"], job["attempts"]) for job in jobs] == [("failed", 1), ("completed", 1)]


@pytest.mark.parametrize("flags, complaint", [
    (["--warn", "USR1"], "write it as USR1@5m"),
    (["--warn", "KILL@1m", "--time", "1h"], "not a signal that rq can warn with"),
    (["--warn", "USR1@5m", "--time", "5m"], "needs a longer limit"),
    (["--warn", "USR1@5m"], "give --time"),
    (["--pack", "30"], "30m"),
])
def test_a_mistake_is_named_and_nothing_is_submitted(local, flags, complaint):
    assert complaint in local.run("rq-submit", *flags, "--", "true", status=2).stderr
    assert not local.jobs()


@pytest.mark.parametrize("site", [pytest.param("htcondor", marks=pytest.mark.cluster)], indirect=True)
def test_the_warning_reaches_a_job_without_a_shared_file_system(site):
    site.use_site("[site.htcondor]\nshared_filesystem = false")
    site.write("job.sh", CHECKPOINTS)
    (job,) = site.wait(site.submit(*WARNED_AT_ONCE, "--continue", 2, "job.sh"))
    assert job["attempts"] == 3


PREEMPTION = """
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
PartitionName=cancels Nodes=m1 PriorityTier=1 PreemptMode=CANCEL
PartitionName=requeues Nodes=m1 PriorityTier=1 PreemptMode=REQUEUE
PartitionName=urgent Nodes=m1 PriorityTier=9 PreemptMode=OFF
"""


@pytest.mark.cluster
@pytest.mark.on_slurm
def test_a_job_runs_once_more_whether_slurm_cancels_it_requeues_it_or_loses_its_node(rq):
    with own_cluster(PREEMPTION) as cluster:
        cluster.enter(rq)
        rq.profile('[site]\npoll_interval = "0s"\n[queue.cancels]\n[queue.requeues]\n[queue.normal]')
        rq.write("job.sh", '#!/bin/sh\necho "run $RQ_ATTEMPT"\n[ -e preempted ] || sleep 600\n')
        ids = [rq.submit(*SMALL, "--queue", queue, *flags, "job.sh") for queue, flags in [
            ("cancels", ["--continue", 1]), ("cancels", ["--retry", 1]), ("requeues", ["--continue", 1]),
            ("cancels", ["--retry", 1, "--pack", "20m", "--count", 1]), ("cancels", [])]]
        for job in ids:
            output = rq.watch_until(job, "running")["output"]
            until(lambda: (rq.home / output).exists() and rq.read(output))
        rq.run("sbatch", "-p", "urgent", "--exclusive", "--mem", 0, "--wait", "--wrap", "touch preempted")
        start_requeued_job(rq, rq.job(ids[2])["job_id"])
        jobs = rq.wait(*ids, status=7)
        assert [(job["state"], job["attempts"]) for job in jobs] == [("completed", 2)] * 4 + [("failed", 1)]
        assert [re.findall(r"run \d", rq.read(jobs[at]["output"])) for at in (0, 2, 3)] == [["run 1", "run 2"]] * 3
        assert rq.sql("SELECT count(DISTINCT submission) FROM attempt WHERE job = ?", ids[2]) == [(1,)]

        stay = ["sh", "-c", "echo run; [ $RQ_ATTEMPT = 2 ] || sleep 600"]
        job = rq.submit(*SMALL, "--queue", "normal", "--retry", 1, "--no-requeue", "--", *stay)
        node = rq.watch_until(job, "running")["node"]
        cluster.admin("scontrol", "update", f"NodeName={node}", "State=DOWN", "Reason=test")
        assert rq.wait(job)[0]["attempts"] == 2
        rq.ledger.unlink()
