"""One pass of rq-watch: what it shows, what it costs the scheduler, and how it runs unattended."""

import re
import shutil
from collections import Counter

import pytest

from alerting import HOOK, kinds, program
from harness import M, SOURCE, until

HELD = ["--mem", "100M", "--time", "5m", "--directive", "--hold"]


def count_calls(rq):
    """Returns a function that gives the scheduler calls since it was last called."""
    for command in ("squeue", "sacct", "scontrol", "sinfo", "sacctmgr", "sstat"):
        rq.shim(command, f'echo {command} >> $HOME/calls; exec "$real" "$@"')
    rq.write("calls", "")

    def take():
        calls = Counter(rq.read("calls").split())
        rq.write("calls", "")
        return calls

    return take


def test_a_pass_shows_what_is_committed_and_why_jobs_wait(slurm):
    slurm.use_site("[[limit]]\ncores = 12")
    slurm.submit_all("--count", 3, *HELD, "--", "true")
    queue = slurm.watch("queue")["small"]
    assert (queue["held"], queue["cores"], queue["mem_bytes"], queue["gpus"]) == (3, 3, 300 * M, 0)
    assert re.fullmatch("3 .*[hH]eld.*", queue["reasons"][0]) and queue["age_s"] is not None
    text = slurm.run("rq-watch").stdout
    assert "test: 3 unfinished jobs; the scheduler was asked" in text and "3 of 12" in text
    quiet = slurm.run("rq-watch", "--quiet")
    assert quiet.stdout + quiet.stderr == ""


def test_a_pass_makes_as_few_calls_for_many_jobs_as_for_one(slurm):
    slurm.submit(*HELD, "--", "true")
    slurm.run("rq-watch")
    calls = count_calls(slurm)
    slurm.run("rq-watch")
    for_one = calls()
    rows = "".join(f"job{n},true,{101 + n}M\n" for n in range(20))
    slurm.submit_all("--batch", "-", *HELD, stdin="name,command,mem\n" + rows)
    slurm.submit_all("--count", 100, *HELD, "--", "true")
    calls()
    assert slurm.watch("queue")["small"]["held"] == 121
    assert 1 <= calls().total() <= for_one.total() <= 4
    slurm.run("scancel", *{job["job_id"].split("_")[0] for job in slurm.jobs()})
    calls()
    slurm.run("rq-watch")
    assert 1 <= calls().total() <= 5


def test_processes_together_list_the_queue_once_per_poll_interval(slurm):
    slurm.submit(*HELD, "--", "true")
    slurm.run("rq-watch")
    slurm.use_site(settings='poll_interval = "1h"')
    slurm.run("rq-usage", "backup", "unlisted.db")
    calls = count_calls(slurm)
    slurm.run("rq-watch")
    one_pass = calls()
    (slurm.home / "unlisted.db").replace(slurm.ledger)
    modes = [["--quiet"], [], ["--follow", "--interval", "0s", "--passes", 3]] * 3
    assert [process.wait() for process in [slurm.start("rq-watch", *mode) for mode in modes]] == [0] * 9
    assert calls() == one_pass and one_pass["squeue"] >= 1


def test_status_shows_recent_events_and_neither_writes_nor_asks(slurm):
    slurm.profile('[site]\nscheduler = "slurm"\npoll_interval = "0s"\n[[limit]]\ncores = 12')
    job = slurm.submit("--mem", "100M", "--time", "5m", "--", "false")
    slurm.wait(job, status=7)
    assert str(job) in slurm.watch("event")
    assert slurm.watch("event") == {}
    shutil.rmtree(slurm.home / ".cache", ignore_errors=True)
    calls = count_calls(slurm)

    def files():
        return {path: path.read_bytes() for path in slurm.home.rglob("*") if path.is_file()}

    before = files()
    assert slurm.watch("event", "--status")[str(job)]["kind"] == "job_failed"
    assert (files(), calls()) == (before, {})


@pytest.mark.parametrize("mode", ["--status", "--dry-run"])
def test_looking_makes_no_ledger(local, mode):
    assert "no unfinished jobs" in local.run("rq-watch", mode).stdout
    assert not local.ledger.parent.exists()


def test_the_crontab_line_sends_deferred_jobs_and_alerts_with_an_empty_environment(slurm):
    tools = slurm.home / "slurm-bin"
    for command in ("sbatch", "squeue", "sacct", "scontrol", "sinfo", "scancel", "sacctmgr", "sstat"):
        slurm.write(tools / command, f"""
            #!/bin/sh
            SLURM_CONF={slurm.env["SLURM_CONF"]} exec {slurm.site.commands}/{command} "$@"
        """, 0o755)
    slurm.use_site(HOOK.replace("$HOME", str(slurm.home)), f'command_dir = "{tools}"')
    slurm.write(".local/bin/rq-watch", (slurm.bin / "rq-watch").read_bytes(), 0o755)
    first = slurm.submit(*HELD[:4], "--", "true")
    slurm.submit(*HELD[:4], "--after", first, "--", "false")
    (line,) = [line for line in (SOURCE / "share/crontab").read_text().splitlines() if line.startswith("*")]
    cron = ["env", "-i", f"HOME={slurm.home}", "/bin/sh", "-c", line.split(None, 5)[5]]
    assert "failed" in until(lambda: slurm.run(*cron).stdout, "the second job to fail", pause=0.5)
    assert kinds(slurm) == ["job_failed"]
    bare = ["env", "-i", slurm.bin / "rq-watch", "--profile", ".config/rq/profile.toml", "--ledger", slurm.ledger]
    assert "no unfinished jobs" in slurm.run(*bare).stdout
    slurm.run(*bare, "--follow", "--passes", 1)
    slurm.run(*bare, "--supervise", "manager", "--", "false", status=1)
    assert kinds(slurm) == ["job_failed", "process_died"]


def test_systemd_accepts_the_timer_and_its_service(local):
    analyze = program("systemd-analyze")
    local.write(".local/bin/rq-watch", (local.bin / "rq-watch").read_bytes(), 0o755)
    units = [local.write(unit.name, unit.read_text()) for unit in (SOURCE / "share/systemd").iterdir()]
    checked = local.run(analyze, "--user", "--man=no", "verify", *units, env={"XDG_RUNTIME_DIR": str(local.home)})
    assert "rq-watch" not in checked.stderr


def test_a_wait_that_times_out_leaves_the_job_running(local):
    job = local.submit("--", "sleep", 600)
    assert "had not ended" in local.run("rq-watch", "--wait", job, "--timeout", "1s", status=1).stderr
    local.watch_until(job, "running")


@pytest.mark.parametrize("words, said", [
    ("--timeout 1s", "goes with --wait"), ("--passes 1", "goes with --follow"), ("--follow --csv", "--csv"),
    ("--supervise m", "after --"), ("--supervise m true", "after --"), ("--supervise m --follow -- true", "--follow"),
    ("--resume nosuch", "nosuch"), ("--resume --status", "--status"), ("stray", "stray")])
def test_bad_usage(local, words, said):
    assert said in local.run("rq-watch", *words.split(), status=2).stderr
