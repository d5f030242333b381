"""Made-up job histories in the form that sacct prints, for the reports that learn from a ledger."""

import os
import pty
import pwd
import time

FIELDS = ("JobID JobIDRaw JobName User Account Partition State ExitCode Submit Start End Elapsed Timelimit "
          "ReqCPUS AllocCPUS NNodes ReqMem AllocTRES NTasks TotalCPU MaxRSS TRESUsageInTot").split()
ME = pwd.getpwuid(os.getuid()).pw_name
HOUR, DAY = 3600, 86400


def clock(seconds):
    days, rest = divmod(int(seconds), DAY)
    return (f"{days}-" if days else "") + time.strftime("%H:%M:%S", time.gmtime(rest))


def stamp(instant):
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(instant))


def job_rows(number, name="align", cores=1, mem=1024, hours=1, limit=2, busy=None, peak=None, state="COMPLETED",
             queue="normal", asked=None, nodes=1, tasks=1, user=ME, start=None, wait=0,
             account="lab", gpus=0, gpu_busy=None, billing=None):
    """A job and its step. Sizes are total MiB, `busy` is in cores, and None was not measured."""
    seconds = round(hours * HOUR)
    start = start or int(time.time()) - 10 * DAY + number
    job = dict(JobID=number, JobIDRaw=number, JobName=name, User=user, Account=account, Partition=queue,
               State=state, ExitCode="3:0" if state == "FAILED" else "0:0", Submit=stamp(start - wait),
               Start=stamp(start), End=stamp(start + seconds), Elapsed=clock(seconds),
               Timelimit=clock(limit * HOUR) if limit else "UNLIMITED", ReqCPUS=asked or cores, AllocCPUS=cores,
               NNodes=nodes, ReqMem=f"{mem}M", AllocTRES=f"cpu={cores},mem={mem}M,node={nodes}",
               TotalCPU=clock(busy * seconds) if busy else "")
    job["AllocTRES"] += f",gres/gpu={gpus}" * bool(gpus) + f",billing={billing}" * bool(billing)
    if not peak:
        return [job]
    step = f"{number}.{'batch' if tasks == 1 else 0}"
    usage = f"mem={peak}M" + ("" if gpu_busy is None else f",gres/gpumem=3G,gres/gpuutil={round(gpu_busy * 100)}")
    return [job, dict(job, JobID=step, JobIDRaw=step, JobName="step", User="", Partition="", Timelimit="",
                      ReqMem="", NTasks=tasks, MaxRSS=f"{peak * 1024 // tasks}K", TRESUsageInTot=usage)]


def table(rows, fields=FIELDS):
    return "".join("|".join(str(row.get(field, "")) for field in fields) + "\n"
                   for row in [dict(zip(fields, fields)), *rows])


def dump(jobs, first=1):
    """From the keyword arguments of job_rows() for each job."""
    return table(row for number, job in enumerate(jobs, first) for row in job_rows(number, **job))


def remember(rq, *jobs, first=1):
    rq.run("rq-usage", "import", rq.write("history.txt", dump(jobs, first).encode(errors="surrogateescape")))


def remember_with_inputs(rq, jobs, input_sizes):
    """No dump has input sizes, so rq submits these jobs, of the class "align", to stand-ins for Slurm's commands."""
    profile = rq.read(".config/rq/profile.toml")
    rq.profile('[site]\nname = "test"\nscheduler = "slurm"\n[site.slurm]\naccounting = true\n[queue.normal]')
    rq.write("last", "100\n")
    shims = [rq.shim(command, "") for command in ("squeue", "sinfo", "scontrol")]
    shims.append(rq.shim("sbatch", "read -r last <~/last; echo $((last + 1)) | tee ~/last"))
    shims.append(rq.shim("sacct", """
        [[ $* =~ --delimiter=([^ ]*).*--format=([^ ]*) ]] || exit 0
        awk -F'|' -v OFS="${BASH_REMATCH[1]}" -v asked="${BASH_REMATCH[2]}" '
            NR == 1 { for (at = 1; at <= NF; at++) column[$at] = at; count = split(asked, fields, ","); next }
            { for (at = 1; at <= count; at++) printf "%s%s", (fields[at] in column) ? $column[fields[at]] : "", OFS
              print "" }' ~/accounting
    """))
    rq.submit_all("--batch", "-", "--class", "align", "--mem", "1G", "--time", "1h", "--", "true",
                  stdin="input_bytes\n" + "".join(f"{size}\n" for size in input_sizes))
    sent = rq.sql("SELECT job_id, token FROM job JOIN submission ON submission.id = submission ORDER BY job.id")
    rows = []
    for number, (job, (job_id, token)) in enumerate(zip(jobs, sent), 1):
        whole = dict(JobID=job_id, Comment=f"rq:{token}", ElapsedRaw=round(job["hours"] * HOUR))
        allocation, step = job_rows(number, **job)
        rows += [{**allocation, **whole}, {**step, **whole, "JobID": f"{job_id}.batch"}]
    rq.write("accounting", table(rows, [*FIELDS, "Comment", "ElapsedRaw"]).encode())
    rq.run("rq-watch", "--quiet")
    assert rq.sql("SELECT count(*) FROM job WHERE attempts = 1 AND settled AND input_bytes") == [(len(jobs),)]
    for shim in shims:
        shim.unlink()
    rq.profile(profile)


def on_terminal(rq, *argv):
    """What a command with little output shows in a terminal."""
    ours, theirs = pty.openpty()
    rq.run(*argv, "--color", "never", stdout=theirs, env={"TERM": "xterm", "LANG": "C.UTF-8"})
    os.close(theirs)
    shown = b""
    try:
        while more := os.read(ours, 65536):
            shown += more
    except OSError:
        os.close(ours)
    return shown.decode()
