"""What the tests of rq-submit --intercept share."""

import subprocess
import textwrap

from harness import until

OFFSET = 2_000_000_000


def intercept(rq, script, *flags, **options):
    """Runs a bash script as the manager. `soon TEST` in it waits until a command succeeds."""
    soon = 'soon() { for _ in {1..600}; do eval "$1" && return; sleep 0.2; done; echo "never: $1"; exit 9; }'
    rq.write("manager.sh", f"set -eu\n{soon}\n" + textwrap.dedent(script))
    return rq.run("rq-submit", "--intercept", *flags, "--", "bash", "manager.sh", **options)


class Manager:
    """A workflow that stays open, so that a test can call the front ends as its manager would."""

    def __init__(self, rq, *flags):
        self.rq = rq
        self.process = rq.start("rq-submit", "--intercept", *flags, "--", "sh", "-c",
                                'echo "$$ $RQ_INTERCEPT $PATH"; exec cat >/dev/null', stdin=subprocess.PIPE)
        pid, variable, path = self.process.stdout.readline().rstrip("\n").split(" ", 2)
        self.pid, self.env = int(pid), {"RQ_INTERCEPT": variable, "PATH": path}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.said = self.process.communicate(timeout=120)[1]

    def run(self, *argv, env=None, **options):
        return self.rq.run(*argv, env={**self.env, **(env or {})}, **options)

    def sbatch(self, *argv, **options):
        result = self.run("sbatch", "--parsable", *argv, **options)
        assert result.stderr == ""
        return result.stdout.strip()

    def states(self, *ids):
        return self.run("sacct", "-nPX", "-o", "state", "-j", ",".join(ids)).stdout.split()

    def until(self, job, *states):
        until(lambda: self.states(job) == list(states), f"job {job} to be {states}")

    def record(self, job):
        return self.rq.job(int(job) - OFFSET)


def most_cores_at_once(rq):
    """By Slurm's own accounting of this ledger's jobs, from their submission on."""
    ids = ",".join(base for (base,) in rq.sql("SELECT batch_id FROM submission WHERE batch_id NOT NULL"))
    listing = rq.run("sacct", "-nPXD", "-j", ids, "-o", "submit,end,reqcpus", env={"SLURM_TIME_FORMAT": "%s"}).stdout
    rows = [line.split("|") for line in listing.split()]
    assert len(rows) > ids.count(",")
    spans = [(int(begin), int(end) if end.isdigit() else 2**40, int(cores)) for begin, end, cores in rows]
    return max(sum(cores for begin, end, cores in spans if begin <= moment < end) for moment, _, _ in spans)
