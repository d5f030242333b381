"""rq-watch --follow must not grow."""

import os
import pty
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest

from measure import report

PASSES, SETTLED = 10_000, 1_000


def drain(descriptor):
    with suppress(OSError):
        while os.read(descriptor, 65536):
            pass


def footprint(pid):
    """Private memory in kB, and open descriptors."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("RssAnon:")[1].split()[0]), len(os.listdir(f"/proc/{pid}/fd"))


@pytest.mark.parametrize("output", ["terminal", "log"])
def bench_follow_does_not_grow(local, output):
    # The pool's demand command runs once a pass, so it counts them, and holds still the ones to be measured.
    # It also fails once a second and recovers, so that there are events to show and deliver.
    local.write("demand", f"""
        echo >> passes
        case $(wc -c < passes) in {SETTLED}|{PASSES}) touch waiting; while [ -e waiting ]; do sleep .1; done; esac
        if [ -e fault ]; then rm fault; exit 1; fi
        echo count
    """)
    local.use_site(f"""
        [[limit]]
        core_hours = 1000
        period = "month"
        [pool.workers]
        command = "sleep 600"
        demand = "cd {local.home} && . ./demand"
        time = "1h"
        max_allocations = 1
        [notify]
        command = "cat >> alerts"
    """)
    local.submit_all("--count", 20, "--time", "1h", "--", "sleep", 3000)
    reader, writer = pty.openpty() if output == "terminal" else os.pipe()
    process = local.start("rq-watch", "--follow", "--interval", "0s", "--progress", "1s", "--passes", PASSES,
                          stdout=writer, env={"TERM": "xterm"})
    os.close(writer)
    threading.Thread(target=drain, args=[reader], daemon=True).start()
    sizes = []
    while process.poll() is None:
        (local.home / "fault").touch()
        if (local.home / "waiting").exists():
            sizes.append(footprint(process.pid))
            (local.home / "waiting").unlink()
        time.sleep(1)
    assert (process.returncode, len(local.read("passes"))) == (0, PASSES), process.stderr.read()
    assert "demand_recovered" in local.read("alerts")
    (early, early_files), (late, late_files) = sizes
    report(f"--follow to a {output}, from pass {SETTLED} to {PASSES}",
           f"{early} to {late} kB of private memory, {early_files} to {late_files} descriptors",
           "no growth beyond 256 kB of cache", late - early <= 256 and late_files <= early_files)
