"""Deferred work through a Slurm's bad days, on a cluster of this file's own."""

import pytest

from harness import SMALL, until
from own_cluster import keep_together, own_cluster

pytestmark = keep_together(__name__)

SITE = '[site]\nname = "test"\npoll_interval = "0s"\ngrace = "0s"\n[queue.normal]\nmax_cores = 8\n'
NO_ROOM = '[[limit]]\njobs = 0\nwhen = "Mon-Sun"'


@pytest.fixture(scope="module")
def cluster():
    with own_cluster("MaxJobCount=12") as started:
        yield started


@pytest.fixture
def user(rq, cluster):
    cluster.enter(rq).profile(SITE)
    return rq


def defer_a_family(rq, **options):
    rq.profile(SITE, NO_ROOM)
    parent = rq.submit(*SMALL, "--defer", "--", "true", **options)
    child = rq.submit(*SMALL, "--after", parent, "--", "true")
    rq.profile(SITE)
    return parent, child


def check_that_it_waits_with_one_alert(rq, said):
    (alert,) = [event for _ in range(3) for event in rq.records("rq-watch", "--quiet")]
    assert alert["kind"] == "job_blocked" and said in alert["message"]
    assert [job["state"] for job in rq.jobs()] == ["deferred", "deferred"]
    assert said in rq.job(1)["reason"]


def check_that_it_runs_once(rq, jobs):
    rq.run("rq-watch", "--resume")
    assert [job["attempts"] for job in rq.wait(*jobs)] == [1, 1]


def test_a_drained_partition_only_delays_work(user, cluster):
    jobs = defer_a_family(user)
    cluster.admin("scontrol", "update", "PartitionName=normal", "State=DRAIN")
    try:
        check_that_it_waits_with_one_alert(user, "drain")
    finally:
        cluster.admin("scontrol", "update", "PartitionName=normal", "State=UP")
    check_that_it_runs_once(user, jobs)


def test_a_folder_that_is_away_only_delays_work(user):
    folder = user.write("work/file", "").parent
    jobs = defer_a_family(user, cwd=folder)
    folder.rename(user.home / "away")
    check_that_it_waits_with_one_alert(user, "work does not exist")
    (user.home / "away").rename(folder)
    check_that_it_runs_once(user, jobs)


def test_a_full_controller_only_delays_work(user, cluster):
    cluster.forget_jobs()
    jobs = defer_a_family(user)

    def is_full():
        with user.start("sbatch", "--hold", "--wrap", "true") as sbatch:
            complaint = sbatch.stderr.readline()
            sbatch.kill()
        return complaint

    until(is_full, "the controller to fill", pause=0)
    # A full controller is often a slow one.
    user.shim("sbatch", 'sleep 1.5; exec "$real" "$@"')
    check_that_it_waits_with_one_alert(user, "temporarily")
    cluster.forget_jobs()
    check_that_it_runs_once(user, jobs)


def test_a_job_that_got_the_id_after_the_controller_lost_its_state_is_not_ours(user, cluster):
    cluster.forget_jobs()
    ours = [user.job(user.submit(*SMALL, "--directive", "--hold", "--", "true")) for _ in range(2)]
    cluster.forget_jobs(next_id=ours[0]["job_id"])
    theirs = [user.run("sbatch", "--parsable", *flags, "--wrap", "true").stdout.strip() for flags in ([], ["--hold"])]
    assert theirs == [job["job_id"] for job in ours]
    until(lambda: "COMPLETED" in user.run("sacct", "-Xj", theirs[0]).stdout, "the other job to be in accounting")
    user.run("rq-submit", "--cancel", 2)
    first, second = user.wait(1, 2, status=7)
    # The accounting of Slurm 24.11 calls a dropped job cancelled.
    assert first["state"] in ("lost", "cancelled") and second["state"] == "cancelled"
    assert first["attempts"] == second["attempts"] == 0
    assert user.run("squeue", "-h", "-j", theirs[1], "-o", "%T").stdout == "PENDING\n"


def test_a_plain_pass_sends_a_job_as_its_own_profile_says(user):
    other = user.write("b.toml", """
        [site]
        name = "test"
        account = "proj2"
        [queue.normal]
        prologue = "export FROM=b"
        [defaults]
        cores = 4
        mem = "6G"
        [[limit]]
        jobs = 1
    """)
    alone = "mkdir running && echo $FROM $SLURM_CPUS_PER_TASK $SLURM_MEM_PER_NODE $SLURM_JOB_ACCOUNT >>got"
    jobs = user.submit_all("--profile", other.name, "--count", 3, "--defer", "--", "sh", "-c",
                           alone + " && sleep 1 && rmdir running")
    user.run("rq-watch", "--wait", *jobs, cwd="/")
    assert user.read("got") == "b 4 6144 proj2\n" * 3


def test_a_first_profile_without_a_name_keeps_the_sites_keys(user):
    (user.home / ".config/rq/profile.toml").unlink()
    keyed = [*SMALL, "--key", "once", "--", "true"]
    job = user.submit(*keyed)
    user.profile("[queue.normal]")
    assert user.submit(*keyed) == job
    user.wait(job)
