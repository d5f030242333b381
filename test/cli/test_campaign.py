"""Running again, order, logs, restored backups, and what deferred work keeps on disk."""

import json
import shutil

import pytest

from harness import M, SMALL

NO_ROOM = '[[limit]]\njobs = 0\nwhen = "Mon-Sun"'


def test_again_runs_the_kept_script_with_todays_environment_and_adds_to_its_log(site):
    site.write("job.sh", '#!/bin/sh\necho "try $TRY"\n[ "$TRY" = 2 ]')
    parent = site.submit(*SMALL, "--key", "k", "-o", "%k.log", "job.sh", env={"TRY": "1"})
    child = site.submit(*SMALL, "--after", parent, "--", "true")
    site.wait(parent, child, status=7)
    (site.home / "job.sh").unlink()
    assert site.submit_all("--again", "state=failed", "--mem", "300M", env={"TRY": "2"}) == [parent, child]
    jobs = site.wait(parent, child)
    assert [(job["key"], job["attempts"]) for job in jobs] == [("k", 2), (None, 1)]
    assert jobs[0]["mem_bytes"] >= 300 * M > jobs[1]["mem_bytes"]
    assert [line for line in site.read("k.log").splitlines() if line.startswith("try")] == ["try 1", "try 2"]


def test_a_batch_whose_keys_have_failed_points_to_again(local):
    batch = ["rq-submit", "--batch", local.write("rows.csv", "key,command\na,true\nb,test -e mended\n")]
    local.run(*batch, "--wait", status=7)
    assert "--again" in local.run(*batch).stderr
    local.write("mended", "")
    assert [job["id"] for job in local.records("rq-submit", "--again", "all", "--dry-run")] == [2]
    assert local.job(2)["state"] == "failed"
    assert local.submit_all("--again", "all", "--wait") == [2]
    assert "--again" not in local.run(*batch).stderr
    assert "it is completed" in local.run("rq-submit", "--again", 1).stderr


def test_again_leaves_a_job_that_would_fit_no_queue_as_it_ended(local):
    job = local.submit("--wait", "--", "false", status=7)
    local.run("rq-submit", "--again", job, "--cores", 99, status=3)
    assert (local.job(job)["state"], local.job(job)["cores"]) == ("failed", 1)


def test_a_retry_keeps_the_log_of_the_attempt_before(local):
    local.submit("--time", "2s", "--retry", 1, "-o", "log", "--wait", "--", "sh", "-c",
                 "echo began; [ -e tried ] || { touch tried; exec sleep 60; }")
    assert local.read("log").count("began") == 2


def test_priority_orders_deferred_jobs(local):
    local.use_site(NO_ROOM)
    rows = "priority,command\n,echo a >>order\n-1,echo b >>order\n3,echo c >>order\n,echo d >>order\n"
    local.submit_all("--defer", "--batch", "-", stdin=rows)
    local.submit("--defer", "--priority", 5, "--", "sh", "-c", "echo e >>order")
    assert local.submit_all("--update", 4, "--priority", 4) == [4]
    local.use_site("[[limit]]\njobs = 1")
    local.wait("all")
    assert local.read("order").split() == list("edcab")


def test_an_output_can_name_the_key_and_the_ledgers_id(site):
    site.submit_all(*SMALL, "-o", "%k-%i.log", "--wait", "--batch", "-", stdin="key,command\n5%j,echo a\nb c,echo b\n")
    site.submit_all(*SMALL, "-o", "n%i.log", "--wait", "--count", 2, "--", "printenv", "RQ_ID")
    assert [site.read(f"{name}.log") for name in ("5%j-1", "b c-2", "n3", "n4")] == ["a\n", "b\n", "3\n", "4\n"]


def test_an_output_with_a_key_needs_one(local):
    assert "--key" in local.run("rq-submit", "-o", "%k.log", "--", "true", status=2).stderr


def test_a_command_too_long_to_run_is_refused(local):
    row = json.dumps({"command": "true " + "x" * 2**17})
    assert "too long" in local.run("rq-submit", "--batch", "-", stdin=row, status=2).stderr
    assert local.jobs() == []


def test_no_gpus_per_task_leaves_those_per_node(slurm):
    slurm.write("job.sh", "#!/bin/sh\n#SBATCH --gpus-per-task=0 --gpus-per-node=2 -n 2 -t 5\ntrue")
    assert slurm.match("job.sh")["gpus"] == 2


def test_separately_deferred_scripts_take_no_inode_each(local):
    def defer(number):
        local.submit("--defer", local.write("job.sh", f"#!/bin/sh\necho {number} >>runs"))
        return len(list(local.ledger.parent.rglob("*")))

    local.use_site(NO_ROOM)
    assert len({defer(number) for number in range(5)}) == 1
    local.use_site()
    local.wait("all")
    assert sorted(local.read("runs").split()) == list("01234")
    assert not list(local.spool.glob("environments/*"))


def test_a_restored_backup_sends_nothing_that_has_run_since(site):
    site.use_site(NO_ROOM)
    jobs = site.submit_all(*SMALL, "--count", 2, "--defer", "--", "sh", "-c", "echo $RQ_ID >>runs")
    site.run("rq-usage", "backup", "copy.db")
    site.use_site()
    site.wait(*jobs)
    shutil.copyfile(site.home / "copy.db", site.ledger)
    assert [job["state"] for job in site.jobs()] == ["deferred"] * 2
    site.wait(*jobs)
    assert sorted(site.read("runs").split()) == ["1", "2"]


@pytest.mark.parametrize("site", ["slurm", "htcondor", "gridengine", "pbs", "torque", "lsf"], indirect=True)
def test_a_listing_that_is_only_a_banner_ends_no_job(site):
    site.use_site(settings='grace = "0s"')
    job = site.submit(*SMALL, *site.site.hold(site), "--", "true")
    site.shim(site.site.status_command, "echo Maintenance until noon")
    for _ in range(2):
        site.run("rq-watch", "--quiet", status=6)
    assert site.job(job)["state"] in ("pending", "held")
    site.shim(site.site.status_command, 'echo Maintenance until noon; exec "$real" "$@"')
    site.run("rq-submit", "--cancel", job)
    site.wait(job, status=7)
    site.run("rq-watch", "--quiet")


def test_a_job_that_the_scheduler_took_has_its_id_printed_even_if_the_ledger_then_fails(slurm):
    journal = f"{slurm.ledger}-journal"
    slurm.shim("sbatch", f'"$real" "$@"; rm {journal}; mkdir {journal}')
    result = slurm.run("rq-submit", *SMALL, "--", "true", status=6)
    assert result.stdout == "1\n" and "The scheduler has taken job 1" in result.stderr
    slurm.run("rmdir", journal)
    assert slurm.wait(1)[0]["attempts"] == 1
