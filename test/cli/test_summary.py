"""rq-usage summary and jobs, on imported data with known answers."""

import random
import time

import pytest
from pytest import approx

from dumps import HOUR, core_hours, epoch, load, row, stamp, summary
from harness import G, shared

FOX_HEADER = ("JobID,JobIDRaw,User,Account,State,Start,End,AveCPU,AveDiskRead,AveDiskWrite,AveRSS,AveVMSize,"
              "ElapsedRaw,ExitCode,Layout,MaxRSS,MaxVMSize,MinCPU,ReqCPUS,ReqMem,ReqNodes,Reservation,Submit,"
              "Suspended,SystemCPU,TimelimitRaw,UserCPU,NodeList,Partition,AllocTRES,Priority,JobName").split(",")
FIGURES = ("core_hours", "gpu_hours", "cpu_hours", "charge")


def hours_by(rq, key, *flags):
    return {total[key]: total["core_hours"] for total in summary(rq, "--by", key, *flags)}


@pytest.fixture
def mixed(rq):
    """8, 6, 16 and 1 core-hours here, and 32 elsewhere."""
    rq.profile('[site]\nname = "here"\nscheduler = "local"',
               '[queue.accel]\npartition = "gpu"\nmax_gpus = 4\ncharge = { core = 0.5, gpu = 10 }')
    load(rq, [row(1, "2025-01-31T22:00", 4, cores=2, JobName="align_01", TotalCPU="06:00:00"),
              row(2, "2025-02-02T23:00", 3, cores=2, JobName="align_02", State="FAILED"),
              row(3, "2025-02-10T08:00", 2, cores=8, gpus=2, JobName="train", Partition="gpu", Account="ml"),
              row(4, "2024-12-31T12:00", 1, JobName="plot", User="bob")])
    load(rq, [row(1, "2025-02-10T08:00", 1, cores=32, JobName="plot")], "--site", "there")
    return rq


def test_every_key_divides_the_total(mixed):
    expected = {
        "queue": {"normal": 47, "accel": 16},
        "account": {"proj": 47, "ml": 16},
        "user": {"me": 62, "bob": 1},
        "class": {"align": 14, "train": 16, "plot": 33},
        "name": {"align_01": 8, "align_02": 6, "train": 16, "plot": 33},
        "state": {"completed": 57, "failed": 6},
        "pool": {None: 63},
        "site": {"here": 31, "there": 32},
        "source": {"imported": 62, "others": 1},
        "day": {"2024-12-31": 1, "2025-01-31": 4, "2025-02-01": 4, "2025-02-02": 2, "2025-02-03": 4,
                "2025-02-10": 48},
        "week": {"2025-W01": 1, "2025-W05": 10, "2025-W06": 4, "2025-W07": 48},
        "month": {"2024-12": 1, "2025-01": 4, "2025-02": 58},
        "year": {"2024": 1, "2025": 62},
    }
    assert {key: hours_by(mixed, key) for key in expected} == expected
    assert summary(mixed) == [{"jobs": 5, "core_hours": 63, "gpu_hours": 4, "cpu_hours": 6, "charge": 95}]
    assert [(t["class"], t["month"], t["jobs"]) for t in summary(mixed, "--by", "class,month", "class=align")] == [
        ("align", "2025-01", 1), ("align", "2025-02", 2)]


def test_selectors_and_ranges_choose_what_is_summed(mixed):
    expected = {("class=al*",): 14, ("user=me", "site=here"): 30, ("state=failed",): 6, ("job_id=1",): 40,
                ("1,3",): 24, ("queue=accel", "account=proj"): 0, ("--period", "2025-01"): 4,
                ("--period", "2025-02-10"): 48, ("--since", "2025-02-01"): 58,
                ("--since", "all", "--until", "2025-01-31T23:00"): 3,
                ("--since", "2025-02-01T01:00", "--until", "2025-02-02T23:30"): 3}
    assert {flags: core_hours(mixed, *flags) for flags in expected} == expected
    assert [job["job_id"] for job in mixed.records("rq-usage", "jobs", "--period", "2025-01")] == ["1"]


def test_without_a_range_it_is_the_last_30_days(rq):
    now = int(time.time())
    load(rq, [row(1, now - 40 * 24 * HOUR, 1, cores=5), row(2, now - 20 * 24 * HOUR, 1, cores=3)])
    assert rq.records("rq-usage")[0]["core_hours"] == 3
    assert "the last 30 days" in rq.run("rq-usage").stdout


def test_unknown_cpu_time_is_null(mixed):
    assert {t["class"]: t["cpu_hours"] for t in summary(mixed, "--by", "class")} == {
        "align": 6, "train": None, "plot": None}
    assert [job["cpu_s"] for job in mixed.jobs("class=align")] == [6 * HOUR, None]


@pytest.mark.parametrize("start, days", [
    ("2025-03-29T11:00", {"2025-03-29": 12, "2025-03-30": 23, "2025-03-31": 13}),
    ("2025-10-25T10:00", {"2025-10-25": 12, "2025-10-26": 25, "2025-10-27": 11})])
def test_a_day_on_which_the_clocks_change_has_its_true_length(rq, start, days):
    load(rq, [row(1, start, 48)])
    rq.env["TZ"] = "CET-1CEST,M3.5.0,M10.5.0/3"
    assert hours_by(rq, "day") == days
    assert {day: core_hours(rq, "--period", day) for day in days} == days


def test_the_parts_of_any_split_sum_to_the_whole(rq):
    chance = random.Random(4)
    first, length = epoch("2025-01-01"), 365 * 24 * HOUR
    rows = [row(job, first + chance.randrange(length), chance.choice([0, 1, 30, 600]) * chance.random(),
                cores=chance.randint(1, 64), gpus=chance.randint(0, 2), JobName=chance.choice("abc"),
                TotalCPU=f"{chance.randrange(24):02}:07:11") for job in range(1, 400)]
    load(rq, rows)
    rq.env["TZ"] = "CET-1CEST,M3.5.0,M10.5.0/3"
    (whole,) = summary(rq)
    assert whole["core_hours"] == approx(
        sum(r["ElapsedRaw"] * int(r["AllocTRES"].split(",")[0][4:]) for r in rows) / HOUR)
    splits = [summary(rq, "--by", keys) for keys in ("day", "week", "month", "week,month,class")]
    for keys in ([], ["--by", "class"]):
        cuts = ["all", *sorted(stamp(first + chance.randrange(length)) + "Z" for _ in range(8)), "all"]
        splits.append([part for since, until in zip(cuts, cuts[1:])
                       for part in summary(rq, "--since", since, "--until", until, *keys)])
    for parts in splits:
        for figure in FIGURES:
            assert sum(part[figure] or 0 for part in parts) == approx(whole[figure], abs=0.01)


def test_a_requeued_job_is_one_job_with_the_hours_of_all_its_runs(rq):
    load(rq, [row(7, "2025-03-01T10:00", 2, cores=4, State="REQUEUED"),
              row(7, "2025-03-02T10:00", 3, cores=4, wait=22 * HOUR)])
    assert [(job["attempts"], job["state"], job["core_hours"]) for job in rq.jobs()] == [(2, "completed", 20)]
    assert [(t["jobs"], t["core_hours"]) for t in summary(rq, "--by", "month")] == [(1, 20)]
    assert [(t["jobs"], t["core_hours"]) for t in summary(rq, "--by", "day")] == [(1, 8), (1, 12)]


def test_the_sql_views_agree_with_the_commands(mixed):
    load(mixed, [row(8, "2025-03-01T10:00", 2, State="NODE_FAIL"), row(8, "2025-03-01T12:01", 1),
                 row("8.batch", "2025-03-01T12:01", 1, MaxRSS="1G"), row(9, "2025-03-01T10:00", 5, State="RUNNING")])
    keys = ["id", "job_id", "site", "user", "class", "queue", "state", "attempts", "cores", "mem_bytes", "gpus",
            "submitted", "started", "ended", "elapsed_s", "cpu_s", "peak_mem_bytes", "core_hours"]
    jobs = mixed.jobs()
    assert mixed.sql(f"SELECT {', '.join(keys)} FROM jobs ORDER BY id") == [
        tuple(job[key] for key in keys) for job in jobs]
    assert [job["peak_mem_bytes"] for job in jobs if job["job_id"] == "8"] == [G]
    assert mixed.sql("SELECT sum(elapsed_s * total_cores) / 3600.0 FROM attempts") == [(core_hours(mixed),)] == [(71,)]


def test_a_real_dump_sums_as_its_rows_do(rq):
    text = shared("samples/slurm/sacct-P-fox-2025.txt").read_text()
    jobs = [dict(zip(FOX_HEADER, line.split("|"))) for line in text.splitlines() if "." not in line.split("|")[0]]
    expected = {}
    for job in jobs:
        given = dict(item.split("=") for item in job["AllocTRES"].split(",") if item)
        expected[job["Account"]] = expected.get(job["Account"], 0) + int(given.get("cpu", 0)) * int(
            job["ElapsedRaw"]) / HOUR
    rq.run("rq-usage", "import", rq.write("fox.txt", "|".join(FOX_HEADER) + "\n" + text))
    assert hours_by(rq, "account") == approx(expected, abs=0.001)
    assert sorted(job["job_id"] for job in rq.jobs()) == sorted(job["JobID"] for job in jobs)


@pytest.mark.unsanitized
@pytest.mark.parametrize("log, total, users", [
    ("KTH-SP2-1996-2.1-cln", 560164.31, {"6": 49463.74, "3": 42398.94, "14": 35852.48}),
    ("HPC2N-2002-excerpt", 139904.22, {"1": 67088.62})])
def test_real_workload_logs_give_their_published_totals(rq, log, total, users):
    rq.run("rq-usage", "import", shared(f"traces/jobs/{log}.swf.gz"))
    by_user = hours_by(rq, "user")
    assert core_hours(rq) == approx(total, abs=0.005)
    assert {user: by_user[user] for user in users} == approx(users, abs=0.005)
