"""kill -9 at random moments. RQ_KILLS and RQ_SLURM_KILLS say how many must land, and RQ_SEED picks the moments."""

import os
import random
import sqlite3
import time
from collections import Counter
from contextlib import closing

import pytest

from harness import SOURCE, until
from intercepting import OFFSET, Manager

KILLS = {"local": int(os.environ.get("RQ_KILLS", 60)), "slurm": int(os.environ.get("RQ_SLURM_KILLS", 20))}
KILLS_A_ROUND = 50
LIMIT = 40
UPGRADE = ["rq-submit", "--ledger", "new.db", "--cancel", "name=none"]
REPORT = "echo {} $RQ_ID $RQ_CORES ${{SLURM_CPUS_PER_TASK-$RQ_CORES}} >>runs"


class Campaign:
    """Jobs are held during a round and run at its end, so what the scheduler really had is written down."""

    def __init__(self, rq):
        self.rq = rq
        self.dice = random.Random(int(os.environ.get("RQ_SEED", 1)))
        self.landed = Counter()
        self.lengths = {}
        self.keys = 0
        self.old_jobs = 0
        self.hold = []
        self.manager = None
        self.wraps = 0
        self.told_ids = []

    def key(self):
        """Often one that was used just before, as by somebody who repeats an interrupted command."""
        self.keys += self.dice.random() < 0.6
        return f"k{self.keys}"

    def submit(self):
        key = self.key()
        return ["rq-submit", *self.request(), "--key", key, "--", "sh", "-c", REPORT.format(key)]

    def batch(self):
        rows = "".join(f"{key},{1 + int(key[1:]) % 2},{REPORT.format(key)}\n" for key in [self.key() for _ in range(4)])
        return ["rq-submit", *self.request(), "--batch", self.rq.write("rows.csv", "key,cores,command\n" + rows)]

    def update(self):
        some = f"key=k*{self.dice.randrange(10)}"
        return ["rq-submit", "--update", some, "--cores", self.dice.randint(1, 3)]

    def sync(self):
        return ["rq-watch", "--quiet"]

    def again(self):
        """First cancels the two newest jobs, but never the last one left, so that there are some to run again."""
        newest = sorted(job["id"] for job in self.rq.jobs("class=victim", "state=pending,held"))[1:][-2:]
        if newest:
            assert self.rq.run("rq-submit", "--cancel", *newest, status=None).returncode in (0, 6)
        return ["rq-submit", "--again", *(newest or ["class=victim"])]

    def sbatch(self):
        self.wraps += 1
        return ["sbatch", "--parsable", "-J", f"w{self.wraps}", "--wrap", REPORT.format(f"w{self.wraps}")]

    def intercept(self):
        """The command that runs a manager is killed."""
        return ["rq-submit", "--intercept", *self.request(), "--", *self.sbatch()]

    def front_end(self):
        """The sbatch of a manager that lives on is killed."""
        return ["env", *(f"{name}={value}" for name, value in self.manager.env.items()), *self.sbatch()]

    def migration(self):
        """Upgrades a ledger of format 1, or creates one."""
        for old in self.rq.home.glob("new.db*"):
            if old.is_file():
                old.unlink()
        self.old_jobs = 0
        if self.dice.random() < 0.7:
            with closing(sqlite3.connect(self.rq.write("new.db", ""))) as ledger:
                ledger.executescript((SOURCE / "test/ledgers/v1.sql").read_text())
                (self.old_jobs,) = ledger.execute("SELECT count(*) FROM jobs").fetchone()
        return UPGRADE

    def request(self):
        return ["--class", "victim", "--mem", "100M", "--time", "5m", "--queue", "large", *self.hold]

    def strike(self, step):
        process = self.rq.start(*step())
        began = time.monotonic()
        if step.__name__ in self.lengths:
            time.sleep(self.dice.uniform(0, self.lengths[step.__name__]))
            process.kill()
        out, said = process.communicate()
        assert process.returncode in (-9, 0, 4, 6), said
        if process.returncode == -9:
            self.landed[step.__name__] += 1
            self.lengths[step.__name__] *= 1.05
        else:
            self.lengths[step.__name__] = time.monotonic() - began
        if step in (self.intercept, self.front_end):
            self.told_ids += [int(shown) - OFFSET for shown in out.split()]
        if step == self.migration:
            self.rq.run(*UPGRADE)
            with closing(sqlite3.connect(self.rq.home / "new.db")) as ledger:
                assert ledger.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
                assert ledger.execute("SELECT count(*) FROM jobs").fetchone()[0] == self.old_jobs

    def strike_until(self, kills, steps):
        """Each step takes an even share of the kills, in random order."""
        while sum(self.landed.values()) < kills:
            fewest = min(self.landed[step.__name__] for step in steps)
            self.strike(self.dice.choice([step for step in steps if self.landed[step.__name__] <= fewest + 1]))

    def is_settled(self):
        self.rq.run("rq-watch", "--quiet", status=None)
        # What --again and --intercept have deferred would otherwise be sent while the jobs are counted.
        self.rq.run("rq-submit", "--cancel", "state=deferred", status=None)
        return not self.rq.sql("SELECT id FROM job WHERE state IN ('submitting', 'deferred') "
                               "OR update_deadline IS NOT NULL OR (cancel_requested AND state IN ('pending', 'held'))")

    def play_round(self, kills):
        rq = self.rq
        self.hold = rq.site.hold(rq)
        with Manager(rq, *self.request()) as self.manager:
            self.strike_until(sum(self.landed.values()) + kills, [
                self.submit, self.batch, self.update, self.again, self.intercept, self.front_end, self.sync,
                self.migration])
        until(self.is_settled, "every reservation to be settled", pause=1)
        assert rq.sql("PRAGMA integrity_check") == [("ok",)]
        assert len(set(self.told_ids)) == len(self.told_ids)
        assert set(self.told_ids) <= {job for (job,) in rq.sql("SELECT id FROM jobs WHERE name GLOB 'w*'")}

        waiting = rq.jobs("class=victim", "state=pending,held")
        if rq.site.real:
            in_queue = rq.run("squeue", "-hr", "-o", "%i %Z").stdout.splitlines()
            assert sorted(f"{job['job_id']} {rq.home}" for job in waiting) == sorted(
                line for line in in_queue if line.endswith(f" {rq.home}"))
        rq.write("runs", "")
        rq.site.release(rq, waiting)
        rq.run("rq-watch", "--wait", "all", status=None)
        ran = sorted(tuple(line.split()) for line in rq.read("runs").splitlines())
        assert ran == sorted((job["key"] or job["name"], str(job["id"]), str(job["cores"]), str(job["cores"]))
                             for job in waiting)
        assert sum(int(run[3]) for run in ran) <= LIMIT
        return [run[0] for run in ran]


@pytest.mark.parametrize("site", ["local", "slurm"], indirect=True)
def test_no_kill_loses_a_job_sends_one_twice_or_passes_a_limit(site):
    seconds = 5 if site.site.real else 2
    site.use_site(f'[[limit]]\nclass = "victim"\ncores = {LIMIT}',
                  f'command_timeout = "{seconds}s"\ngrace = "{seconds}s"')
    campaign, kills, keys = Campaign(site), KILLS[site.site.name], []
    for done in range(0, kills, KILLS_A_ROUND):
        keys += campaign.play_round(min(KILLS_A_ROUND, kills - done))
    assert keys and len(keys) == len(set(keys))
    print(f"\n{site.site.name}: {dict(campaign.landed)}; {len(keys)} jobs ran, each once")


class PackCampaign(Campaign):
    """Tasks run while the commands that pack, follow, hold and release them are killed."""

    def request(self):
        return ["--class", "victim", "--mem", "200M", "--time", "1m", "--pack", "5m", "--pack-cores", 2]

    def hold_or_release(self):
        return ["rq-submit", self.dice.choice(["--hold", "--release"]), f"key=k*{self.dice.randrange(10)}"]


def test_no_kill_loses_a_task_of_a_pack_or_runs_one_twice(local):
    local.use_site(settings='command_timeout = "2s"\ngrace = "2s"')
    campaign = PackCampaign(local)
    campaign.strike_until(KILLS["local"], [campaign.submit, campaign.batch, campaign.sync, campaign.hold_or_release])

    def all_have_run():
        local.run("rq-submit", "--release", "all")
        local.run("rq-watch", "--resume")
        local.run("rq-watch", "--quiet")
        return all(task["state"] == "completed" for task in local.jobs("key=*"))

    until(all_have_run, "every task to complete", pause=1)
    ran = sorted(line.split()[0] for line in local.read("runs").splitlines())
    assert ran and ran == sorted(task["key"] for task in local.jobs("key=*"))
    print(f"\npacks: {dict(campaign.landed)}; {len(ran)} tasks ran, each once")
