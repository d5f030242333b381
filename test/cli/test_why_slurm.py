"""Why jobs wait, and changing them in place, on a real Slurm of this file's own."""

import re

import pytest

from harness import until
from own_cluster import keep_together, own_cluster

pytestmark = keep_together(__name__)


@pytest.fixture(scope="module")
def cluster():
    with own_cluster("EnforcePartLimits=NO\nFirstJobId=3") as own:
        for change in ("add qos narrow MaxTRESPerUser=cpu=4", "add account other", "add user rqalice Account=other",
                       "modify user rqalice set qos+=narrow"):
            own.admin("sacctmgr", "-i", *change.split())
        until(lambda: "Account=other UserName=rqalice" in own.admin("scontrol", "show", "assoc_mgr", "flags=assoc"))
        yield own


@pytest.fixture
def user(rq, cluster):
    """The profile knows none of the site's limits."""
    cluster.enter(rq).profile(PROFILE)
    yield rq
    cluster.admin("scancel", "--user", rq.user)


PROFILE = """
[site]
name = "test"
poll_interval = "0s"
[queue.normal]
[queue.bigmem]
priority = -1
[queue.debug]
priority = -1
"""


def why(user, job, words):
    return user.watch_until(job, lambda record: words in (record["why"] or ""))["why"]


def follow_advice(user, sentence):
    user.run(*re.search(r"rq-submit --update .*", sentence)[0].split())


def held_by_slurm(user, job, field):
    shown = user.run("scontrol", "show", "job", user.job(job)["job_id"]).stdout
    return re.search(rf"\b{field}=(\S*)", shown)[1]


def test_a_number_that_is_the_other_kind_of_id_is_pointed_out(user):
    assert user.job(user.submit("--hold", "--name", "first", "--", "true"))["job_id"] == "3"
    # Whether Slurm takes a dependency on a job that it does not know differs by release.
    assert "use --after 1" in user.run("rq-submit", "-H", "-d", "afterok:1", "--", "true", status=None).stderr
    for flag in (["--cancel", 3], ["--after", 3, "--", "true"]):
        assert "id of job 1 (first); to select that, write job_id=3" in user.run("rq-submit", *flag, status=2).stderr
    assert "--after" not in user.run("rq-submit", "-H", "--dependency=afterok:3", "--", "true").stderr
    assert "job 1 (first), the scheduler's 3: cancelled" in user.run("rq-submit", "--cancel", 1).stderr


def test_one_reason_is_not_yet_for_one_job_and_never_for_another(user):
    first, second = user.submit_all("-q", "narrow", "-c", 4, "-t", 5, "--count", 2, "--", "sleep", 600)
    large = user.submit("-q", "narrow", "-c", 5, "-t", 5, "--", "true")
    long = user.submit("-p", "debug", "-t", 60, "--", "true")
    assert why(user, second, "limit on cores").startswith("Not yet")
    advice = [why(user, job, "This would help") for job in (large, long)]
    assert user.job(second)["reason"] == user.job(large)["reason"] == "QOSMaxCpuPerUserLimit"
    assert advice[0].endswith(f"--update {large} --cores 4") and advice[1].endswith(f"--update {long} --queue normal")
    stuck = [r for r in user.records("rq-watch", "--status") if r["type"] == "event"]
    assert sorted((int(r["name"]), r["kind"]) for r in stuck) == [(large, "job_stuck"), (long, "job_stuck")]
    assert "QOSMax" not in user.run("rq-watch", "--status").stdout
    for sentence in advice:
        follow_advice(user, sentence)
    user.run("rq-submit", "--cancel", first, second)
    user.wait(large, long)


def test_a_job_that_would_run_into_a_maintenance_is_told_the_time_that_fits(user, cluster):
    cluster.admin("scontrol", "create",  "reservation=work", "starttime=now+3hours", "duration=60",
                  "user=root", "flags=maint", "nodes=m1")
    try:
        job = user.submit("-p", "bigmem", "-t", "5:00:00", "--", "true")
        sentence = why(user, job, "before the maintenance")
        assert sentence.startswith("Not yet") and sentence.endswith(f"--update {job} --time 2h30m")
        follow_advice(user, sentence)
        user.wait(job)
    finally:
        cluster.admin("scontrol", "delete", "reservation=work")


def test_terms_and_directives_change_in_place_and_what_cannot_is_named(user):
    job = user.submit("--begin=now+3600", "--time", "10m", "--", "true")
    assert user.submit_all("--update", job, "--account", "other", "--qos", "narrow", "--nice=7", "-t", 20) == [job]
    held = [held_by_slurm(user, job, field) for field in ("Account", "QOS", "Nice", "TimeLimit")]
    assert held == ["other", "narrow", "7", "00:20:00"] and user.job(job)["account"] == "other"
    partly = user.run("rq-submit", "--update", job, "--nice=9", "--signal=USR1@60", status=5)
    assert "--signal=USR1@60 cannot be changed" in partly.stderr and held_by_slurm(user, job, "Nice") == "9"
    user.run("rq-submit", "--update", job, "--account", "nonesuch", status=5)
    assert user.job(job)["account"] == "other"
    user.run("rq-submit", "--update", job, "--begin=2036-01-01T12:00", env={"TZ": "EST5"})
    assert held_by_slurm(user, job, "StartTime") == "2036-01-01T17:00:00"


def test_an_update_never_releases_a_held_job(user, cluster):
    """The plain job shows what Slurm's own command does."""
    plain = user.run("sbatch", "--parsable", "--hold", "--begin=now+3600", "--wrap", "true").stdout.strip()
    user.run("scontrol", "update", f"JobId={plain}", "Nice=7")
    releases = "Priority=0 " not in user.run("scontrol", "show", "job", plain).stdout
    assert releases == (cluster.version < (24, 11))
    job = user.submit("--hold", "--time", "10m", "--", "true")
    niced = user.run("rq-submit", "--update", job, "--nice=7", status=5 if releases else 0)
    assert ("release the job first" in niced.stderr) == releases
    user.run("rq-submit", "--update", job, "--account", "other", "--qos", "narrow", "-t", 20)
    assert held_by_slurm(user, job, "Priority") == "0"


def test_a_class_stays_stale_until_slurm_has_its_account_and_directives(user):
    def edit(keys):
        user.profile(PROFILE, f"[class.x]\n{keys}")
        status = user.run("rq-submit", "--update", "class=x", status=None).returncode
        return status, user.watch("queue")["normal"]["stale"]

    user.profile(PROFILE, "[class.x]\ndirectives = ['--exclude=c2']")
    job = user.submit("--begin=now+3600", "--class", "x", "--", "true")
    assert edit("account = 'other'\ndirectives = ['--nice=5']") == (0, 0)
    assert [held_by_slurm(user, job, field) for field in ("Account", "Nice", "ExcNodeList")] == ["other", "5", "(null)"]
    assert edit("account = 'other'\ndirectives = ['--nice=5', '--signal=USR1@60']") == (5, 1)
