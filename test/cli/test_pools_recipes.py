"""The recipes of share/pools. HTCondor and Dask are real, with pilots in a real Slurm; hq is a stand-in."""

import json
import os
import re
import shutil
import subprocess
import uuid

import pytest

from harness import FINAL, SOURCE, until
from sites.base import cluster_variables


def install(rq, name, **settings):
    """Follows a recipe's instructions, and then changes or adds these keys. Capitals are variables."""
    shutil.copytree(SOURCE / "share/pools" / name, rq.home / "rq-pools" / name)
    table, variables = re.split(r"(?=\[pool\.\w+\.env\])", rq.read(f"rq-pools/{name}/pool.toml"))
    parts = {False: table, True: variables}
    for key, value in settings.items():
        rest = re.sub(rf"(?m)^{key} = .*\n", "", parts[key.isupper()])
        parts[key.isupper()] = f"{rest}{key} = {json.dumps(value)}\n"
    rq.use_site(parts[False] + parts[True])


def pilots_after_leaving(rq):
    def ended():
        rq.run("rq-watch", "--quiet")
        pilots = rq.jobs()
        return all(pilot["state"] in FINAL for pilot in pilots) and pilots

    return until(ended, "the pilots to leave", seconds=240, pause=2)


@pytest.mark.one_slurm  # there is only one HTCondor pool for them to join
def test_idle_htcondor_jobs_get_glideins_of_their_size(slurm):
    condor = cluster_variables("htcondor")
    slurm.add_path(condor["PATH"].split(":")[0])
    slurm.env["CONDOR_CONFIG"] = condor["CONDOR_CONFIG"]
    address = slurm.run("condor_config_val", "COLLECTOR_ADDRESS_FILE").stdout.strip()
    with open(address) as file:
        collector = re.match(r"<([\d.:]+)", file.read())[1]
    batch = uuid.uuid4().hex
    mine = f'JobBatchName =?= "{batch}"'
    install(slurm, "htcondor", GLIDEIN_JOBS=mine, GLIDEIN_COLLECTOR=collector, idle_timeout="20s", time="10m",
            startup_time="10m")
    sizes = {"small": (1, 500, 0), "large": (4, 4000, 0), "gpu": (2, 1000, 1)}
    slurm.write("jobs.sub", f"""
        executable = /bin/true
        batch_name = {batch}
        requirements = TARGET.RqPool =?= "glideins" && TARGET.TotalSlotCpus == RequestCpus
        log = jobs.log
        request_cpus = $(c)
        request_memory = $(m)
        request_gpus = $(g)
        queue c, m, g from (
        """ + "\n".join(", ".join(map(str, size)) for size in sizes.values()) + "\n)\n")
    slurm.run("condor_submit", "jobs.sub")
    try:
        assert slurm.watch("pool")["glideins"]["sent"] == 3
        assert slurm.watch("pool")["glideins"]["sent"] == 0
        pilots = pilots_after_leaving(slurm)
        ran = slurm.run("condor_history", "-constraint", mine, "-match", 3, "-af", "RequestCpus", "ExitCode",
                        "LastRemoteHost").stdout
    finally:
        slurm.run("condor_rm", "-constraint", mine, status=None)
    ran_on = {int(cores): int(pilot) for cores, pilot in re.findall(r"(?m)^(\d+) 0 \S+@pilot(\d+)-", ran)}
    by_id = {pilot["id"]: pilot for pilot in pilots}
    logs = "".join(log.read_text() for log in slurm.spool.glob("pilots/*"))
    assert {cores: by_id[pilot]["queue"] for cores, pilot in ran_on.items()} == {1: "small", 4: "large", 2: "gpu"}, logs
    assert {pilot["state"] for pilot in pilots} == {"completed"}
    partitions = [slurm.run("sacct", "-nXPo", "Partition", "-j", by_id[ran_on[cores]]["job_id"]).stdout.strip()
                  for cores in (1, 4, 2)]
    assert partitions == ["normal", "bigmem", "gpu"]


def test_a_dask_computation_gets_workers_that_then_leave(slurm):
    python = "/usr/bin/python3"
    if subprocess.run([python, "-c", "import importlib.util as u; exit(not u.find_spec('distributed'))"]).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs python3-distributed")
    address = slurm.home / "scheduler.json"
    install(slurm, "dask", DASK_PYTHON=python, DASK_SCHEDULER_FILE=str(address), idle_timeout="5s", cores=2,
            mem="1G", time="10m", max_allocations=1, demand_timeout="3m", DASK_WORKER_FLAGS="--host 127.0.0.1")
    slurm.write("compute.py", """
        import os, pathlib
        from distributed import Client, LocalCluster

        with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0", processes=False,
                          protocol="tcp://") as cluster, Client(cluster) as client:
            client.write_scheduler_file("scheduler.json")
            tasks = client.map(lambda n: (n * n, os.environ["SLURM_JOB_ID"]), range(20))
            pathlib.Path("submitted").touch()
            results = client.gather(tasks)
            print(sum(square for square, _ in results), *{job for _, job in results}, flush=True)
            client.cancel(tasks)
            input()
    """)
    computation = slurm.start(python, "compute.py", stdin=subprocess.PIPE)
    try:
        until((slurm.home / "submitted").exists, "Dask to start")
        line = until(lambda: (line := slurm.watch("pool")["dask"])["demand"] and line)
        assert (line["demand"], line["covered"], line["sent"]) == (20, 2, 1)
        (pilot,) = slurm.wait(*[job["id"] for job in slurm.jobs()])
        assert slurm.watch("pool")["dask"]["reason"] == "no demand"
        assert computation.communicate("\n", timeout=120)[0].split() == ["2470", pilot["job_id"]]
    finally:
        computation.kill()


def test_the_hyperqueue_recipe_against_a_stand_in(local):
    local.shim("hq", """
        case "$*" in
          "--output-mode=json job list") cat ~/jobs.json ;;
          "worker start "*) echo "$*" >~/started; sleep 600 ;;
          *) exit 1 ;;
        esac
    """)
    install(local, "hyperqueue", cores=4, mem="4G")
    local.write("jobs.json", json.dumps([{"task_stats": {"waiting": n, "running": 1}} for n in (2, 3)]))
    line = local.watch("pool")["hq"]
    assert (line["demand"], line["sent"]) == (5, 2)
    started = until(lambda: (local.home / "started").exists() and local.read("started"))
    assert re.fullmatch(r"worker start --idle-timeout 300s (--cpus \[[\d,]+\] )?--detect-resources cpus,mem "
                        r"--resource mem=sum\(4096\) --time-limit 14\d{3}s\n", started)
    local.write("jobs.json", '{"error": "no server"}')
    assert local.watch("pool")["hq"]["state"] == "demand_failed"


def test_a_hyperqueue_worker_names_only_cpus_that_it_may_use():
    def cpus_named(allowed):
        words = subprocess.check_output(
            [SOURCE / "share/pools/hyperqueue/worker"], env={**os.environ, "HQ": "echo", "RQ_CORES": "1"}, text=True,
            preexec_fn=lambda: os.sched_setaffinity(0, allowed)).split()
        return words[words.index("--cpus") + 1] if "--cpus" in words else None

    mine = sorted(os.sched_getaffinity(0))
    assert cpus_named(mine[-1:]) is None
    if len(mine) > 1:
        assert cpus_named(mine[-2:]) == f"[{mine[-2]}]"
