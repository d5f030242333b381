"""Many jobs take quicker ways through the import and the reports, which must give the same answers."""

import random

import pytest
from pytest import approx

from dumps import HOUR, epoch, load, row, summary

START = epoch("2025-03-01T00:00")


def many_rows(count):
    """Some 1,500 a day. Every seventh job is requeued, and some run for days."""
    dice = random.Random(1)
    for job in range(1, count + 1):
        cells = dict(cores=dice.choice([1, 4]), gpus=dice.choice([0, 1]), JobName=dice.choice(["sort", "plot"]),
                     Partition=dice.choice(["a", "b"]), User=dice.choice(["me", "bob"]),
                     TotalCPU=dice.choice(["", f"00:{dice.randint(10, 59)}:00"]))
        if job % 7 == 0:
            yield row(job, START + job * 60 - HOUR, 0.5, State="REQUEUED", **cells)
        yield row(job, START + job * 60, dice.choice([0, 1, 5, 5, 60]), **cells)


@pytest.fixture
def busy(rq):
    rq.env["TZ"] = "Asia/Kolkata"
    assert load(rq, list(many_rows(5500))) == (5500, 0, 0)
    return rq


def check_summaries(rq):
    """A selector makes rq read row by row."""
    for flags in (["--by", "class,day,queue"], ["--by", "user,state", "--since", "2025-03-02T07:00", "--until",
                                                "2025-03-03T09:30"]):
        assert summary(rq, *flags) == [approx(total) for total in summary(rq, *flags, "site=*")] != []


def test_a_summary_from_usage_blocks_is_that_from_rows_whatever_changes(busy):
    blocks = "SELECT count(*) FROM usage_block"
    assert busy.sql(blocks)[0][0] >= 4
    check_summaries(busy)
    late = [row(9000, START + 30 * HOUR, 2, JobName="late"), row(9001, START + 30 * HOUR, 1, State="RUNNING")]
    assert load(busy, late) == (2, 0, 0)
    assert load(busy, [row(9001, START + 30 * HOUR, 40, State="FAILED")]) == (0, 1, 0)
    check_summaries(busy)
    before = summary(busy)
    busy.run("rq-usage", "prune", "--until", "2025-03-03")
    assert summary(busy) == [approx(total) for total in before]
    assert busy.sql(blocks)[0][0] >= 1


def test_waste_has_the_same_rows_whether_they_are_kept_or_read_again(busy):
    waste = ["rq-usage", "waste", "--since", "all", "-P", "--top"]
    kept, read_again = (busy.run(*waste, top).stdout for top in ("all", 9999))
    assert kept == read_again and kept.count("\n") == 1 + 5500
    (total,) = busy.records("rq-usage", "waste", "--since", "all", "--by", "site")
    assert (total["jobs"], total["attempts"]) == (5500, 5500 + 5500 // 7)


def test_a_job_that_comes_twice_in_one_file_is_added_once(rq):
    rows = [row(job, START + job, 1) for job in range(1, 101)]
    assert load(rq, rows + rows[::-1]) == (100, 0, 0)
    assert [(job["id"], job["job_id"], job["attempts"]) for job in rq.jobs()] == [(n, str(n), 1) for n in range(1, 101)]
