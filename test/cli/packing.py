"""What the tests of packs share."""

import time

import pytest

from harness import until

PACK = ["--pack", "10m", "--mem", "200M", "--time", "2m"]
# Slurm stops billing when it signals a job, and kills it after KillWait. One more second is for rounding.
SECONDS_TO_DIE = 3
# A task notes that it has begun, and stays for as long as a file `stay-INDEX` is there.
NOTE_AND_STAY = ["sh", "-c", 'echo $RQ_INDEX >>begun; while [ -e stay-$RQ_INDEX ]; do sleep 0.1; done']


def packs(rq):
    return rq.jobs("pool=(pack)")


def begun(rq):
    """The index of each start of NOTE_AND_STAY."""
    return sorted(map(int, rq.read("begun").split())) if (rq.home / "begun").exists() else []


def start_staying_tasks(rq, count, staying, *flags):
    """In one pack with a slot for each that stays. Gives the ids, once the ledger has those as running."""
    for index in staying:
        rq.write(f"stay-{index}", "")
    ids = rq.submit_all(*PACK, "--pack-cores", len(staying), "--count", count, *flags, "--", *NOTE_AND_STAY)
    for index in staying:
        rq.watch_until(ids[index], "running")
    until(lambda: set(staying) <= set(begun(rq)), "the tasks to begin")
    return ids


def start_requeued_job(rq, job_id):
    """Slurm makes it wait two minutes, from the moment when its last run has been cleared away."""
    until(lambda: rq.run("squeue", "-hj", job_id, "-o", "%T").stdout == "PENDING\n", "the job to be requeued")
    time.sleep(3)  # a node refuses to start a job in the second in which it revoked its credential
    rq.run("scontrol", "update", f"JobId={job_id}", "StartTime=now", status=None)


def let_go(rq):
    for file in rq.home.glob("stay-*"):
        file.unlink()


def check_core_hours_against_sacct(rq):
    ids = ",".join(pack["job_id"] for pack in packs(rq))

    def agree():
        rq.run("rq-watch", "--quiet")
        billed = sum(map(int, rq.run("sacct", "-nPXD", "-j", ids, "-o", "cputimeraw").stdout.split())) / 3600
        (total,) = rq.records("rq-usage", "--since", "all")
        return total["core_hours"] == pytest.approx(billed, abs=1e-6) and billed

    billed = until(agree, "the core-hours to be sacct's", seconds=60, pause=1)
    assert sum(job["core_hours"] for job in rq.jobs()) == pytest.approx(billed, abs=1e-4)
    assert rq.sql("SELECT sum(core_hours) FROM jobs") == [(pytest.approx(billed),)]
    assert all(round(pack["core_hours"] * 3600) >= -pack["cores"] * SECONDS_TO_DIE for pack in packs(rq))
    return billed
