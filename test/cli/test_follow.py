"""rq-watch --follow, redirected and in a real terminal."""

import re
import signal

import pytest

from alerting import HOOK, alerts, json_lines, kinds, program, stop
from harness import until

FOLLOW = ["rq-watch", "--follow", "--interval", "1s"]


@pytest.fixture
def follow(rq):
    """Starts it with its output in the file "log"."""
    started = []

    def start(*flags):
        with open(rq.home / "log", "w") as log:
            started.append(rq.start(*FOLLOW, *flags, stdout=log))
        until(lambda: rq.read("log"), "a first line")
        return started[-1]

    yield start
    for process in started:
        stop(process)


def logged(rq, **wanted):
    return [record for record in json_lines(rq, "log") if wanted.items() <= record.items()]


class Terminal:
    """A shell in a tmux server of the test's own."""

    def __init__(self, rq):
        self.rq = rq
        self.command = [program("tmux"), "-u", "-f", "/dev/null", "-S", rq.home / "tmux"]
        self.tmux("new-session", "-d", "-x", 100, "-y", 30, "PS1='prompt> ' sh -c 'exec bash --norc --noediting'")

    def tmux(self, *words):
        return self.rq.run(*self.command, *words, env={"LANG": "C.UTF-8", "SHELL": "/bin/sh"}).stdout

    def type(self, line):
        self.tmux("send-keys", line, "Enter")

    def shows(self, pattern):
        until(lambda: re.search(pattern, self.tmux("capture-pane", "-p")), pattern)
        return self.tmux("capture-pane", "-p")

    def is_restored(self):
        """On the normal screen, with a cursor, wrapping and the modes that it had before."""
        until(lambda: self.tmux("display", "-p", "#{alternate_on}#{cursor_flag}#{wrap_flag}") == "011\n")
        after = self.rq.write("after", "")
        self.type("stty -g > after")
        return until(after.read_text) == self.rq.read("before")


@pytest.fixture
def terminal(local):
    shell = Terminal(local)
    shell.type("stty -g > before")
    yield shell
    shell.tmux("kill-server")
    until(lambda: not local.ledger.exists() or not local.sql("SELECT * FROM heartbeat"), "--follow to end")


def test_the_log_has_changes_events_and_core_hours(local, follow):
    process = follow("--progress", "1s")
    job = local.submit("--cores", 8, "--", "sh", "-c", "until [ -e go ]; do sleep .1; done; exit 3")
    until(lambda: re.search(r"0\.0*[1-9]\d* core-hours so far.* 1 job running on 8 cores", local.read("log")))
    local.write("go", "")
    until(lambda: "queue large: no unfinished jobs" in local.read("log"))
    process.terminate()
    assert process.wait() == 0
    log = local.read("log")
    assert log.count("queue large: 1 running; 8 cores committed") == 1
    assert len(re.findall(f"job {job} .*failed", log)) == 1
    assert all(re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d [ -~]+", line) for line in log.splitlines())


def test_a_broken_edit_keeps_the_last_good_profile(local, follow):
    base = local.write("site.toml", local.read(".config/rq/profile.toml"))
    main = f'include = ["{base}"]\n'
    local.profile(main + "[[limit]]\njobs = 1")
    follow("--json")
    local.submit("--", "sleep", 600)
    deferred = local.submit("--defer", "--", "touch", "ran")
    good = base.read_text()
    for count, broken in enumerate([good + "[queue", ""], 1):
        base.write_text(broken)
        until(lambda: len(logged(local, kind="fault", name="profile")) == count, "the fault")
        assert "site.toml" in logged(local, kind="fault")[-1]["message"]
        base.write_text(good)
        until(lambda: len(logged(local, kind="fault_cleared", name="profile")) == count, "it to clear")
    assert local.job(deferred)["state"] == "deferred"
    local.profile(main + "[[limit]]\njobs = 2")
    until((local.home / "ran").exists, "the raised limit to apply")
    until(lambda: logged(local, kind="profile_reloaded"), "the reload to be logged")


def test_it_rides_out_an_outage(slurm, follow):
    slurm.use_site(HOOK + 'unreachable_after = "1s"')
    job = slurm.submit("--mem", "100M", "--time", "5m", *slurm.site.hold(slurm), "--", "true")
    shim = slurm.shim("squeue", "echo no controller >&2; exit 1")
    follow("--json")
    until(lambda: kinds(slurm), "the alarm")
    shim.unlink()
    slurm.site.release(slurm, [slurm.job(job)])
    until(lambda: slurm.job(job)["state"] == "completed" and len(kinds(slurm)) > 1)
    assert kinds(slurm) == ["scheduler_unreachable", "scheduler_recovered"]
    assert len(logged(slurm, kind="fault", name="scheduler")) == 1


def test_failures_over_several_passes_are_one_message_which_a_stop_sends(local, follow):
    local.use_site(HOOK + 'gather = "1h"')
    process = follow("--json")
    for count in (1, 2):
        local.submit("--", "false")
        until(lambda: len(logged(local, kind="job_failed")) == count)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 0
    local.run("rq-watch")
    assert [call["message"] for call in alerts(local)] == ["2 jobs failed"]


def test_a_kill_is_an_alarm_and_a_reader_that_leaves_is_not(local, follow):
    local.use_site(HOOK)
    local.run("sh", "-c", "rq-watch --follow --interval 1h | head -1")
    assert local.run("rq-watch", "--quiet").stdout == ""
    stop(follow())
    assert "rq-watch --follow has died" in local.run("rq-watch", "--quiet").stdout
    assert kinds(local) == ["heartbeat_lost"]


def test_the_view_has_bars_events_and_faults_and_fits_after_a_resize(local, terminal):
    local.use_site("[[limit]]\ncores = 8")
    local.wait(local.submit("--name", "odd\x1b[2Jname", "--", "false"), status=7)
    local.submit("--cores", 4, "--", "sleep", 600)
    terminal.type(" ".join(FOLLOW))
    screen = terminal.shows(r"cores held +4 ▁*█+ peak 4")
    assert re.search(r"large +0 +0 +1 +4 +\[█{12}\]", screen)
    assert re.search(r"50% +\[█{6} {6}\] +4 of 8", screen) and "odd\\x1b[2Jname" in screen
    for columns, rows in [(3, 2), (30, 8)]:
        terminal.tmux("resize-window", "-x", columns, "-y", rows)
    assert "CLASS" in terminal.shows(r"\Atest: 1 unfinished job; the sc\n(.*\n){6}.+\n\Z")
    terminal.tmux("resize-window", "-x", 120, "-y", 30)
    good = local.read(".config/rq/profile.toml")
    local.profile(good + "\nbroken")
    assert "4 of 8" in terminal.shows("keeping the last good profile.*profile.toml")
    local.profile(good.replace("[[limit]]\ncores = 8", "[[limit]]\ncores = 16"))
    assert "last good" not in terminal.shows("4 of 16")


def test_the_terminal_is_restored_however_it_stops(local, terminal):
    def press(key):
        return lambda: terminal.tmux("send-keys", key)

    def terminate():
        local.run("sh", "-c", "kill " + local.sql("SELECT owner FROM heartbeat")[0][0].split("/")[2])

    start = " ".join(FOLLOW)
    for line, end in [(start, press("C-z")), ("fg", press("q")), (start, press("C-c")), (start, terminate),
                      (start, press("C-z"))]:
        terminal.type(line)
        terminal.shows("cores held")
        until(lambda: local.sql("SELECT * FROM heartbeat"))
        end()
        assert terminal.is_restored()
        assert local.sql("SELECT * FROM heartbeat") == []
    terminal.type("kill %%; while jobs | grep -q rq-watch; do sleep .1; jobs; done; echo all' 'gone")
    terminal.shows("all gone")
    assert local.watch("event") == {}


def test_keys_select_a_job_and_open_its_reason_and_log_at_80_columns(local, terminal):
    local.wait(local.submit("--key", "bad", "--", "sh", "-c", r"printf 'last\033[2Jwords\n'; exit 3"), status=7)
    local.submit("--hold", "--key", "later", "--", "true")
    terminal.tmux("resize-window", "-x", 80, "-y", 24)
    terminal.type(" ".join(FOLLOW))
    screen = terminal.shows(r"> +1 +1 +bad +failed +\ds +exit status 3\n +2 +2 +later +held")
    assert "large" not in screen and "WAITING" not in screen
    terminal.tmux("send-keys", "Enter")
    assert "last\\x1b[2Jwords" in terminal.shows("It failed with exit status 3")
    terminal.tmux("send-keys", "Down")
    terminal.shows("--release 2")
    terminal.tmux("send-keys", "Escape")
    terminal.shows(r"> +2 +2 +later")
    terminal.tmux("send-keys", "q")
    assert terminal.is_restored()
    terminal.type("rq-watch --log 1")
    terminal.shows(r"rq-watch --log 1\nlast\\x1b\[2Jwords\n")


def test_an_interactive_shell_has_the_terminal_and_outlives_ctrl_c(local, terminal):
    terminal.type("rq-submit --interactive --cores 2; echo status $?")
    terminal.shows("starts on this terminal")
    terminal.type("echo inside $RQ_CORES; sleep 600")
    terminal.shows("inside 2")
    terminal.tmux("send-keys", "C-c")
    terminal.shows(r"\^C")
    terminal.type("exit 9")
    terminal.shows("status 9")
    assert [local.job(1)[key] for key in ("name", "exit_code")] == ["interactive", 9]
