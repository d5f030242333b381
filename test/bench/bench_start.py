"""What planning with a snapshot saves in waiting, and what it costs."""

import json
import os
import random
import subprocess
import time

from harness import SOURCE, shared, until
from measure import in_turns, report
from own_cluster import own_cluster
from test_start_slurm import JOB, Neighbour, split_in_two

NODES = 5000


def bench_waits_in_the_simulator():
    logs = [shared(f"traces/jobs/{name}.swf.gz") for name in ("KTH-SP2-1996-2.1-cln", "HPC2N-2002-excerpt")]
    simulate = f"{os.environ.get('RQ_BIN') or SOURCE / 'build/bin'}/rq-simulate"
    pairings = {}
    for row in map(json.loads, subprocess.check_output([simulate, "--waits", *logs], text=True).splitlines()):
        pairings.setdefault(tuple(row[log].split("-")[0] for log in ("default", "other")), {})[row["way"]] = row
    for (default, other), ways in pairings.items():
        assert len({row["jobs"] for row in ways.values()}) == 1
        figures = "".join(f"\n          {way:21} mean {row['mean_s'] / 60:5.1f} min, 90% within "
                          f"{row['p90_s'] / 60:5.1f} min" for way, row in ways.items())
        share = ways["start"]["mean_s"] / ways["default"]["mean_s"]
        report(f"waits with {default} on the default partition and {other} on the other",
               f"start has {share:.2f} of the default's mean", "0.5", share <= 0.5)
        print(figures, end="")


def bench_a_plan_with_a_large_snapshot(rq):
    """Stand-ins play Slurm's commands. No two nodes have the same free, and 5,000 jobs of many sizes wait."""
    dice = random.Random(1)
    busy = [dice.randrange(127) for _ in range(NODES)]
    rq.write("nodes", "".join(f"n{at} {dice.randrange(400000)} 512000 {cores}/{128 - cores}/0/128 mixed "
                              f"{'ab'[at % 2]} (null) (null) up (null)\n" for at, cores in enumerate(busy)))
    rq.write("jobs", "".join(f"PENDING|Priority|a|{dice.randrange(1, 129)}|1|1|mem={dice.randrange(1, 99)}G|N/A|"
                             f"{dice.randrange(1, 24)}:00:00|N/A|N/A|N/A|(null)|OK|(null)|\n" for _ in range(NODES)))
    rq.shim("sinfo", 'echo >>"$HOME/calls"; cat "$HOME/nodes"')
    rq.shim("scontrol", "true")
    rq.shim("squeue", """mark=${*: -1}; mark=${mark#*State:}; mark=${mark%%,*}; sed "s/|/${mark#0}/g" "$HOME/jobs" """)
    plans = []
    for name, rank in (("with", '"start", "load"'), ("without", '"fit"')):
        profile = rq.write(f"{name}.toml", f'[site]\nscheduler = "slurm"\npoll_interval = "1h"\nrank = [{rank}]\n'
                           "[queue.a]\n[queue.b]")
        plans.append([rq.bin / "rq-match", "--profile", profile, "--cores", 120, "--time", "2h"])
    assert rq.match(*plans[0][1:], "--queue", "a")["queue"] == "a" and not (rq.home / "calls").exists()
    began = time.perf_counter()
    assert rq.match(*plans[0][1:])["queue"] == "b"
    first = time.perf_counter() - began
    ours, plain = in_turns(rq, plans, runs=300)
    assert rq.read("calls") == "\n"
    report(f"a plan with a fresh snapshot of {NODES} nodes",
           f"{ours * 1000:.1f} ms, without {plain * 1000:.1f} ms; taking the snapshot {first * 1000:.0f} ms",
           "10 ms more", ours - plain < 0.010)


def bench_a_full_partition_on_real_slurm(rq, programs):
    """Another user holds the default partition for a minute."""
    with own_cluster("") as cluster:
        other = Neighbour(split_in_two(cluster), programs)
        cluster.enter(rq)
        filler = other.fill("a")
        began = time.time()
        rq.run("sbatch", "--mem=100", "-t5", "--wrap", "date +%s.%N >plain")
        rq.submit(*JOB, "--", "sh", "-c", "date +%s.%N >ours")
        time.sleep(60)
        other.cancel(filler)
        plain, ours = (float(until(lambda: (rq.home / name).exists() and rq.read(name))) - began
                       for name in ("plain", "ours"))
        other.leave()
    report("a job beside a default partition that is full for 60 s",
           f"rq-submit's starts after {ours:.1f} s, sbatch's after {plain:.1f} s", "sooner", ours < plain)
