"""--pack: many short jobs in few allocations."""

import os
import signal
import sys
from pathlib import Path

import pytest

from harness import M
from packing import (NOTE_AND_STAY, PACK, begun, check_core_hours_against_sacct, let_go, packs,
                     start_requeued_job, start_staying_tasks)


def test_tasks_share_an_allocation_and_keep_their_own_id_output_and_state(site):
    site.write("job.sh", '#!/bin/sh\necho "$RQ_ID $RQ_INDEX $RQ_CORES $RQ_MEM_MB $RQ_ATTEMPT $1"\n[ $RQ_INDEX != 2 ]\n')
    ids = site.submit_all(*PACK, "--pack-cores", 2, "--count", 6, "--queue", "large", "job.sh", "a b")
    tasks = site.wait(*ids, status=7)
    (pack,) = packs(site)
    assert (pack["cores"], pack["mem_bytes"], pack["state"]) == (2, 432 * M, "completed")
    assert [task["exit_code"] for task in tasks] == [0, 0, 1, 0, 0, 0]
    for index, task in enumerate(tasks):
        assert (task["pack"], task["job_id"], task["attempts"]) == (pack["id"], None, 1)
        assert task["cpu_s"] is not None and 0 < task["peak_mem_bytes"] < 200 * M
        assert site.read(f"rq-{task['id']}.out") == f"{task['id']} {index} 1 200 1 a b\n"
    assert site.run("rq-watch", "--log", ids[3]).stdout == f"{ids[3]} 3 1 200 1 a b\n"


def test_a_task_meets_its_own_limits_and_is_retried_alone(local):
    local.write("hog.py", """
        import os, time
        held = b"x" * 205 * 2**20
        time.sleep(50 if os.environ["RQ_ATTEMPT"] == "1" else 0)
    """)
    local.write("rows.tsv", f"""
        key\ttime\tretry\tcommand
        hog\t1m\t1\t{sys.executable} hog.py
        slow\t1s\t0\tsleep 60
        fine\t1m\t1\techo ran >>fine; sleep 1.5
        busy\t1m\t0\ttimeout 1 sh -c 'while :; do :; done'; true
        lost\t1m\t0\tno-such-command
    """)
    ids = local.submit_all("--pack", "10m", "--mem", "200M", "--batch", "rows.tsv")
    hog, slow, fine, busy, lost = local.wait(*ids, status=7)
    assert (hog["state"], hog["attempts"]) == ("completed", 2) and 205 * M < hog["peak_mem_bytes"] < hog["mem_bytes"]
    assert local.sql("SELECT state FROM attempts WHERE id = ?", ids[0]) == [("out_of_memory",), ("completed",)]
    assert (slow["state"], fine["state"], lost["exit_code"]) == ("timeout", "completed", 127)
    assert local.read("fine") == "ran\n" and fine["cpu_s"] < busy["cpu_s"] < 1.2
    assert len(packs(local)) == 2 and slow["pack"] == fine["pack"] != hog["pack"]


def test_one_task_is_cancelled_held_updated_or_run_again_and_its_neighbours_go_on(local):
    ids = start_staying_tasks(local, 6, [0, 1])
    child = local.submit(*PACK, "--after", ids[1], "--", "touch", "child")
    assert "free slot" in local.job(ids[5])["why"]
    local.run("rq-submit", "--hold", ids[2])
    local.run("rq-submit", "--update", ids[3], "--mem", "600M")
    local.run("rq-submit", "--cancel", ids[4])
    local.run("rq-submit", "--cancel", ids[0])
    local.wait(ids[0], ids[3], ids[4], ids[5], status=7)
    assert [job["state"] for job in local.jobs(*ids, child)] == [
        "cancelled", "running", "deferred", "completed", "cancelled", "completed", "deferred"]
    assert begun(local) == [0, 1, 3, 5] and local.job(ids[3])["mem_bytes"] == 600 * M
    let_go(local)
    local.run("rq-submit", "--release", ids[2])
    local.run("rq-submit", "--again", ids[0])
    local.wait(*ids[:4], child)
    assert begun(local) == [0, 0, 1, 2, 3, 5] and (local.home / "child").exists()


def test_a_pack_whose_tasks_are_all_cancelled_leaves_the_queue(local):
    local.site.hold(local)
    ids = local.submit_all(*PACK, "--count", 3, "--", *NOTE_AND_STAY)
    assert "waits for its pack" in local.job(ids[0])["why"]
    local.run("rq-submit", "--cancel", *ids)
    assert {job["state"] for job in local.jobs(*ids) + packs(local)} == {"cancelled"}


def test_a_task_has_its_class_s_variables_prologue_and_epilogue(local):
    local.use_site("""
        [class.small]
        pack = "5m"
        pack_cores = 3
        mem = "200M"
        env = { THREADS = "{cores}" }
        prologue = "export SCRATCH=scratch-$RQ_ID"
        epilogue = "echo $SCRATCH $RQ_EXIT_STATUS >>epilogues"
    """)
    local.write("sheet.csv", "name,status\none,0\ntwo,3\n")
    ids = local.submit_all("--class", "small", "--each", "sheet.csv", "--key", "{name}", "-o", "logs/%k.log", "--",
                           "sh", "-c", "echo $THREADS $SCRATCH $SLURM_CPUS_PER_TASK; exit {status}")
    local.wait("class=small", status=7)
    assert [local.read(f"logs/{name}.log") for name in ("one", "two")] == [f"1 scratch-{id} 1\n" for id in ids]
    assert sorted(local.read("epilogues").splitlines()) == [f"scratch-{ids[0]} 0", f"scratch-{ids[1]} 3"]
    assert local.job(local.submit("--class", "small", "--pack", 0, "--", "true"))["job_id"]


def test_a_job_that_cannot_be_packed_goes_alone_and_says_why(local):
    said = local.run("rq-submit", *PACK, "--tasks", 2, "--", "true").stderr
    assert "not packed, since it has several nodes or MPI tasks" in said and not packs(local)


def test_single_jobs_of_many_commands_are_gathered(local):
    ids = [local.submit(*PACK, "--", "true") for _ in range(5)]
    assert len({task["pack"] for task in local.wait(*ids)}) == 1


def test_jobs_from_different_folders_and_subshells_share_a_pack_and_each_knows_its_folder(slurm):
    submit = f"rq-submit {' '.join(PACK)} -o out -- printenv PWD SLURM_SUBMIT_DIR"
    slurm.run("bash", "-c", f"mkdir a b c; cd a; {submit}; cd ../b; id=$({submit}); cd ../c; bash -c '{submit}; :'")
    slurm.wait(1, 2, 3)
    assert len(packs(slurm)) == 1
    assert [slurm.read(f"{folder}/out") for folder in "abc"] == [f"{slurm.home}/{folder}\n" * 2 for folder in "abc"]


def test_the_status_lists_a_pack_and_waste_knows_what_brief_tasks_asked_for(local):
    ids = start_staying_tasks(local, 2, [0], "--class", "short")
    assert "short-pack" in local.run("rq-watch").stdout
    let_go(local)
    local.wait(*ids, packs(local)[0]["id"])
    assert "what it asked for is not known" not in local.run("rq-usage", "waste", "--by", "class").stdout


def test_a_dry_run_shows_the_pack_and_writes_nothing(slurm):
    said = slurm.run("rq-submit", "--dry-run", *PACK, "--pack-cores", 4, "--count", 20, "--", "true").stdout
    assert said.count("sbatch") == 1 and "--cpus-per-task=4" in said and "--mem=832M" in said
    assert not slurm.spool.exists()


def test_a_task_that_does_not_fit_in_the_time_left_waits_for_the_next_pack(local):
    local.use_site('[queue.short]\nmax_time = "16s"')
    local.write("rows.csv", "time,command\n10s,sleep 5\n10s,true\n1s,true\n")
    flags = ["--pack", "10m", "--pack-cores", 1, "--queue", "short", "--class", "quick"]
    # With this history, all three go into one pack.
    local.wait(*local.submit_all(*flags, "--count", 9, "--time", "10s", "--", "true"))
    first, second, third = local.wait(*local.submit_all(*flags, "--batch", "rows.csv"))
    assert first["pack"] == third["pack"] != second["pack"] and second["attempts"] == 1


def test_tasks_die_with_an_agent_that_is_killed_and_none_that_finished_runs_again(local):
    ids = start_staying_tasks(local, 5, [2], "--retry", 1)
    (folder,) = (local.spool / "packs").iterdir()
    agents = [int(process.name) for process in Path("/proc").glob("[0-9]*") if has_argument(process, folder)]
    os.kill(min(agents), signal.SIGKILL)
    local.watch_until(packs(local)[0]["id"], "failed")
    let_go(local)
    assert [task["attempts"] for task in local.wait(*ids)] == [1, 1, 2, 1, 1]
    assert begun(local) == [0, 1, 2, 2, 3, 4]


def has_argument(process, word):
    try:
        return (process / "comm").read_text() == "rq-agent\n" and bytes(word) in (process / "cmdline").read_bytes()
    except OSError:
        return False


def test_packs_that_run_no_task_raise_one_alert_and_pause(local):
    local.use_site('[queue.broken]\nprologue = "test -e mended"')
    ids = local.submit_all(*PACK, "--queue", "broken", "--count", 2, "--", "true")
    local.watch_until(ids[0], lambda job: "ran no task" in job["why"])
    assert local.sql("SELECT count(*) FROM event WHERE kind = 'job_blocked'") == [(1,)]
    local.write("mended", "")
    local.run("rq-watch", "--resume")
    local.wait(*ids)


def test_a_cancelled_allocation_gives_back_what_had_not_begun_and_hours_are_sacct_s(slurm):
    slurm.use_site("[[limit]]\njobs = 1")
    ids = start_staying_tasks(slurm, 7, [2, 3])
    slurm.watch_until(ids[3], lambda task: task["elapsed_s"] >= 2)
    slurm.run("scancel", packs(slurm)[0]["job_id"])
    tasks = slurm.wait(*ids, status=7)
    assert [task["state"] for task in tasks] == ["completed"] * 2 + ["failed"] * 2 + ["completed"] * 3
    assert begun(slurm) == list(range(7)) and [task["attempts"] for task in tasks] == [1] * 7
    assert "was interrupted" in tasks[2]["why"] and "--retry" in tasks[2]["why"] and len(packs(slurm)) == 2
    billed = check_core_hours_against_sacct(slurm)

    waste = {row["pool"]: row for row in slurm.records("rq-usage", "waste", "--by", "pool")}
    assert sum(row["core_hours"] for row in waste.values()) == pytest.approx(billed, abs=1e-4)
    slurm.run("rq-usage", "--ledger", "copy.db", "import", slurm.ledger)
    ids = ",".join(pack["job_id"] for pack in packs(slurm))
    slurm.run("rq-usage", "import", "-", stdin=slurm.run("sacct", "-PD", "-o", "ALL", "-j", ids).stdout)
    for ledger in ("copy.db", slurm.ledger):
        (total,) = slurm.records("rq-usage", "--ledger", ledger, "--since", "all")
        assert total["core_hours"] == pytest.approx(billed, abs=1e-6)


@pytest.mark.one_slurm
def test_a_pack_that_slurm_requeues_goes_on_where_it_was(slurm):
    ids = start_staying_tasks(slurm, 4, [1])
    pack = packs(slurm)[0]["job_id"]
    slurm.watch_until(ids[1], lambda task: task["elapsed_s"] >= 2)
    slurm.run("scontrol", "requeue", pack)
    slurm.watch_until(ids[1], "pending")
    let_go(slurm)
    start_requeued_job(slurm, pack)
    assert [task["attempts"] for task in slurm.wait(*ids)] == [1, 2, 1, 1]
    assert begun(slurm) == [0, 1, 1, 2, 3] and len(packs(slurm)) == 1
    check_core_hours_against_sacct(slurm)
