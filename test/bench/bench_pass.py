"""One rq-watch pass over 10,000 live jobs and 1,000 rows of demand.

No test cluster holds that many jobs, so Slurm's commands are stand-ins that replay the ledger's own jobs.
They time themselves, and that time is taken off.
"""

import time

import pytest

from measure import Cost, median_of, once, report

JOBS, ROWS = 10_000, 1_000
PROFILE = """
    [site]
    name = "bench"
    scheduler = "slurm"
    poll_interval = "0s"
    [site.slurm]
    accounting = true
    [queue.small]
    max_cores = 4
    max_mem = "8G"
    [queue.normal]
    max_cores = 32
    max_mem = "64G"
    [queue.bigmem]
    max_cores = 32
    max_mem = "1000G"
    [[limit]]
    cores = 1000000
"""
POOL = """
    [pool.w]
    command = "exec worker"
    demand = "waiting-work"
    time = "4h"
    max_per_pass = 10000
"""
TIMED = 'began=$EPOCHREALTIME; trap \'echo "$began $EPOCHREALTIME" >>~/spent\' EXIT\n'


def list_jobs(rq, running):
    """Writes what squeue is to print, with @ for its separator. The first jobs are running."""
    now = int(time.time())
    rows = rq.sql("SELECT job_id, cores, mem_bytes >> 20, partition, job.name, token, submitted FROM job"
                  " JOIN submission ON submission.id = submission ORDER BY job.id")
    lines = []
    for at, (job_id, cores, mem, partition, name, token, submitted) in enumerate(rows):
        state, reason, start, end, used, host = (
            ("RUNNING", "None", now, now + 14400, "0:01", "node1") if at < running
            else ("PENDING", "Priority", "N/A", "N/A", "0:00", ""))
        fields = [job_id, 10**6 + at, state, reason, submitted, submitted, start, end, used, "4:00:00", cores,
                  cores, 1, f"cpu={cores},mem={mem}M,node=1,billing={cores}", "N/A", "N/A", "N/A", 0, 0, host,
                  "me", "project", partition, name, f"rq:{token}", "/spool/script"]
        lines.append("".join(f"{field}@" for field in fields) + "\n")
    rq.write("queue", "".join(lines))


def one_pass(rq, *flags):
    rq.write("spent", "")
    cost = once(rq, "rq-watch", *flags)
    spans = [line.split() for line in rq.read("spent").splitlines()]
    return Cost(cost.seconds - sum(float(end) - float(began) for began, end in spans), cost.megabytes)


@pytest.mark.parametrize("pilots", [ROWS, JOBS])
def bench_a_pass(rq, pilots):
    rq.shim("sbatch", "read -r last <~/last; echo $((last + 1)) | tee ~/last")
    rq.shim("squeue", TIMED + '[[ $* =~ JobArrayID:([^,]*) ]] && sed "s/@/${BASH_REMATCH[1]}/g" ~/queue; :')
    for command in ("sacct", "sstat", "sinfo", "scontrol"):
        rq.shim(command, TIMED)
    rq.shim("waiting-work", TIMED + "cat ~/demand")
    rq.write("last", "100\n")
    rq.write("queue", "")
    rq.write("demand", "cores,mem_mb,count\n" + "".join(
        f"{1 + row % 8},{1000 + 100 * row},{pilots // ROWS}\n" for row in range(ROWS)))
    rq.profile(PROFILE, POOL)
    if pilots < JOBS:
        rq.submit_all("--count", JOBS - pilots, "--mem", "2G", "--time", "4h", "--", "true")
    rq.run("rq-watch", "--quiet")
    list_jobs(rq, running=(JOBS - pilots) // 2)
    rq.run("rq-watch", "--quiet")

    for flags in (["--quiet"], []):
        cost = median_of(7, lambda: one_pass(rq, *flags))
        report(f"{' '.join(['rq-watch', *flags])} over {JOBS} jobs ({pilots} pilots) and {ROWS} demand rows",
               f"{cost.seconds * 1000:.0f} ms, {cost.megabytes:.0f} MB", "200 ms, 50 MB",
               cost.seconds <= 0.2 and cost.megabytes < 50)
    line = rq.watch("pool")["w"]
    assert (line["covered"], line["waiting"], line["sent"]) == (pilots, pilots, 0)
    assert rq.sql("SELECT count(*) FROM job WHERE settled = 0 AND missing_since IS NULL") == [(JOBS,)]
    assert rq.sql("SELECT count(*) FROM job WHERE state = 'running'") == [((JOBS - pilots) // 2,)]
    rq.ledger.unlink()
