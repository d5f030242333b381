"""Prints how many tasks could run if there were a worker for them."""

import os

from distributed import Client, Scheduler


def queued(dask_scheduler: Scheduler) -> int:
    # Tasks in the state "waiting" are blocked on other tasks, so a worker would not help them. Dask hands
    # many tasks out at once, so those beyond a worker's threads wait too.
    unassigned = sum(task.state in ("queued", "no-worker") for task in dask_scheduler.tasks.values())
    workers = dask_scheduler.workers.values()
    return unassigned + sum(max(len(worker.processing) - worker.nthreads - 1, 0) for worker in workers)


def main() -> None:
    path = os.environ["DASK_SCHEDULER_FILE"]
    print("count,cores,mem")
    # Without a scheduler there is no demand, and the client would wait for the file.
    if os.path.exists(path):
        with Client(scheduler_file=path, timeout=15) as client:  # type: ignore[no-untyped-call]
            print(f"{client.run_on_scheduler(queued)},1,1M")


if __name__ == "__main__":
    main()
