"""The front ends beside the real commands, on a real Slurm."""

import time
import uuid

from harness import SMALL, until
from intercepting import Manager, intercept

SIZE = ["--mem=200", "-t", 5]
SQUEUE_FORMATS = [[], ["-o", "%i|%A|%F|%K|%j|%u|%U|%t|%T|%P|%a|%M|%l|%D|%C|%N|%R|%r|%Z"], ["-ho", "<%12j> <%.3P>%.9T"]]
ALL_FIELDS = ("jobid,JobIDRaw,jobname,user,partition,account,state,exitcode,nodelist,alloccpus,ncpus,nnodes,reqmem,"
              "elapsed,elapsedraw,timelimit,start,end,workdir,reason")
SACCT_FORMATS = [[], ["-b"], ["-o", ALL_FIELDS], ["-Po", ALL_FIELDS], ["-pno", "state,jobname"],
                 ["--format=jobid,state%20,jobname%-7,nodelist%3"],
                 ["-P", "--delimiter=;", "-o", "jobid", "-o", "state"]]


def assert_agrees(manager, shown, *argv):
    """Byte for byte, once the real id stands in rq's place. A running job's time may tick between the calls."""
    real = manager.record(shown)["job_id"]
    for _ in range(20):
        ours = manager.run(*argv, "-j", shown).stdout
        ours = ours.replace(shown.rjust(18), real.rjust(18)).replace(shown.ljust(12), real.ljust(12))
        ours, theirs = ours.replace(shown, real), manager.rq.run(*argv, "-j", real).stdout
        if ours == theirs:
            return
        time.sleep(0.5)
    assert ours == theirs


def test_each_format_reads_as_the_real_commands_does(slurm):
    with Manager(slurm) as manager:
        jobs = {state: manager.sbatch("-J", "longer than ten", "-c", 2, "--mem=300", "-t", "1-0", *rest)
                for state, rest in {"COMPLETED": ["--wrap", "sleep 1"], "FAILED": ["--wrap", "exit 3"],
                                    "PENDING": ["-H", "--wrap", "true"], "RUNNING": ["--wrap", "sleep 600"]}.items()}
        for state, job in jobs.items():
            manager.until(job, state)
            for layout in SQUEUE_FORMATS:
                assert_agrees(manager, job, "squeue", "-t", "all", *layout)
            # Accounting learns of a waiting job only once it is eligible.
            for layout in SACCT_FORMATS if state != "PENDING" else []:
                assert_agrees(manager, job, "sacct", "-X", *layout)
        # The time of submission is rq's own, which may be a second before Slurm's.
        for argv in (["squeue", "-o", "%S"], ["sacct", "-Xo", "start%25"]):
            assert_agrees(manager, jobs["RUNNING"], *argv)
        # Slurm 22.05 cuts a time that is too long, and 24.11 prints # signs.
        short, whole = manager.run("sacct", "-no", "submit%10,submit", "-j", jobs["RUNNING"]).stdout.split()
        assert whole.startswith(short + "T")


def test_the_users_other_jobs_are_shown_once_and_their_ids_go_to_slurm(slurm):
    name = uuid.uuid4().hex
    plain = slurm.run("sbatch", "--parsable", "-H", "-J", name, *SIZE, "--wrap", "true").stdout.strip()
    by_rq = slurm.job(slurm.submit(*SMALL, "--hold", "--name", name, "--", "true"))["job_id"]
    with Manager(slurm) as manager:
        own = manager.sbatch("-H", "-J", name, *SIZE, "--wrap", "true")
        everything = sorted([plain, by_rq, own])
        assert sorted(manager.run("squeue", "--me", "-n", name, "-ho", "%i").stdout.split()) == everything
        listed = manager.run("squeue", "-o", "%i", "-j", f"{own},{plain}").stdout
        assert listed.split() == ["JOBID", own, plain]
        assert manager.run("squeue", "-ho", "%i", "-j", f"{own},60000000").stdout == f"{own}\n"
        assert manager.run("squeue", "--version").stdout == slurm.run("squeue", "--version").stdout
        assert "to start at" in manager.run("sbatch", "--test-only", "--wrap", "true").stderr
        manager.run("scancel", "--name", name)
        assert slurm.run("squeue", "-h", "-n", name).stdout == "" and manager.states(own) == ["CANCELLED"]
    assert len(slurm.jobs()) == 2


def test_a_refusal_is_in_sbatchs_own_words(slurm):
    call = ["sbatch", "-A", "nobodys", *SIZE, "--wrap", "true"]
    with Manager(slurm) as manager:
        assert manager.run(*call, status=1).stderr == slurm.run(*call, status=1).stderr
        assert manager.run("squeue", "-ht", "all", "-A", "nobodys").stdout == ""


def test_polling_costs_the_controller_nothing_between_listings(slurm):
    slurm.use_site(settings='poll_interval = "1h"')
    for command in ("squeue", "sacct", "scontrol"):
        slurm.shim(command, f'echo {command} >>~/calls; exec "$real" "$@"')
    with Manager(slurm) as manager:
        job = manager.sbatch("-H", *SIZE, "--wrap", "true")
        before = slurm.read("calls")
        for _ in range(10):
            assert manager.states(job) == ["PENDING"] and job in manager.run("squeue", "--me").stdout
        assert slurm.read("calls") == before


def test_an_sbatch_that_times_out_is_one_job_and_an_outage_only_delays(slurm):
    slurm.shim("sbatch", """
        echo >>~/calls
        [[ -e ~/down ]] && echo 'sbatch: error: Unable to contact slurm controller (connect failure)' >&2 && exit 1
        "$real" "$@" >/dev/null
        [[ $* == *parsl* ]] && sleep 600
        echo 'sbatch: error: Batch job submission failed: Socket timed out on send/recv operation' >&2
        exit 1
    """)
    script = "#!/bin/sh\n#SBATCH --job-name={}\necho >>runs"
    with Manager(slurm) as manager:
        # Parsl would kill an sbatch that hung, so rq does not wait for that one.
        for name in ("timed-out", "parsl.block-0"):
            manager.until(manager.sbatch(*SIZE, stdin=script.format(name)), "COMPLETED")
        assert (slurm.read("calls"), slurm.read("runs")) == ("\n" * 2, "\n" * 2)
        slurm.write("down", "")
        job = manager.sbatch(*SIZE, stdin=script.format("delayed"))
        assert manager.states(job) == ["PENDING"]
        (slurm.home / "down").unlink()
        until(lambda: slurm.run("rq-watch", "--resume", "--quiet") and manager.states(job) == ["COMPLETED"], pause=1)
    assert slurm.read("runs") == "\n" * 3


def test_dependencies_mix_both_kinds_of_id_and_signals_reach_the_job(slurm):
    plain = slurm.run("sbatch", "--parsable", "-H", *SIZE, "--wrap", "echo plain >>order").stdout.strip()
    with Manager(slurm) as manager:
        parent = manager.sbatch(*SIZE, stdin="#!/bin/bash\ntrap 'echo parent >>order; exit 1' USR1; touch ready\n"
                                             "while :; do sleep 0.1; done")
        rescue = manager.sbatch(*SIZE, f"--dependency=afternotok:{parent}", "--wrap", "echo rescue >>order")
        doomed = manager.sbatch(*SIZE, f"--dependency=afterok:{parent}", "--wrap", "echo doomed >>order")
        last = manager.sbatch(*SIZE, f"--dependency=afterok:{rescue}:{plain}", "--wrap", "echo last >>order")
        until((slurm.home / "ready").exists)
        manager.run("scancel", "--batch", "--signal=USR1", parent)
        manager.until(rescue, "COMPLETED")
        until(lambda: manager.run("squeue", "-ho", "%r", "-j", last).stdout == "Dependency\n"
              and manager.record(last)["job_id"])
        slurm.run("scontrol", "release", plain)
        manager.until(last, "COMPLETED")
        assert manager.states(doomed) == ["CANCELLED"]
    assert slurm.read("order").split() == ["parent", "rescue", "plain", "last"]


def test_a_manager_can_run_in_a_job_and_cleans_up_when_that_is_cancelled(slurm):
    slurm.use_site('[[limit]]\nclass = "step"\njobs = 1')
    slurm.write("pipeline.sh", """
        sbatch -QW -J step -c 2 --mem=200 --wrap 'srun sh -c "echo \\$SLURM_MEM_PER_NODE \\$RQ_ID" >seen'
        sbatch -Q -J step --wrap 'sleep 600'; sbatch -Q -J step --wrap 'sleep 600'
        touch ready; exec sleep 600
    """)
    outer = slurm.submit("--mem", "300M", "--time", "9m", "-o", "log", "--",
                         "rq-submit", "--intercept", "--", "sh", "pipeline.sh")
    until((slurm.home / "ready").exists)
    assert slurm.read("seen") == "200 2\n"
    slurm.run("rq-submit", "--cancel", outer)
    until(lambda: slurm.run("rq-watch", "--quiet") and slurm.sql("SELECT 1 FROM event WHERE kind = 'workflow_ended'"))
    assert "hold" in slurm.job(4)["reason"]


def test_a_front_end_that_is_linked_onto_the_path_does_not_call_itself(slurm):
    (slurm.home / "shims").mkdir()
    for command in ("sbatch", "squeue"):
        (slurm.home / "shims" / command).symlink_to(slurm.bin / "../libexec/rq/slurm" / command)
    assert slurm.run("squeue", "--version").stdout.startswith("slurm")
    assert intercept(slurm, "sbatch -W --parsable --mem=200 --wrap true").stdout == "2000000001\n"
