"""A preload that gives Dask's workers the idle timeout that they lack."""

import os
import time

from distributed import Worker
from tornado.ioloop import PeriodicCallback


def dask_setup(worker: Worker) -> None:
    timeout = float(os.environ.get("RQ_IDLE_TIMEOUT_S", 300))
    executed, active_at = 0, time.monotonic()

    async def check() -> None:
        nonlocal executed, active_at
        # Its tasks include the results that it holds, which would be lost with it.
        if worker.state.tasks or worker.state.executed_count != executed:
            executed, active_at = worker.state.executed_count, time.monotonic()
        elif time.monotonic() - active_at >= timeout:
            timer.stop()
            await worker.close_gracefully(restart=False)

    timer = PeriodicCallback(check, 500)
    timer.start()
