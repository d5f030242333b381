"""rq-usage import, from files and from every back end, and adoption by passes."""

import gzip
import itertools
import shutil
import time
import uuid

import pytest

from dumps import COLUMNS, HOUR, core_hours, dump, epoch, load, row, stamp
from harness import FINAL, G, until

DAY = "2025-03-01T10:00"
SWF = """\
; Installation: Test Centre
; UnixStartTime: 1700000000
1 0 10 3600 4 1800 1024 4 7200 2048 1 5 1 9 2 -1 -1 -1
2 5 -1 -1 -1 -1 -1 2 7200 -1 5 6 1 -1 2 -1 -1 -1
3 9 0 1800 2 -1 -1 2 7200 -1 2 5 1 -1 2 -1 -1 -1
3 9 0 3600 2 -1 -1 2 7200 -1 0 5 1 -1 2 -1 -1 -1
"""


def picked(records, *keys):
    return [tuple(record[key] for key in keys) for record in records]


def unique():
    return "n" + uuid.uuid4().hex[:10] + "x"


def test_a_dump_becomes_jobs_whatever_its_column_order(rq):
    rows = [row("7_3", DAY, 2, cores=4, gpus=1, JobName="bowtie2_017", TotalCPU="04:00:00"),
            row("7_3.batch", DAY, 2, MaxRSS="1G")]
    assert load(rq, rows, columns=COLUMNS[::-1]) == (1, 0, 0)
    assert load(rq, rows) == (0, 0, 1)
    (job,) = rq.jobs()
    assert job == {**job, "job_id": "7_3", "name": "bowtie2_017", "class": "bowtie2", "user": "me", "cores": 4,
                   "account": "proj", "queue": "normal", "state": "completed", "gpus": 1, "mem_bytes": 4 * G,
                   "requested_mem_bytes": 4 * G, "started": epoch(DAY), "cpu_s": 4 * HOUR, "peak_mem_bytes": G,
                   "core_hours": 8}


def test_a_reused_id_is_another_job_but_another_zone_is_not(rq):
    load(rq, [row(7, DAY, 0.1)])
    assert load(rq, [row(7, DAY, 0.1)], env={"TZ": "EST5"}) == (0, 0, 1)
    assert load(rq, [row(7, "2025-03-03T10:00", 2)]) == (1, 0, 0)
    assert core_hours(rq) == 2.1


def test_dumps_of_a_requeued_job_give_the_same_in_any_order(rq):
    dumps = [[row(7, DAY, 1, State="RUNNING")], [row(7, DAY, 2, State="REQUEUED")],
             [row(7, "2025-03-01T15:00", 1, wait=3 * HOUR, State="RUNNING")],
             [row(7, "2025-03-01T15:00", 4, wait=3 * HOUR, State="FAILED")]]
    for number, order in enumerate(itertools.permutations(dumps)):
        for rows in order:
            load(rq, rows, "--site", number)
    assert picked(rq.jobs(), "state", "attempts", "core_hours", "submitted") == [("failed", 2, 6, epoch(DAY) - 60)] * 24


def test_a_running_row_holds_nothing_and_a_later_dump_completes_it(local):
    local.use_site("[[limit]]\ncores = 2")
    load(local, [row(7, DAY, 1, cores=2, State="RUNNING")])
    local.run("rq-watch", "--quiet")
    assert picked(local.jobs(), "state", "core_hours", "ended") == [("running", 2, None)]
    assert local.match("--cores", 2)["status"] == "placed"
    assert load(local, [row(7, DAY, 3, cores=2)]) == (0, 1, 0)
    assert load(local, [row(7, DAY, 1, cores=2, State="RUNNING")]) == (0, 0, 1)
    assert picked(local.jobs(), "state", "core_hours") == [("completed", 6)]


def test_a_poorer_dump_takes_nothing_away(rq):
    job = row(7, DAY, 1, State="FAILED")
    load(rq, [job])
    assert load(rq, [job, row("7.batch", DAY, 1, MaxRSS="4G", State="OUT_OF_MEMORY")]) == (0, 1, 0)
    assert load(rq, [job], columns=["JobID", "State", "Start", "End", "AllocTRES"]) == (0, 0, 1)
    assert picked(rq.jobs(), "state", "peak_mem_bytes", "name") == [("out_of_memory", 4 * G, "work")]


@pytest.mark.parametrize("user, flags, mine", [("me", [], True), ("bob", [], False), ("me", ["--site", "far"], False)])
def test_only_the_users_own_jobs_here_count_for_budgets_and_sizing(local, user, flags, mine):
    local.use_site('[defaults]\nmem = "4G"\n[[limit]]\ncore_hours = 20\nperiod = "30d"\nclass = "work"')
    began = int(time.time()) - 5 * HOUR
    load(local, [record for job in range(1, 31) for record in
                 (row(job, began, 1, User=user), row(f"{job}.batch", began, 1, MaxRSS="100M"))], *flags)
    placed = local.match("--class", "work", "--time", "1h", status=None)
    assert placed["status"] == ("full" if mine else "placed")
    local.use_site('[defaults]\nmem = "4G"')
    assert (local.match("--class", "work", "--mem", "auto")["mem_bytes"] < G) == mine


def test_sizing_follows_the_latest_jobs_not_the_latest_import(local):
    for first, start, peak in [(5000, "2025-06-01", "1G"), (1, "2025-01-01", "100M")]:
        load(local, [record for job in range(first, first + 1200) for record in
                     (row(job, epoch(start) + job, 1), row(f"{job}.batch", epoch(start) + job, 1, MaxRSS=peak))])
    assert local.match("--class", "work", "--mem", "auto")["mem_bytes"] >= G


def test_bad_rows_are_reported_and_the_rest_is_kept(rq):
    rows = [row(1, DAY, 1), *(row(job, DAY, 1, Start="soon") for job in range(2, 27)), row(27, DAY, 1)]
    result = rq.run("rq-usage", "import", "--user", "me", "absent", rq.write("d.txt", dump(rows)).name, status=2)
    assert "absent" in result.stderr and "d.txt:3: cannot read 'soon' as Start" in result.stderr
    assert "d.txt:22:" in result.stderr and "d.txt:23:" not in result.stderr and "5 more bad rows" in result.stderr
    assert picked(rq.jobs(), "job_id") == [("1",), ("27",)]


@pytest.mark.parametrize("content, complaint", [("", "is empty"), ("7|COMPLETED|4\n", "with its header"),
                                                ("JobID|JobName|Start\n", "no State column")])
def test_a_file_that_cannot_be_read_says_why(rq, content, complaint):
    assert complaint in rq.run("rq-usage", "import", rq.write("d", content), status=2).stderr


def test_an_import_that_was_cut_short_can_be_run_again(rq):
    rows = [row(job, epoch(DAY) + job, 1) for job in range(1, 12001)]
    process = rq.start("rq-usage", "import", "-", stdin=-1)
    process.stdin.write(dump(rows[:11000]))
    process.stdin.flush()
    until(lambda: core_hours(rq) > 0, "the first commit")
    process.kill()
    process.communicate()
    added, updated, known = load(rq, rows)
    assert added > 0 and updated + known > 0 and core_hours(rq) == 12000


def test_a_range_and_an_account_choose_rows_of_a_file(rq):
    rows = [row(1, DAY, 1), row(2, "2025-04-01", 1), row(3, "2025-04-02", 1, Account="other")]
    load(rq, rows, "--period", "2025-04", "--account", "proj")
    assert picked(rq.jobs(), "job_id") == [("2",)]


def test_a_workload_log_is_a_site_of_its_own_under_any_name(local):
    result = local.run("rq-usage", "import", local.write("a.swf", SWF + "4 x\n").name, status=2)
    assert "a.swf:7: an SWF row has 18 fields" in result.stderr and "--user" in result.stderr
    again = local.records("rq-usage", "import", "--user", 5, local.write("b.gz", gzip.compress(SWF.encode())))
    assert picked(again, "site", "added", "updated", "known", "others") == [("swf-test-centre", 0, 2, 1, 1)]
    assert picked(local.jobs(), "state", "started", "core_hours", "cpu_s", "peak_mem_bytes") == [
        ("completed", 1700000010, 4, 7200, 4 * 2**20), ("cancelled", None, 0, None, None),
        ("failed", 1700000009, 2, None, None)]


def test_a_workload_log_without_waits_keeps_its_core_hours(local):
    local.run("rq-usage", "import", local.write("a.swf", SWF.replace("1 0 10 3600", "1 0 -1 3600")))
    assert picked(local.jobs(), "started", "core_hours")[0] == (1700000000, 4)


def test_a_dump_without_tokens_does_not_add_what_rq_submitted(local):
    (job,) = local.wait(local.submit("--name", "work", "--", "true"))
    same = row(job["job_id"], job["started"], 0, wait=0)
    assert load(local, [same])[0] == 0
    assert load(local, [row(job["job_id"], DAY, 1)]) == (1, 0, 0)


def test_a_dump_without_tokens_does_not_add_an_earlier_attempt_of_a_retried_job(local):
    job = local.submit("--name", "work", "--time", "1s", "--retry", 1, "--", "sleep", 600)
    first = local.job(job)["job_id"]
    local.watch_until(job, lambda record: record["job_id"] not in (first, None))
    ((started,),) = local.sql("SELECT min(started) FROM attempts")
    assert load(local, [row(first, started, 0, wait=0)]) == (0, 0, 1)
    assert load(local, [row(first, DAY, 1)]) == (1, 0, 0)


def forget_everything(rq):
    for name in rq.ledger.parent.glob("ledger.db*"):
        if name.is_file():
            name.unlink()


@pytest.fixture
def forgetful(rq):
    """On a shared cluster the ledger takes in other tests' jobs, which the clean-up must not cancel."""
    yield
    if rq.site.real:
        forget_everything(rq)


def import_recent(rq, *flags):
    (tally,) = rq.records("rq-usage", "import", "--since", "1m", *flags)
    return tally


def test_import_adds_nothing_of_rqs_own_and_rebuilds_a_lost_ledger(site, forgetful):
    name = unique()
    done = site.submit("--name", f"{name}_01", "--mem", "100M", "--", "sh", "-c", "exit 3")
    site.wait(done, status=7)
    site.submit("--name", f"{name}_02", "--mem", "100M", "--time", "5m", *site.site.hold(site), "--", "true")
    keys = "job_id", "name", "exit_code"
    before = picked(site.jobs(f"name={name}*"), *keys)
    import_recent(site)
    assert picked(site.jobs(f"name={name}*"), *keys) == before

    forget_everything(site)
    expected = set(before[1:] if "history" in site.site.lacks else before)
    until(lambda: import_recent(site) and expected <= set(picked(site.jobs(f"name={name}*"), *keys)), "accounting",
          pause=1)
    import_recent(site)
    assert len(site.jobs(f"name={name}*")) in (len(expected), len(before))
    (waiting,) = site.jobs(f"name={name}_02")
    assert waiting["state"] not in FINAL
    site.run("rq-submit", "--cancel", waiting["id"])
    site.watch_until(waiting["id"], "cancelled")


def sbatch(rq, name, *flags):
    return rq.run("sbatch", "--parsable", "--mem=100M", "-t5", "-J", name, *flags, "--wrap=true").stdout.strip()


def test_passes_adopt_other_tools_jobs_which_then_count_against_limits(slurm, forgetful):
    rq, name = slurm, unique()
    rq.use_site(f'[[limit]]\nclass = "{name}"\njobs = 1', settings="adopt = true")
    rq.run("rq-watch", "--quiet")
    brief = sbatch(rq, f"{name}_1")
    until(lambda: f"{name}_1|COMPLETED" in rq.run("sacct", "-XnPj", brief, "-oJobName,State").stdout, pause=1)
    assert rq.match("--class", name)["status"] == "placed"
    held = sbatch(rq, f"{name}_2", "--hold")
    try:
        rq.shim("squeue", f'"$real" "$@" | grep -v {name}_1; true')
        for _ in range(2):
            rq.run("rq-watch", "--quiet")
        assert sorted(picked(rq.jobs(f"class={name}"), "job_id", "state")) == sorted(
            [(brief, "completed"), (held, "held")])
        assert rq.match("--class", name, status=4)["status"] == "full"
    finally:
        rq.run("scancel", held)
    rq.watch_until(rq.jobs(f"job_id={held}")[0]["id"], "cancelled")
    assert rq.match("--class", name)["status"] == "placed"


def test_the_stub_that_accounting_has_for_a_short_job_at_first_is_not_imported(slurm, forgetful):
    rq, name = slurm, unique()
    brief = sbatch(rq, name)
    until(lambda: f"{name}|COMPLETED" in rq.run("sacct", "-XnPj", brief, "-oJobName,State").stdout, pause=1)
    rq.shim("squeue", "")
    stub = rq.shim("sacct", f'"$real" "$@" | sed "s/{name}/allocation/g; s/normal//g"')
    import_recent(rq)
    assert rq.jobs(f"job_id={brief}") == []
    stub.unlink()
    import_recent(rq)
    assert picked(rq.jobs(f"job_id={brief}"), "name", "state") == [(name, "completed")]


def test_a_job_whose_submission_had_no_answer_is_not_added(slurm, forgetful):
    rq, name = slurm, unique()
    rq.shim("sbatch", '"$real" "$@" > sent; echo "Socket timed out on send/recv operation" >&2; exit 1')
    rq.shim("squeue", "exit 1")
    rq.shim("sacct", "exit 1")
    rq.run("rq-submit", "--name", name, "--mem", "100M", "--", "true", status=6)
    shutil.rmtree(rq.home / "shims")
    assert load(rq, [row(rq.read("sent").split()[-1], int(time.time()), 0, JobName=name)]) == (0, 0, 1)
    import_recent(rq)
    assert len(rq.jobs(f"name={name}")) == 1


def test_a_long_range_is_read_in_slices_that_leave_no_gap(slurm, forgetful):
    rq = slurm
    rq.shim("sacct", 'echo "$@" >> calls')
    import_recent(rq, "--since", "2025-01-01", "--until", "2025-12-01", "--account", "proj", "--all-users")
    calls = [call for call in rq.read("calls").splitlines() if "--allusers" in call and "--accounts=proj" in call]
    edges = [[word.split("=")[1] for word in call.split() if word.startswith(("--starttime", "--endtime"))]
             for call in calls]
    assert 1 < len(edges) < 60
    assert all(one[1] == following[0] for one, following in zip(edges, edges[1:]))
    assert (edges[0][0], edges[-1][1]) == (stamp(epoch("2025-01-01")), stamp(epoch("2025-12-01")))


def test_a_scheduler_that_does_not_answer_is_not_an_empty_history(slurm, forgetful):
    slurm.shim("sacct", 'echo "sacct: error: Problem talking to the database" >&2; exit 1')
    assert "database" in slurm.run("rq-usage", "import", status=6).stderr


def test_a_rerun_that_nobody_saw_is_said_until_its_record_comes(local):
    def record(kind, start, count):
        return (f"03/02/2026 10:00:00;{kind};55.s;user=pat ctime=1772438399 start={start} end={start + 3600} "
                f"exec_host=n/0 Resource_List.ncpus=4 Exit_status=0 run_count={count}\n")

    local.run("rq-usage", "import", "-", stdin=record("E", 1772445600, 2))
    assert "reran 1 job without rq seeing" in local.run("rq-usage", "--since", "all").stderr
    assert [(job["core_hours"], job["uncounted_runs"]) for job in local.jobs()] == [(4, 1)]
    local.run("rq-usage", "import", "-", stdin=record("R", 1772438400, 1) + record("E", 1772445600, 2))
    assert local.run("rq-usage", "--since", "all").stderr == ""
    assert [(job["core_hours"], job["uncounted_runs"]) for job in local.jobs()] == [(8, 0)]
