"""Summaries and friction over a million jobs."""

import gzip
import random

from harness import shared
from measure import median_of, once, report

MILLION = 1_000_000
YEAR = 365 * 86400


def write_log(rq, name, jobs):
    """An SWF log of 200 users and four queues. A million jobs take the year 2025, and fewer a part of it."""
    dice = random.Random(1)
    with open(rq.home / name, "w") as log:
        log.write("; UnixStartTime: 1735689600\n; MaxProcs: 2048\n")
        for number in range(jobs):
            cores, seconds = dice.choice([1, 1, 2, 4, 16, 64]), dice.randint(1, 7200)
            wait, user, program, queue = (dice.randint(1, most) for most in (3600, 200, 50, 4))
            log.write(f"{number + 1} {number * YEAR // MILLION} {wait} {seconds} {cores} {seconds // 2} -1 {cores} "
                      f"7200 -1 1 {user} 1 {program} {queue} -1 -1 -1\n")
    return name


def bench_summaries(rq):
    imported = once(rq, "rq-usage", "import", write_log(rq, "year.swf", MILLION))
    assert rq.records("rq-usage", "--since", "all")[0]["jobs"] == MILLION
    print(f"\n        importing a million jobs: {imported.seconds:.0f} s and {imported.megabytes:.0f} MB", end="")
    for span, flags, seconds in ("a month", ["--period", "2025-06"], 0.02), ("all time", ["--since", "all"], 1):
        for keys in ("queue", "day", "class", "user,month"):
            cost = median_of(5, lambda: once(rq, "rq-usage", *flags, "--by", keys))
            report(f"summary of {span} by {keys}, a million jobs",
                   f"{cost.seconds * 1000:.0f} ms and {cost.megabytes:.0f} MB",
                   f"{seconds * 1000:.0f} ms, 100 MB", cost.seconds <= seconds and cost.megabytes < 100)
    month, year = (once(rq, "rq-usage", "jobs", "-P", span) for span in ("--period=2025-06", "--since=all"))
    report("listing a million jobs", f"{year.seconds:.1f} s and {year.megabytes:.0f} MB, beside "
           f"{month.megabytes:.0f} MB for a month of them", "twice the month's memory",
           year.megabytes <= 2 * month.megabytes)


def bench_friction(rq):
    def friction(log, *flags):
        command = ["rq-usage", "friction", "--from", log, "--user", 6, *flags]
        assert rq.records(*command)[0]["blocked_hours"] > 0
        return median_of(5, lambda: once(rq, *command))

    tenth, whole = (friction(write_log(rq, "log.swf", jobs), "--capacity", 2048) for jobs in (MILLION // 10, MILLION))
    report("share and blocked over a million jobs", f"{whole.seconds:.2f} s and {whole.megabytes:.0f} MB, "
           f"{whole.seconds / tenth.seconds:.1f} times a tenth of them", "2 s, 300 MB, 12 times",
           whole.seconds <= 2 and whole.megabytes <= 300 and whole.seconds <= 12 * tenth.seconds)
    kth = rq.write("kth.swf", gzip.decompress(shared("traces/jobs/KTH-SP2-1996-2.1-cln.swf.gz").read_bytes()))
    replay = friction(kth, "--capacity", 100, "--replay").seconds
    report("one user's replay on the KTH log", f"{replay * 1000:.0f} ms", "100 ms", replay <= 0.1)
