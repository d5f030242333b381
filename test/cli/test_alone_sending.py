"""What the simulator found, on real Slurm. The cap is on all of a user's jobs, so no other test may run."""

from harness import SMALL, until

DEBUG = '[queue.debug]\npartition = "debug"\nmax_time = "30m"'


def test_deferred_jobs_fill_the_sites_cap_and_all_run(slurm):
    slurm.use_site(DEBUG)
    gated = ["--", "sh", "-c", "until [ -e go ]; do sleep 0.2; done"]
    jobs = slurm.submit_all(*SMALL, "--queue", "debug", "--count", 12, "--defer", *gated)
    waiting = [job for job in slurm.jobs() if job["state"] == "deferred"]
    assert len(waiting) == 7 and "the site takes no more jobs for now" in waiting[0]["reason"]
    slurm.write("go", "")
    assert [job["attempts"] for job in slurm.wait(*jobs)] == [1] * 12


def test_a_throttle_holds_behind_a_limit(slurm):
    slurm.use_site("[[limit]]\njobs = 3")
    alone = "mkdir running && sleep 1 && rmdir running"
    slurm.wait(*slurm.submit_all(*SMALL, "--array", "1-5%1", "--defer", "--", "sh", "-c", alone))


def test_jobs_cancelled_during_a_slow_batch_never_start(slurm):
    slurm.shim("sbatch", 'echo >>~/calls; until [ -e ~/go ]; do sleep 0.1; done; exec "$real" --hold "$@"')
    slurm.write("jobs.csv", "time\n1m\n2m\n3m\n")
    sender = slurm.start("rq-submit", "--mem", "200M", "--batch", "jobs.csv", "--", "true")
    until((slurm.home / "calls").exists, "the first sbatch")
    slurm.run("rq-submit", "--cancel", "all")
    slurm.write("go", "")
    assert sender.communicate()[0].split() == ["1", "2", "3"]
    assert slurm.read("calls") == "\n"
    assert [(job["state"], job["attempts"]) for job in slurm.wait(1, 2, 3, status=7)] == [("cancelled", 0)] * 3
