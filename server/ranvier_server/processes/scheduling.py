"""Keeps the transports' threads from interrupting the event loop."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress


@contextmanager
def patient_threads() -> Iterator[None]:
    """Threads started within the block keep their share of a core, but wait for their turn on it.

    Otherwise each event that is passed to one costs two switches between threads that share a core.
    """
    with ExitStack() as stack:
        with suppress(OSError):  # A sandbox may forbid it.
            if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
                stack.callback(os.sched_setscheduler, 0, os.SCHED_OTHER, os.sched_param(0))
        yield
