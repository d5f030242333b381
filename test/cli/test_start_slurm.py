"""Planning with the cluster as it is now, on a real Slurm with two equal partitions of one node each."""

import shutil
import time

import pytest

from fixtures import public_folder
from harness import Rq, until
from own_cluster import keep_together, own_cluster

pytestmark = keep_together(__name__)

JOB = ["--mem", "100M", "--time", "5m"]
NO_SHARING = '[site]\npoll_interval = "0s"'


def split_in_two(cluster):
    for name in ("normal", "debug"):
        cluster.admin("scontrol", "delete", f"PartitionName={name}")
    for name, node, default in (("a", "c1", "YES"), ("b", "c2", "NO")):
        cluster.admin("scontrol", "create", f"PartitionName={name}", f"Nodes={node}", "MaxTime=1-0",
                      f"Default={default}")
    return cluster


class Neighbour:
    """Another user, whose jobs fill nodes."""

    def __init__(self, cluster, programs):
        self.cluster = cluster
        self.rq = cluster.enter(Rq(public_folder(), programs))
        self.rq.become(cluster.variables["RQ_SLURM_OTHER_USER"])

    def submit(self, partition, cores, *more):
        return self.rq.run("sbatch", "--parsable", "-p", partition, "-c", cores, "--mem=100", "-t", 720, *more,
                           "--wrap", "sleep 900").stdout.strip()

    def fill(self, partition, cores=32, *more):
        job = self.submit(partition, cores, *more)
        until(lambda: self.cluster.admin("squeue", "-h", "-j", job, "-o%T") == "RUNNING\n", "the other user's job")
        return job

    def cancel(self, job):
        self.rq.run("scancel", job)
        until(lambda: not self.cluster.admin("squeue", "-h", "-j", job), "the other user's job to end")

    def leave(self):
        for job in self.cluster.admin("squeue", "-h", "-o%F").split():
            self.cluster.admin("scancel", "--quiet", job)
        until(lambda: not self.cluster.admin("squeue", "-h"), "an empty cluster")
        shutil.rmtree(self.rq.home)


@pytest.fixture(scope="module")
def cluster():
    with own_cluster("") as own:
        yield split_in_two(own)


@pytest.fixture
def other(cluster, programs):
    neighbour = Neighbour(cluster, programs)
    yield neighbour
    neighbour.leave()


@pytest.fixture
def user(rq, cluster, other):
    cluster.enter(rq).profile(NO_SHARING)
    return rq


def live_queues(user):
    return {row["queue"]: row for row in user.records("rq-match", "--queues", "--live")}


def test_rq_runs_in_the_idle_partition_while_sbatch_waits_in_the_full_one(user, other):
    other.fill("a")
    plain = user.run("sbatch", "--parsable", "--mem=100", "-t5", "--wrap", "true").stdout.strip()
    sent = user.run("rq-submit", *JOB, "--", "true")
    assert "queue b can start it sooner than a" in sent.stderr
    assert user.wait(int(sent.stdout))[0]["queue"] == "b"
    assert user.run("squeue", "-h", "-j", plain, "-o%T %P").stdout == "PENDING a\n"
    assert 'rank = ["priority", "prefer", "charge", "start", "fit", "load"]' in user.run(
        "rq-match", "--discover").stdout


def test_a_burst_of_commands_shares_one_snapshot_and_spreads_over_the_room(user, other):
    user.profile('[site]\npoll_interval = "5m"')
    other.fill("a", 16)
    user.shim("sinfo", 'echo >>"$HOME/calls"; exec "$real" "$@"')
    assert user.match("--queue", "b", *JOB)["queue"] == "b" and not (user.home / "calls").exists()
    burst = [user.start("rq-submit", "--cores", 8, *JOB, "--", "sleep", 600) for _ in range(6)]
    assert [process.communicate() and process.returncode for process in burst] == [0] * 6
    assert sorted(job["queue"] for job in user.jobs()) == list("aabbbb")
    assert user.read("calls") == "\n"


def test_with_both_full_slurm_gets_both_and_estimates_a_start(user, other):
    user.wait(user.submit(*JOB, "--", "true"))
    other.fill("a")
    in_b = other.fill("b")
    sent = user.run("rq-submit", *JOB, "--", "true")
    job = int(sent.stdout)
    assert "waits in a and b" in sent.stderr and "queue bigmem could start it now" in sent.stderr
    record = user.watch_until(job, lambda record: record["expected_start"])
    assert 11 < (record["expected_start"] - time.time()) / 3600 < 13 and record["recent_wait_s"] < 120
    shown = " ".join(user.run("rq-watch", job).stdout.split())
    assert "by the scheduler's estimate" in shown and "Your last similar job there waited" in shown
    other.cancel(in_b)
    (record,) = user.wait(job)
    assert (record["queue"], record["expected_start"]) == ("b", None)


def test_a_site_that_refuses_lists_gets_the_default_partition(user, other):
    other.fill("a"), other.fill("b")
    user.shim("sbatch", """
        [[ $* != *=a,b* ]] || { echo "sbatch: error: Batch job submission failed: Invalid partition name specified" >&2
                                exit 1; }
        exec "$real" "$@"
    """)
    assert "sent to queue a after all" in user.run("rq-submit", *JOB, "--", "true").stderr
    assert user.run("squeue", "-h", "--me", "-o%P").stdout == "a\n"


def test_a_job_that_needs_what_no_snapshot_shows_is_not_sent_elsewhere(user, other):
    other.fill("a")
    assert user.match(*JOB)["queue"] == "b"
    for option in ("--nodelist=c1", "--gres=nvme:1", "--reservation=course", "--begin=now+600"):
        assert user.match(option, *JOB)["queue"] == "a"


@pytest.mark.parametrize("refreshes", [False, True])
def test_a_job_moves_to_room_that_appears_later(user, other, cluster, refreshes):
    user.profile(NO_SHARING, f"[class.mobile]\nrefresh = {str(refreshes).lower()}")
    other.fill("a")
    cluster.admin("scontrol", "update", "PartitionName=b", "MaxTime=1")
    try:
        job = user.submit("--class", "mobile", *JOB, "--", "true")
    finally:
        cluster.admin("scontrol", "update", "PartitionName=b", "MaxTime=1-0")
    user.run("rq-match", "--discover")
    if not refreshes:
        assert user.watch_until(job, "pending")["queue"] == "a"
        assert user.records("rq-submit", "--update", job)[0]["queue"] == "b"
    assert user.watch_until(job, "completed")["queue"] == "b"


def test_live_shows_what_is_free_and_what_would_start(user, other, cluster):
    other.fill("a", 8)
    other.fill("gpu", 16, "--gres=gpu:1")
    cluster.admin("scontrol", "update", "NodeName=c2", "State=DRAIN", "Reason=test")
    try:
        queues = live_queues(user)
        assert [queues[name]["free_cores"] for name in ("a", "b", "bigmem")] == [24, 0, 32]
        assert (queues["gpu"]["free_gpus"], queues["a"]["free_mem_bytes"]) == (0, 63900 << 20)
        fits = user.match("--cores", 5, *JOB, "--live")["fits_by_queue"]
        assert sorted(fits) == ["a=4", "b=0", "bigmem=6", "gpu=0"]
        assert "with --cores 24 it would start now" in user.run("rq-match", "--cores", 30, *JOB, "--live").stderr
        other.submit("a", 32)
        until(lambda: live_queues(user)["a"]["waiting"] == 1)
        assert user.match("--queue", "a", "--time", "20h", "--live")["fits_now"] == 0
    finally:
        cluster.admin("scontrol", "update", "NodeName=c2", "State=RESUME")
        until(lambda: cluster.admin("sinfo", "-h", "-pb", "-o%t") == "idle\n")


def test_room_before_a_maintenance_is_for_jobs_that_end_by_then(user, cluster):
    cluster.admin("scontrol", "create", "reservation", "ReservationName=service", "StartTime=now+200minutes",
                  "Duration=60", "Nodes=ALL", "Users=root", "Flags=MAINT")
    try:
        record = user.match("--time", "12h", "--live")
        assert record["fits_now"] == 0
        assert record["reasons"][-1].startswith("with --time 3h it would start before the maintenance")
        user.wait(user.submit("--time", "3h", "--", "true"))
    finally:
        cluster.admin("scontrol", "delete", "ReservationName=service")


def test_without_a_snapshot_planning_goes_on(user, other):
    other.fill("a")
    user.shim("sinfo", "echo 'sinfo: error: no access' >&2; exit 1")
    assert user.job(user.submit(*JOB, "--", "true"))["queue"] == "a"
    assert user.match(*JOB, "--live")["fits_now"] is None
    assert "no access" in user.run("rq-match", "--queues", "--live", status=6).stderr


def test_it_works_where_other_jobs_are_hidden(rq, programs):
    with own_cluster("PrivateData=jobs") as private:
        other = Neighbour(split_in_two(private), programs)
        other.fill("a")
        other.submit("a", 32)
        private.enter(rq).profile(NO_SHARING)
        assert (live_queues(rq)["a"]["free_cores"], live_queues(rq)["a"]["waiting"]) == (0, None)
        assert rq.match(*JOB)["queue"] == "b"
        assert rq.wait(rq.submit(*JOB, "--", "true"))[0]["queue"] == "b"
        other.leave()
