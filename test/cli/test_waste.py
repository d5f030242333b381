"""rq-usage waste."""

import time
import uuid

import pytest
from pytest import approx

from harness import M, installed_tool, until
from histories import DAY, on_terminal, remember

FIGURES = "cpu_efficiency mem_efficiency time_efficiency idle_core_hours unused_gb_hours".split()


def waste(rq, *argv):
    return rq.records("rq-usage", "waste", *argv)


def figures(record):
    return [record[key] for key in FIGURES]


def test_a_job_gets_its_figures_and_the_flags_that_fix_it(local):
    remember(local, dict(cores=8, mem=16384, hours=2, limit=20, busy=2, peak=4096))
    (job,) = waste(local)
    assert figures(job) == approx([0.25, 0.25, 0.1, 12, 24])
    assert job["fix"] == "kept 2.0 of 8 cores busy: --cores 2; also --mem 5G --time 3h"


def test_groups_weigh_by_resource_hours_and_count_only_what_was_measured(local):
    remember(local, dict(cores=1, mem=1024, hours=1, limit=1, busy=1, peak=1024),
             dict(cores=10, mem=10240, hours=10, limit=20, busy=1, peak=1024),
             dict(cores=100, mem=102400, hours=100, limit=None))
    (group,) = waste(local, "--by", "class")
    assert (group["class"], group["jobs"], group["core_hours"]) == ("align", 3, 10101)
    assert figures(group) == approx([11 / 101, 11 / 101, 101 / 201, 90, 90])
    unmeasured = waste(local)[-1]
    assert figures(unmeasured) == [None] * 5 and "not measured" in unmeasured["fix"]


def test_a_multi_task_job_counts_all_its_tasks(local):
    remember(local, dict(cores=8, tasks=8, nodes=2, mem=8192, peak=7680, busy=8))
    assert waste(local)[0]["mem_efficiency"] == approx(7680 / 8192)


def test_failed_runs_are_lost_whole_and_each_has_its_own_fix(local):
    remember(local, *[dict(name=state.lower(), state=state, cores=cores, busy=cores, peak=1000, hours=2)
                      for cores, state in enumerate(["COMPLETED", "FAILED", "TIMEOUT", "OUT_OF_MEMORY"], 1)])
    assert [(job["failed_core_hours"], job["fix"]) for job in waste(local)] == [
        (8, "ran out of memory at 1G: --mem 2100M or --retry 2"),
        (6, "timed out at 2h: --time 4h or --retry 2"),
        (4, "failed with exit 3: read the output, and try a short run first"),
        (0, "nothing to change")]
    (queue,) = waste(local, "--by", "queue")
    assert queue["failed_core_hours"] == 18 and queue["fix"].startswith("worst is 'out_of_memory', ran out")


def test_cores_held_for_memory_need_the_queues_rule_to_be_told_apart(local):
    job = dict(cores=8, asked=1, mem=16000, busy=1, peak=15500)
    remember(local, dict(job, queue="thin"), dict(job, queue="unheard"))
    local.use_site('[queue.thin]\nmem_per_core = "2000M"')
    thin, unheard = waste(local)
    assert (thin["memory_core_hours"], unheard["memory_core_hours"]) == (7, None)
    assert thin["fix"] == "paid for 7 cores only to get memory: use a queue with more memory per core"


def test_order_top_range_and_selector(local):
    remember(local, *[dict(name=f"n{cores}", cores=cores, busy=1, mem=1024 * (30 - cores), peak=100)
                      for cores in range(1, 26)], dict(name="old", start=int(time.time()) - 90 * DAY))
    assert [job["name"] for job in waste(local)] == [f"n{cores}" for cores in range(25, 0, -1)]
    assert [job["name"] for job in waste(local, "--sort", "mem", "--top", 2)] == ["n1", "n2"]
    assert waste(local, "name=old") == []
    (old,) = waste(local, "name=old", "--since", "all")
    assert waste(local, old["id"]) == [old]
    text = local.run("rq-usage", "waste").stdout
    assert "the last 30 days: 300.00 of 325.00 core-hours" in text and "The worst 20 of 25" in text
    assert "█" not in text and "█" * 12 in on_terminal(local, "rq-usage", "waste", "--top", 3)


def test_a_job_that_has_not_ended_has_no_figures(local):
    job = local.submit("--", "sleep", 600)
    assert waste(local) == []
    assert figures(waste(local, job)[0]) == [None] * 5


@pytest.mark.parametrize("flags", [["--by", "clas"], ["--sort", "worst"], ["--top", "0"], ["99"]])
def test_mistakes_are_refused(local, flags):
    assert flags[-1] in local.run("rq-usage", "waste", *flags, status=2).stderr


def test_figures_agree_with_reportseff_on_real_slurm(slurm):
    program, name = installed_tool("reportseff"), f"waste-{uuid.uuid4().hex[:8]}"
    slurm.write("work.py", """
        import os, sys, time
        held = b"x" * (100 << 20 if os.environ.get("SLURM_PROCID", "0") == "0" else 20 << 20)
        while time.process_time() < 1:
            pass
        time.sleep(6)
        sys.exit(int(sys.argv[1]))
    """)
    common = ["--name", name, "--mem", "400M", "--time", "1m"]
    jobs = [slurm.submit(*common, "--cores", 2, "--", "python3", "work.py", 0),
            slurm.submit(*common, "--", "python3", "work.py", 3),
            slurm.submit(*common, "--tasks", 2, "--nodes", 1, "--", "srun", "python3", "work.py", 0)]
    slurm.wait(*jobs, status=7)

    def measured():
        slurm.run("rq-watch", "--quiet")
        return all(job["peak_mem_bytes"] for job in slurm.jobs(*jobs))

    until(measured, "accounting", pause=1)
    single, failed, multi = ours = [waste(slurm, job)[0] for job in jobs]
    printed = slurm.run(program, "--parsable", "--format", "JobID,CPUEff,MemEff,TimeEff",
                        *[job["job_id"] for job in ours]).stdout
    theirs = {job: [float(cell.rstrip("%")) / 100 for cell in cells]
              for job, *cells in (line.split("|") for line in printed.splitlines()[1:])}
    for job in (single, failed):
        assert figures(job)[1:3] == approx(theirs[job["job_id"]][1:], abs=0.001)
    # reportseff drops the fraction of a second from the CPU time.
    for job in ours:
        dropped = (job["cpu_efficiency"] - theirs[job["job_id"]][0]) * job["core_hours"] * 3600
        assert -0.05 < dropped < 1.05
    assert failed["failed_core_hours"] == failed["core_hours"] > 0 == single["failed_core_hours"]

    _, mem, used_time = theirs[multi["job_id"]]
    assert multi["time_efficiency"] == approx(used_time, abs=0.001)
    # reportseff multiplies the largest task's peak by the number of tasks. These two hold 100M and 20M, so it
    # counts 80M that nobody used; the step's total, which rq takes, does not.
    assert 120 * M < multi["mem_efficiency"] * 400 * M < 200 * M < mem * 400 * M
