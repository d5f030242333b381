"""Alerts by mail and by notify.command, and rq-watch --supervise."""

import signal
import time

import pytest

from alerting import HOOK, Mailbox, alerts, kinds, stop
from harness import until


@pytest.fixture
def mailbox(local):
    with Mailbox(local) as box:
        local.use_site(HOOK + box.notify)
        yield box


def fail_a_job(rq, name="doomed"):
    """The wait sends the alert, if the profile has [notify]. Otherwise the alert is due once it has."""
    rq.wait(rq.submit("--name", name, "--", "false"), status=7)


def supervise(rq, script, name="manager"):
    """Returns once the script has printed a line."""
    process = rq.start("rq-watch", "--supervise", name, "--", "bash", "-c", script)
    assert process.stdout.readline()
    return process


def test_a_burst_of_failures_is_one_mail_and_one_call(local, mailbox):
    jobs = local.submit_all("--count", 5, "--name", "doomed", "--", "sh", "-c", "exit 3")
    local.wait(*jobs, local.submit("--", "true"), status=7)
    local.run("rq-watch")
    (mail,), (call,) = mailbox.mails, alerts(local)
    assert mail["Subject"] == "[rq test] 5 jobs failed"
    assert mail.recipients == ["me@example.org", "you@example.org"]
    assert mail.get_content().count("doomed") == 5
    assert (call["kind"], call["count"], call["site"]) == ("job_failed", 5, "test")
    assert sorted(int(event["name"]) for event in call["events"]) == jobs


def test_awkward_text_arrives_whole_and_changes_no_header(local, mailbox):
    local.write("output", b"first\n.\nFrom here\n" + b"x" * 3000 + b"\n\x1b[2J \xff caf\xc3\xa9 =41 \nlast\n")
    name = "gér " * 15 + "\nBcc: other@example.org"
    local.run("rq-watch", "--supervise", name, "--", "sh", "-c", "cat output; exit 1", status=1)
    (mail,) = mailbox.mails
    assert mail["Bcc"] is None and len(mail.recipients) == 2
    assert mail["Subject"].startswith("[rq test] " + "gér " * 15)
    assert mail.raw.isascii() and max(map(len, mail.raw.split(b"\r\n"))) <= 78
    lines = [line[4:] for line in mail.get_content().splitlines()[1:7]]
    assert lines == ["first", ".", "From here", "x" * 3000, "\\x1b[2J \\xff café =41 ", "last"]


@pytest.mark.parametrize("address", ["-X/tmp/log", "|tee", "/tmp/file", "me@example.org\\nBcc: x", "a b"])
def test_only_an_address_is_a_recipient(local, address):
    local.use_site(f'[notify]\nemail = "{address}"')
    assert "is not a mail address" in local.run("rq-watch", status=2).stderr


def test_a_failed_mail_is_kept_said_once_and_does_not_repeat_the_command(local, mailbox):
    local.use_site()
    fail_a_job(local)
    local.use_site(HOOK + mailbox.notify)
    mailbox.busy = True
    assert "try later" in local.run("rq-watch", "--quiet").stderr
    assert local.run("rq-watch", "--quiet").stderr == ""
    assert "try later" in local.run("rq-watch", "--status").stderr
    mailbox.busy = False
    for _ in range(2):
        assert local.run("rq-watch").stderr == ""
    assert (len(mailbox.mails), len(alerts(local))) == (1, 1)


def test_a_command_that_hangs_is_stopped_and_tried_again(local):
    fail_a_job(local)
    local.use_site('[notify]\ncommand = "sleep 600"\ntimeout = "1s"')
    assert "notify.command gave no answer within 1s" in local.run("rq-watch", "--quiet").stderr
    local.use_site(HOOK)
    local.run("rq-watch", "--quiet")
    assert kinds(local) == ["job_failed"]


def test_a_second_process_leaves_a_delivery_alone_and_the_first_takes_its_news(local):
    fail_a_job(local, "one")
    local.use_site('[notify]\ncommand = "cat >> $HOME/alerts; until [ -e go ]; do sleep 0.1; done"\ntimeout = "5m"')
    first = local.start("rq-watch", "--quiet")
    until(lambda: alerts(local))
    fail_a_job(local, "two")
    local.run("rq-watch", "--quiet")
    assert len(alerts(local)) == 1
    local.write("go", "")
    assert first.wait() == 0
    assert [call["message"] for call in alerts(local)] == [
        f"job {job} ({name}) ended: failed, exit status 1; its log is {local.home}/rq-{job}.out"
        for job, name in [(1, "one"), (2, "two")]]


def test_failures_are_gathered_until_other_news_goes_out(local):
    gathering = HOOK + 'gather = "1h"\n'
    local.use_site(gathering)
    for _ in range(2):
        fail_a_job(local)
        local.run("rq-watch")
    assert not alerts(local)
    local.use_site(gathering + '[pool.w]\ncommand = "false"\nmin_allocations = 1\nmax_failures = 1\n'
                               'min_lifetime = "1h"')
    until(lambda: local.watch("pool")["w"]["state"] == "paused")
    assert [(call["kind"], call["message"]) for call in alerts(local)] == [
        ("several", "2 jobs failed, 1 pool paused")]


def test_a_budget_is_reported_at_80_and_100_percent_once_each(local):
    local.use_site(HOOK + '[[limit]]\ncore_hours = 10\nperiod = "30d"')

    def commit(hours):
        local.submit("--time", f"{hours}h", "--", "sleep", 600)
        for _ in range(2):
            local.run("rq-watch", "--quiet")
        return kinds(local)

    assert commit(7) == []
    assert commit(2) == ["budget_warning"]
    # Admission stops at the budget, so it is a lower one, or use from elsewhere, that is passed.
    local.use_site(HOOK + '[[limit]]\ncore_hours = 8\nperiod = "30d"')
    for _ in range(2):
        local.run("rq-watch", "--quiet")
    assert kinds(local) == ["budget_warning", "budget_exhausted"]


def test_an_outage_is_said_once_alerted_when_long_and_cleared(slurm):
    slurm.use_site(HOOK)
    slurm.submit("--mem", "100M", "--time", "5m", *slurm.site.hold(slurm), "--", "true")
    shim = slurm.shim("squeue", 'echo "no controller at $RANDOM" >&2; exit 1')
    assert "no controller" in slurm.run("rq-watch", "--quiet", status=6).stderr
    again = slurm.run("rq-watch", "--quiet", status=6)
    assert (again.stdout, again.stderr, kinds(slurm)) == ("", "", [])
    assert "no controller" in slurm.run("rq-watch", status=6).stderr
    slurm.use_site(HOOK + 'unreachable_after = "1s"')
    time.sleep(1)
    assert "has not answered since" in slurm.run("rq-watch", "--quiet", status=6).stdout
    assert slurm.run("rq-watch", "--quiet", status=6).stdout == ""
    assert kinds(slurm) == ["scheduler_unreachable"]
    shim.unlink()
    for _ in range(2):
        slurm.run("rq-watch", "--quiet")
    assert kinds(slurm) == ["scheduler_unreachable", "scheduler_recovered"]
    slurm.shim("squeue", "echo down again >&2; exit 1")
    assert "down again" in slurm.run("rq-watch", "--quiet", status=6).stderr


def test_supervising_needs_no_scheduler_and_its_alarm_survives_an_outage(rq):
    rq.profile('[site]\nscheduler = "slurm"', HOOK)
    for command in ("sbatch", "squeue", "sinfo", "scontrol", "sacct", "sacctmgr"):
        rq.shim(command, "touch $HOME/asked; exit 1")
    stop(supervise(rq, "echo up; exec sleep 600"))
    assert not (rq.home / "asked").exists()
    assert "manager has died" in rq.run("rq-watch", "--quiet", status=6).stdout
    assert kinds(rq) == ["heartbeat_lost"]


def test_a_death_keeps_its_status_and_last_lines_and_a_restart_clears_it(local):
    local.use_site(HOOK)
    done = local.run("rq-watch", "--supervise", "manager", "--", "sh", "-c", "cat; seq 100000; exit 42",
                     stdin="input\n", status=42)
    assert done.stdout.split() == ["input", *map(str, range(1, 100001))]
    (event,) = alerts(local)[0]["events"]
    assert (event["kind"], event["name"]) == ("process_died", "manager") and "status 42" in event["message"]
    assert event["detail"].split() == list(map(str, range(99981, 100001)))
    local.run("rq-watch", "--supervise", "manager", "--", "true")
    local.run("rq-watch")
    assert kinds(local) == ["process_died", "process_recovered"]


@pytest.mark.parametrize("command, status, words", [
    (["sh", "-c", "echo oh no >&2; kill -9 $$"], 137, "oh no"), (["no-such-manager"], 127, "cannot run")])
def test_a_kill_or_a_missing_program_is_a_death(local, command, status, words):
    local.use_site(HOOK)
    assert words in local.run("rq-watch", "--supervise", "m", "--", *command, status=status).stderr
    assert words in alerts(local)[0]["text"]


def test_signals_are_passed_on_and_a_stop_that_was_asked_for_is_no_alarm(local):
    local.use_site(HOOK)
    process = supervise(local, 'trap "echo usr1" USR1; trap "exit 9" TERM; echo up; while sleep .1; do :; done')
    process.send_signal(signal.SIGUSR1)
    assert process.stdout.readline() == "usr1\n"
    assert local.watch("process")["manager"]["alive"] is True
    process.terminate()
    assert process.wait() == 9
    assert (local.watch("process"), kinds(local)) == ({}, [])


def test_the_term_of_a_shutdown_is_an_alarm(local):
    local.use_site(HOOK)
    local.shim("systemctl", "echo stopping; exit 1")
    process = supervise(local, "echo up; exec sleep 600")
    process.terminate()
    assert process.wait() == 143
    local.run("rq-watch", "--quiet")
    assert kinds(local) == ["heartbeat_lost"]


def test_the_heartbeat_goes_on_while_nobody_reads_the_output(local):
    local.use_site('[notify]\nheartbeat_timeout = "3s"')
    process = supervise(local, "exec yes")
    ((first,),) = local.sql("SELECT beat FROM heartbeat")
    until(lambda: local.sql("SELECT beat FROM heartbeat")[0][0] > first + 1, "later beats")
    process.terminate()
    process.stdout.close()
    assert process.wait() == 143
