"""A real Slurm for one test file alone, for settings that would disturb the other tests.

A file marks its tests with `pytestmark = keep_together(__name__)`, so that one worker runs them all.
"""

import fcntl
import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness import SOURCE
from sites.base import cluster_folder, exported_variables

SCRIPT = SOURCE / "test/cluster/slurm.sh"


def keep_together(name):
    return [pytest.mark.xdist_group(name), pytest.mark.cluster, pytest.mark.on_slurm]


def unused_ports(root):
    """The first of six ports that no other cluster of this run has had."""
    with open(root / "own-clusters", "a+") as started:
        fcntl.flock(started, fcntl.LOCK_EX)
        started.write(".")
        started.flush()
        return 18000 + 6 * (started.tell() % 1000)


class OwnCluster:
    def __init__(self, folder):
        self.folder = folder
        self.variables = exported_variables(SCRIPT, folder)
        self.commands = self.variables.get("PATH", "/usr/bin").split(":")[0]
        self.version = tuple(map(int, self.admin("sinfo", "--version").split()[-1].split(".")[:2]))

    def admin(self, command, *argv):
        """Runs one of Slurm's commands as root."""
        return subprocess.check_output([f"{self.commands}/{command}", *argv], text=True,
                                       env={"SLURM_CONF": self.variables["SLURM_CONF"]})

    def forget_jobs(self, next_id=None):
        """The controller loses its state. It goes on counting ids, unless it is told where to begin."""
        next_id = next_id or self.admin("scontrol", "show", "config").split("NEXT_JOB_ID")[1].split()[1]
        with open(self.variables["SLURM_CONF"], "a") as settings:
            print(f"FirstJobId={next_id}", file=settings)
        subprocess.run([SCRIPT, "wipe", self.folder], check=True)

    def enter(self, rq):
        """Makes `rq` an ordinary user of this cluster, with no profile."""
        rq.become(self.variables["RQ_SLURM_USER"])
        rq.env["SLURM_CONF"] = self.variables["SLURM_CONF"]
        rq.add_path(self.commands)
        return rq


@contextmanager
def own_cluster(settings, files=None):
    """The cluster of slurm.sh with more lines of slurm.conf, and `files` by name beside that.

    It is the same release of Slurm as the shared one.
    """
    shared = cluster_folder("slurm")
    folder = Path(tempfile.mkdtemp(prefix="own-", dir=shared.parent))
    folder.chmod(0o755)
    (folder / ".rq-slurm").touch()
    (folder / "etc").mkdir()
    for name, text in {"extra.conf": settings + "\n", **(files or {})}.items():
        (folder / "etc" / name).write_text(text)
    if (shared / "sw").exists():
        (folder / "sw").symlink_to(shared / "sw")
    variables = {"RQ_SLURM_EXTRA": str(folder / "etc/extra.conf"), "RQ_SLURM_PORT": str(unused_ports(shared.parent))}
    subprocess.run([SCRIPT, "up", folder], env={**os.environ, **variables}, check=True)
    try:
        yield OwnCluster(folder)
    finally:
        subprocess.run([SCRIPT, "down", folder], check=True)
