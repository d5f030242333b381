"""The scheduler's own flags, holds, and where a job's output is: the same on every back end."""

import pytest

from harness import M, SMALL, until

# 2 cores, 5 minutes and a name, as people type them.
TYPED = {
    "slurm": ["-c2", "-t", 5, "-J", "it's mine", "--mem-per-cpu=100"],
    "local": ["-c", 2, "-t5", "--job-name=it's mine"],
    "pbs": ["-l", "select=1:ncpus=2:mem=200mb,walltime=5:00", "-N", "it's mine"],
    "torque": ["-l", "nodes=1:ppn=2", "-lwalltime=5:00", "-N", "it's mine"],
    "lsf": ["-n", 2, "-R", "span[hosts=1]", "-W", 5, "-J", "it's mine"],
    "gridengine": ["-cwd", "-pe", "smp", 2, "-l", "h_rt=300", "-N", "it's mine"],
    "htcondor": ["-a", "request_cpus = 2", "-append", "allowed_job_duration=300", "-batch-name", "it's mine"],
}
ERROR_FILE = {"slurm": ["-e", "err.%j"], "pbs": ["-e", "err"], "torque": ["-e", "err"], "lsf": ["-e", "err.%J"],
              "gridengine": ["-e", "err.$JOB_ID"], "htcondor": ["-a", "error = err.$(Cluster)"], "local": []}
SPEAK = ["sh", "-c", "echo out $RQ_ID; echo err $RQ_ID >&2"]


def test_a_job_with_typed_options_waits_on_hold_and_its_files_are_known(site):
    typed = [*TYPED[site.site.name], *ERROR_FILE[site.site.name]]
    planned = site.match(*typed)
    assert (planned["cores"], planned["time_s"]) == (2, 300)
    job = site.submit(*typed, "--hold", "--key", "k", "--", *SPEAK)
    (record,) = site.records("rq-watch", job)
    assert (record["name"], record["state"], record["cores"]) == ("it's mine", "held", 2)
    assert f"--release {job}" in record["why"]
    released = site.run("rq-submit", "--release", job)
    assert f"job {job} (it's mine, key k), the scheduler's {record['job_id']}: released" in released.stderr

    (done,) = site.wait(job)
    assert (done["output"], done["error"]) == (record["output"], record["error"])
    assert f"out {job}" in site.read(done["output"]) and f"err {job}" in site.read(done["error"])
    assert (done["error"] != done["output"]) == bool(ERROR_FILE[site.site.name])
    assert (done["directory"], done["why"]) == (str(site.home), None) and done["node"]
    assert done["command"] == f"sh -c '{SPEAK[2]}'"
    log = site.run("rq-watch", "--log", "key=k").stdout
    assert f"out {job}" in log and f"err {job}" in log


def test_each_task_of_an_array_has_its_real_output_file(site):
    outputs = [[], ["-o", "trim.%j.log"], ["-o", "%x.%i.log"]]
    jobs = [job for output in outputs for job in site.submit_all(*SMALL, "--count", 2, *output, "--", *SPEAK)]
    for record in site.wait(*jobs):
        assert f"out {record['id']}\n" in site.read(record["output"])
    assert site.sql("SELECT count(DISTINCT output) FROM attempts") == [(6,)]


def test_a_waiting_job_is_held_and_released(site):
    name = site.site.name
    later = {"slurm": ["--begin=now+1hour"], "gridengine": ["-a", "203601010000"],
             "htcondor": ["-a", "requirements = TotalCpus > 999"]}
    job = site.submit(*SMALL, *(later[name] if name in later else site.site.hold(site)), "--", "true")
    assert site.submit_all("--hold", job) == [job] and site.job(job)["state"] == "held"
    assert "on hold already" in site.run("rq-submit", "--hold", job).stderr
    assert site.submit_all("--release", "state=held") == [job] and site.job(job)["state"] == "pending"


def test_a_deferred_job_on_hold_is_passed_by_and_goes_when_it_is_released(local):
    local.use_site("[[limit]]\njobs = 1")
    first = local.submit("--hold", "--", "true")
    held, passing = local.submit_all("--defer", "--count", 2, "--", "true")
    assert "the limit on jobs (1)" in local.job(held)["why"]
    local.run("rq-submit", "--hold", held, "--dry-run")
    assert local.job(held)["reason"] == "a limit is full"
    local.run("rq-submit", "--hold", held)
    local.run("rq-submit", "--release", first)
    local.wait(first, passing)
    assert [local.job(held)[key] for key in ("state", "reason")] == ["deferred", "on hold"]
    local.run("rq-submit", "--release", "all")
    local.wait(held)


def test_a_failure_says_how_and_where_and_what_next(local):
    local.write("job.sh", "#!/bin/sh\nseq 30\nprintf '\\033[31mred\\033[2J\\n'\nkill -SEGV $$\n")
    job = local.submit("--mem", "200M", "--key", "s1", "job.sh", "a b")
    said = local.run("rq-watch", "--wait", job, status=7).stderr
    assert f"job 1 (job.sh, key s1) ended: failed, exit status 139; its log is {local.home}/rq-1.out" in said
    page = local.run("rq-watch", job).stdout
    for part in ("signal 11", "against a limit of 200M", "--again 1", "key      s1", f"folder   {local.home}\n",
                 "command  job.sh 'a b'", "attempt 1", "  30\n  red\\x1b[2J\n"):
        assert " ".join(part.split()) in " ".join(page.split())
    assert "\x1b" not in page and "  21\n" not in page
    assert local.run("rq-watch", "--log", job, "--lines", 2).stdout == "30\n\x1b[31mred\x1b[2J\n"
    (local.home / "rq-1.out").unlink()
    assert "No such file" in local.run("rq-watch", "--log", job, status=1).stderr


def test_a_log_is_followed_from_before_the_job_starts(local):
    local.write("log", "an earlier job's\n")
    script = "echo one; until [ -e go ]; do sleep .1; done; echo two"
    job = local.submit("--hold", "-o", "log", "--", "sh", "-c", script)
    with open(local.home / "seen", "w") as seen:
        follower = local.start("rq-watch", "--log", job, "--follow", stdout=seen)
    assert "has not started; its output will be" in follower.stderr.readline()
    local.run("rq-submit", "--release", job)
    until(lambda: local.read("seen") == "one\n")
    local.write("go", "")
    assert (follower.wait(60), local.read("seen")) == (0, "one\ntwo\n")


def test_the_status_has_progress_and_the_troubled_jobs_first(local):
    local.submit("--hold", "--class", "trim", "--", "true")
    trims = local.submit_all("--class", "trim", "--count", 3, "--", "sh", "-c", "exit $((RQ_INDEX == 2))")
    local.wait(*trims, status=7)
    lines = local.run("rq-watch").stdout.splitlines()
    assert "trim         0  2 of 4 done, 1 failed" in lines
    listed = lines[next(at for at, line in enumerate(lines) if line.startswith("JOB")) + 1:][:2]
    assert [line.split()[0] for line in listed] == ["4", "1"] and listed[0].endswith("exit status 1")
    assert local.watch("class")["trim"].items() >= {"jobs": 4, "completed": 2, "failed": 1, "left_s": None}.items()


@pytest.mark.parametrize("site", ["local", "slurm"], indirect=True)
def test_an_interactive_command_has_our_streams_and_is_counted(site):
    site.use_site("[[limit]]\ncores = 2")
    inside = 'read line; echo "$line $RQ_CORES"; rq-match --cores 1 >/dev/null 2>&1; exit $?'
    done = site.run("rq-submit", "--interactive", "-c", 2, "--time", "5m", "--", "sh", "-c", inside,
                    stdin="hi\n", status=4)
    assert done.stdout == "hi 2\n"
    (record,) = site.wait(1, status=7)
    assert (record["exit_code"], record["cores"], record["attempts"], record["output"]) == (4, 2, 1, None)
    assert site.watch("event") == {}
    site.submit("--hold", "--cores", 2, "--", "true")
    assert "a limit is full" in site.run("rq-submit", "--interactive", status=4).stderr


@pytest.mark.parametrize("site", ["lsf"], indirect=True)
def test_elsewhere_there_is_no_interactive_job(site):
    assert "only on Slurm and local" in site.run("rq-submit", "--interactive", status=5).stderr
    assert site.jobs() == []


def test_every_selector_key_takes_a_list(local):
    for name in ("a", "b", "a,b", "c"):
        local.submit("--hold", "--name", name, "--", "true")
    assert [job["id"] for job in local.jobs("job_id=1,4")] == [1, 4]
    assert [job["id"] for job in local.jobs("name=a[,]b")] == [3]
    assert local.submit_all("--cancel", "name=a,b") == [1, 2, 3]
    for command in (["rq-submit", "--cancel"], ["rq-usage", "jobs"], ["rq-usage", "waste"], ["rq-watch"]):
        assert "no job matches" in local.run(*command, "name=d,e").stderr


def test_a_flag_after_the_script_earns_a_hint_unless_the_script_knows_it(local):
    local.write("plain.sh", "#!/bin/sh\ntrue\n")
    local.write("knows.sh", '#!/bin/sh\n[ "$1" = --mem ]\n')
    assert "--mem comes after the script" in local.run("rq-submit", "plain.sh", "--mem", "1G").stderr
    assert "after the script" not in local.run("rq-submit", "knows.sh", "--mem", "1G").stderr
    # This --profile is the script's, although another scheduler's -H would have taken the script for its value.
    job = local.submit("-H", "-N", 1, "plain.sh", "--profile", "missing.toml")
    assert local.job(job)["command"] == "plain.sh --profile missing.toml"


def test_two_columns_for_one_amount_must_agree(local):
    local.write("rows.csv", "mem,mem_mb\n1G,1024\n,300\n1G,2048\n")
    answer = local.run("rq-match", "--batch", "rows.csv", "-P", "--noheader", "-o", "mem", status=2)
    assert answer.stdout.split() == [str(1024 * M), str(300 * M)]
    assert "rows.csv:4: mem_mb: it disagrees with the column mem" in answer.stderr


def test_explanations_name_the_winner_and_the_real_obstacle(local):
    local.profile("""
        [site]
        scheduler = "local"
        [queue.a]
        max_gpus = 0
        priority = 1
        charge = { core = 2.0 }
        [queue.b]
        max_gpus = 0
        priority = 1
        [queue.c]
        max_gpus = 0
        [[limit]]
        name = "another team"
        cores = 4
    """)
    assert "b has a higher priority" in local.run("rq-match", "--explain").stdout
    assert local.match("--queue", "b", "--gpus", 1, status=3)["reasons"][0] == "b: it has no GPUs"
    assert "another team" in local.match("--queue", "b", "--cores", 5, status=3)["reasons"][0]


def test_a_refusal_of_two_lines_is_one_in_a_table(slurm):
    slurm.shim("sbatch", "printf 'sbatch: error: no\\nsbatch: error: Batch job submission failed: x\\n' >&2; exit 1")
    receipt = slurm.run("rq-submit", "--columns", "reasons", "--", "true", status=5).stdout
    for table in (receipt, slurm.run("rq-usage", "jobs", "-o", "reason,why").stdout):
        assert "error: no; sbatch: error" in table and "\\n" not in table
