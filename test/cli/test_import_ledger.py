"""rq-usage import LEDGER."""

import calendar
import sqlite3
from contextlib import closing

import pytest

from harness import SMALL, SOURCE, until
from histories import DAY, ME, dump, remember

MARCH = calendar.timegm((2025, 3, 1, 0, 0, 0))


def load(rq, source, *argv, into="total.db"):
    (row,) = rq.records("rq-usage", "import", source, "--ledger", into, *argv)
    return row["added"], row["updated"], row["known"]


def totals(rq, *argv):
    return rq.records("rq-usage", "--since", "all", "--by", "site,user,class,queue,day", *argv)


def released(rq, name):
    with closing(sqlite3.connect(rq.home / f"{name}.db")) as ledger:
        ledger.executescript((SOURCE / f"test/ledgers/{name}.sql").read_text())
    return rq.home / f"{name}.db"


@pytest.mark.parametrize("name", sorted(path.stem for path in (SOURCE / "test/ledgers").glob("v*.sql")))
def test_each_format_comes_whole_and_once_and_is_only_read(rq, name):
    source = released(rq, name)
    before = source.read_bytes()
    # From format 5 on, each also has a pack with two tasks.
    jobs = 8 if int(name[1:]) < 5 else 11
    assert [load(rq, source, "--user", "me") for _ in range(2)] == [(jobs, 0, 0), (0, 0, jobs)]
    assert totals(rq, "--ledger", "total.db") == totals(rq, "--ledger", source)
    assert source.read_bytes() == before
    assert load(rq, "total.db", "--user", "me", into="third.db") == (jobs, 0, 0)
    assert load(rq, source, "--user", "me", into="third.db") == (0, 0, jobs)


def test_unfinished_jobs_are_never_sent_from_here_and_a_later_import_completes_them(local):
    local.use_site("[[limit]]\njobs = 0\nwhen = 'Mon-Sun'")
    job = local.submit(*SMALL, "--defer", "--key", "k", "--", "sh", "-c", "echo ran >>runs")
    local.run("rq-usage", "backup", "early.db")
    assert load(local, local.ledger) == (1, 0, 0)
    local.use_site()
    local.run("rq-watch", "--quiet", "--ledger", "total.db")
    assert local.jobs("--ledger", "total.db")[0]["job_id"] is None

    local.wait(job)
    assert [load(local, source) for source in (local.ledger, "early.db")] == [(0, 1, 0), (0, 0, 1)]
    (copy,) = local.jobs("--ledger", "total.db")
    assert (copy["state"], copy["source"], copy["key"], local.read("runs")) == ("completed", "imported", "k", "ran\n")
    assert load(local, "early.db", into=local.ledger) == load(local, "total.db", into=local.ledger) == (0, 0, 1)


def test_a_queued_job_of_the_other_ledger_is_not_taken_over(slurm):
    job = slurm.submit(*SMALL, "--directive=--hold", "--", "true")
    load(slurm, slurm.ledger)
    slurm.run("rq-watch", "--quiet", "--ledger", "total.db")
    slurm.run("rq-submit", "--cancel", "all", "--ledger", "total.db")
    slurm.watch_until(job, "held")


def test_somebody_elses_ledger_is_in_reports_and_not_in_sizing(local):
    local.run("rq-usage", "import", "--user", "ana", local.write("ana.txt", dump([dict(user="ana", peak=100)])))
    result = local.run("rq-usage", "import", local.ledger, "--ledger", "total.db", "--site", "far")
    assert "--user NAME" in result.stderr and local.records("rq-usage", "sizing", "--ledger", "total.db") == []
    assert [(job["site"], job["user"], job["source"]) for job in local.jobs("--ledger", "total.db")] == [
        ("far", "ana", "others")]


def test_pruned_days_are_added_once_whichever_ledger_pruned_them(local):
    remember(local, dict(start=MARCH, cores=2), dict(start=MARCH + DAY, cores=3))
    load(local, local.ledger)
    remember(local, dict(start=MARCH + 2 * DAY, cores=5), dict(start=MARCH + 9 * DAY, cores=7), first=3)
    wanted = totals(local)
    local.run("rq-usage", "backup", "whole.db")
    local.run("rq-usage", "prune", "--until", "2025-03-05")
    assert [load(local, local.ledger)[0] for _ in range(2)] == [2, 0]
    assert load(local, "whole.db")[0] == load(local, "whole.db", into=local.ledger)[0] == 0
    assert totals(local, "--ledger", "total.db") == totals(local) == wanted and wanted[0]["user"] == ME


def test_what_is_no_other_ledger_is_refused(local):
    remember(local, dict())
    with closing(sqlite3.connect(local.home / "notes.db")) as other:
        other.execute("CREATE TABLE notes (text)")
    local.write("cut.db", local.ledger.read_bytes()[:9000])
    said = local.run("rq-usage", "import", local.ledger, "notes.db", "cut.db", status=2).stderr
    assert all(words in said for words in ("this ledger itself", "another program's database", "damaged"))
    assert len(local.jobs()) == 1


def test_a_job_that_ran_twice_counts_once_beside_an_import_from_slurm(slurm):
    job = slurm.submit(*SMALL, "--", "false")
    slurm.wait(job, status=7)
    slurm.run("rq-submit", "--again", job)
    slurm.wait(job, status=7)
    ids = [row for (row,) in slurm.sql("SELECT batch_id FROM submission")]

    def from_slurm(ledger):
        text = slurm.run("sacct", "-PDj", ",".join(ids), "-oJobID,JobName,User,State,Submit,Start,End,AllocTRES")
        slurm.run("rq-usage", "import", "-", "--ledger", ledger, stdin=text.stdout)
        return [found["state"] for found in slurm.jobs("--ledger", ledger)]

    until(lambda: from_slurm("first.db") == ["failed"] * 2, "accounting", pause=1)
    load(slurm, slurm.ledger, into="first.db")
    load(slurm, slurm.ledger, into="second.db")
    for ledger in ("first.db", "second.db"):
        assert from_slurm(ledger) == ["failed"] and slurm.jobs("--ledger", ledger)[0]["attempts"] == 2
