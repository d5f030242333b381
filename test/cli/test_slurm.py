"""What only real Slurm can show."""

import shlex
import time

import pytest

from harness import G, M, SMALL, until
from packing import start_requeued_job


def shown(rq, job, field):
    return rq.run("squeue", "-h", "-j", rq.job(job)["job_id"], "-O", f"{field}:200").stdout.strip()


def billed_seconds(rq, record):
    rows = rq.run("sacct", "-nXDP", "-j", record["job_id"], "-S", "now-1hour", "-o", "CPUTimeRAW").stdout
    return sum(map(int, rows.split()))


def settled(rq, job):
    until(lambda: rq.run("rq-watch") and rq.sql("SELECT settled FROM job WHERE id = ?", job) == [(1,)], pause=1)
    return rq.job(job)


def test_core_hours_equal_cputimeraw_where_slurm_adds_cpus_by_itself(slurm):
    slurm.profile('[site]\npoll_interval = "0s"\n[queue.normal]')
    record = settled(slurm, slurm.submit("--mem", "9G", "--time", "10m", "--", "sleep", 2))
    assert (record["requested_cores"], record["cores"]) == (1, 5)
    assert record["core_hours"] * 3600 == pytest.approx(billed_seconds(slurm, record)) and record["elapsed_s"] >= 2


def test_every_attempt_of_a_requeued_job_counts(slurm):
    job = slurm.submit(*SMALL, "--cores", 2, "--", "sh", "-c",
                       "[ -e again ] && exec sleep 2; sleep 2; touch again; exec sleep 600")
    until((slurm.home / "again").exists)
    job_id = slurm.job(job)["job_id"]
    until(lambda: "sh|RUNNING" in slurm.run("sacct", "-XnPj", job_id, "-oJobName,State").stdout, pause=1)
    slurm.run("scontrol", "requeue", job_id)
    start_requeued_job(slurm, job_id)
    record = settled(slurm, job)
    assert (record["state"], record["attempts"]) == ("completed", 2)
    assert record["core_hours"] * 3600 == pytest.approx(billed_seconds(slurm, record))


def test_without_sacct_a_job_that_slurm_has_forgotten_still_has_its_core_hours(slurm):
    slurm.shim("sacct", "echo 'Slurm accounting storage is disabled' >&2; exit 1")
    job = slurm.submit(*SMALL, "--cores", 2, "--", "sh", "-c", "sleep 3; exit 4")
    until(lambda: shown(slurm, job, "State") in ("", "FAILED"), pause=1)
    slurm.shim("squeue", "")
    (record,) = slurm.wait(job, status=7)
    assert (record["state"], record["exit_code"]) == ("failed", 4)
    assert 2 * 3 <= record["core_hours"] * 3600 <= 2 * (time.time() - record["submitted"])


def test_an_mpi_script_keeps_its_layout_and_other_directives(slurm):
    slurm.write("job.sh", """
        #!/bin/bash
        #SBATCH -N 2 --ntasks-per-node=3 -c 2 --mem-per-cpu=100
        #SBATCH -t 5 -p normal --comment=mine -o mpi.out --nice=7
        srun printenv SLURM_PROCID | wc -l
        echo $RQ_CORES $RQ_MEM_MB $SLURM_CPUS_PER_TASK
        squeue -hj $SLURM_JOB_ID -o '%y %k'
    """)
    (job,) = slurm.wait(slurm.submit("job.sh"))
    tasks, grant, others = slurm.read("mpi.out").splitlines()
    assert (tasks, grant) == ("6", "6 600 2") and others.startswith("7 ") and others.endswith("mine")
    assert (job["queue"], job["nodes"], job["cores"]) == ("wide", 2, 6)


def test_an_exclusive_script_is_counted_whole_and_asks_for_no_layout(slurm):
    slurm.write("job.sh", "#!/bin/sh\n#SBATCH --exclusive --gres=gpu:a100:1 -t 5 --hold\ntrue")
    call = slurm.run("rq-submit", "--dry-run", "job.sh").stdout.split("\n")[0]
    assert "--exclusive" in call and "--cpus-per-task" not in call
    job = slurm.job(slurm.submit("job.sh"))
    assert (job["queue"], job["cores"], job["gpus"]) == ("gpu", 16, 4)


def test_a_script_behaves_as_under_plain_sbatch(slurm):
    slurm.write("job.sh", """
        #!/bin/bash -e
        #SBATCH --mem=100 -t 5 -D work
        trap 'echo "$-|$*|$PWD|$SLURM_SUBMIT_DIR|$SLURM_JOB_NAME|$(umask)|$LC_ALL|$TZ" >seen$WHO; exit 5' USR1
        touch ready$WHO
        while true; do sleep 0.1; done
    """)
    slurm.write("work/empty", "")
    mine = {"LC_ALL": "C.UTF-8", "TZ": "Asia/Tokyo"}
    plain = slurm.run("sbatch", "--parsable", "job.sh", "a b", env={**mine, "WHO": "plain"}, umask=0o027).stdout
    job = slurm.submit("job.sh", "a b", env={**mine, "WHO": "rq"}, umask=0o027)
    for who, job_id in ("plain", plain.strip()), ("rq", slurm.job(job)["job_id"]):
        until((slurm.home / f"work/ready{who}").exists)
        slurm.run("scancel", "--batch", "--signal=USR1", job_id)
        until((slurm.home / f"work/seen{who}").exists)
    assert slurm.wait(job, status=7)[0]["exit_code"] == 5
    assert slurm.read("work/seenrq") == slurm.read("work/seenplain")


def test_a_dry_run_prints_the_call_that_a_real_run_makes(slurm):
    def without_token(words):
        return [word for word in words if not word.startswith("--comment=")]

    argv = [*SMALL, "--name", "a b", *slurm.site.hold(slurm), "--", "true"]
    printed = shlex.split(slurm.run("rq-submit", "--dry-run", *argv).stdout.split("<<")[0])
    slurm.shim("sbatch", 'printf "%s\\n" "$@" >~/argv; exec "$real" "$@"')
    slurm.submit(*argv)
    assert without_token(printed[1:]) == without_token(slurm.read("argv").splitlines())


def test_the_users_variables_locale_and_zone_cannot_mislead_the_ledger(slurm):
    slurm.env.update(SBATCH_PARTITION="bigmem", SBATCH_TIMELIMIT="7", SBATCH_MEM_PER_NODE="999", SQUEUE_FORMAT="%j",
                     SQUEUE_STATES="PD", SQUEUE_PARTITION="gpu", SACCT_FORMAT="User", SLURM_TIME_FORMAT="relative",
                     TZ="Pacific/Kiritimati", LC_ALL="de_DE.UTF-8")
    began = int(time.time())
    job = slurm.submit("--mem", "300M", "--", "sh", "-c", "echo $SLURM_JOB_PARTITION $SLURM_MEM_PER_NODE >seen")
    record = settled(slurm, job)
    assert slurm.read("seen") == "bigmem 300\n"
    assert [record[key] for key in ("state", "queue", "mem_bytes", "time_s")] == ["completed", "large", 300 * M, 420]
    assert began <= record["started"] <= time.time()


def test_a_refusal_is_in_slurms_words_and_frees_its_key(slurm):
    result = slurm.run("rq-submit", *SMALL, "--key", "k", "--directive", "--constraint=none", "--", "true", status=5)
    assert "Invalid feature specification" in result.stderr and result.stdout == ""
    assert slurm.submit(*SMALL, "--key", "k", "--", "true") == 2
    assert slurm.job(1)["state"] == "rejected"


@pytest.mark.parametrize("afterwards, status", [
    ("exec sleep 600", 6),
    ("echo 'sbatch: error: Socket timed out on send/recv operation' >&2; exit 1", 6),
    ("kill -KILL $PPID", -9),
], ids=["hangs", "times out", "rq is killed"])
def test_a_job_that_was_queued_without_an_answer_is_found_and_runs_once(slurm, afterwards, status):
    slurm.use_site(settings='command_timeout = "10s"')
    slurm.shim("sbatch", f'"$real" "$@" >/dev/null; {afterwards}')
    argv = [*SMALL, "--key", "k", "--", "sh", "-c", "echo ran >>runs"]
    slurm.run("rq-submit", *argv, status=status)
    slurm.use_site()
    assert slurm.submit(*argv) == 1
    slurm.wait(1)
    assert slurm.read("runs") == "ran\n"


def test_a_memory_kill_that_slurm_calls_failed_is_retried_with_more(slurm):
    slurm.use_site('[queue.tight]\npartition = "normal"\nmax_mem = "100M"\npriority = 1')
    hog = ("import os, time\nheld = b'x' * 120 * 2**20\n"
           "time.sleep(600 if os.environ['RQ_MEM_MB'] == '100' else 1)")
    flags = ["--mem", "100M", "--time", "5m", "--retry", 2]
    (job,) = slurm.wait(slurm.submit(*flags, "--", "/usr/bin/python3", "-c", hog))
    assert job["attempts"] == 2 and 150 * M <= job["mem_bytes"] < G
    assert slurm.sql("SELECT state, queue FROM attempts") == [("out_of_memory", "tight"), ("completed", "small")]


def test_a_heterogeneous_job_is_one_job_with_the_core_hours_of_all_its_components(slurm):
    slurm.use_site("[[limit]]\ncores = 6")
    script = slurm.write("job.sh", """
        #!/bin/bash
        #SBATCH -p normal -c 1 --mem=100M -t 5 --hold
        #SBATCH hetjob
        #SBATCH -p bigmem -n 4 --mem=100M
        srun --mpi=none --het-group=1 sh -c 'sleep 1; echo rank' >ranks
        """)
    job = slurm.submit(script)
    held = slurm.watch_until(job, "held")
    slurm.run("rq-submit", "--cores", 2, *SMALL, "--", "true", status=4)
    slurm.run("scontrol", "release", held["job_id"])
    slurm.wait(job)
    assert slurm.read("ranks") == "rank\n" * 4
    record = settled(slurm, job)
    assert record["core_hours"] * 3600 == pytest.approx(5 * record["elapsed_s"], abs=0.1) != 0
    assert abs(record["core_hours"] * 3600 - billed_seconds(slurm, record)) < 0.1
    cancelled = slurm.watch_until(slurm.submit(script), "held")
    slurm.run("rq-submit", "--cancel", cancelled["id"])
    slurm.watch_until(cancelled["id"], "cancelled")


def test_the_ledger_follows_a_change_of_account(slurm):
    job = slurm.submit(*SMALL, "--account", "proj1", "--directive=--hold", "--", "true")
    job_id = slurm.job(job)["job_id"]
    slurm.run("scontrol", "update", f"JobId={job_id}", "Account=proj2")
    slurm.watch_until(job, lambda record: record["account"] == "proj2")
    slurm.run("scontrol", "release", job_id)
    assert settled(slurm, job)["account"] == "proj2"


def test_a_script_finds_its_own_folder_through_scontrol(slurm):
    script = slurm.write("project/job.sh", """
        #!/bin/bash
        dirname "$(scontrol show job "$SLURM_JOB_ID" | sed -n 's/.*Command=//p')" >folder
        """)
    slurm.wait(slurm.submit(*SMALL, script))
    assert slurm.read("folder") == f"{script.parent}\n"
    assert list(script.parent.iterdir()) == [script]


def test_srun_works_after_an_update_of_the_cores(slurm):
    job = slurm.submit("--cores", 2, "--queue", "large", *SMALL, "--directive=--hold", "--output", "out", "--",
                       "srun", "--mpi=none", "sh", "-c", "echo $SLURM_CPUS_ON_NODE $RQ_CORES")
    slurm.run("rq-submit", "--update", job, "--cores", 3)
    slurm.site.release(slurm, slurm.jobs(job))
    slurm.wait(job)
    assert slurm.read("out") == "3 3\n"


def test_wrap_gives_the_command_and_an_update_leaves_the_rest_of_a_whole_node_alone(slurm):
    job = slurm.submit("--queue", "large", *SMALL, "--directive=--hold --exclusive --wrap='echo $RQ_MEM_MB'")
    slurm.run("rq-submit", "--update", job, "--mem", "300M")
    shown = slurm.run("scontrol", "-o", "show", "job", slurm.job(job)["job_id"]).stdout
    assert " JobName=wrap " in shown and " MinMemoryNode=300M " in shown and " CPUs/Task=1 " in shown
