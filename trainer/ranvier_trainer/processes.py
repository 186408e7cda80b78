"""Work in this machine's processes, for jobs that hold the interpreter's lock too much."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import cloudpickle
import loky

from ranvier_proto.errors import RanvierError
from ranvier_trainer.workers import Pool, Work, thread_pool

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
# In a worker process.
_work: Work


@contextmanager
def process_pool(work: Work, count: int) -> Iterator[Pool]:
    if count == 1:
        with thread_pool(work, 1) as pool:
            yield pool
        return
    # As bytes, or each start would wait for the last one's imports.
    packed = cloudpickle.dumps(work)
    executor = loky.ProcessPoolExecutor(
        count, initializer=_settle_in, initargs=(packed, os.getpid()), env=_ONE_THREAD
    )
    try:
        yield Pool(lambda item: executor.submit(_run_item, item), lambda: count)
    except loky.BrokenProcessPool as error:
        raise RanvierError(
            "a worker process was killed, perhaps for want of memory; try fewer with --threads"
        ) from error
    finally:
        executor.shutdown(kill_workers=True)


def _settle_in(packed: bytes, parent: int) -> None:
    global _work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.

    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    _work = cloudpickle.loads(packed)


def _run_item(item: Any) -> Any:
    return _work(item, lambda share: None)
