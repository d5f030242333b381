"""Benchmarks report and never fail on a figure. They assert only that both sides did the work."""

import json
import shlex
import subprocess
import time
from collections import namedtuple

Cost = namedtuple("Cost", "seconds megabytes")


def once(rq, *argv, status=0, stdout=subprocess.DEVNULL, **options):
    """Wall time and peak memory of one run. The peak is that of the largest process, children included."""
    peak = rq.home / "peak"
    began = time.perf_counter()
    process = rq.start("/usr/bin/time", "-qf", "%M", "-o", peak, *argv, stdout=stdout, **options)
    errors = process.communicate()[1]
    seconds = time.perf_counter() - began
    assert process.returncode == status, errors
    return Cost(seconds, int(peak.read_text()) * 1024 / 1e6)


def median_of(runs, measure):
    """The median Cost of several calls."""
    return sorted(measure() for _ in range(runs))[runs // 2]


def in_turns(rq, commands, runs, rounds=5):
    """Median seconds of each short command, by hyperfine without a shell. They take turns, to share any noise."""
    times = [[] for _ in commands]
    for _ in range(rounds):
        rq.run("hyperfine", "-N", "--warmup", 3, "--runs", max(runs // rounds, 2), "--export-json", "times.json",
               *[shlex.join(map(str, command)) for command in commands])
        for mine, result in zip(times, json.loads(rq.read("times.json"))["results"]):
            mine += result["times"]
    return [sorted(mine)[len(mine) // 2] for mine in times]


def report(what, figure, target, met):
    print(f"\n{'met   ' if met else 'MISSED'}  {what}: {figure} (target: {target})", end="")
