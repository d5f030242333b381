"""What rq-submit --intercept costs a workflow manager and Slurm's controller."""

import re
import shutil
from collections import Counter

import pytest

from harness import installed_tool
from intercepting import Manager
from measure import in_turns, once, report
from own_cluster import own_cluster

JOBS = 500
SNAKEFILE = f'''
    rule all:
        input: expand("{{n}}.done", n=range({JOBS}))
    rule step:
        output: "{{n}}.done"
        resources: mem_mb=400, runtime=5
        shell: "touch {{output}}"
'''
SQUEUE_STATUS = """
    #!/bin/sh
    case $(squeue -h -t all -o %T -j "$1") in
      COMPLETED) echo success ;;
      PENDING | RUNNING | COMPLETING) echo running ;;
      *) echo failed ;;
    esac
"""
BY_SBATCH = ["--cluster", "sbatch --parsable --mem={resources.mem_mb} -t {resources.runtime}"]
WAYS = {
    "asks squeue about each job": [*BY_SBATCH, "--cluster-status", "./status"],
    "goes by files alone": BY_SBATCH,
}


def bench_a_status_call(slurm):
    slurm.use_site(settings='poll_interval = "1h"')
    with Manager(slurm) as manager:
        job, *_ = [manager.sbatch("--hold", "--mem=200", "-t5", "--wrap=true") for _ in range(JOBS)]
        ids = {manager.env["PATH"].split(":")[0]: job, slurm.site.commands: manager.record(job)["job_id"]}
        slurm.env["RQ_INTERCEPT"] = manager.env["RQ_INTERCEPT"]
        for call, lines in ("squeue -h -o %T -j ID", 1), ("sacct -nPX -o state -j ID", 1), ("squeue -h -o %T", JOBS):
            both = [f"{folder}/{call.replace('ID', known_as)}".split() for folder, known_as in ids.items()]
            assert [slurm.run(*argv).stdout for argv in both] == ["PENDING\n" * lines] * 2
            nothing, ours, real = in_turns(slurm, [["/bin/true"], *both], runs=500)
            report(f"rq's {call}, among {JOBS} jobs", f"{ours * 1000:.2f} ms, {ours / nothing:.1f} times /bin/true; "
                   f"Slurm's own {real * 1000:.1f} ms", "3 times", ours <= 3 * nothing)
        del slurm.env["RQ_INTERCEPT"]


def requests_by(cluster, user):
    """What the controller has counted for this user, and by kind for everyone."""
    kinds, users = cluster.admin("sdiag").split("statistics by user")
    counts = [Counter({name: int(count) for name, count in re.findall(r"^\t(\w+) +\(.*?count:(\d+)", part, re.M)})
              for part in (kinds, users)]
    return counts[1][user], counts[0]


@pytest.mark.parametrize("way", WAYS)
def bench_a_snakemake_run(rq, way):
    """Each job starts Snakemake once more, so 50 at a time keep two cores busy."""
    results = []
    for name, before in (("plain", []), ("ours", ["rq-submit", "--intercept", "--"])):
        with own_cluster("") as cluster:
            cluster.enter(rq)
            rq.write(f"{name}/Snakefile", SNAKEFILE)
            rq.write(f"{name}/status", SQUEUE_STATUS, 0o755)
            cost = once(rq, *before, installed_tool("snakemake"), "-j", 50, *WAYS[way], cwd=rq.home / name,
                        env={"USER": rq.user})
            assert len(list((rq.home / name).glob("*.done"))) == JOBS
            results.append((cost.seconds, *requests_by(cluster, rq.user)))
            assert not before or len(rq.jobs("class=step")) == JOBS
            shutil.rmtree(rq.ledger.parent, ignore_errors=True)
    (plain_s, plain, plain_kinds), (our_s, ours, our_kinds) = results
    report(f"{JOBS} jobs of a Snakemake that {way}",
           f"{our_s:.0f} s and {ours} requests, without rq {plain_s:.0f} s and {plain}; by kind, all users, "
           f"more {dict(our_kinds - plain_kinds)} and fewer {dict(plain_kinds - our_kinds)}",
           "no more requests", ours <= plain)
