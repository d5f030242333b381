"""What grows with a campaign, each at one and ten times the size, and what a submission costs on NFS.

No test cluster holds that many jobs, so Slurm's commands are stand-ins that take every job and list none.
"""

import json
import random
import subprocess
import time

from harness import SMALL, SOURCE
from measure import in_turns, once, report
from sites.base import cluster_folder

SITE = """
    [site]
    name = "bench"
    scheduler = "slurm"
    poll_interval = "0s"
    grace = "1d"
    [site.slurm]
    accounting = true
    [queue.normal]
"""


def stand_in_for_slurm(rq, more=""):
    rq.write("shims/sbatch", "#!/bin/sh\necho $$", 0o755)
    for command in ("squeue", "sacct", "scancel", "sinfo", "scontrol"):
        (rq.home / "shims" / command).symlink_to("/bin/true")
    rq.profile(SITE, more)


def jobs_in(rq, ledger, state):
    listing = rq.run("rq-usage", "jobs", "--ledger", ledger, "-P", "--noheader", "-o", "id", f"state={state}")
    return len(listing.stdout.split())


def bench_an_idle_pass(rq):
    stand_in_for_slurm(rq, "[[limit]]\njobs = 10")
    kinds = {"like jobs behind a limit": lambda n: f"k{n},200M,",
             "jobs of 1,000 sizes behind a limit": lambda n: f"k{n},{200 + n % 1000}M,",
             "jobs in chains of three": lambda n: f"k{n},200M," + (f"k{n - 1}" if n % 3 else "")}
    for number, (kind, row) in enumerate(kinds.items()):
        ledgers = {size: f"{number}-{size}.db" for size in (0, 10_000, 100_000)}
        for size, ledger in ledgers.items():
            rq.run("rq-submit", "--ledger", ledger, *SMALL, "--count", 10, "--", "true")
            rq.run("rq-submit", "--ledger", ledger, "--time", "5m", "--defer", "--batch", "-", "--", "true",
                   stdin="key,mem,after\n" + "".join(row(n) + "\n" for n in range(size)))
        for flags in (["--quiet"], []):
            none, tenth, whole = in_turns(
                rq, [[rq.bin / "rq-watch", *flags, "--ledger", ledger] for ledger in ledgers.values()], runs=30)
            report(f"an idle {' '.join(['rq-watch', *flags])} over 100,000 {kind}",
                   f"{whole * 1000:.1f} ms, over 10,000 {tenth * 1000:.1f} ms, over none {none * 1000:.1f} ms: "
                   f"{whole / tenth:.1f} times", "3 times, 200 ms", whole <= 3 * tenth and whole < 0.2)
        assert [jobs_in(rq, ledger, "deferred") for ledger in ledgers.values()] == list(ledgers)


def bench_cancelling_the_head_of_a_chain(rq):
    stand_in_for_slurm(rq, '[[limit]]\njobs = 0\nwhen = "Mon-Sun"')

    def cancelling(length):
        ledger = ["--ledger", f"{length}.db"]
        rows = "key,after\nk0,\n" + "".join(f"k{n},k{n - 1}\n" for n in range(1, length))
        rq.run("rq-submit", *ledger, *SMALL, "--defer", "--batch", "-", "--", "true", stdin=rows)
        seconds = once(rq, "rq-submit", *ledger, "--cancel", 1).seconds + once(rq, "rq-watch", *ledger, "-q").seconds
        assert jobs_in(rq, ledger[1], "cancelled") == length
        return seconds

    tenth, whole = cancelling(10_000), cancelling(100_000)
    report("cancelling the head of a chain of 100,000, and the pass after it",
           f"{whole:.2f} s, of 10,000 {tenth:.2f} s: {whole / tenth:.1f} times", "12 times", whole <= 12 * tenth)


def bench_a_budget_over_a_busy_month(rq):
    stand_in_for_slurm(rq)
    budget = rq.write("budget.toml", SITE + '    [[limit]]\n    core_hours = 1e9\n    period = "30d"')
    dice = random.Random(1)
    for jobs in (100_000, 1_000_000):
        rq.env["RQ_LEDGER"] = f"{jobs}.db"
        with open(rq.home / "month.swf", "w") as log:
            log.write(f"; UnixStartTime: {int(time.time()) - 30 * 86400}\n")
            for number in range(jobs):
                log.write(f"{number + 1} {number * 29 * 86400 // jobs} 0 {dice.randint(1, 7200)} 2 -1 -1 2 7200 -1 1 "
                          f"1 1 {number % 50} {number % 4} -1 -1 -1\n")
        rq.run("rq-usage", "import", "--site", "bench", "--user", 1, "month.swf")
        plain = [rq.bin / "rq-submit", *SMALL]
        first = once(rq, *plain, "--profile", budget, "--", "true").seconds
        without, under = in_turns(rq, [[*plain, "--", "true"], [*plain, "--profile", budget, "--", "true"]], runs=100)
        (limit,) = rq.watch("limit", "--status", "--profile", budget).values()
        assert limit["used"] > 1.9 * jobs
        report(f"rq-submit under a budget over {jobs:,} jobs",
               f"{under * 1000:.1f} ms, without {without * 1000:.1f} ms: adds {under / without - 1:.0%}; "
               f"the first took {first:.2f} s", "50%", under <= 1.5 * without)


def bench_inodes_of_deferred_scripts(rq):
    stand_in_for_slurm(rq, '[[limit]]\njobs = 0\nwhen = "Mon-Sun"')
    inodes = []
    for number in range(1, 1001):
        rq.submit(*SMALL, "--defer", rq.write("job.sh", f"#!/bin/sh\necho {number}"))
        if number in (100, 1000):
            inodes.append(len(list(rq.ledger.parent.rglob("*"))))
    report("inodes for 1,000 unlike scripts, deferred one by one", f"{inodes[1]}, for 100 {inodes[0]}", "no growth",
           inodes[0] == inodes[1])


def bench_round_trips_on_nfs(programs):
    steps = {"command": "a command", "script": "a script", "history": "a script, after 20,000 jobs"}
    guest = subprocess.check_output([SOURCE / "test/cluster/nfs.sh", "run", cluster_folder("nfs"),
                                     SOURCE / "test/cli/on_nfs.sh", programs / "bin", *steps], text=True)
    for what, line in zip(steps.values(), guest.splitlines(), strict=True):
        calls = json.loads(line)
        report(f"NFS round trips to submit {what}", f"{sum(calls.values())}: {calls}", "70", sum(calls.values()) <= 70)
