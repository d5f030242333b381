"""Two users on real Slurm, with no other test's jobs in the partition."""

import time

import pytest

from harness import Rq, until

FILL = ["--queue", "large", "--cores", 32, "--mem", "1G", "--time", "5m", "--", "sleep", 600]


@pytest.fixture
def colleague(slurm, programs):
    other = Rq(slurm.home / "colleague", programs)
    other.home.mkdir()
    other.env.update(SLURM_CONF=slurm.env["SLURM_CONF"], PATH=slurm.site.commands + ":/usr/bin")
    other.become(slurm.site.other_user)
    yield other
    other.run("scancel", "--name", "their-secret")


def queue_job(colleague, *flags):
    colleague.run("sbatch", "-p", "bigmem", "-c", 4, "--mem", 100, "-J", "their-secret", *flags, "--wrap", "true")


def bigmem(rq, since, source):
    moment = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(since))
    return rq.records("rq-usage", "friction", "queue=large", "--since", moment, "--source", source)[0]


def test_filling_a_partition_is_friction_only_while_somebody_waits_for_it(slurm, colleague):
    slurm.use_site('[[limit]]\nqueue = "large"\ncores = 32\nothers_waiting = 1')
    job = slurm.submit(*FILL)
    since = slurm.watch_until(job, "running")["started"] + 1
    queue_job(colleague, "--hold")

    def observed(source, key):
        slurm.run("rq-watch", "--quiet")
        found = bigmem(slurm, since, source)
        return found if found[key] else None

    time.sleep(2)
    for source in ("accounting", "samples"):
        assert until(lambda: observed(source, "core_hours"), pause=1)["share_hours"] == 0
    assert slurm.match(*FILL[:-3])["status"] == "placed"

    queue_job(colleague)
    for source in ("accounting", "samples"):
        found = until(lambda: observed(source, "share_hours"), pause=1)
        assert found["blocked_hours"] == pytest.approx(found["share_hours"]) and "in the way" in found["verdict"]
    assert slurm.match(*FILL[:-3], status=4)["status"] == "full"
    assert slurm.job(job)["state"] == "running"
    kept = b"".join(path.read_bytes() for path in slurm.ledger.parent.rglob("*") if path.is_file())
    assert b"their-secret" not in kept and slurm.site.other_user.encode() not in kept
