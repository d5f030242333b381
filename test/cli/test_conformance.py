"""What every back end must do. Slurm, HTCondor, Grid Engine and local are real; the others are stand-ins."""

import json
import time

import pytest

from harness import G, M, SMALL, until


def needs(rq, ability):
    if ability in rq.site.lacks:
        pytest.skip(f"{rq.site.name} has no {ability}")


def test_discovery_gives_a_profile_that_passes_the_check_and_runs_a_job(site):
    site.profile(f'[site]\nscheduler = "{site.site.name}"')
    site.profile(site.run("rq-match", "--discover").stdout.replace("[site]\n", '[site]\npoll_interval = "0s"\n'))
    site.run("rq-match", "--check")
    site.submit(*SMALL, "--wait", "--", "touch", "ran")
    assert (site.home / "ran").exists()


def test_a_job_gets_its_arguments_folder_environment_and_grant(site):
    site.write("sub dir/job.py", """
        #!/usr/bin/python3
        import json, os, sys, time
        json.dump([sys.argv[1:], os.getcwd(), dict(os.environ)], open("seen.json", "w"))
        print("to the output file")
        time.sleep(2)
    """)
    arguments = ["a b", "it's", '"q"', "$(touch pwned)", "", "-x", "two\nlines", "%j", "é"]
    value = "x, 'y' \"z\" $HOME `id`\nnext"
    job = site.submit("--cores", 2, "--mem", "300M", "--time", "5m", "--output", "out.txt", "job.py", *arguments,
                      cwd=site.home / "sub dir", env={"AWKWARD": value})
    site.write("sub dir/job.py", "#!/bin/sh\nexit 9")
    (record,) = site.wait(job)
    argv, folder, env = json.loads(site.read("sub dir/seen.json"))
    assert (argv, folder, env["AWKWARD"]) == (arguments, str(site.home / "sub dir"), value)
    assert [env[f"RQ_{name}"] for name in ("ID", "CORES", "MEM_MB", "GPUS", "TIME_S")] == [
        str(job), "2", "300", "0", "300"]
    until(lambda: "to the output file" in site.read("sub dir/out.txt"))
    assert (record["state"], record["exit_code"], record["queue"], record["attempts"]) == ("completed", 0, "large", 1)
    assert record["elapsed_s"] >= 1
    assert record["core_hours"] == pytest.approx(2 * record["elapsed_s"] / 3600)
    (total,) = site.records("rq-usage", "--by", "queue")
    assert (total["queue"], total["core_hours"]) == ("large", pytest.approx(record["core_hours"]))


def test_a_failure_keeps_its_exit_status_and_cancels_its_child(site):
    parent = site.submit(*SMALL, "--", "sh", "-c", "exit 3")
    child = site.submit(*SMALL, "--after", parent, "--", "touch", "child")
    cleanup = site.submit(*SMALL, "--after-any", parent, "--", "touch", "cleanup")
    jobs = site.wait(parent, child, cleanup, status=7)
    assert [(job["state"], job["exit_code"]) for job in jobs] == [("failed", 3), ("cancelled", None), ("completed", 0)]
    assert not (site.home / "child").exists()


def test_a_scripts_own_directives_are_the_request_and_flags_override_them(site):
    site.write("job.sh", f"#!/bin/bash\n{site.site.directives}\necho $RQ_CORES $RQ_MEM_MB $RQ_TIME_S >grant\n")
    plan = site.match("job.sh")
    assert (plan["cores"], plan["mem_bytes"], plan["time_s"]) == (2, 300 * M, 300)
    (job,) = site.wait(site.submit("--mem", "400M", "job.sh"))
    assert (site.read("grant"), job["name"]) == ("2 400 300\n", "scripted")


def test_another_schedulers_directives_are_named_in_a_warning(site):
    line = "#PBS -l walltime=9" if site.site.name == "lsf" else "#BSUB -n 4"
    site.write("job.sh", f"#!/bin/bash\n{line}\ntrue\n")
    assert line in site.run("rq-submit", "--dry-run", *SMALL, "job.sh").stderr


def test_a_scripts_own_array_keeps_its_indices(site):
    site.write("job.sh", f"#!/bin/bash\n{site.site.array_directive}\necho $RQ_ID >task${site.site.index_variable}\n")
    jobs = site.submit_all(*SMALL, "--wait", "job.sh")
    assert [int(site.read(f"task{index}")) for index in site.site.array_indices] == jobs


def test_like_rows_share_a_call_and_keep_their_own_command_output_and_state(site):
    rows = "".join(f"echo row{n}; exit {n % 2},out{n},row{n}\n" for n in range(4))
    jobs = site.submit_all(*SMALL, "--batch", "-", stdin="command,output,name\n" + rows)
    records = site.wait(*jobs, status=7)
    assert [record["state"] for record in records] == ["completed", "failed"] * 2
    assert len({record["job_id"] for record in records}) == 4
    assert [site.read(f"out{n}") for n in range(4)] == [f"row{n}\n" for n in range(4)]
    assert site.sql("SELECT count(*) FROM submission") == [(1,)]


def test_waiting_and_running_jobs_can_be_cancelled(site):
    running = site.submit(*SMALL, "--", "sh", "-c", "touch started; exec sleep 600")
    until((site.home / "started").exists)
    site.watch_until(running, "running")
    assert site.watch("queue")["small"]["running"] == 1
    site.run("rq-submit", "--cancel", running)
    waiting = site.submit_all(*SMALL, *site.site.hold(site), "--count", 2, "--", "touch", "ran")
    site.run("rq-submit", "--cancel", *waiting)
    jobs = site.wait(running, *waiting, status=7)
    assert [(job["state"], job["attempts"]) for job in jobs] == [("cancelled", 1), ("cancelled", 0), ("cancelled", 0)]
    assert not (site.home / "ran").exists()


def test_a_waiting_job_is_updated_in_place_and_starts_with_the_new_size(site):
    needs(site, "update")
    site.use_site('[class.java]\nenv = { HEAP = "-Xmx{mem_mb}m" }')
    job = site.submit("--class", "java", *SMALL, *site.site.hold(site), "--", "sh", "-c", "echo $RQ_MEM_MB $HEAP >seen")
    before = site.job(job)
    site.run("rq-submit", "--update", job, "--mem", "3G")
    site.run("rq-watch")
    after = site.job(job)
    assert (after["job_id"], after["queue"], after["mem_bytes"]) == (before["job_id"], "large", 3 * G)
    site.site.release(site, [after])
    site.wait(job)
    assert site.read("seen") == "3072 -Xmx3072m\n"


def test_a_job_whose_answer_was_lost_is_found_and_never_sent_twice(site):
    if not site.site.submit_command:
        pytest.skip("there is no submit command to cut off")
    site.shim(site.site.submit_command, '"$real" "$@" >/dev/null; kill -KILL $$')
    argv = [*SMALL, "--key", "once", "--", "sh", "-c", "echo ran >>runs"]
    job = site.submit(*argv, status=6)
    assert site.job(job)["state"] == "submitting"
    (record,) = site.wait(job)
    assert site.submit(*argv) == job
    assert record["job_id"] and site.read("runs") == "ran\n"


def test_a_failed_query_changes_no_job(site):
    if not site.site.status_command:
        pytest.skip("there is no status command to break")
    job = site.submit(*SMALL, *site.site.hold(site), "--", "true")
    site.use_site(settings='grace = "0s"')
    site.shim(site.site.status_command, "echo 'cannot connect to the server' >&2; exit 1")
    for _ in range(2):
        assert "cannot connect" in site.run("rq-watch", status=6).stderr
    assert site.job(job)["state"] in ("pending", "held")


def test_cpu_time_is_measured(site):
    needs(site, "cpu_time")
    # HTCondor samples user and system time, and rounds each down to a second. So nearly all must be user time.
    burn = "import time\nwhile time.process_time() < 3.5: sum(range(100000))"
    job = site.submit(*SMALL, "--", "/usr/bin/python3", "-c", burn)
    site.wait(job)
    assert 1 <= site.watch_until(job, lambda record: record["cpu_s"])["cpu_s"] < 5


def test_several_nodes_are_counted_or_refused_in_plain_words(site):
    argv = [*SMALL, "--nodes", 2, "--cores", 2, "--", "sleep", 2]
    if "nodes" in site.site.lacks:
        assert "node" in site.run("rq-submit", *argv, status=None).stderr
        assert all(job["state"] == "rejected" for job in site.jobs())
        return
    (job,) = site.wait(site.submit(*argv))
    assert job["core_hours"] == pytest.approx(4 * job["elapsed_s"] / 3600) and job["elapsed_s"] >= 1


def test_gpus_are_counted(site):
    needs(site, "gpus")
    (job,) = site.wait(site.submit(*SMALL, "--gpus", 1, "--", "sh", "-c", "echo $RQ_GPUS >gpus; sleep 2"))
    assert site.read("gpus") == "1\n"
    assert job["gpu_hours"] == pytest.approx(job["elapsed_s"] / 3600) and job["elapsed_s"] >= 1


def test_a_dry_run_writes_nothing(site):
    before = sorted(site.home.rglob("*"))
    shown = site.run("rq-submit", "--dry-run", *SMALL, "--", "echo", "a b", env={"SECRET": "hunter2"}).stdout
    time.sleep(0.2)
    assert "a b" in shown and "hunter2" not in shown
    assert sorted(site.home.rglob("*")) == before
