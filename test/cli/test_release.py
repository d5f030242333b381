"""What 0.1.0 left behind and what it offered, as test/release/make recorded them. Every later build must cope."""

import fcntl
import json
import os
import re
import shlex
import sqlite3
import time
from contextlib import closing

import pytest

from harness import FINAL, SOURCE, until

RELEASE = SOURCE / "test/release/0.1.0"
WAITING = {"a limit is full": 5, "waits for other jobs": 4, "retry after timeout": 1}


def lines_of(name):
    return [line for line in (RELEASE / name).read_text().splitlines() if line and not line.startswith("#")]


def restore(rq):
    """Unpacks the home as if the release had left it just now."""
    now = int(time.time())

    def relocated(name):
        text = (RELEASE / name).read_text().replace("@HOME@", str(rq.home)).replace("@HOST@", os.uname().nodename)
        return re.sub(r"@NOW([-+]\d+)@", lambda found: str(now + int(found[1])), text).replace("@NUL@\n", "\0")

    for mode, name, content in re.findall(r"^==> (\d+) (.*?)\n(.*?)\n(?===> |\Z)", relocated("files.txt"), re.M | re.S):
        if name.endswith("/"):
            (rq.home / name).mkdir(int(mode, 8))
        else:
            rq.write(name, content.encode(), int(mode, 8))
    rq.ledger.touch(0o600)
    with closing(sqlite3.connect(rq.ledger)) as ledger:
        ledger.executescript(relocated("ledger.sql"))


class Shepherd:
    """A process cannot be kept in a file, so this stands in for the one that the release left beside its pilot."""

    def __init__(self, rq):
        (self.state,) = (path for path in rq.home.rglob("0.state") if b"state=running" in path.read_bytes())
        self.lock = self.state.with_name("lock").open("a")
        fcntl.lockf(self.lock, fcntl.LOCK_EX)

    def finish(self):
        if not self.lock.closed:
            draft = self.state.with_name(".draft")
            draft.write_bytes(self.state.read_bytes().replace(b"state=running\0", b"state=completed\0exit_code=0\0"))
            draft.replace(self.state)
            self.lock.close()


@pytest.fixture
def old(rq):
    restore(rq)
    rq.shepherd = Shepherd(rq)
    yield rq
    rq.shepherd.finish()


def finish(rq):
    """Makes passes until only pilots are left, and gives the other jobs."""
    def ended():
        rq.run("rq-watch", "--quiet", env={"MARK": "the watcher's"})
        jobs = [job for job in rq.jobs() if not job["pool"]]
        return all(job["state"] in FINAL for job in jobs) and jobs

    return until(ended, "the release's jobs")


def steps(rq):
    """What the jobs noted, in order."""
    return [line.split("|") for line in rq.read("log").splitlines()]


def test_work_in_flight_finishes_as_it_was_submitted(old):
    ids = {(job["id"], job["name"]) for job in old.jobs() if not job["pool"]}
    jobs = finish(old)
    assert {(job["id"], job["name"]) for job in jobs} == ids
    ends = {"broken": ("failed", 1), "failing": ("failed", 1), "doomed": ("cancelled", 0), "retried": ("completed", 2)}
    expected = []
    for job in jobs:
        name = job["name"]
        state, runs = ends.get(name, ("completed", 1))
        assert (name, job["state"], job["attempts"]) == (name, state, runs)
        index = str(job["id"] - min(id for id, other in ids if other == name) + 1) if name == "array" else ""
        expected += [[str(job["id"]), name, index, f"{name}'s \"own\" é", f"{old.home}/work/{name}", "0027"]] * runs
    assert sorted(step[1:] for step in steps(old) if step[0] == "start") == sorted(expected)
    assert old.read("work/script/out") == "script: two words\n"

    place = [(step[0], step[2] + step[3]) for step in steps(old)].index
    for first, then in [("pending", "script"), ("script", "command"), ("script", "child"), ("retried", "child"),
                        ("child", "grandchild"), ("failing", "anyway"), ("array1", "array2")]:
        assert place(("end", first)) < place(("start", then)), (first, then)
    assert not [path for path in old.spool.rglob("environment") if b"own" in path.read_bytes()]


def test_an_old_key_still_stands_for_its_job(old):
    (keyed,) = old.jobs("name=keyed")
    before = len(old.jobs())
    assert old.submit("--key", "sample-1", "--", "false") == keyed["id"]
    assert len(old.jobs()) == before


def test_an_old_pilot_counts_until_it_ends_and_is_then_replaced(old):
    (pilot,) = old.jobs("pool=workers")
    pool = old.watch("pool")["workers"]
    assert (pool["state"], pool["running"], pool["sent"]) == ("active", 1, 0)
    assert old.watch("allocation")["workers"]["id"] == pilot["id"]
    old.shepherd.finish()
    old.watch_until(pilot["id"], "completed")
    until(lambda: old.watch("pool")["workers"]["running"], "a new pilot")
    assert sorted(job["state"] for job in old.jobs("pool=workers")) == ["completed", "running"]


def test_status_words_the_old_reasons(old):
    reasons = [reason for queue in old.watch("queue", "--status").values() for reason in queue["reasons"]]
    text = old.run("rq-watch", "--status").stdout
    for sentence, jobs in WAITING.items():
        assert f"'{sentence}'" in (RELEASE / "ledger.sql").read_text()
        assert f"{jobs} {sentence}" in reasons
        assert f"{jobs} wait" in text


def test_a_new_job_does_not_overtake_the_old_deferred_ones(old):
    """One of the limit's two cores is free, but the oldest deferred job needs both. No pass has reworded it yet."""
    new = old.submit("--defer", "--class", "gated", "--time", "5m", "--", old.home / "note", "new")
    assert old.job(new)["state"] == "deferred"
    finish(old)
    order = [(step[0], step[2]) for step in steps(old)]
    assert order.index(("end", "script")) < order.index(("start", "new"))


def furnish(rq):
    """Gives every flag something to work on, and every listing a record of each type."""
    rq.profile(rq.read(".config/rq/profile.toml"), """
        [queue.wide]
        max_cores = 8
        max_gpus = 1
        max_nodes = 2
        gpu_types = ["a100"]
        tags = ["fast"]
        priority = -1

        [[limit]]
        class = "sort"
        core_hours = 1000
        period = "month"

        [pool.wanted]
        command = "true"
        demand = "echo cores; echo 1; echo 999"
        time = "1h"

        [notify]
        email = "me@example.org"
        sendmail = "~/sendmail"
    """)
    rq.write("sendmail", "#!/bin/sh\ncat >/dev/null\n", 0o755)
    rq.write("rows.csv", "command\ntrue\n")
    rq.write("checked.toml", '[site]\nscheduler = "local"\n')
    rq.write("trace.csv", "class,peak_bytes,runtime_s,input_bytes,requested_bytes\n" + "a,1e9,60,1e6,4e9\n" * 8)
    rows = ["JobID|JobName|User|Account|Partition|State|Submit|Start|End|AllocTRES|Timelimit|TotalCPU|MaxRSS"]
    for day in range(1, 17):
        times = "|".join(time.strftime("%FT%T", time.gmtime(time.time() - day * 86400 + hour * 3600))
                         for hour in range(3))
        user = "me" if day % 2 else "other"
        rows += [f"{900 + day}|sort|{user}|lab|wide|COMPLETED|{times}|cpu=4,mem=8G,node=1|8:00:00|1:00:00|",
                 f"{900 + day}.batch|batch||lab||COMPLETED|{times}|cpu=4,mem=8G,node=1||1:00:00|2G"]
    rq.write("dump.txt", "\n".join(rows) + "\n")
    rq.run("rq-usage", "import", "--user", "me", "dump.txt")
    return rq


@pytest.fixture
def furnished(old):
    return furnish(old)


@pytest.mark.unsanitized
def test_every_flag_is_still_taken(furnished):
    """Goes by exit statuses alone. As the last word, a switch is complete and any other flag is bad usage."""
    wrong = []
    for line in lines_of("flags.txt"):
        before, flag, value, after = (shlex.split(part) for part in line.split("|"))
        trials = [(before + flag + value + after, 0)] + ([(before + flag, 2)] if value else [])
        for argv, status in trials:
            result = furnished.run(*argv, status=None)
            if result.returncode != status:
                wrong.append(f"{shlex.join(argv)} exited {result.returncode}: {result.stderr}")
    assert not wrong, "\n".join(wrong)


def test_every_profile_key_is_still_taken(rq):
    text = (RELEASE / "keys.toml").read_text()
    rq.write(".config/rq/included.toml", "")
    rq.profile(text)
    rq.run("rq-match", "--queues")
    # That shows something only while an unknown key is refused, in each table.
    for header in re.finditer(r"^\[.*\n", text, re.M):
        rq.profile(text[:header.end()] + "no_such_key = 1\n" + text[header.end():])
        rq.run("rq-match", "--queues", status=2)


def test_every_batch_column_is_still_taken(furnished):
    def plan(column, value, **options):
        return furnished.run("rq-match", "--json", "--batch", "-", stdin=f"{column}\n{value}\n", **options).stdout

    plan("no_such_column", 1, status=2)
    for value, column, *synonyms in map(str.split, lines_of("batch.txt")):
        answer = plan(column, value)
        assert answer, column
        for synonym in synonyms:
            assert plan(synonym, value) == answer, synonym


def shape(rq, command):
    """The CSV header, or the JSON keys of each type of record."""
    out = rq.run(*shlex.split(command)).stdout.splitlines()
    if "--csv" in command:
        return {"header": out[0].split(",")}
    return {record.get("type", "keys"): list(record) for record in map(json.loads, out)}


def test_every_listing_keeps_its_keys_and_the_order_of_its_columns(furnished):
    wrong = []
    for line in lines_of("listings.txt"):
        if line.startswith("$ "):
            command, found = line, shape(furnished, line[2:])
            continue
        kind, names = line.split()
        then, now = names.split(","), found.get(kind, [])
        if now[:len(then)] != then if kind == "header" else set(then) - set(now):
            wrong.append(f"{command}\n  was {line}\n  is  {kind} {','.join(now)}")
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("ledger", ["rq", "old"], ids=["new", "old"])
def test_every_view_keeps_its_columns(request, ledger):
    rq = request.getfixturevalue(ledger)
    rq.profile('[site]\nname = "old"\nscheduler = "local"')
    rq.submit("--", "true")
    for view, names in map(str.split, lines_of("views.txt")):
        now = [name for (name,) in rq.sql("SELECT name FROM pragma_table_info(?)", view)]
        assert now[:names.count(",") + 1] == names.split(","), view
        rq.sql(f"SELECT {names} FROM {view}")
