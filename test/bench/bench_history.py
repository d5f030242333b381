"""Import with the waste report against reportseff, and what "--mem auto" adds to a plan."""

import random
import time

from harness import installed_tool
from histories import DAY, FIELDS, dump, job_rows, remember_with_inputs
from measure import Cost, in_turns, median_of, once, report

JOBS = 100_000


def campaign(count):
    dice = random.Random(1)
    began = int(time.time()) - 20 * DAY
    for number in range(count):
        cores = dice.choice([1, 2, 8, 16])
        yield dict(name=f"step{chr(97 + number % 20)}_{number}", cores=cores, mem=4096 * cores, limit=12,
                   hours=dice.uniform(0.1, 6), busy=dice.uniform(0.2, cores), peak=dice.randint(200, 4000),
                   state="FAILED" if number % 25 == 0 else "COMPLETED", start=began + number * 15)


def serve_as_sacct(rq, jobs, argv):
    """A stand-in sacct that only copies a file, which has the columns that `argv` asks for."""
    rq.write("served", "")
    rq.shim("scontrol", "")
    rq.shim("sacct", f"""
        [[ $1 == --helpformat ]] && exec echo {" ".join(FIELDS)} AdminComment
        echo "$@" > ~/asked
        exec cat ~/served
    """)
    rq.run(*argv)
    fields = rq.read("asked").split("--format=")[1].split()[0].split(",")
    rq.write("served", "".join("".join(f"{row.get(field, '')}^|^" for field in fields) + "\n"
                               for number, job in enumerate(jobs, 1) for row in job_rows(number, **job)).encode())


def bench_import_and_waste_against_reportseff(local):
    jobs = list(campaign(JOBS))
    local.write("dump.txt", dump(jobs).encode())
    theirs = [installed_tool("reportseff"), "--user", "--no-color"]
    serve_as_sacct(local, jobs, theirs)

    def listing(rows, *argv):
        with open(local.home / "listing", "w") as out:
            cost = once(local, *argv, stdout=out)
        assert local.read("listing").count("%") >= 3 * rows
        return cost

    def import_and_report(rows, *flags):
        local.ledger.unlink(missing_ok=True)
        costs = once(local, "rq-usage", "import", "dump.txt"), listing(rows, "rq-usage", "waste", *flags)
        return Cost(sum(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))

    other = median_of(3, lambda: listing(JOBS, *theirs))
    for kind, rows, flags in ("the usual worst 20", 20, []), ("a row for each", JOBS, ["--top", "all"]):
        ours = median_of(5, lambda: import_and_report(rows, *flags))
        ratio = other.seconds / ours.seconds
        report(f"import and waste of {JOBS:,} jobs, {kind}",
               f"{ours.seconds:.2f} s and {ours.megabytes:.0f} MB, reportseff {other.seconds:.2f} s and "
               f"{other.megabytes:.0f} MB: {ratio:.1f} times faster", "5 times", ratio >= 5)


def bench_mem_auto(local):
    remember_with_inputs(local, [dict(job, name="align") for job in campaign(20_000)],
                         [(number * 7919 % 1000 + 1) * 1_000_000 for number in range(1, 20_001)])
    plan = ["rq-match", "--class", "align", "--input-size", "500M", "--mem"]
    assert "mem auto: learned" in local.run(*plan, "auto", "--explain").stdout
    fixed, learned = in_turns(local, [[*plan, "1G"], [*plan, "auto"]], runs=200)
    added = (learned - fixed) * 1000
    report("--mem auto, with 20,000 jobs in the class", f"adds {added:.1f} ms to {fixed * 1000:.1f} ms",
           "under 5 ms", added < 5)
