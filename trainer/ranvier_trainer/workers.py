"""Running independent jobs side by side: in threads, or on the cluster that is in use."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar

from ranvier_proto.cores import available_cores

if TYPE_CHECKING:
    from ranvier_trainer.cluster import Cluster

T = TypeVar("T")
# Told the share of the work that is done, from 0 to 1. It raises to end work that is not wanted.
Progress: TypeAlias = Callable[[float], None]
# Does one item. It holds the data that all items share, and so goes to each worker once.
Work: TypeAlias = Callable[[Any, Progress], Any]

GLANCE_SECONDS = 0.25
_cluster: "ContextVar[Cluster | None]" = ContextVar("cluster", default=None)


class Pool(NamedTuple):
    """Workers that hold one `Work`. Leaving the pool's block abandons what is unfinished."""

    submit: Callable[[Any], Future[Any]]
    # How many items can run at once. A cluster may grow and shrink.
    slots: Callable[[], int]


@contextmanager
def using_cluster(address: str | None) -> Iterator[None]:
    """Within the block, `pool_for` and `spread` use this Dask cluster, if one is named."""
    if address is None:
        yield
        return
    from ranvier_trainer.cluster import connect

    with connect(address) as cluster:
        token = _cluster.set(cluster)
        try:
            yield
        finally:
            _cluster.reset(token)


def worker_count(threads: int | None) -> int:
    cluster = _cluster.get()
    return cluster.slots() if cluster else threads or available_cores()


@contextmanager
def thread_pool(work: Work, threads: int) -> Iterator[Pool]:
    """Abandoned items end at their next report of progress."""
    abandoned = threading.Event()

    def check(share: float) -> None:
        if abandoned.is_set():
            raise CancelledError

    executor = ThreadPoolExecutor(threads)
    try:
        yield Pool(lambda item: executor.submit(work, item, check), lambda: threads)
    finally:
        abandoned.set()
        executor.shutdown(cancel_futures=True)


def pool_for(
    work: Work,
    threads: int | None = None,
    local: Callable[[Work, int], AbstractContextManager[Pool]] = thread_pool,
) -> AbstractContextManager[Pool]:
    """On the cluster in use, or else `local`. `work` must pickle, and return all that it makes."""
    cluster = _cluster.get()
    return cluster.pool(work) if cluster else local(work, worker_count(threads))


def side_by_side(
    jobs: Sequence[Callable[[Progress], T]], progress: Progress, threads: int | None = None
) -> list[T]:
    """Each job's result, from this process. NumPy works without the interpreter's lock."""
    shares = [0.0] * len(jobs)

    def run(index: int, check: Progress) -> T:
        def report(share: float) -> None:
            check(share)
            shares[index] = share
            progress(sum(shares) / len(shares))

        return jobs[index](report)

    workers = min(len(jobs), threads or available_cores())
    if workers <= 1:
        return [run(index, lambda share: None) for index in range(len(jobs))]
    with thread_pool(run, workers) as pool:
        return results_of(pool, range(len(jobs)))


def spread(
    jobs: Sequence[Callable[[Progress], T]], progress: Progress, threads: int | None = None
) -> list[T]:
    """`side_by_side` for jobs that may also run on the cluster, as copies."""
    if (cluster := _cluster.get()) is None:
        return side_by_side(jobs, progress, threads)
    with cluster.pool(partial(_run_one, jobs)) as pool:
        return results_of(pool, range(len(jobs)), progress)


def _run_one(jobs: Sequence[Callable[[Progress], T]], index: int, progress: Progress) -> T:
    return jobs[index](progress)


def results_of(
    pool: Pool, items: Sequence[Any], progress: Progress = lambda share: None
) -> list[Any]:
    """In the items' order. The first error is raised at once."""
    futures = [pool.submit(item) for item in items]
    pending = set(futures)
    while pending:
        # With a timeout, since `progress` may want to end the wait.
        done, pending = wait(pending, GLANCE_SECONDS, FIRST_EXCEPTION)
        for future in done:
            future.result()
        progress(1 - len(pending) / len(futures))
    return [future.result() for future in futures]


def portion(progress: Progress, start: float, stop: float) -> Progress:
    """Progress for a stage that fills the bar from `start` to `stop`."""
    return lambda share: progress(start + share * (stop - start))
