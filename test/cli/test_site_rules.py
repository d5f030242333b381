"""The settings that real Slurm sites have, on a cluster of this file's own. No job here ever starts."""

import os

import pytest

from harness import until
from own_cluster import keep_together, own_cluster

pytestmark = keep_together(__name__)

NO_FIT, FULL, REFUSED = 3, 4, 5
PRETEND = "NodeAddr=127.0.0.1 State=CLOUD Sockets=1 CoresPerSocket=8 RealMemory=64000"
SETTINGS = f"""
EnforcePartLimits=NO
SchedulerParameters=batch_sched_delay=0,sched_interval=1,max_array_tasks=3
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
PrivateData=cloud
NodeName=t1 {PRETEND} ThreadsPerCore=2
NodeName=f1 {PRETEND} ThreadsPerCore=1 Features=fast
NodeName=s1 {PRETEND} ThreadsPerCore=1 Gres=gpu:1g.5gb:2
PartitionName=threads Nodes=t1 MaxTime=60
PartitionName=mixed Nodes=c1,f1 MaxTime=60
PartitionName=sliced Nodes=g1,s1 MaxTime=60
PartitionName=spare Nodes=c[1-2] MaxTime=5-0 PriorityTier=0
PartitionName=lab Nodes=c1 MaxTime=9-0 Hidden=YES OverSubscribe=EXCLUSIVE
PartitionName=ours Nodes=c1 MaxTime=60 AllowAccounts=proj1
PartitionName=theirs Nodes=c1 MaxTime=60 AllowAccounts=proj2
"""
ACCOUNTING = """
modify qos normal set MaxTRESPerUser=cpu=40
add qos small MaxTRES=cpu=16,gres/gpu=1 MaxWall=30
add qos thin MaxTRESPerNode=cpu=4 MinTRES=cpu=2
add qos strict MaxTRES=cpu=2 Flags=DenyOnLimit
add qos long MaxWall=4-0 MaxTRES=cpu=10 Flags=PartitionTimeLimit
add qos few MaxSubmitJobsPerUser=2
add account dept Parent=proj1 MaxTRES=cpu=6 GrpTRES=mem=20G
add account sub Parent=dept
add account capped
add user rqalice Account=sub
add user rqalice Account=capped MaxSubmitJobs=2
modify user rqalice set qos+=small,thin,strict,long,few
"""
# A header, the limit that rq names, and the reason for which Slurm leaves the job waiting.
NEVER_START = [
    ("-q small -t 5 -c 17", "MaxTRES of the QOS small", "QOSMaxCpuPerJobLimit"),
    ("-q small -t 5 -p gpu --gres=gpu:2", "MaxTRES of the QOS small", "QOSMaxGRESPerJob"),
    ("-q small -t 5 -p normal --exclusive", "MaxTRES of the QOS small", "QOSMaxCpuPerJobLimit"),
    ("-q small -p normal", "MaxWall of the QOS small", "QOSMaxWallDurationPerJobLimit"),
    ("-q thin -c 5", "MaxTRESPerNode of the QOS thin", "QOSMaxCpuPerNode"),
    ("-q thin -p normal", "MinTRES of the QOS thin", "QOSMinCpuNotSatisfied"),
    ("-n 41", "MaxTRESPerUser of the QOS normal", "QOSMaxCpuPerUserLimit"),
    ("-A sub -c 7", "MaxTRES of your association with the account sub", "AssocMaxCpuPerJobLimit"),
    ("-A sub --mem 21G -p bigmem", "GrpTRES of the account dept", "AssocGrpMemLimit"),
    ("-p normal -t 2-0", "MaxTime of the partition", "PartitionTimeLimit"),
    ("-p debug -N 2", "MaxNodes of the partition", "PartitionNodeLimit"),
    ("-p theirs -A proj1", "AllowAccounts of the partition", "artition"),
]


@pytest.fixture(scope="module")
def cluster():
    with own_cluster(SETTINGS) as own:
        for change in ACCOUNTING.strip().split("\n"):
            own.admin("sacctmgr", "-i", *change.split())
        until(lambda: "MaxSubmitJobs=2" in own.admin("scontrol", "show", "assoc_mgr", "flags=assoc"))
        yield own


@pytest.fixture
def user(rq, cluster):
    yield cluster.enter(rq)
    cluster.admin("scancel", "--user", rq.user)


def script(user, header):
    return user.write("job.sh", f"#!/bin/sh\n#SBATCH {header}\ntrue\n")


def plan(user, header, status=0):
    return user.match(script(user, header), status=status)


def save_profile(user):
    user.profile(user.run("rq-match", "--discover").stdout)


def submit_held(user, *argv, status=0):
    return user.submit_all("--directive", "--hold", *argv, "--", "true", status=status)


def test_a_job_that_slurm_would_accept_and_never_start_fits_nowhere(user):
    ids = [user.run("sbatch", "--parsable", script(user, header)).stdout.strip() for header, _, _ in NEVER_START]
    for saved in (False, True):
        for header, limit, _ in NEVER_START:
            if not (saved and "theirs" in header):
                assert limit in " ".join(plan(user, header, status=NO_FIT)["reasons"]), header
        save_profile(user)
    user.run("rq-match", "--check")
    for job, (header, _, reason) in zip(ids, NEVER_START):
        until(lambda: reason in user.run("squeue", "-h", "-j", job, "-o", "%r").stdout, header, seconds=30)


def test_a_job_within_its_own_limits_fits_where_sbatch_would_put_it(user):
    for header in ("--mem 3G -t 5", "-n 40", "-q small -t 30 -c 16", "-A sub -c 6", "-A sub -q long -c 10",
                   "-q long -t 3-0", "-p normal -t 3-0 --time-min 10"):
        assert " in partition normal" in user.run("sbatch", "--test-only", script(user, header)).stderr
        assert plan(user, header)["queue"] == "normal", header


def test_slurm_has_the_last_word_on_what_it_checks_itself(user):
    assert "QOSMaxCpuPerJobLimit" in user.run("rq-submit", script(user, "-q strict -c 3"), status=REFUSED).stderr


def test_subaccounts_are_let_in_as_this_release_does(user, cluster):
    inherits = cluster.version >= (23, 2)
    assert plan(user, "-A sub -p ours", status=None)["status"] == ("placed" if inherits else "no_fit")


def test_special_partitions_take_only_the_jobs_that_need_them(user):
    assert plan(user, "--mem 3G -t 36:00:00")["queue"] == "bigmem"
    spare = plan(user, "-t 3-0")
    assert spare["queue"] == "spare" and "pre-emptible" in spare["reasons"][0]
    assert plan(user, "-t 6-0", status=NO_FIT)["status"] == "no_fit"
    assert [plan(user, "-t 6-0 -p lab")[key] for key in ("queue", "cores")] == ["lab", 32]
    assert plan(user, "-C fast")["queue"] == "mixed"


def test_a_core_with_two_threads_counts_as_two(user):
    assert plan(user, "-p threads")["cores"] == 2
    assert "using 2 processors" in user.run("sbatch", "--test-only", "job.sh").stderr


def test_a_queue_for_one_type_of_gpu_asks_for_it(user):
    for queue, wanted in (("sliced*", "a100:1"), ("sliced-1g.5gb", "1g.5gb:1")):
        assert wanted in user.run("rq-submit", "--dry-run", "--gpus", 1, "--queue", queue, "--", "true").stdout


def test_a_batch_is_split_at_max_array_tasks(user):
    submit_held(user, "--count", 5)
    assert len({job["job_id"].split("_")[0] for job in user.jobs()}) == 2


@pytest.mark.parametrize("saved", [False, True])
def test_a_cap_on_a_partition_is_a_limit_beside_the_users_own(user, saved):
    found = user.run("rq-match", "--discover").stdout if saved else ""
    user.profile(found, "[[limit]]\njobs = 7")
    assert submit_held(user, "--queue", "debug", "--count", 6, status=FULL).count(None) == 1
    assert submit_held(user, "--count", 3, status=FULL).count(None) == 1
    assert "MaxSubmitJobsPerUser of the partition's QOS debug" in user.run("rq-watch").stdout
    assert "debug" in user.run("rq-watch", "--status").stdout


@pytest.mark.parametrize("capped", [("--qos", "few"), ("--account", "capped")])
def test_a_cap_holds_back_only_the_jobs_of_its_qos_or_account(user, capped):
    submit_held(user, "--count", 2)
    submit_held(user, *capped)
    assert submit_held(user, *capped, "--count", 2, status=FULL).count(None) == 1
    submit_held(user, *capped, "--defer")
    submit_held(user)
    user.run("rq-watch")
    assert [job["state"] for job in user.jobs()].count("deferred") == 1


def test_a_job_waits_for_a_full_default_partition_rather_than_take_special_nodes(user):
    user.profile('[[limit]]\npartition = ["normal"]\njobs = 1')
    answers = user.records("rq-match", "--mem", "3G", "--time", "2h", "--count", 2, status=FULL)
    assert [answer["status"] for answer in answers] == ["placed", "full"]


def test_a_raised_limit_is_soon_known(user, cluster):
    def raise_to(cores):
        cluster.admin("sacctmgr", "-i", "modify", "qos", "long", "set", f"MaxTRES=cpu={cores}")

    plan(user, "-q long -c 11", status=NO_FIT)
    raise_to(11)
    user.run("rq-match", "--discover")
    plan(user, "-q long -c 11")
    raise_to(10)
    (cached,) = user.home.glob(".cache/rq/*.toml")
    os.utime(cached, (0, cached.stat().st_mtime - 1000))
    plan(user, "-q long -c 11", status=NO_FIT)
