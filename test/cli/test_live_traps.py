"""Traps of HTCondor and Grid Engine, on the real ones."""

import pytest

from harness import G, M, SMALL, until

htcondor = pytest.mark.parametrize("site", ["htcondor"], indirect=True)
gridengine = pytest.mark.parametrize("site", ["gridengine"], indirect=True)
both = pytest.mark.parametrize("site", ["htcondor", "gridengine"], indirect=True)


@both
def test_a_kill_at_the_time_limit_is_a_timeout(site):
    (job,) = site.wait(site.submit("--mem", "200M", "--time", "2s", "--", "sleep", 600), status=7)
    assert job["state"] == "timeout" and job["core_hours"] >= 1 / 3600


@both
def test_the_environment_is_not_shown_to_others_and_is_deleted_afterwards(site):
    job = site.submit(*SMALL, *site.site.hold(site), "--", "sh", "-c", "echo $SECRET >seen", env={"SECRET": "hunter2"})
    record = site.job(job)
    listing = ["condor_q", "-long"] if site.site.name == "htcondor" else ["qstat", "-j"]
    assert "hunter2" not in site.run(*listing, record["job_id"]).stdout
    site.site.release(site, [record])
    site.wait(job)
    assert site.read("seen") == "hunter2\n"
    until(lambda: site.run("rq-watch") and not list(site.spool.rglob("environment*")), pause=1)


@both
def test_a_pass_samples_the_queue_for_friction(site):
    site.watch_until(site.submit(*SMALL, "--cores", 2, "--", "sleep", 600), "running")
    until(lambda: site.run("rq-watch")
          and site.sql("SELECT 1 FROM queue_samples WHERE my_cores >= 2 AND capacity >= 32"))  # glideins add to it


@htcondor
def test_htcondor_a_job_held_for_its_memory_is_tried_again_with_more(site):
    hog = ("import os, time\nheld = b'x' * 150 * 2**20\n"
           "time.sleep(600 if os.environ['RQ_MEM_MB'] == '128' else 0)")
    (job,) = site.wait(site.submit("--mem", "128M", "--retry", 1, "--", "/usr/bin/python3", "-c", hog))
    assert site.sql("SELECT state FROM attempts") == [("out_of_memory",), ("completed",)] and job["mem_bytes"] > 128 * M


@htcondor
def test_htcondor_idle_jobs_are_updated_in_one_transaction(site):
    jobs = [job for _ in range(2) for job in site.submit_all(*SMALL, *site.site.hold(site), "--count", 3, "--", "true")]
    site.shim("condor_qedit", 'echo call >>~/calls; exec "$real" "$@"')
    assert site.submit_all("--update", "all", "--mem", "3G") == jobs
    held = site.run("condor_q", *[job["job_id"] for job in site.jobs()], "-af", "RequestMemory").stdout
    assert (held.split(), site.read("calls")) == (["3072"] * 6, "call\n")


@htcondor
def test_htcondor_a_job_that_left_the_history_still_has_its_core_hours(site):
    job = site.submit(*SMALL, "--cores", 2, "--", "sh", "-c", "sleep 2; exit 4")
    until(lambda: not site.run("condor_q", site.job(job)["job_id"], "-af", "JobStatus").stdout, pause=1)
    site.shim("condor_history", "")
    (record,) = site.wait(job, status=7)
    assert (record["state"], record["exit_code"]) == ("failed", 4) and record["core_hours"] >= 4 / 3600


@gridengine
def test_gridengine_memory_is_divided_among_the_slots(site):
    site.wait(site.submit("--cores", 4, "--mem", "1G", "--time", "5m", "--", "sh", "-c", "ulimit -v >limit"))
    assert int(site.read("limit")) * 1024 == G


@gridengine
def test_gridengine_an_update_keeps_the_other_resources(site):
    job = site.submit(*SMALL, *site.site.hold(site), "--directive", "-l arch=lx-*", "--", "true")
    site.run("rq-submit", "--update", job, "--time", "9m")
    listing = site.run("qstat", "-j", site.job(job)["job_id"]).stdout
    assert all(part in listing for part in ("h_rt=540", "h_vmem=200M", "arch=lx-*"))


@gridengine
def test_gridengine_a_job_deleted_while_pending_is_lost_and_holds_nothing(site):
    site.use_site("[[limit]]\njobs = 1", 'grace = "0s"')
    job = site.submit(*SMALL, *site.site.hold(site), "--", "true")
    site.run("qdel", site.job(job)["job_id"])
    assert site.watch_until(job, "lost")["attempts"] == 0
    assert site.match(*SMALL)["status"] == "placed"


@gridengine
def test_gridengine_a_job_in_the_error_state_has_failed_and_is_removed(site):
    (job,) = site.wait(site.submit(*SMALL, "--", "sh", "-c", "exit 100"), status=7)
    assert (job["state"], job["exit_code"]) == ("failed", 100)
    until(lambda: site.run("rq-watch") and site.run("qstat", "-j", job["job_id"], status=None).returncode == 1)


@gridengine
def test_gridengine_tasks_go_to_the_parallel_environment_that_spreads(site):
    site.use_site("[queue.wide]\npartition = \"long.q\"\nmax_nodes = 2\nmax_cores = 2\npriority = 1")
    (job,) = site.wait(site.submit("--tasks", 4, "--mem-per-core", "100M", "--time", "5m", "--", "sh", "-c",
                                   "echo $PE $NSLOTS >seen; sleep 2"))
    assert site.read("seen") == "mpi 4\n" and job["core_hours"] == pytest.approx(4 * job["elapsed_s"] / 3600)


@gridengine
def test_gridengine_the_accounting_file_can_be_imported(site):
    (job,) = site.wait(site.submit(*SMALL, "--cores", 2, "--", "sleep", 2))
    accounting = f"{site.env['SGE_ROOT']}/{site.env['SGE_CELL']}/common/accounting"
    site.run("rq-usage", "import", "--ledger", "other.db", accounting)
    (imported,) = site.jobs("--ledger", "other.db", f"job_id={job['job_id']}")
    assert (imported["core_hours"], imported["mem_bytes"]) == (job["core_hours"], 200 * M)
