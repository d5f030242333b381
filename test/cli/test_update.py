"""Changing jobs that wait, and trying again those that ran out."""

import pytest

from harness import G, M, SMALL

CLASS = '[class.java]\nmem = "{}"\ntime = "5m"\nenv = {{ HEAP = "-Xmx{{mem_mb}}m" }}\n'


def held(rq, *flags, command=("true",)):
    return rq.submit_all(*rq.site.hold(rq), *flags, "--", *command)


def in_slurm(rq, jobs, fields):
    ids = ",".join(job["job_id"] for job in rq.jobs(*jobs))
    return rq.run("squeue", "-hr", "-j", ids, "-S", "i", "-o", fields).stdout.split("\n")[:-1]


def test_a_campaign_changes_in_one_call_and_running_jobs_are_left_alone(slurm):
    running = slurm.submit(*SMALL, "--class", "c", "--", "sleep", 600)
    slurm.watch_until(running, "running")
    waiting = held(slurm, *SMALL, "--class", "c", "--count", 5) + held(slurm, *SMALL, "--class", "c")
    submitted = in_slurm(slurm, waiting, "%i %V")
    slurm.shim("scontrol", '[[ $* == *show* ]] || echo call >>~/calls; exec "$real" "$@"')
    result = slurm.run("rq-submit", "--update", "class=c", "--mem", "6G")
    assert list(map(int, result.stdout.split())) == waiting
    assert "6 jobs: changed" in result.stderr and "left alone" in result.stderr
    assert slurm.read("calls") == "call\n"
    assert in_slurm(slurm, waiting, "%P %m") == ["bigmem 6G"] * 6 and in_slurm(slurm, waiting, "%i %V") == submitted
    assert [job["mem_bytes"] for job in slurm.jobs()] == [200 * M] + [6 * G] * 6
    assert "200M, 5m -> queue large, 1 core, 6G" in slurm.run("rq-usage", "jobs", waiting[0]).stdout


def test_one_task_of_an_array_can_change_alone(slurm):
    jobs = held(slurm, *SMALL, "--count", 3, command=["sh", "-c", "echo $RQ_MEM_MB $SLURM_MEM_PER_NODE >seen$RQ_INDEX"])
    slurm.run("rq-submit", "--update", jobs[1], "--mem", "300M")
    slurm.site.release(slurm, slurm.jobs())
    slurm.wait(*jobs)
    assert [slurm.read(f"seen{index}") for index in range(3)] == ["200 200\n", "300 300\n", "200 200\n"]


def test_a_dry_run_shows_before_and_after_and_changes_nothing(slurm):
    jobs = held(slurm, *SMALL)
    (row,) = slurm.records("rq-submit", "--update", "all", "--mem", "6G", "--dry-run")
    assert (row["old_queue"], row["old_mem_bytes"]) == ("small", 200 * M)
    assert (row["queue"], row["mem_bytes"]) == ("large", 6 * G)
    assert in_slurm(slurm, jobs, "%m") == ["200M"] and slurm.job(jobs[0])["mem_bytes"] == 200 * M


def test_an_update_that_slurm_accepts_and_ignores_is_not_believed(slurm):
    (job,) = held(slurm, *SMALL, command=["sh", "-c", "echo $RQ_MEM_MB >seen"])
    slurm.shim("scontrol", '[[ $* == *show* ]] && exec "$real" "$@"; exit 0')
    assert "did not" in slurm.run("rq-submit", "--update", job, "--mem", "100M", status=5).stderr
    assert slurm.job(job)["mem_bytes"] == 200 * M
    (slurm.home / "shims/scontrol").unlink()
    slurm.site.release(slurm, slurm.jobs())
    slurm.wait(job)
    assert slurm.read("seen") == "200\n"


def test_the_ledger_follows_a_change_made_behind_its_back(slurm):
    (job,) = held(slurm, *SMALL)
    slurm.run("scontrol", "update", f"JobId={slurm.job(job)['job_id']}", "MinMemoryNode=700", "TimeLimit=3")
    slurm.run("rq-watch")
    assert (slurm.job(job)["mem_bytes"], slurm.job(job)["time_s"]) == (700 * M, 180)


def test_an_update_respects_limits_and_bounds(local):
    local.use_site('[[limit]]\nclass = "c"\nmem = "1G"')
    jobs = held(local, *SMALL, "--class", "c", "--count", 3)
    assert local.submit_all("--update", "class=c", "--mem", "400M", status=4) == jobs[:2]
    assert local.submit_all("--update", "class=c", "--cores", 99, status=3) == []
    assert [(job["cores"], job["mem_bytes"] // M) for job in local.jobs(*jobs)] == [(1, 400), (1, 400), (1, 200)]


def test_planning_again_follows_the_profile_and_keeps_what_the_user_gave(local):
    local.use_site(CLASS.format("400M"))
    jobs = held(local, "--class", "java") + [local.submit("--class", "java", "--mem", "500M", "--", "true")]
    local.use_site(CLASS.format("600M"))
    assert local.watch("queue")["small"]["stale"] == 2
    assert "kept as given: memory (by flag)" in local.run("rq-submit", "--update", "class=java").stderr
    assert [job["mem_bytes"] // M for job in local.jobs(*jobs)] == [600, 500]
    assert local.watch("queue")["small"]["stale"] == 0
    assert local.sql("SELECT revision FROM class_revisions WHERE class = 'java'") == [(1,), (2,)]


def test_a_pass_refreshes_a_class_that_asks_for_it(local):
    local.use_site(CLASS.format("400M"))
    (job,) = held(local, "--class", "java", command=["sh", "-c", "echo $HEAP >seen"])
    local.use_site(CLASS.format("600M") + "refresh = true")
    local.run("rq-watch", "--quiet")
    local.site.release(local, [])
    local.wait(job)
    assert local.read("seen") == "-Xmx600m\n"


def test_a_deferred_job_is_updated_in_the_ledger(local):
    parent = local.submit("--", "sh", "-c", "until [ -e go ]; do sleep 0.1; done")
    job = local.submit(*SMALL, "--after", parent, "--", "sh", "-c", "echo $RQ_CORES >seen")
    local.run("rq-submit", "--update", job, "--cores", 3)
    local.write("go", "")
    assert (local.wait(job)[0]["queue"], local.read("seen")) == ("large", "3\n")


def test_a_job_that_runs_out_of_time_gets_more_under_the_same_id_and_its_child_waits(local):
    local.use_site("[class.c]\nretry = 3")
    job = local.submit("--class", "c", "--time", "2s", "--", "sh", "-c", "[ $RQ_TIME_S -gt 2 ] || sleep 600")
    child = local.submit("--after", job, "--", "true")
    record, _ = local.wait(job, child)
    assert (record["attempts"], record["requested_time_s"]) == (2, 2) and record["core_hours"] >= 2 / 3600


@pytest.mark.parametrize("flags, command, state, attempts", [
    (["--retry", 1, "--mem", "20M"], "head -c 500M /dev/zero | tail | sleep 600", "out_of_memory", 2),
    (["--retry", 3], "exit 1", "failed", 1),
])
def test_retries_are_counted_and_only_for_running_out(local, flags, command, state, attempts):
    (record,) = local.wait(local.submit(*flags, "--", "sh", "-c", command), status=7)
    assert (record["state"], record["attempts"]) == (state, attempts)
