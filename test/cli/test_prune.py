"""rq-usage prune."""

import calendar
import time

import pytest
from pytest import approx

from harness import SMALL
from histories import DAY, HOUR, job_rows, table

MARCH = calendar.timegm((2025, 3, 1, 0, 0, 0))


@pytest.fixture
def old(local):
    """Jobs that cross days and months, were requeued into another queue, never ran, or have not ended."""
    rows = [*job_rows(1, start=MARCH - 3 * HOUR, hours=60, cores=3, busy=1, gpus=1, billing=9),
            *job_rows(2, start=MARCH - 2 * DAY, state="REQUEUED"),
            *job_rows(2, start=MARCH + 3 * DAY, wait=5 * DAY - HOUR, queue="big"),
            *job_rows(3, start=MARCH + HOUR, user="ana", account="other", name="sort", state="FAILED"),
            dict(job_rows(4, start=MARCH, hours=0, state="CANCELLED")[0], Start="None", AllocTRES=""),
            *job_rows(5, start=MARCH + 29 * DAY, hours=72, cores=2),
            dict(job_rows(6, start=MARCH, state="RUNNING")[0], End="Unknown")]
    local.run("rq-usage", "import", local.write("old.txt", table(rows)))
    return local


def test_every_summary_stays_as_it_was(old):
    forms = [["--since", "all"], ["--since", "all", "--by", "queue,month"], ["--period", "2025-03", "--by", "day,user"],
             ["--since", "2025-03-02", "--by", "class,state,account"], ["--since", "all", "--by", "week", "user=ana"]]
    before = [old.records("rq-usage", *form) for form in forms]
    (preview,) = old.records("rq-usage", "prune", "--until", "2025-04-01", "--dry-run")
    (done,) = old.records("rq-usage", "prune", "--until", "2025-04-01")
    assert (preview["dropped"], preview["backup"], done["dropped"], done["kept"]) == (4, None, 4, 1)
    assert [job["job_id"] for job in old.jobs()] == ["5", "6"] and len(old.jobs("--ledger", done["backup"])) == 6
    assert "were pruned" in old.run("rq-usage", "waste", "--since", "all").stderr

    assert "left out 4 jobs" in old.run("rq-usage", "import", "old.txt").stderr
    assert [old.records("rq-usage", *form) for form in forms] == [list(map(approx, rows)) for rows in before]
    assert old.records("rq-usage", "prune", "--until", "2025-04-01")[0]["backup"] is None


def test_a_budgets_period_is_not_touched_and_a_later_budget_still_counts_all(old):
    days = (int(time.time()) - MARCH) // DAY + 30
    budget = f'[[limit]]\ncore_hours = 1000\nperiod = "{days}d"'
    old.use_site(budget)
    (before,) = old.records("rq-usage", "budgets")
    assert "or earlier" in old.run("rq-usage", "prune", "--until", "2025-04-01", status=2).stderr
    assert len(old.jobs()) == 6
    old.use_site()
    old.run("rq-usage", "prune", "--until", "2025-04-01")
    old.use_site(budget)
    assert old.records("rq-usage", "budgets")[0]["spent"] == approx(before["spent"]) and before["spent"] > 300


def test_the_parent_of_a_waiting_job_stays_and_the_job_runs(local):
    local.use_site("[[limit]]\nclass = 'later'\njobs = 0\nwhen = 'Mon-Sun'")
    parent, other = local.submit_all(*SMALL, "--count", 2, "--", "true")
    child = local.submit(*SMALL, "--class", "later", "--defer", "--after", parent, "--", "true")
    ended = max(job["ended"] for job in local.wait(parent, other))
    time.sleep(max(ended + 1 - time.time(), 0))
    local.run("rq-usage", "prune", "--until", "now")
    assert [job["id"] for job in local.jobs()] == [parent, child]
    local.use_site()
    assert local.wait(child)[0]["state"] == "completed" and local.submit(*SMALL, "--", "true") > child


@pytest.mark.parametrize("flags, words", [([], "--until 365d"), (["--until", "all"], "future"),
                                          (["--until", "1d", "class=a"], "class=a")])
def test_mistakes_drop_nothing(old, flags, words):
    assert words in old.run("rq-usage", "prune", *flags, status=2).stderr and len(old.jobs()) == 6
