"""What the conformance suite needs to know about a back end. Each file beside this one defines a `Site`."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest

from harness import SOURCE


def cluster_folder(name):
    """Where test/run has started a real cluster. RQ_TEST_SLURM picks another release of Slurm."""
    root = os.environ.get("RQ_TEST_CLUSTERS")
    if not root:
        pytest.skip(f"needs a real {name}: test/run --clusters")
    suite = os.environ.get("RQ_TEST_SLURM") if name == "slurm" else None
    return Path(root) / (f"rq-{name}-{suite}" if suite else f"rq-{name}")


def exported_variables(script, folder):
    exports = subprocess.check_output([script, "env", folder], text=True)
    return dict(word.split("=", 1) for word in shlex.split(exports) if "=" in word)


def cluster_variables(name):
    """The environment of a real cluster that test/run has started."""
    return exported_variables(SOURCE / "test/cluster" / f"{name}.sh", cluster_folder(name))


def join_pool(rq, name):
    """Becomes the user of a real HTCondor or Grid Engine, with its commands and variables."""
    variables = cluster_variables(name)
    rq.become(variables.pop("RQ_POOL_USER"))
    rq.add_path(variables.pop("PATH").split(":")[0])
    rq.env.update(variables)


class BaseSite:
    #: The value of site.scheduler.
    name = None
    #: It is the real scheduler, which has to be started.
    real = False
    #: Dialect settings, and the queues "small" (1 core, 2000M) and "large" (4 cores and 16G or more).
    profile = None
    #: A script's own lines for 2 cores, 300M in all, 5 minutes and the name "scripted".
    directives = None
    #: A script's own line for these three tasks, and the variable that then holds the index.
    array_directive = None
    array_indices = (1, 3, 5)
    index_variable = None
    #: The command that submits and the one that lists the queue, for tests that make them fail.
    submit_command = None
    status_command = None
    #: What it cannot do, of "nodes", "gpus", "update", "history" and "cpu_time".
    lacks = frozenset()

    def enter(self, rq):
        """Sets the user and the environment."""

    def leave(self, rq):
        """Ends what `enter` started."""

    def hold(self, rq):
        """Returns the flags with which a job waits until `release`."""
        raise NotImplementedError

    def release(self, rq, jobs):
        """Lets the jobs with these records start."""
        raise NotImplementedError
