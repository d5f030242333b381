"""--measure: what the agent samples inside a job. The GPUs are those of a stand-in for nvidia-smi."""

import json
import sys

import pytest

from harness import M, SMALL, SOURCE, installed_tool, until

ON_PBS = pytest.mark.parametrize("site", ["pbs"], indirect=True)
# Two workers share 250M with their parent and have 125M each, and each is busy for two seconds.
WORK = """
    import os, time
    shared = b"x" * 250 * 2**20
    for _ in range(2):
        if os.fork() == 0:
            own = b"y" * 125 * 2**20
            while time.process_time() < 2:
                pass
            while not os.path.exists("seen"):
                time.sleep(0.1)
            os._exit(0)
    os.wait(), os.wait()
    time.sleep(2.5)
"""
STAY = ["sh", "-c", "until [ -e seen ]; do sleep 0.2; done"]


def use_gpus(rq, *lines):
    rq.write("shims/nvidia-smi", (SOURCE / "test/cli/standins/nvidia-smi").read_text(), 0o755)
    rq.write("gpus", "".join(line + "\n" for line in lines))


def details_with(rq, job, words):
    return until(lambda: words in (text := rq.run("rq-watch", job).stdout) and text, words, pause=0.5)


@pytest.mark.cluster
@ON_PBS
def test_cpu_time_and_memory_agree_with_prmon(site):
    site.write("work.py", WORK)
    under_prmon = [installed_tool("prmon"), "-i", 1, "--", sys.executable, "work.py"]
    job = site.submit("--mem", "1G", "--measure", "--", *under_prmon)
    until(lambda: site.run("rq-watch", "--quiet") and (site.job(job)["cpu_s"] or 0) > 3.9, "the work", pause=1)
    site.write("seen", "")
    (record,) = site.wait(job)
    peer = json.loads(site.read("prmon.json"))["Max"]
    assert record["peak_mem_bytes"] == pytest.approx(peer["pss"] * 1024, rel=0.05)
    # prmon cuts both of its times to whole seconds, and leaves itself out. test/bench compares a longer job.
    assert -0.2 < record["cpu_s"] - peer["utime"] - peer["stime"] < 2.5


def test_the_page_cache_is_not_memory(local):
    local.write("work.py", """
        import mmap, os, time
        with open(os.environ["RQ_ID"], "w+b") as file:
            file.truncate(200 * 2**20)
            mapped = mmap.mmap(file.fileno(), 0)
            sum(mapped[::4096])
            time.sleep(5)
    """)
    plain, measured = local.wait(*[local.submit("--mem", "1G", *flags, "--", sys.executable, "work.py")
                                   for flags in ([], ["--measure"])])
    assert measured["peak_mem_bytes"] < 100 * M < plain["peak_mem_bytes"]
    assert measured["measured_node"] and not plain["measured_node"]


def test_status_and_signals_pass_through(site):
    commands = ["exit 3", "kill -SEGV $$", "trap 'exit 5' WINCH; kill -WINCH $PPID; sleep 60 & wait"]
    jobs = site.wait(*[site.submit(*SMALL, "--measure", "--", "sh", "-c", command) for command in commands], status=7)
    assert [job["exit_code"] for job in jobs] == [3, 139, 5]
    assert all(job["measured_node"] and job["peak_mem_bytes"] > 0 for job in jobs)


@ON_PBS
def test_a_job_s_own_gpus_show_while_it_runs_and_feed_waste(site):
    site.use_site('[notify]\ngpu_idle_after = "1s"')
    use_gpus(site, "100 9000", "50 2000", "0 3000", "100 9000")
    job = site.submit(*SMALL, "--measure", "--gpus", 2, "--", *STAY, env={"CUDA_VISIBLE_DEVICES": "1,GPU-2a2b"})
    text = details_with(site, job, "25% now")
    assert "% busy on average, 25% now" in text and "of 1 core busy" in text and "of 200M at the peak" in text
    assert site.job(job)["peak_gpu_mem_bytes"] == 3000 * M
    alerts = "SELECT subject FROM event WHERE kind = 'gpu_idle'"
    until(lambda: site.run("rq-watch", "--quiet") and site.sql(alerts), "the alert")
    site.write("seen", "")
    site.wait(job)
    (waste,) = site.records("rq-usage", "waste")
    assert waste["gpu_efficiency"] == pytest.approx(0.25, abs=0.16) and site.sql(alerts) == [(str(job),)]


@ON_PBS
@pytest.mark.parametrize("lines", [[], ["hang"], ["fail"], ["[N/A] [N/A]"], ["7 1", "7 1"]],
                         ids=["missing", "hangs", "fails", "divided", "whose"])
def test_gpus_that_cannot_be_read_are_unknown_and_the_job_is_unharmed(site, lines):
    if lines:
        use_gpus(site, *lines)
    (job,) = site.wait(site.submit(*SMALL, "--measure", "--gpus", 1, "--", "sleep", 2))
    assert job["peak_gpu_mem_bytes"] is None and job["peak_mem_bytes"] > 0
    assert site.sql("SELECT gpu_s FROM attempts") == [(None,)]
    assert "gpu      unknown" in site.run("rq-watch", job["id"]).stdout


@ON_PBS
def test_each_task_of_a_pack_has_a_gpu_of_its_own(site):
    use_gpus(site, "0 1", "80 1000", "40 2000")
    ids = site.submit_all(*SMALL, "--measure", "--gpus", 1, "--pack", "20m", "--count", 2, "--",
                          "sh", "-c", "echo $CUDA_VISIBLE_DEVICES; " + STAY[-1], env={"CUDA_VISIBLE_DEVICES": "1,2"})
    details_with(site, ids[0], "80% now")
    details_with(site, ids[1], "40% now")
    site.write("seen", "")
    assert [(site.read(job["output"]), job["peak_gpu_mem_bytes"]) for job in site.wait(*ids)] == [
        ("1\n", 1000 * M), ("2\n", 2000 * M)]


def test_auto_learns_from_what_was_measured(local):
    local.use_site("[class.work]\nmeasure = true")
    hold = [sys.executable, "-c", "import time; held = b'x' * 80 * 2**20; time.sleep(0.5)"]
    jobs = local.wait(*local.submit_all("--class", "work", "--mem", "4G", "--count", 5, "--", *hold))
    assert all(80 * M < job["peak_mem_bytes"] < 150 * M and job["measured_node"] for job in jobs)
    assert 80 * M < local.match("--class", "work", "--mem", "auto")["mem_bytes"] < 1000 * M
    # The scheduler counts the agent too.
    measured = local.match("--class", "work", "--mem", "auto")["mem_bytes"]
    local.use_site()
    assert local.match("--class", "work", "--mem", "auto")["mem_bytes"] == measured - 32 * M


def test_a_job_runs_although_it_cannot_be_measured(local):
    local.use_site('[class.blind]\nmeasure = true\nprologue = "ulimit -f 0"')
    (job,) = local.wait(local.submit(*SMALL, "--class", "blind", "-o", "/dev/null", "--", "sleep", 0.2))
    assert job["measured_node"] is None


def test_steps_of_srun_are_measured_and_several_nodes_are_named(slurm):
    slurm.write("work.py", """
        import os, time
        held = b"x" * 80 * 2**20
        while not os.path.exists("seen"):
            time.sleep(0.2)
    """)
    one = slurm.submit(*SMALL, "--measure", "--", "srun", sys.executable, "work.py")
    two = slurm.submit(*SMALL, "--measure", "--nodes", 2, "--", *STAY)
    until(lambda: slurm.run("rq-watch", "--quiet") and (slurm.job(one)["peak_mem_bytes"] or 0) > 80 * M, pause=1)
    details_with(slurm, two, "alone, the first of its 2 nodes")
    slurm.write("seen", "")
    assert 80 * M < slurm.wait(one, two)[0]["peak_mem_bytes"] < 130 * M
