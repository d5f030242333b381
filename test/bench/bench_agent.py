"""What the agent costs: for each task of a pack, and beside a job that it measures."""

import json
import os
import sys
import time

import pytest

from harness import M, SOURCE, installed_tool
from measure import median_of, once, report
from own_cluster import own_cluster

TASKS = 5000
SLOTS = 2
QUICK = ["--class", "quick", "--mem", "50M", "--time", "1m"]


def run_packed(rq, tasks, *flags):
    """From the submission until the ledger has every task's end."""
    before = rq.sql("SELECT count(*) FROM jobs WHERE state = 'completed' AND pack")[0][0] if rq.ledger.exists() else 0
    cost = once(rq, "rq-submit", *QUICK, "--pack", "30m", "--count", tasks, *flags, "--wait", "--", "true")
    assert rq.sql("SELECT count(*) FROM jobs WHERE state = 'completed' AND pack") == [(before + tasks,)]
    return cost


def run_in_one_pack_at_a_time(rq, tasks, output="/dev/null"):
    rq.profile(f'[site]\nscheduler = "local"\n[site.local]\ncores = {SLOTS}')
    return run_packed(rq, tasks, "--pack-cores", SLOTS, "-o", output)


def bench_the_cost_of_a_packed_task(local):
    local.write("numbers", "".join(f"{number}\n" for number in range(TASKS)))
    run_in_one_pack_at_a_time(local, 100)
    xargs = median_of(3, lambda: once(local, "xargs", "-a", "numbers", "-n", 1, "-P", SLOTS, "true")).seconds
    packed = median_of(3, lambda: run_in_one_pack_at_a_time(local, TASKS)).seconds
    with_files = median_of(3, lambda: run_in_one_pack_at_a_time(local, TASKS, "logs/%i")).seconds
    peer = [installed_tool("parallel"), "-j", SLOTS, "--joblog", "joblog", "-a", "numbers", "true"]
    parallel = once(local, *peer).seconds
    assert len(local.read("joblog").splitlines()) == TASKS + 1

    def each(seconds):
        return f"{seconds / TASKS * 1000:.2f} ms"

    report("a packed task", f"{each(packed)}, {packed / xargs:.2f} times xargs -P at {each(xargs)}; "
           f"{each(with_files)} with an output file each", "at most 2 times", packed <= 2 * xargs)
    report("against GNU parallel with a job log", f"{parallel / packed:.1f} times faster than {each(parallel)}",
           "3 times", parallel >= 3 * packed)


def bench_many_packed_tasks(local):
    run_in_one_pack_at_a_time(local, 100)
    few, many = [run_in_one_pack_at_a_time(local, tasks) for tasks in (10_000, 100_000)]
    inodes = sum(1 for _ in local.spool.rglob("*"))
    ratio = many.seconds / few.seconds
    report("100,000 packed tasks", f"{many.seconds:.1f} s and {many.megabytes:.0f} MB, {ratio:.1f} times 10,000; "
           f"{inodes} inodes in the spool for all", "10 times", ratio <= 10)


@pytest.mark.cluster
def bench_packs_against_an_array_on_slurm(rq):
    with own_cluster(f"MaxArraySize={TASKS + 1}") as cluster:
        cluster.enter(rq)
        packed = run_packed(rq, TASKS, "-o", "/dev/null").seconds
        packs = rq.sql("SELECT count(*) FROM submission")[0][0]
        with_history = run_packed(rq, TASKS, "-o", "/dev/null").seconds
        later_packs = rq.sql("SELECT count(*) FROM submission")[0][0] - packs
        began = time.perf_counter()
        rq.run("sbatch", "--array", f"1-{TASKS}", "--mem", "50M", "-t", 1, "-o", "/dev/null", "--wrap", "true")
        while rq.run("squeue", "-h").stdout:
            time.sleep(2)
        array = time.perf_counter() - began
        states = rq.run("sacct", "-nPX", "-S", "now-2hours", "--name", "wrap", "-o", "state").stdout
        assert states.count("COMPLETED") > 0.99 * TASKS  # accounting lags
        for kind, seconds, count in ("no history", packed, packs), ("a history", with_history, later_packs):
            report(f"{TASKS} tasks on Slurm, of a class with {kind}",
                   f"{seconds:.1f} s in {count} packs, {array / seconds:.0f} times sooner than {array:.0f} s "
                   "as an array", "20 times", array >= 20 * seconds)
        rq.ledger.unlink()


# Four workers share 200M with their parent, have 100M each, and are busy for a part of a minute.
WORK = """
    import os, time
    shared = b"x" * 200 * 2**20
    end = time.monotonic() + 60
    for _ in range(4):
        if os.fork() == 0:
            own = b"y" * 100 * 2**20
            while time.process_time() < 15:
                pass
            time.sleep(max(end - time.monotonic(), 0))
            os._exit(0)
    for _ in range(4):
        os.wait()
    time.sleep(2)
"""


@pytest.mark.parametrize("site", ["pbs"], indirect=True)
def bench_measuring_a_job(site):
    site.write("work.py", WORK)
    site.write("shims/nvidia-smi", (SOURCE / "test/cli/standins/nvidia-smi").read_text(), 0o755)
    site.write("gpus", "50 1000\n")
    # The agent is the script's parent. Its children that have ended by then are the calls of nvidia-smi.
    site.write("job.sh", f"""
        #!/bin/sh
        {installed_tool("prmon")} -i 1 -- {sys.executable} work.py
        cut -d ' ' -f 1 /proc/$PPID/schedstat >agent
        cut -d ' ' -f 16,17 /proc/$PPID/stat >>agent
    """)
    (job,) = site.wait(site.submit("--mem", "2G", "--gpus", 1, "--measure", "job.sh"))
    nanoseconds, *ticks = map(int, site.read("agent").split())
    share = (nanoseconds / 1e9 + sum(ticks) / os.sysconf("SC_CLK_TCK")) / job["elapsed_s"]
    report("measuring a job of a minute", f"{share:.2%} of a core", "0.5%", share < 0.005)
    peer = json.loads(site.read("prmon.json"))["Max"]
    for what, ours, theirs in [("CPU seconds", job["cpu_s"], peer["utime"] + peer["stime"]),
                               ("peak memory in M", job["peak_mem_bytes"] / M, peer["pss"] / 1024)]:
        report(what, f"{ours:.1f} against prmon's {theirs:.1f}", "within 5%", abs(ours / theirs - 1) <= 0.05)
