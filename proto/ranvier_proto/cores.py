"""How many cores this process may really use."""

import math
import os
from contextlib import suppress
from pathlib import Path


def available_cores() -> int:
    """The cores that it may run on, or its container's CPU quota if that is lower."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # An unlimited cgroup says "max", which is the ValueError.
    with suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return min(cores or 1, math.ceil(int(quota) / int(period)))
    return cores or 1
