"""Fixtures: `rq` has no scheduler and no profile; `local`, `slurm` and `site` have both.

RQ_BIN names the built commands, and RQ_TEST_CLUSTERS the folder in which test/run has started real ones.
"""

import importlib
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import SOURCE, Rq

SCHEDULER_COMMANDS = {"sbatch", "squeue", "sacct", "scontrol", "sinfo", "scancel", "sacctmgr", "sstat", "srun",
                      "qsub", "qstat", "qconf", "bsub", "bjobs", "condor_submit", "condor_q"}
SITES = {path.stem: importlib.import_module(f"sites.{path.stem}").Site
         for path in sorted((Path(__file__).parent / "sites").glob("[a-z]*.py")) if path.stem != "base"}


def public_folder():
    """Jobs run as other users, who may not reach the checkout or pytest's own folders."""
    folder = Path(tempfile.mkdtemp(prefix="rq-test-"))
    folder.chmod(0o755)
    return folder


@pytest.fixture(scope="session")
def programs():
    folder = public_folder()
    built = Path(os.environ.get("RQ_BIN") or SOURCE / "build/bin")
    for name in ("bin", "laptop"):
        (folder / name).mkdir()
    for command in ("match", "submit", "usage", "watch"):
        shutil.copy(built / f"rq-{command}", folder / "bin")
    shutil.copytree(built.parent / "libexec", folder / "libexec", symlinks=True)
    for place in ("/usr/bin", "/bin"):
        for name in set(os.listdir(place)) - SCHEDULER_COMMANDS - set(os.listdir(folder / "laptop")):
            (folder / "laptop" / name).symlink_to(f"{place}/{name}")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def rq(programs):
    user = Rq(public_folder(), programs)
    yield user
    shutil.rmtree(user.home / "shims", ignore_errors=True)
    if user.ledger.exists():
        user.run("rq-submit", "--cancel", "all", status=None)
    if user.site:
        user.site.leave(user)
    shutil.rmtree(user.home, ignore_errors=True)


def enter(rq, name):
    rq.site = SITES[name]()
    rq.site.enter(rq)
    rq.use_site()
    return rq


@pytest.fixture
def local(rq):
    return enter(rq, "local")


@pytest.fixture
def slurm(rq):
    return enter(rq, "slurm")


@pytest.fixture(params=[pytest.param(name, marks=[pytest.mark.cluster] if site.real else [])
                        for name, site in SITES.items()])
def site(rq, request):
    """Each back end in turn. `@pytest.mark.parametrize("site", ["lsf"], indirect=True)` picks some."""
    return enter(rq, request.param)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("unsanitized") and "sanitize" in os.environ.get("RQ_BIN", ""):
            item.add_marker(pytest.mark.skip(reason="it runs without the sanitizers"))
        chosen = getattr(item, "callspec", None) and item.callspec.params.get("site")
        if "slurm" in item.fixturenames or (chosen and SITES[chosen].real):
            item.add_marker(pytest.mark.cluster)
        if ("slurm" in item.fixturenames or chosen == "slurm") and not item.get_closest_marker("one_slurm"):
            item.add_marker(pytest.mark.on_slurm)
