"""What rq-submit does on any scheduler, shown on the local back end."""

import stat

import pytest

from harness import M, SMALL, until


def test_the_same_key_gives_the_same_job_whatever_became_of_it(local):
    first = local.submit("--key", "k", "--", "sh", "-c", "echo ran >>runs; exit 1")
    local.wait(first, status=7)
    assert local.submit("--key", "k", "--cores", 2, "--", "true") == first
    assert (len(local.jobs()), local.read("runs")) == (1, "ran\n")


def test_processes_that_race_with_one_key_submit_one_job(local):
    racers = [local.start("rq-submit", "--key", "k", "--", "true") for _ in range(12)]
    assert {(racer.communicate()[0], racer.returncode) for racer in racers} == {("1\n", 0)}


def test_count_numbers_its_jobs_and_array_keeps_its_indices(local):
    counted = local.submit_all("--count", 3, "--wait", "--", "sh", "-c", "echo $RQ_ID >count$RQ_INDEX")
    assert [int(local.read(f"count{index}")) for index in range(3)] == counted
    tasks = local.submit_all("--array", "2-6:2%1", "--wait", "--", "sh", "-c", "echo $RQ_ID >task$RQ_INDEX")
    assert [int(local.read(f"task{index}")) for index in (2, 4, 6)] == tasks


def test_a_child_waits_in_the_ledger_and_a_failure_cancels_the_whole_chain(local):
    parent = local.submit("--", "sh", "-c", "until [ -e go ]; do sleep 0.1; done; exit 1")
    child = local.submit("--after", parent, "--", "true")
    grandchild = local.submit("--after", child, "--", "true")
    assert local.job(child)["state"] == "deferred"
    local.write("go", "")
    assert [job["state"] for job in local.wait(child, grandchild, status=7)] == ["cancelled"] * 2
    assert "no job 99" in local.run("rq-submit", "--after", 99, "--", "true", status=2).stderr


def test_wait_gives_status_7_for_a_job_that_fails(local):
    assert "exit status 3" in local.run("rq-submit", "--wait", "--", "sh", "-c", "exit 3", status=7).stderr


@pytest.mark.parametrize("words", [[], [""], ["colour=red"], ["-"]])
def test_an_empty_or_wrong_selector_cancels_nothing(local, words):
    job = local.submit("--", "sleep", 600)
    local.run("rq-submit", "--cancel", *words, status=2)
    assert local.watch_until(job, "running")


def test_a_selector_cancels_only_what_matches_all_of_it(local):
    jobs = [local.submit("--name", name, "--user", user, "--", "sleep", 600)
            for name, user in [("a1", "ann"), ("a2", "bob"), ("b1", "ann")]]
    assert local.submit_all("--cancel", "name=a*", "user=ann") == jobs[:1]
    assert local.submit_all("--cancel", "-", stdin=f"{jobs[2]}\n") == jobs[2:]
    assert [job["state"] for job in local.wait(jobs[0], jobs[2], status=7)] == ["cancelled"] * 2
    assert local.watch_until(jobs[1], "running")


def test_what_fits_nowhere_is_not_recorded(local):
    result = local.run("rq-submit", "--cores", 99, "--", "true", status=3)
    assert (result.stdout, local.jobs()) == ("", []) and "--cores 8 would fit" in result.stderr


def test_prologues_and_class_variables_reach_the_job_and_the_ledger_keeps_the_input(local):
    local.use_site("""
        [defaults]
        prologue = "export STEPS=defaults"
        [class.java]
        mem = "100M + 100 * input"
        env = { JAVA_OPTS = "-Xmx{mem_mb}m" }
        prologue = 'STEPS+=" class"'
    """)
    local.write("data", b"x" * M)
    job = local.submit("--class", "java", "--input", "data", "--wait", "--", "sh", "-c", "echo $STEPS $JAVA_OPTS >seen")
    assert local.read("seen") == "defaults class -Xmx200m\n"
    assert local.sql("SELECT input_bytes FROM jobs WHERE id = ?", job) == [(M,)]


def test_local_jobs_stop_at_their_limits_and_are_measured(local):
    hog = "import time; held = b'x' * {} * 2**20; time.sleep({})"
    jobs = [local.submit("--time", "1s", "--", "sleep", 600),
            local.submit("--mem", "50M", "--", "/usr/bin/python3", "-c", hog.format(200, 600)),
            local.submit("--mem", "500M", "--", "/usr/bin/python3", "-c", hog.format(100, 1))]
    records = local.wait(*jobs, status=7)
    assert [record["state"] for record in records] == ["timeout", "out_of_memory", "completed"]
    assert 100 * M < records[2]["peak_mem_bytes"] < 200 * M


def test_nothing_that_rq_keeps_is_open_to_others_and_a_saved_environment_goes_with_its_job(local):
    def holders_of_the_secret():
        return [path for path in local.ledger.parent.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]

    local.write("job.sh", "#!/bin/sh\nuntil [ -e go ]; do sleep 0.1; done; umask >mask")
    job = local.submit(*SMALL, "--retry", 1, "job.sh", env={"SECRET": "hunter2"}, umask=0)
    assert holders_of_the_secret() and local.ledger not in holders_of_the_secret()
    assert [path for path in [local.ledger.parent, *local.ledger.parent.rglob("*")]
            if stat.S_IMODE(path.lstat().st_mode) & 0o077] == []
    local.write("go", "")
    local.wait(job)
    assert local.read("mask") == "0000\n"
    until(lambda: local.run("rq-watch") and not holders_of_the_secret(), "the environment to be deleted", 20)
