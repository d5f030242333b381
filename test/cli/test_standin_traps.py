"""Traps of PBS, Torque and LSF that show only across whole commands. All of these run on stand-ins."""

import pytest

from harness import SMALL, shared, until

every_standin = pytest.mark.parametrize("site", ["pbs", "torque", "lsf"], indirect=True)


@every_standin
@pytest.mark.parametrize("seen_running", [False, True])
def test_core_hours_are_right_when_the_scheduler_has_forgotten_the_job(site, seen_running):
    standin = site.site.standin
    standin.set(history=False)
    job = site.submit(*SMALL, "--cores", 3, "--", "sh", "-c",
                      "date +%s >start; until [ -e go ]; do sleep 0.2; done; sleep 2; date +%s >end; exit 4")
    until((site.home / "start").exists)
    if seen_running:
        site.watch_until(job, "running")
    site.write("go", "")
    standin.wait()
    assert standin.jobs() == []
    site.run("rq-watch")
    record = site.job(job)
    assert (record["state"], record["exit_code"], record["attempts"]) == ("failed", 4, 1)
    ran = int(site.read("end")) - int(site.read("start"))
    assert record["core_hours"] * 3600 / 3 == pytest.approx(ran, abs=3)


@every_standin
def test_a_job_whose_answer_was_lost_counts_even_if_it_is_forgotten_first(site):
    site.site.standin.set(history=False, lose_reply=True)
    job = site.submit(*SMALL, "--", "true", status=6)
    site.site.standin.wait()
    assert site.wait(job)[0]["state"] == "completed"
    assert len(site.site.standin.calls(site.site.submit_command)) == 1


@every_standin
def test_a_kill_at_the_time_limit_is_a_timeout(site):
    site.site.standin.set(time_scale=0.005)
    assert site.wait(site.submit(*SMALL, "--", "sleep", 600), status=7)[0]["state"] == "timeout"


@every_standin
def test_a_cap_on_queued_jobs_is_a_refusal_in_the_schedulers_words(site):
    site.site.standin.set(max_queued=0)
    result = site.run("rq-submit", *SMALL, "--", "true", status=None)
    assert result.returncode in (4, 5)
    assert "per-user limit" in result.stderr or "threshold" in result.stderr


@every_standin
def test_a_pass_makes_as_many_queries_for_many_jobs_as_for_one(site):
    standin = site.site.standin
    standin.set(paused=True)

    def queries_of_a_pass():
        before = len(standin.calls(site.site.status_command))
        site.run("rq-watch", "--quiet")
        return len(standin.calls(site.site.status_command)) - before

    site.submit(*SMALL, "--", "true")
    for_one = queries_of_a_pass()
    for _ in range(3):
        site.submit_all(*SMALL, "--count", 10, "--", "true")
    assert 0 < queries_of_a_pass() <= for_one


@every_standin
def test_importing_a_job_that_rq_submitted_does_not_count_it_twice(site):
    (before,) = site.wait(site.submit(*SMALL, "--", "sleep", 1))
    site.run("rq-usage", "import", "--since", "2d")
    (after,) = site.jobs()
    assert (after["id"], after["attempts"], after["state"]) == (before["id"], 1, "completed")


@pytest.mark.parametrize("site", ["lsf"], indirect=True)
def test_lsf_cancelling_a_job_without_an_id_spares_the_others(site):
    standin = site.site.standin
    standin.set(paused=True, lose_reply=True)
    unanswered = site.submit(*SMALL, "--", "true", status=6)
    standin.set(lose_reply=False)
    site.submit(*SMALL, "--", "true")
    site.run("rq-submit", "--cancel", unanswered)
    site.run("rq-watch")
    assert [job["state"] for job in standin.jobs()] == ["ended", "queued"]


def test_a_real_pbs_accounting_log_is_imported_once_with_its_rerun(local):
    for _ in range(2):
        local.run("rq-usage", "import", shared("samples/openpbs-live/accounting.log"))
    jobs = {job["job_id"]: job for job in local.jobs()}
    assert len(jobs) == 3
    assert (jobs["4.pbs1"]["attempts"], jobs["4.pbs1"]["core_hours"]) == (2, pytest.approx(23 / 3600))
