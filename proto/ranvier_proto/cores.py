"""How many cores this process may really use."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

# Each worker holds a copy of every model, and a container without a quota may see a huge host.
_MOST_WORKERS_WITHOUT_QUOTA = 4


def available_cores() -> int:
    """The cores that it may run on, or its container's CPU quota if that is lower."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(cores or 1, cpu_quota() or math.inf))


def serving_workers() -> int:
    """A worker for each core of the quota; without a quota, for each of the first few cores."""
    return available_cores() if cpu_quota() else min(available_cores(), _MOST_WORKERS_WITHOUT_QUOTA)


def cpu_quota(root: Path = Path("/")) -> float | None:
    """In cores: the lowest limit on this process's control group and on those above it."""
    quotas = []
    for folder, files in _control_groups(root):
        # Without a limit, version 2 says "max", which is the ValueError, and version 1 says -1.
        with suppress(OSError, ValueError):
            quota, period = " ".join((folder / name).read_text() for name in files).split()
            quotas.append(int(quota) / int(period))
    return min((quota for quota in quotas if quota > 0), default=None)


def _control_groups(root: Path) -> Iterator[tuple[Path, list[str]]]:
    try:
        lines = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return
    for line in lines:
        _, controllers, path = line.split(":", 2)
        if not controllers:
            mount, files = root / "sys/fs/cgroup", ["cpu.max"]
        elif "cpu" in controllers.split(","):
            mount, files = root / "sys/fs/cgroup/cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        # A container may have its own group mounted as the top one, so absent folders are normal.
        group = Path(path.lstrip("/"))
        yield from ((mount / folder, files) for folder in (group, *group.parents))
