"""rq-submit --intercept and its front ends, mostly on `local`. A bash script or the test plays the manager."""

import os
import signal

import pytest

from harness import G, M, until
from intercepting import OFFSET, Manager, intercept

ONE_JOB = "[[limit]]\njobs = 1"


def test_a_slurm_script_runs_on_every_back_end(site):
    site.write("work/.keep", "")
    site.write("job.sh", """
        #!/bin/sh
        #SBATCH -J align_007 -n 1 -c 2 --mem=300M -t 5 --no-requeue
        #SBATCH -o out-%x-%j -e err-%j -D work
        echo "$1 $RQ_CORES $SLURM_CPUS_PER_TASK ${RQ_INTERCEPT-unset} $PATH"
        echo complaint >&2
    """)
    out = intercept(site, """
        first=$(sbatch --parsable job.sh 'an argument')
        sbatch -d afterok:$first -a 0-1 --mem=200 -t 5 -o 'task-%A-%a' --wrap 'echo $SLURM_ARRAY_TASK_ID; exit 3'
        soon '[ -z "$(squeue -h -n align_007,wrap -j $first,$((first + 2)))" ]'
        sacct -nPX -o jobid,jobname,state,exitcode -j $first,$((first + 2))
    """).stdout
    assert out.splitlines() == ["Submitted batch job 2000000003", "2000000001|align_007|COMPLETED|0:0",
                                "2000000003_0|wrap|FAILED|3:0", "2000000003_1|wrap|FAILED|3:0"]
    assert site.read("work/out-align_007-2000000001").startswith(f"an argument 2 2 unset {site.env['PATH']}")
    assert site.read("work/err-2000000001") == "complaint\n"
    assert [site.read(f"task-2000000003-{index}") for index in (0, 1)] == ["0\n", "1\n"]
    job = site.job(OFFSET + 1)
    assert (job["class"], job["queue"], job["cores"], job["mem_bytes"]) == ("align", "large", 2, 300 * M)


def test_the_managers_status_streams_and_signals_pass_through(local):
    result = intercept(local, 'read -r line; echo "got $line"; echo said >&2; exit 42', stdin="this\n", status=42)
    assert (result.stdout, result.stderr) == ("got this\n", "said\n")
    intercept(local, "kill -KILL $$", status=137)
    assert "cannot run 'nothing'" in local.run("rq-submit", "--intercept", "--", "nothing", status=127).stderr
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1):
        process = local.start("env", "--default-signal", "rq-submit", "--intercept", "--", "bash", "-c",
                              f"trap 'exit 5' {number.name[3:]}; echo ready; while :; do sleep 0.05; done")
        process.stdout.readline()
        process.send_signal(number)
        process.communicate()
        assert process.returncode == 5


def test_a_full_limit_defers_and_the_manager_sees_a_pending_job(local):
    local.use_site(ONE_JOB)
    with Manager(local, "--mem", "150M", "--priority", 3) as manager:
        first = manager.sbatch("--mem=1G", "--wrap", "while [ ! -e go ]; do sleep 0.1; done")
        second, third = (manager.sbatch("-J", name, "--wrap", "true") for name in ("kept", "dropped"))
        manager.until(first, "RUNNING")
        assert manager.run("squeue", "-ho", "%i %t %r").stdout.splitlines() == [
            f"{first} R None", f"{second} PD RqLimit", f"{third} PD RqLimit"]
        assert [manager.record(first)[key] for key in ("mem_bytes", "priority")] == [150 * M, 3]
        manager.run("scancel", "--name", "dropped")
        local.write("go", "")
        manager.until(second, "COMPLETED")
        assert manager.states(first, third) == ["COMPLETED", "CANCELLED"]
    assert manager.said == ""


def test_leftovers_are_named_and_the_deferred_ones_wait_for_the_user(local):
    local.use_site(ONE_JOB)
    said = intercept(local, """
        sbatch --wrap 'while [ ! -e go ]; do sleep 0.1; done'
        sbatch --wrap 'touch ran'
    """).stderr
    assert "left 2 jobs: 1 on hold, 1 running" in said and "rq-submit --cancel workflow=1" in said
    local.write("go", "")
    local.wait(1)
    assert "workflow_ended" in local.run("rq-watch", "--json").stdout
    assert local.job(2)["state"] == "deferred" and not (local.home / "ran").exists()
    local.run("rq-submit", "--release", "workflow=1")
    local.wait("workflow=1")


def test_when_rq_itself_is_killed_the_manager_is_stopped_and_the_next_pass_says_so(local):
    local.use_site(ONE_JOB)
    with Manager(local) as manager:
        jobs = [manager.sbatch("--wrap", "sleep 600") for _ in range(2)]
        manager.process.kill()
        until(lambda: not os.path.exists(f"/proc/{manager.pid}/fd/0"), "the manager to end")
    assert "workflow 1 (sh) has ended and left 2 jobs" in local.run("rq-watch").stdout
    # A manager that cleans up as it goes can still cancel, and still gets true answers.
    manager.run("scancel", jobs[0])
    manager.until(jobs[0], "CANCELLED")
    assert manager.run("squeue", "-ho", "%t %r").stdout == "PD JobHeldUser\n"


def test_wait_and_defer_let_jobs_outlive_a_script_that_only_submits(local):
    local.use_site(ONE_JOB)
    chain = 'sbatch -Q -d afterok:$(sbatch --parsable --wrap "sleep 0.3") --wrap "exit {}"'
    assert "exit status 3" in intercept(local, chain.format(3), "--wait", status=7).stderr
    assert intercept(local, chain.format(0), "--defer").stdout == ""
    local.wait("workflow=2")


def test_sbatch_wait_gives_the_jobs_status(local):
    assert intercept(local, "sbatch -W --wrap 'exit 6' || echo $?").stdout == "Submitted batch job 2000000001\n6\n"


def test_it_works_under_supervise_and_inside_another_workflow(local):
    local.write("inner.sh", """
        sbatch --wait --wrap 'echo $PATH >found'
        rq-submit --wait -- sh -c 'echo $PATH >>found'
        exit 3
    """)
    local.run("rq-watch", "--supervise", "pipeline", "--", "rq-submit", "--intercept", "--",
              "rq-submit", "--intercept", "--", "sh", "inner.sh", status=3)
    assert local.read("found").split() == [local.env["PATH"]] * 2 and len(local.jobs("workflow=2")) == 1
    assert local.sql("SELECT kind FROM event WHERE subject = 'pipeline'") == [("process_died",)]


def test_an_edit_to_the_profile_reaches_a_running_workflow(local):
    local.use_site('[[limit]]\njobs = 0\nwhen = "Mon-Sun"')
    with Manager(local) as manager:
        job = manager.sbatch("--wrap", "true")
        local.use_site()
        manager.until(job, "COMPLETED")


@pytest.mark.parametrize("call, complaint", [
    ("sbatch --constraint=fast --wrap true", "'--constraint=fast'"),
    ("sbatch --export=NONE --wrap true", "'--export=NONE'"),
    ("sbatch -d afternotok:2000000001 --wrap true", "afternotok"),
    ("sbatch -d afterok:2000000077 --wrap true", "no job 2000000077"),
    ("sbatch --mem=9T --wrap true", "fits no queue"),
    ("sbatch --test-only --wrap true", "only Slurm's own sbatch"),
    ("sbatch missing.sh", "no script 'missing.sh'"),
    ("squeue --Format=jobid", "'--Format=jobid'"),
    ("squeue -o %b", "'%b'"),
    ("squeue -u somebody", "'somebody'"),
    ("squeue -t asleep", "'asleep'"),
    ("squeue -j 2000000077", "Invalid job id"),
    ("sacct -j 2000000001 -o maxrss", "'maxrss'"),
    ("sacct -S now-2days", "'now-2days'"),
    ("scancel", "No job identification"),
    ("scancel --name ''", "has no value"),
    ("scancel -s USR1 2000000001", "--signal"),
    ("scancel 2000000001.0", "step"),
])
def test_what_cannot_be_done_is_refused_by_name(local, call, complaint):
    with Manager(local) as manager:
        job = manager.sbatch("--hold", "--wrap", "true")
        result = manager.run("sh", "-c", call, status=1)
        assert complaint in result.stderr and result.stdout == ""
        assert [record["state"] for record in local.jobs()] == ["held"] and manager.states(job) == ["PENDING"]


def test_notes_go_to_the_user_once_and_never_to_the_manager(local):
    said = intercept(local, "for _ in 1 2; do sbatch -QW -p elsewhere --mail-type=END --wrap true 2>>own; done").stderr
    assert local.read("own") == ""
    assert said.count("--partition=elsewhere is left out") == said.count("--mail-type is left out") == 1


@pytest.mark.parametrize("flags", [["--key", "k", "--", "true"], ["--queue", "none", "--", "true"], ["snakemake"], []])
def test_a_mistake_on_the_line_starts_nothing(local, flags):
    local.run("rq-submit", "--intercept", *flags, status=2)
    assert not local.ledger.exists() or local.sql("SELECT * FROM workflow") == []


def test_override_lets_a_class_beat_the_manager(local):
    local.use_site("""
        [defaults]
        mem = "111M"
        [class."own*"]
        mem = "200M"
        time = "7m"
        override = ["mem"]
        [class.own_not]
        override = []
        [class.bare]
        override = ["mem", "time"]
        [class.learns]
        mem = "auto"
        override = "mem"
    """)
    intercept(local, """
        for name in own own_not bare other; do sbatch -Q -J $name --mem=1G -t 9 --wrap true; done
        sbatch -QW -J learns --mem=1G -a 1-12 --wrap true
        sbatch -Q -J learns --mem=1G --wrap true
    """, "--wait")
    jobs = local.jobs()
    assert [(job["mem_bytes"], job["time_s"]) for job in jobs[:4]] == [(200 * M, 540)] + [(G, 540)] * 3
    assert (jobs[4]["mem_bytes"], jobs[-1]["mem_origin"]) == (G, "learned") and jobs[-1]["mem_bytes"] < G
    local.use_site('[defaults]\noverride = ["cores"]')
    assert "cannot override 'cores'; choose from: mem, time" in local.run("rq-match", status=2).stderr
