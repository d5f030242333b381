"""Real workflow managers, with their own Slurm support and no change, under rq-submit --intercept."""

import signal
import subprocess
from pathlib import Path

import pytest

from harness import FINAL, M, SOURCE, installed_tool, until
from intercepting import OFFSET, most_cores_at_once

pytestmark = pytest.mark.one_slurm
TWO_CORES = "[[limit]]\ncores = 2"
# With CI set, Snakemake looks at its jobs every second and not every ten.
SNAKEMAKE_ENV = {"CI": "true", "USER": "rqalice"}
BY_SBATCH = ["--cluster", "sbatch -c {threads} --mem={resources.mem_mb}"]
# It would otherwise look at one job in 33 seconds.
BY_SLURM = ["--slurm", "--max-status-checks-per-second", 1]
# With --slurm, Snakemake names the default partition if the rule names none.
INTERCEPT = ["rq-submit", "--intercept", "--retry", 1, "--queue", "*", "--"]
SNAKEFILE = '''
    rule all:
        input: expand("{n}.done", n=range(2)), "hungry.done"
    rule step:
        input: "reads"
        output: "{n,\\\\d}.done"
        threads: 2
        resources: mem_mb=400
        shell: "sleep 1; touch {output}"
    rule hungry:
        output: "hungry.done"
        resources: mem_mb=300
        shell: """[ $RQ_MEM_MB != 300 ] || python3 -c 'import time; held = b"x" * 400 * 2**20; time.sleep(99)'
                  touch {output}"""
    rule fails:
        output: "fails"
        resources: mem_mb=400
        shell: "exit 3"
    rule slow:
        output: "slow{n}"
        threads: 2
        resources: mem_mb=400
        shell: "touch started; sleep 600"
'''


def start_snakemake(rq, folder, *argv, before=INTERCEPT):
    rq.write(f"{folder}/Snakefile", SNAKEFILE)
    rq.write(f"{folder}/reads", "x" * 1234)
    # Tests that were started in the background ignore SIGINT, and Snakemake would inherit that.
    return rq.start("env", "--default-signal=INT", *before, installed_tool("snakemake"), "-j", 50, *argv,
                    cwd=rq.home / folder, env=SNAKEMAKE_ENV)


def finish(process, status=0):
    said = "".join(process.communicate(timeout=240))
    assert process.returncode == status, said
    return said


def interrupt_a_running_and_a_deferred_job(rq, *argv, **options):
    """On a busy machine Snakemake may miss its newest job, or give up on its cancel command after two seconds.

    So there are three tries.
    """
    for folder in ("b", "c", "d"):
        process = start_snakemake(rq, folder, "slow1", "slow2", *argv, **options)

        def has_both():
            logs = (rq.home / folder).glob(".snakemake/log/*")
            return any(log.read_text().count("with external jobid") == 2 for log in logs)

        until(lambda: process.poll() is not None or (has_both() and (rq.home / folder / "started").exists()))
        assert len(rq.jobs("class=slow", "state=deferred")) == 1
        process.send_signal(signal.SIGINT)
        try:
            process.wait(30)
        except subprocess.TimeoutExpired:
            # Python can sleep through a signal that comes just as it begins to wait.
            process.send_signal(signal.SIGINT)
        said = "".join(process.communicate(timeout=240))
        if "--cluster-cancel failed" not in said and not rq.jobs("state=deferred"):
            assert set(final_states(rq, "class=slow")) == {"cancelled"}
            return said
        rq.run("rq-submit", "--cancel", "class=slow")
        final_states(rq)
    pytest.fail(said)


def final_states(rq, *selector):
    rq.run("rq-watch", "--wait", *(selector or ["all"]), status=None)
    return sorted(job["state"] for job in rq.jobs(*selector))


def test_two_snakemake_pipelines_share_a_limit_and_a_retry_goes_unnoticed(slurm):
    slurm.use_site("[[limit]]\ncores = 3")
    for process in [start_snakemake(slurm, "a", *BY_SBATCH), start_snakemake(slurm, "b", *BY_SLURM)]:
        said = finish(process)
        assert "4 of 4 steps" in said and "Error" not in said and "has ended and left" not in said
    assert final_states(slurm) == ["completed"] * 6 and most_cores_at_once(slurm) <= 3
    assert [(job["attempts"], job["mem_bytes"] > 300 * M) for job in slurm.jobs("class=hungry")] == [(2, True)] * 2
    assert sorted(job["input_bytes"] or 0 for job in slurm.jobs("class=step")) == [0, 0, 1234, 1234]
    assert {row["class"] for row in slurm.records("rq-usage", "waste", "--by", "class")} >= {"step", "hungry"}


def test_a_pipeline_of_short_steps_becomes_a_handful_of_jobs(slurm):
    slurm.write("Snakefile", '''
        rule all:
            input: expand("{n}.second", n=range(10))
        rule first:
            output: "{n}.first"
            resources: mem_mb=400
            shell: "touch {output}"
        rule second:
            input: "{n}.first"
            output: "{n}.second"
            resources: mem_mb=400
            shell: "touch {output}"
    ''')
    said = finish(slurm.start("rq-submit", "--intercept", "--pack", "30m", "--pack-cores", 3, "--",
                              installed_tool("snakemake"), "-j", 50, *BY_SBATCH, env=SNAKEMAKE_ENV))
    assert "21 of 21 steps" in said and "has ended and left" not in said
    assert final_states(slurm, "workflow=1") == ["completed"] * 20
    assert slurm.sql("SELECT count(*) FROM submission")[0][0] <= 6
    assert "Finished job" in slurm.read(f"slurm-{OFFSET + 1}.out")


def test_snakemake_hears_of_a_failure_and_cancels_on_an_interrupt(slurm):
    slurm.use_site(TWO_CORES)
    assert "Error in rule fails" in finish(start_snakemake(slurm, "a", "fails", *BY_SBATCH), status=1)
    # With --slurm, Snakemake forgets to cancel the jobs whose status it is just then asking for.
    said = interrupt_a_running_and_a_deferred_job(
        slurm, "--cluster", "sbatch --parsable -c {threads} --mem={resources.mem_mb}", "--cluster-cancel", "scancel")
    assert final_states(slurm, "class=fails") == ["failed"] and "has ended and left" not in said


def test_the_snakemake_profile(slurm):
    slurm.use_site(TWO_CORES + "\n[class.hungry]\nretry = 1")
    for file in (SOURCE / "share/snakemake").iterdir():
        slurm.write(f".config/snakemake/rq/{file.name}", file.read_bytes(), file.stat().st_mode)
    said = finish(start_snakemake(slurm, "a", "0.done", "hungry.done", "fails", "-k", "--profile", "rq", before=()), 1)
    assert said.count("Error in rule") == 1 and (slurm.home / "a/hungry.done").exists()
    assert {job["class"]: (job["state"], job["attempts"], job["cores"]) for job in slurm.jobs()} == {
        "step": ("completed", 1, 2), "hungry": ("completed", 2, 1), "fails": ("failed", 1, 1)}
    interrupt_a_running_and_a_deferred_job(slurm, "--profile", "rq", before=())
    assert most_cores_at_once(slurm) <= 2


def run_python(rq, program):
    """`states(..)` in the program waits until the ledger has just these unfinished and ended jobs."""
    folder = Path(installed_tool("process_worker_pool.py")).parent
    rq.write("program.py", program)
    rq.write("ledger.py", """
        import subprocess, time

        def states(*wanted):
            for _ in range(600):
                found = subprocess.check_output("rq-usage jobs -P -o state --noheader", shell=True, text=True).split()
                if sorted(found) == sorted(wanted):
                    return
                time.sleep(0.2)
            raise TimeoutError(found)
    """)
    return rq.run("rq-submit", "--intercept", "--", "python", "program.py", env={"PATH": f"{folder}:{rq.env['PATH']}"})


def test_dask_jobqueue(slurm):
    slurm.use_site("[[limit]]\ncores = 1")
    result = run_python(slurm, """
        import os
        from dask_jobqueue import SLURMCluster
        from distributed import Client
        from ledger import states

        with SLURMCluster(cores=1, memory="1GB", walltime="00:09:00", nanny=False, scheduler_options={
                "host": "127.0.0.1", "dashboard_address": None, "dashboard": False},
                worker_extra_args=["--host", "127.0.0.1", "--no-dashboard"]) as cluster, Client(cluster) as client:
            cluster.scale(jobs=3)
            print(client.submit(os.getenv, "RQ_MEM_MB").result())
            states("running", "deferred", "deferred")
            client.submit(lambda: os.environ["RQ_ID"] == "1" and os._exit(3)).result()
            states("failed", "running", "deferred")
    """)
    states = final_states(slurm)
    assert result.stdout == "954\n" and states.count("failed") == 1 and "cancelled" in states and set(states) <= FINAL
    assert {job["class"] for job in slurm.jobs()} == {"dask-worker"} and "has ended and left" not in result.stderr


def test_parsl(slurm):
    slurm.use_site("[[limit]]\ncores = 1")
    result = run_python(slurm, """
        import os
        import parsl
        from parsl.executors import HighThroughputExecutor
        from parsl.providers import SlurmProvider
        from ledger import states

        def provider(**more):
            return SlurmProvider(cores_per_node=1, mem_per_node=1, exclusive=False, **more)

        def show(blocks):
            print(*[status.state.name for status in blocks])

        failing = provider()
        failing.script_dir = "."
        block = failing.submit("exit 3", 1)
        states("failed")
        show(failing.status([block]))

        blocks = provider(init_blocks=2, max_blocks=2)
        executor = HighThroughputExecutor(provider=blocks, address="127.0.0.1", max_workers_per_node=1)
        with parsl.load(parsl.Config(executors=[executor], strategy="none", strategy_period=0.5, usage_tracking=0)):
            print(parsl.python_app(lambda: __import__("os").environ["RQ_CORES"])().result())
            states("failed", "running", "deferred")
            show(blocks.status(list(blocks.resources)))
    """)
    assert result.stdout.splitlines() == ["FAILED", "1", "RUNNING PENDING"]
    assert final_states(slurm) == ["cancelled", "cancelled", "failed"] and "has ended and left" not in result.stderr


def test_submitit_gets_slurms_own_ids_and_waits_for_room(slurm):
    slurm.use_site(TWO_CORES)
    result = run_python(slurm, """
        import operator, time
        import submitit

        executor = submitit.AutoExecutor("logs")
        executor.update_parameters(timeout_min=9, mem_gb=0.5, cpus_per_task=1)
        slow = executor.submit(time.sleep, 600)
        divisions = [executor.submit(operator.truediv, 6, divisor) for divisor in (2, 0)]
        print(executor.cluster, divisions[0].result(), "ZeroDivisionError" in str(divisions[1].exception()))
        slow.cancel()
        array = executor.map_array(abs, [-1, -2])
        print([job.result() for job in array], *[job.job_id for job in [slow, *divisions, *array]])
        try:
            executor.map_array(abs, [1, 2, 3])
        except submitit.core.utils.FailedJobError as error:
            print("array of 3 tasks sent whole" in str(error))
    """)
    assert final_states(slurm) == ["cancelled", "completed", "completed", "completed", "failed"]
    assert result.stdout.splitlines() == [
        "slurm 3.0 True", "[1, 2] " + " ".join(job["job_id"] for job in slurm.jobs()), "True"]
    assert most_cores_at_once(slurm) <= 2


@pytest.mark.cluster
@pytest.mark.parametrize("site", ["slurm", "local", "gridengine"], indirect=True)
def test_batchtools_which_is_told_that_it_has_slurm(site):
    site.use_site("[[limit]]\ncores = 1")
    site.write("program.R", """
        library(batchtools)
        options(batchtools.verbose = FALSE, batchtools.progress = FALSE)
        registry <- makeRegistry("registry")
        registry$cluster.functions <- makeClusterFunctionsSlurm("slurm-simple", scheduler.latency = 0, fs.latency = 0)
        work <- function(n) switch(n, Sys.sleep(600), 42, stop("no"), quit(status = 3), Sys.sleep(600))
        invisible(batchMap(work, 1:5))
        submitJobs(resources = list(walltime = 540, memory = 1900, ncpus = 1))
        while (nrow(findRunning()) == 0) Sys.sleep(0.5)
        cat(findRunning()$job.id, "|", findQueued()$job.id, "\\n")
        invisible(killJobs(c(5, 1)))
        # batchtools lists running jobs and then waiting ones, so it misses a job that starts in between.
        invisible(system("rq-watch --wait all >/dev/null"))
        cat(nrow(findOnSystem()), loadResult(2), findErrors()$job.id, findExpired()$job.id, "\\n")
    """)
    out = site.run("rq-submit", "--intercept", "--", installed_tool("Rscript"), "program.R").stdout
    assert out.splitlines()[-2:] == ["1 | 2 3 4 5 ", "0 42 3 4 "]
    assert final_states(site) == ["cancelled", "cancelled", "completed", "completed", "failed"]
    assert {job["class"] for job in site.jobs()} == {"batchtools"}


def test_the_cromwell_back_end(slurm):
    slurm.write("rq.conf", (SOURCE / "share/cromwell/rq.conf").read_text().replace("seconds = 60", "seconds = 2"))
    slurm.use_site(TWO_CORES)
    slurm.write("flow.wdl", """
        version 1.0
        workflow flow {
          call sized
          call plain
          output { String both = sized.out + " " + plain.out }
        }
        task sized {
          command <<< echo $RQ_CORES $RQ_MEM_MB $RQ_TIME_S >>>
          runtime { cpu: 2  memory: "300 MiB"  runtime_minutes: 7 }
          output { String out = read_string(stdout()) }
        }
        task plain {
          command <<< echo $RQ_CORES >>>
          output { String out = read_string(stdout()) }
        }
    """)
    prefix = Path(installed_tool("cromwell")).parents[1]
    out = slurm.run(prefix / "bin/java", "-Xmx1g", "-XX:TieredStopAtLevel=1", "-Dconfig.file=rq.conf",
                    "-jar", prefix / "share/cromwell/cromwell.jar", "run", "flow.wdl").stdout
    assert '"flow.both": "2 300 420 1"' in out
    assert final_states(slurm) == ["completed"] * 2 and {job["class"] for job in slurm.jobs()} == {"sized", "plain"}
    assert most_cores_at_once(slurm) <= 2
