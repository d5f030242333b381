"""Runs the built commands as a user would, each test in a home folder of its own."""

import json
import os
import pwd
import shutil
import sqlite3
import subprocess
import textwrap
import time
from contextlib import closing
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
FINAL = {"completed", "failed", "timeout", "out_of_memory", "cancelled", "rejected", "lost"}
M, G = 2**20, 2**30
SMALL = ["--mem", "200M", "--time", "5m"]


def shared(name):
    """A file of other people's data. Without it the test is skipped, or under CI fails."""
    path = Path(os.environ.get("RQ_SHARED") or SOURCE.parent / "shared") / name
    if not path.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{path} is not here")
    return path


def installed_tool(name):
    """A program from Debian, or from conda-forge by test/packages. Without it, as for shared()."""
    path = shutil.which(name, path=f"{os.environ.get('RQ_TEST_CLUSTERS')}/rq-conda/bin:/usr/bin")
    return path or (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name}")


def until(condition, what="it", seconds=120, pause=0.2):
    """Waits for a true result and returns it. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
    return result


class Rq:
    """One user's home, environment, profile and ledger."""

    def __init__(self, home, programs):
        self.home = home
        self.bin = programs / "bin"
        self.user = None
        self.site = None
        self.ledger = home / ".local/state/rq/ledger.db"
        self.spool = home / ".local/state/rq/ledger.db.spool"
        self.env = {
            "HOME": str(home),
            "PATH": f"{home}/shims:{self.bin}:{programs}/laptop",
            "TZ": "UTC",
            **{name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")},
        }

    def become(self, user):
        """Runs everything from here on as this ordinary user."""
        self.user = user
        shutil.chown(self.home, user, pwd.getpwnam(user).pw_gid)

    def add_path(self, *folders):
        self.env["PATH"] = ":".join([self.env["PATH"], *map(str, folders)])

    def write(self, name, content, mode=0o644):
        """Text loses its common indentation; bytes are written as they are."""
        path = self.home / name
        new = [folder for folder in path.parents if not folder.exists()]
        path.parent.mkdir(parents=True, exist_ok=True)
        text = isinstance(content, str)
        path.write_bytes(textwrap.dedent(content).lstrip("\n").encode() if text else content)
        path.chmod(mode)
        for made in [path, *new] if self.user else []:
            shutil.chown(made, self.user)
        return path

    def read(self, name):
        return (self.home / name).read_text()

    def profile(self, *parts):
        return self.write(".config/rq/profile.toml", "\n".join(map(textwrap.dedent, parts)))

    def use_site(self, more="", settings=""):
        """Writes the site's profile, with more tables and more keys for [site]."""
        return self.profile(
            f'[site]\nname = "test"\nscheduler = "{self.site.name}"',
            "" if "poll_interval" in settings else 'poll_interval = "0s"',
            settings, self.site.profile, more,
        )

    def shim(self, name, body):
        """Puts a bash script in front of a command, which it can run as "$real". For faults and counting."""
        real = shutil.which(name, path=self.env["PATH"].split(":", 1)[1])
        return self.write(f"shims/{name}", f"#!/bin/bash\nreal={real}\n{textwrap.dedent(body)}\n", 0o755)

    def start(self, *argv, env=None, **options):
        if self.user:
            options.update(user=self.user, group=pwd.getpwnam(self.user).pw_gid, extra_groups=[])
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE,
                   "cwd": self.home, "text": True, "errors": "surrogateescape", **options}
        return subprocess.Popen([str(word) for word in argv], env={**self.env, **(env or {})}, **options)

    def run(self, *argv, status=0, stdin="", **options):
        """Checks the exit status, unless that is None."""
        process = self.start(*argv, stdin=subprocess.PIPE, **options)
        try:
            out, err = process.communicate(stdin, timeout=240)
        finally:
            process.kill()
        assert status in (None, process.returncode), f"{argv} exited {process.returncode}:\n{out}{err}"
        return subprocess.CompletedProcess(argv, process.returncode, out, err)

    def records(self, command, *argv, **options):
        lines = self.run(command, "--json", *argv, **options).stdout.split("\n")
        return [json.loads(line) for line in lines[:-1]]

    def match(self, *argv, **options):
        (record,) = self.records("rq-match", *argv, **options)
        return record

    def submit_all(self, *argv, **options):
        """The ledger ids, with None for a job that was not placed."""
        lines = self.run("rq-submit", *argv, **options).stdout.split()
        return [None if line == "-" else int(line) for line in lines]

    def submit(self, *argv, **options):
        (job,) = self.submit_all(*argv, **options)
        return job

    def watch(self, kind, *argv, **options):
        """Makes a pass, and gives its records of one type by name."""
        return {r["name"]: r for r in self.records("rq-watch", *argv, **options) if r["type"] == kind}

    def jobs(self, *selector):
        return self.records("rq-usage", "jobs", "--since", "all", *selector)

    def job(self, job):
        (record,) = self.jobs(job)
        return record

    def wait(self, *jobs, status=0):
        self.run("rq-watch", "--wait", *jobs, status=status)
        return self.jobs(*jobs)

    def watch_until(self, job, condition):
        """Makes passes until the job has this state, or meets this test of its record."""
        test = condition if callable(condition) else lambda record: record["state"] == condition

        def check():
            self.run("rq-watch", "--quiet")
            record = self.job(job)
            assert test(record) or callable(condition) or record["state"] not in FINAL, record
            return test(record) and record

        return until(check, f"job {job} to be {condition}", pause=0.4)

    def sql(self, statement, *values):
        """Only reads. A test that needs a made-up time or state belongs on test/simulator."""
        with closing(sqlite3.connect(f"{self.ledger.as_uri()}?mode=ro", uri=True, timeout=60)) as ledger:
            return ledger.execute(statement, values).fetchall()
