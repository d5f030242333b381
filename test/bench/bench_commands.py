"""One plan, one submission, a batch and an update, each beside the plain command that it stands for."""

import itertools
import time

from harness import SMALL, shared
from measure import in_turns, median_of, once, report

FOUR_QUEUES_FLAGS = ["--cores", 1, "--mem", "9G", "--time", "2h"]
#: Total Perspective Vortex 3.2.1, as recorded on the same catalog and kind of machine. It is not run again.
TPV_FIRST_S, TPV_ROWS_A_SECOND = 0.8, 550


def cancel_everything(rq):
    rq.run("scancel", "--user", rq.user)
    while rq.run("squeue", "-h", "--user", rq.user).stdout:
        time.sleep(0.5)


def bench_match_against_true(slurm):
    slurm.submit(*SMALL, *slurm.site.hold(slurm), "--", "true")
    plan = [slurm.bin / "rq-match", *FOUR_QUEUES_FLAGS]
    true, ours = in_turns(slurm, [["/bin/true"], plan], runs=1000)
    size = once(slurm, *plan).megabytes
    report("rq-match, four queues", f"{ours * 1000:.2f} ms and {size:.1f} MB, /bin/true {true * 1000:.2f} ms: "
           f"{ours / true:.1f} times", "4 times, 20 MB", ours <= 4 * true and size < 20)


def bench_submit_against_sbatch(slurm):
    """A held job is planned without a snapshot, so the last kind waits behind a job that fills the partition."""
    for kind, hold in (("a profile", "--hold"), ("no profile", "--hold"), ("no profile, and a snapshot", "")):
        if not hold:
            slurm.run("sbatch", "--exclusive", "-N2", "--wrap", "sleep 600")
        slurm.write("job.sh", f"#!/bin/sh\n#SBATCH --mem=200 -t 5 {hold}\ntrue")
        plain, ours = in_turns(slurm, [["sbatch", "job.sh"], [slurm.bin / "rq-submit", "job.sh"]], runs=200)
        size = once(slurm, "rq-submit", "job.sh").megabytes
        report(f"rq-submit with {kind}", f"{ours * 1000:.1f} ms and {size:.1f} MB, sbatch {plain * 1000:.1f} ms: "
               f"{ours / plain:.2f} times", "1.7 times, 20 MB", ours <= 1.7 * plain and size < 20)
        cancel_everything(slurm)
        slurm.run("rq-watch", "--quiet")
        (slurm.home / ".config/rq/profile.toml").unlink(missing_ok=True)


def bench_catalog(rq):
    catalog = ["--profile", rq.write("tools.toml", shared("catalog/tools.toml").read_bytes())]
    header, *requests = shared("catalog/requests.csv").read_text().splitlines(keepends=True)
    tool, size = requests[0].strip().split(",")
    (first,) = in_turns(rq, [[rq.bin / "rq-match", *catalog, "--class", tool, "--input-size", size]], runs=300)
    report("first answer from the catalog",
           f"{first * 1000:.1f} ms, {TPV_FIRST_S / first:.0f} times TPV's recorded speed",
           "8 ms", first <= 0.008)

    def batch(rows):
        rq.write("rows.csv", "".join([header, *itertools.islice(itertools.cycle(requests), rows)]).encode())

        def run():
            with open(rq.home / "plans.csv", "w") as out:
                return once(rq, "rq-match", *catalog, "--batch", "rows.csv", "--csv", status=3, stdout=out)

        cost = median_of(3, run)
        assert rq.read("plans.csv").count("\n") == rows + 1
        return cost

    tenth, whole = batch(100_000), batch(1_000_000)
    rate = 1_000_000 / whole.seconds
    report("rq-match --batch, a million rows from CSV to CSV",
           f"{rate:,.0f} rows a second ({rate / TPV_ROWS_A_SECOND:.0f} times TPV's recorded speed) in "
           f"{whole.megabytes:.0f} MB; a tenth of the rows takes {tenth.seconds / whole.seconds:.2f} of the time and "
           f"{tenth.megabytes:.0f} MB", "275,000 a second, 50 MB", rate >= 275_000 and whole.megabytes < 50)


def waiting_jobs(rq, fields="%i"):
    return rq.run("squeue", "-hr", "--user", rq.user, "-o", fields).stdout.split()


def bench_batch_against_a_loop_of_sbatch(slurm):
    slurm.write("rows.csv", "command\n" + "".join(f"echo {number}\n" for number in range(1000)))
    loop = 'for n in $(seq 1000); do sbatch --hold --mem=200 -t 5 --wrap "echo $n"; done'

    def submitting(*argv):
        cost = once(slurm, *argv)
        assert len(waiting_jobs(slurm)) == 1000
        cancel_everything(slurm)
        return cost

    ours = median_of(3, lambda: submitting("rq-submit", *SMALL, *slurm.site.hold(slurm), "--batch", "rows.csv")).seconds
    plain = median_of(3, lambda: submitting("bash", "-c", loop)).seconds
    report("1,000 like jobs into Slurm",
           f"{ours:.2f} s, a loop of sbatch {plain:.1f} s: {plain / ours:.0f} times faster",
           "20 times", plain >= 20 * ours)


def bench_update_against_a_loop_of_scontrol(slurm):
    flags = [*SMALL, *slurm.site.hold(slurm)]
    sizes = itertools.count(300)

    def changing(command):
        size = next(sizes)
        cost = once(slurm, "bash", "-c", command.format(size))
        assert waiting_jobs(slurm, "%m") == [f"{size}M"] * 500
        return cost

    for kind, calls, count in ("one array", 1, 500), ("500 submissions", 500, 1):
        for _ in range(calls):
            slurm.submit_all(*flags, "--count", count, "--", "true")
        slurm.write("ids", " ".join(waiting_jobs(slurm)))
        ours = median_of(3, lambda: changing("rq-submit --update all --mem {}M")).seconds
        plain = median_of(3, lambda: changing(
            "for id in $(<ids); do scontrol update JobId=$id MinMemoryNode={}; done")).seconds
        report(f"updating 500 waiting jobs of {kind}",
               f"{ours:.2f} s, a loop of scontrol {plain:.1f} s: {plain / ours:.1f} times faster",
               "5 times", plain >= 5 * ours)
        slurm.run("rq-submit", "--cancel", "all")
        cancel_everything(slurm)
