"""A scheduler, a disk or a ledger that misbehaves. Shims put faults in front of real Slurm's commands."""

import csv
import os
import resource
import shutil
import sqlite3
from contextlib import closing

import pytest

from dumps import load, row
from harness import SMALL, SOURCE, until

DOWN = "echo 'error: Unable to contact slurm controller (connect failure)' >&2; exit 1"


def held_job(rq):
    return rq.submit(*SMALL, *rq.site.hold(rq), "--", "true")


def mend(rq):
    for shim in (rq.home / "shims").iterdir():
        shim.unlink()


def test_with_the_scheduler_down_a_job_is_not_sent_and_a_deferred_one_waits(slurm):
    slurm.shim("sbatch", DOWN)
    assert "Unable to contact" in slurm.run("rq-submit", *SMALL, "--key", "k", "--", "true", status=6).stderr
    job = slurm.submit(*SMALL, "--key", "k", "--defer", "--", "true")
    assert [record["state"] for record in slurm.jobs()] == ["rejected", "deferred"]
    mend(slurm)
    slurm.wait(job)


@pytest.mark.parametrize("fault, said", [("exec sleep 600", "no answer within"),
                                         ('"$real" "$@" | head -c -9', "cut short")])
def test_a_listing_that_cannot_be_trusted_ends_no_job(slurm, fault, said):
    job = held_job(slurm)
    slurm.use_site(settings='command_timeout = "3s"\ngrace = "0s"')
    for command in ("squeue", "sacct"):
        slurm.shim(command, fault)
    for _ in range(3):
        result = slurm.run("rq-watch", status=6)
    assert said in result.stderr
    assert slurm.job(job)["state"] in ("pending", "held")


def test_banners_are_passed_on_and_mislead_nothing(slurm):
    for command in ("sbatch", "squeue", "sacct"):
        slurm.shim(command, 'echo "Maintenance on 2027-01-05: 12 hours"; echo "Balance: 400" >&2; exec "$real" "$@"')
    result = slurm.run("rq-submit", *SMALL, "--", "sleep", 1)
    assert result.stdout == "1\n" and "Maintenance" in result.stderr and "Balance" in result.stderr
    assert slurm.wait(1)[0]["core_hours"] > 0


def test_a_job_whose_id_has_passed_to_another_is_lost_and_the_other_is_spared(slurm):
    """sbatch answers with the other job's id, as if Slurm had used that id twice."""
    other = slurm.run("sbatch", "--parsable", "--hold", "--comment=rq:0123456789abcdef", "--wrap=true").stdout.strip()
    slurm.shim("sbatch", f'id=$("$real" "$@") && scancel "$id" && echo {other}')
    job = held_job(slurm)
    assert slurm.job(job)["job_id"] == other
    slurm.run("rq-submit", "--cancel", job)
    assert slurm.run("squeue", "-hj", other, "-o", "%T").stdout == "PENDING\n"
    slurm.run("scancel", other)
    assert slurm.wait(job, status=7)[0]["attempts"] == 0


def test_accounting_that_lags_loses_nothing(slurm):
    job = slurm.submit(*SMALL, "--", "sleep", 2)
    job_id = slurm.job(job)["job_id"]
    until(lambda: "COMPLETED" in slurm.run("sacct", "-Xnj", job_id, "-oState").stdout, pause=1)
    slurm.use_site(settings='grace = "0s"')
    for command in ("squeue", "sacct"):
        slurm.shim(command, "")
    assert slurm.watch_until(job, "lost")["elapsed_s"] is None
    mend(slurm)
    assert slurm.watch_until(job, lambda record: record["state"] == "completed")["elapsed_s"] >= 2


def test_a_submission_that_never_arrived_is_given_up_and_its_key_freed(slurm):
    slurm.use_site(settings='command_timeout = "2s"\ngrace = "0s"')
    slurm.shim("sbatch", "exec sleep 600")
    job = slurm.submit(*SMALL, "--key", "k", "--", "true", status=6)
    mend(slurm)
    slurm.use_site(settings='grace = "0s"')
    slurm.watch_until(job, "lost")
    assert slurm.submit(*SMALL, "--key", "k", "--", "true") != job


def test_a_cancellation_outlasts_an_outage(slurm):
    job = held_job(slurm)
    slurm.shim("scancel", DOWN)
    assert "next rq-watch" in slurm.run("rq-submit", "--cancel", job, status=6).stderr
    mend(slurm)
    slurm.watch_until(job, "cancelled")


def test_over_quota_nothing_is_submitted_and_nothing_is_lost(local):
    """A limit on the size of files stands in for the quota."""
    local.wait(local.submit("--", "true"))
    size = local.ledger.stat().st_size
    for allowed in (0, 5000, size // 2, size):
        result = local.run("rq-submit", "--count", 500, "--", "touch", "ran", status=1,
                           preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (allowed, allowed)))
        assert "quota" in result.stderr and result.stdout == ""
    local.run("rq-watch")
    assert [job["state"] for job in local.jobs()] == ["completed"] and not (local.home / "ran").exists()
    assert local.sql("PRAGMA integrity_check") == [("ok",)]


def test_a_report_to_a_full_disk_fails(local):
    with open("/dev/full", "w") as full:
        assert "No space" in local.run("rq-usage", "--json", stdout=full, status=1).stderr


def test_a_read_only_ledger_gives_reports_and_takes_no_job(local):
    if os.getuid() == 0:
        local.become("nobody")
    local.wait(local.submit("--", "true"))
    local.ledger.chmod(0o400)
    assert "may read and write" in local.run("rq-submit", "--", "touch", "ran", status=1).stderr
    assert len(local.jobs()) == 1 and not (local.home / "ran").exists()


def overwrite_pages(path):
    with open(path, "r+b") as file:
        file.seek(100)
        file.write(b"\xff" * 20_000)


def as_another_program(script):
    """Gives a function that writes to a database file behind rq's back."""
    def write(path):
        with closing(sqlite3.connect(path, timeout=60)) as ledger:
            ledger.executescript(script)
    return write


@pytest.mark.parametrize("damage, said", [
    (overwrite_pages, "damaged"),
    (lambda path: os.truncate(path, 10_000), "damaged"),
    (lambda path: path.write_text("notes\n" * 100), "not a ledger"),
    (as_another_program("PRAGMA application_id = 7"), "another program"),
    (as_another_program("PRAGMA user_version = 999"), "newer rq"),
], ids=["overwritten", "cut short", "text", "foreign", "newer"])
def test_a_ledger_that_cannot_be_used_is_left_as_it_is(local, damage, said):
    local.wait(local.submit("--", "true"))
    local.run("rq-usage", "backup", "copy.db")
    damage(local.ledger)
    before = local.ledger.read_bytes()
    for command in (["rq-submit", "--", "touch", "ran"], ["rq-watch"], ["rq-usage"]):
        assert said in local.run(*command, status=1).stderr
    assert local.ledger.read_bytes() == before and not (local.home / "ran").exists()
    (local.home / "copy.db").replace(local.ledger)
    assert local.submit("--", "true") == 2


def test_a_ledger_switched_to_wal_is_switched_back(local):
    local.submit("--", "true")
    as_another_program("PRAGMA journal_mode = WAL")(local.ledger)
    assert local.sql("PRAGMA journal_mode") == [("wal",)]
    local.submit("--", "true")
    assert local.sql("PRAGMA journal_mode") == [("delete",)]


def test_a_backup_taken_among_writers_is_whole_and_private(local):
    local.submit("--", "true")
    writers = [local.start("rq-submit", "--after", 1, "--count", 200, "--dry-run" if n else "--defer", "--", "true")
               for n in (0, 0, 1, 0)]
    local.run("rq-usage", "backup", "copy.db")
    assert [writer.communicate() and writer.returncode for writer in writers] == [0] * 4
    assert len(local.jobs("--ledger", "copy.db")) % 200 == 1
    assert (local.home / "copy.db").stat().st_mode & 0o077 == 0
    assert "exists" in local.run("rq-usage", "backup", "copy.db", status=2).stderr


def test_a_reader_that_stalls_blocks_no_writer(local):
    load(local, [row(number, "2026-01-01T00:00", 1) for number in range(1, 3000)])
    with local.start("rq-usage", "jobs", "--since", "all", "--json") as reader:
        reader.stdout.readline()
        local.submit("--", "true")
        assert reader.poll() is None


@pytest.mark.parametrize("kind, option", [("nfs", "nolock"), ("nfs4", "local_lock=all"), ("nfs", "local_lock=posix"),
                                          ("lustre", "localflock"), ("lustre", "noflock"), ("lustre", "lazystatfs"),
                                          ("beegfs", "tuneUseGlobalFileLocks=false")])
def test_where_locks_are_local_the_ledger_is_tied_to_one_host(local, kind, option):
    """A mount table stands in for the file system, and a renamed owner for the second host."""
    local.env["RQ_MOUNTINFO"] = str(local.write("mounts", f"30 1 0:9 / {local.home} rw - {kind} server:/ rw,{option}"))
    local.use_site("[[limit]]\njobs = 3")
    racers = [local.start("rq-submit", "--", "sleep", 600) for _ in range(8)]
    assert sorted(racer.communicate() and racer.returncode for racer in racers) == [0] * 3 + [4] * 5
    marker = local.ledger.with_suffix(".db.host")
    marker.unlink()
    marker.symlink_to("login2")
    said = local.run("rq-submit", "--", "true", status=1).stderr
    assert all(part in said for part in ("login2", kind, str(marker)))
    assert len(local.jobs()) == 3
    marker.unlink()


@pytest.mark.parametrize("kind, option", [("nfs4", "local_lock=none"), ("lustre", "flock"), ("beegfs", "cfgFile=conf")])
def test_where_locks_reach_the_ledger_is_tied_to_no_host(local, kind, option):
    local.write("conf", "tuneUseGlobalFileLocks = true  # for rq")
    local.env["RQ_MOUNTINFO"] = str(local.write("mounts", f"30 1 0:9 / {local.home} rw - {kind} server:/ rw,{option}"))
    local.submit("--", "true")
    assert not local.ledger.with_suffix(".db.host").is_symlink()


@pytest.mark.parametrize("start, end", [("2026-03-29T01:30:00", "2026-03-29T03:30:00"),
                                        ("2026-10-25T02:30:00", "2026-10-25T02:30:00")], ids=["spring", "autumn"])
def test_a_job_across_a_change_of_the_clocks_keeps_its_hour(rq, start, end):
    rq.env["TZ"] = "CET-1CEST,M3.5.0,M10.5.0/3"
    load(rq, [row(1, start, 1, cores=2, End=end)], env={})
    (job,) = rq.jobs()
    assert (job["ended"] - job["started"], job["core_hours"]) == (3600, 2)


def without_advice(report):
    """The words of a fix are for people, and may improve."""
    return [row[:-1] for row in csv.reader(report.splitlines())] if report.split("\n")[0].endswith(",fix") else report


@pytest.mark.parametrize("dump", sorted((SOURCE / "test/ledgers").glob("v*.sql")), ids=lambda path: path.stem)
def test_a_ledger_of_each_released_format_opens_whole(rq, dump):
    """Beside each dump are the profile that it was written with and the reports that it gave then."""
    rq.profile(dump.with_suffix(".toml").read_text())
    rq.ledger.parent.mkdir(parents=True)
    rq.env["RQ_LEDGER"] = str(rq.ledger)
    rq.add_path(os.path.dirname(shutil.which("sqlite3")))
    as_another_program(dump.read_text())(rq.ledger)

    def check():
        for line in dump.with_suffix(".expected").read_text().split("$ ")[1:]:
            command, expected = line.split("\n", 1)
            assert without_advice(rq.run("sh", "-c", command).stdout) == without_advice(expected)

    check()
    rq.run("rq-submit", "--cancel", "name=nothing")
    check()
    (waiting,) = rq.records("rq-submit", "--update", "state=deferred", "--time", "9m")
    assert (waiting["status"], waiting["mem_bytes"], waiting["time_s"]) == ("changed", waiting["old_mem_bytes"], 540)
