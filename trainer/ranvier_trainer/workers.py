"""Running independent training jobs side by side."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from typing import TypeAlias, TypeVar

from ranvier_proto.cores import available_cores

T = TypeVar("T")
# Told the share of the work that is done, from 0 to 1.
Progress: TypeAlias = Callable[[float], None]


def worker_count(threads: int | None) -> int:
    return threads or available_cores()


def side_by_side(
    jobs: Sequence[Callable[[Progress], T]], progress: Progress, threads: int | None = None
) -> list[T]:
    """Each job's result. Threads will do, since NumPy works without the interpreter's lock.

    After an error or an interrupt, the other jobs end at their next report of progress.
    """
    shares = [0.0] * len(jobs)
    abandoned = threading.Event()

    def run(index: int) -> T:
        def report(share: float) -> None:
            if abandoned.is_set():
                raise CancelledError
            shares[index] = share
            progress(sum(shares) / len(shares))

        return jobs[index](report)

    workers = min(len(jobs), worker_count(threads))
    if workers == 1:
        return [run(index) for index in range(len(jobs))]
    pool = ThreadPoolExecutor(workers)
    try:
        futures = [pool.submit(run, index) for index in range(len(jobs))]
        for future in as_completed(futures):
            future.result()
        return [future.result() for future in futures]
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def portion(progress: Progress, start: float, stop: float) -> Progress:
    """Progress for a stage that fills the bar from `start` to `stop`."""
    return lambda share: progress(start + share * (stop - start))
