"""One user's week, with features mixed, on a Slurm that caps submissions, is mostly full and pre-empts."""

import pytest

from harness import G, M, until
from intercepting import intercept
from own_cluster import keep_together, own_cluster

pytestmark = keep_together(__name__)

CAP = 3
PREEMPTION = """
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
PartitionName=spare Nodes=m1 PriorityTier=0 MaxTime=1-0
PartitionName=owners Nodes=m1 PriorityTier=9 PreemptMode=OFF AllowAccounts=proj2
"""
PROFILE = """
    [site]
    poll_interval = "1s"

    [defaults]
    mem = "200M"
    time = "5m"

    [margin]
    mem_step = "50M"

    [[limit]]
    cores = 6

    [[limit]]
    core_hours = 100
    period = "1d"
"""
NOTE = "echo $0 >>runs"


def as_neighbour(cluster, *options):
    cluster.admin("sbatch", "--uid", cluster.variables["RQ_SLURM_OTHER_USER"], "-D", "/", "-o", "/dev/null", *options)


@pytest.fixture
def cluster():
    with own_cluster(PREEMPTION) as own:
        own.admin("sacctmgr", "-i", "modify", "user", own.variables["RQ_SLURM_USER"], "set", f"MaxSubmitJobs={CAP}")
        until(lambda: f"MaxSubmitJobs={CAP}" in own.admin("scontrol", "show", "assoc_mgr", "flags=assoc"))
        # Each node of the default partition keeps six cores free.
        as_neighbour(own, "--array=1-2", "-c", "26", "--mem=1G", "--wrap", "exec /bin/sleep 3000")
        yield own


def take_runs(rq):
    runs = sorted(rq.read("runs").split())
    rq.write("runs", "")
    return runs


def pack_two_stages_of_a_sheet(rq):
    """One sample is held, changed and released. Another fails, and brings its child back when it runs again."""
    rq.write("sheet.csv", "name\na\nb\nc\nd\n")
    packed = ["--each", "sheet.csv", "--pack", "10m", "--pack-cores", 2]
    first = rq.submit_all(*packed, "--hold", "--class", "first", "--key", "first-{name}", "--",
                          "sh", "-c", f"{NOTE}; [ $0 != d1 ] || [ -e mended ]", "{name}1")
    second = rq.submit_all(*packed, "--class", "second", "--key", "second-{name}", "--after", "key=first-{name}", "--",
                           "sh", "-c", NOTE, "{name}2")
    rq.run("rq-submit", "--update", "key=first-a", "--mem", "600M")
    rq.run("rq-submit", "--release", "key=first-b,first-c,first-d")
    rq.wait(*second[1:], status=7)
    assert take_runs(rq) == ["b1", "b2", "c1", "c2", "d1"]
    rq.write("mended", "")
    rq.run("rq-submit", "--again", "state=failed")
    rq.run("rq-submit", "--release", "all")
    jobs = rq.wait(*first, *second)
    assert take_runs(rq) == ["a1", "a2", "d1", "d2"]
    assert all(job["pack"] for job in jobs) and jobs[0]["mem_bytes"] == 600 * M


def leave_arrays_over_the_cap_to_a_watcher(rq):
    ids = rq.submit_all("--array", "1-7", "--defer", "--measure", "--class", "measured", "--mem", "1G", "--",
                        "sh", "-c", "echo plain$RQ_INDEX >>runs; sleep 1")
    ids += rq.submit_all("--array", "1-3", "--pack", "10m", "--", "sh", "-c", "echo packed$RQ_INDEX >>runs")
    rq.run("rq-watch", "--detach")
    until(lambda: {job["state"] for job in rq.jobs(*ids)} == {"completed"}, "the watcher to see all through", pause=1)
    assert take_runs(rq) == [f"packed{index}" for index in range(1, 4)] + [f"plain{index}" for index in range(1, 8)]


def size_a_job_by_what_was_measured(rq):
    (job,) = rq.wait(rq.submit("--class", "measured", "--mem", "auto", "--measure", "--", "true"))
    assert 32 * M < job["mem_bytes"] < G / 4


def see_only_what_concerns_a_job(rq):
    """The partition that pre-empts shares no node with the default one."""
    held = rq.run("rq-submit", "--hold", "--", "true")
    assert "pre-emptible" not in held.stderr
    caps = [line.split("  ")[0] for line in rq.run("rq-watch").stdout.splitlines() if line.startswith("MaxSubmitJobs")]
    assert caps == ["MaxSubmitJobs of your association with the account proj1: jobs"]
    rq.run("rq-submit", "--cancel", held.stdout.strip())


def outlast_preemption(rq, cluster):
    stay = ["sh", "-c", f"{NOTE}; [ $RQ_ATTEMPT = 2 ] || sleep 600"]
    ids = [rq.submit("-p", "spare", "--defer", "--continue", 1, "--measure", "--", *stay, "continued"),
           rq.submit("-p", "spare", "--defer", "--retry", 1, "--", *stay, "retried"),
           rq.submit("-p", "spare", "--continue", 1, "--pack", "10m", "--count", 1, "--", *stay, "packed")]
    child = rq.submit("--after", ",".join(map(str, ids)), "--", "sh", "-c", NOTE, "child")
    for job in ids:
        rq.watch_until(job, "running")
    until(lambda: len(rq.read("runs").split()) == len(ids), "the jobs to begin")
    as_neighbour(cluster, "-p", "owners", "--exclusive", "--mem=0", "--wrap", "true")
    assert [job["attempts"] for job in rq.wait(*ids, child)] == [2, 2, 2, 1]
    assert take_runs(rq) == ["child", *sorted(["continued", "packed", "retried"] * 2)]


def pack_a_workflow_that_is_over_the_limit(rq):
    intercept(rq, """
        for step in {1..8}; do parents+=:$(sbatch --parsable -J step -c 2 --wrap "echo step$step >>runs"); done
        sbatch -J last -d "afterok$parents" --wrap 'wc -l <runs >steps_before_last'
    """, "--pack", "10m", "--wait")
    assert take_runs(rq) == [f"step{step}" for step in range(1, 9)] and rq.read("steps_before_last") == "8\n"
    assert max(pack["cores"] for pack in rq.jobs("pool=(pack)")) <= 6


def check_the_books_and_prune_them(rq):
    rq.run("rq-watch", "--wait", "all", status=None)

    def total():
        return rq.records("rq-usage", "--since", "all")[0]["core_hours"]

    def agreed_core_hours():
        rq.run("rq-watch", "--quiet")
        billed = sum(map(int, rq.run("sacct", "-nPXD", "-S", "now-1days", "-o", "cputimeraw").stdout.split())) / 3600
        return total() == pytest.approx(billed, abs=1e-5) and billed

    billed = pytest.approx(until(agreed_core_hours, "the core-hours to be sacct's", pause=1), abs=1e-4)
    # A pre-empted task may die after Slurm has stopped billing its pack. Waste counts that, and no idle time below 0.
    unbilled = -sum(min(pack["core_hours"], 0) for pack in rq.jobs("pool=(pack)"))
    assert sum(row["core_hours"] for row in rq.records("rq-usage", "waste", "--by", "class")) - unbilled == billed
    assert rq.records("rq-usage", "budgets")[0]["spent"] == billed
    rq.run("rq-usage", "prune", "--until", "now", status=2)
    rq.profile('[site]\npoll_interval = "1s"')
    until(lambda: rq.run("rq-usage", "prune", "--until", "now") and not rq.jobs(), "every job to be pruned", pause=1)
    rq.run("rq-usage", "import", "--since", "1d")
    assert total() == billed


def test_a_week_of_mixed_work_runs_each_job_once_and_adds_up(cluster, rq):
    cluster.enter(rq).profile(PROFILE)
    pack_two_stages_of_a_sheet(rq)
    leave_arrays_over_the_cap_to_a_watcher(rq)
    size_a_job_by_what_was_measured(rq)
    see_only_what_concerns_a_job(rq)
    outlast_preemption(rq, cluster)
    pack_a_workflow_that_is_over_the_limit(rq)
    check_the_books_and_prune_them(rq)
