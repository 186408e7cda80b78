"""Counters for each version of a model: plain numbers, changed only on the event loop.

A scrape takes a snapshot of them, as JSON-like data that adds up over workers.
"""

import time
from bisect import bisect_left
from collections import Counter
from typing import Any, TypeAlias

Snapshot: TypeAlias = dict[str, Any]

SECONDS_EDGES = tuple(
    round(digit * 10.0**power, 6) for power in range(-4, 2) for digit in (1, 2.5, 5)
)
ROWS_EDGES = tuple(2**power for power in range(18))
# Triton reports each batch size apart; larger ones only reach the histogram.
_MAX_LISTED_BATCH_ROWS = 1024


class Histogram:
    __slots__ = ("counts", "edges", "total")

    def __init__(self, edges: tuple[float, ...]) -> None:
        self.edges = edges
        self.counts = [0] * (len(edges) + 1)
        self.total = 0.0

    def add(self, value: float) -> None:
        self.counts[bisect_left(self.edges, value)] += 1
        self.total += value

    def snapshot(self) -> Snapshot:
        return {"counts": self.counts.copy(), "total": self.total}


class Stats:
    def __init__(self) -> None:
        # By status code. Those that were answered are counted in `latency`.
        self.failures: Counter[str] = Counter()
        self.latency = Histogram(SECONDS_EDGES)
        self.queue = Histogram(SECONDS_EDGES)
        self.batch_rows = Histogram(ROWS_EDGES)
        self.batches: dict[int, list[float]] = {}
        self.shadow: dict[str, float] = {}
        self.failed_seconds = self.decode_seconds = self.run_seconds = self.encode_seconds = 0.0
        self.last_run = 0.0

    def add_call(self, started: float, decoded: float, ran: float, ended: float) -> None:
        """One that was answered."""
        self.latency.add(ended - started)
        self.decode_seconds += decoded - started
        self.encode_seconds += ended - ran

    def add_run(self, rows: int, calls: int, seconds: float) -> None:
        self.batch_rows.add(rows)
        self.run_seconds += seconds * calls
        self.last_run = time.time()
        if rows <= _MAX_LISTED_BATCH_ROWS:
            runs = self.batches.setdefault(rows, [0, 0.0])
            runs[0] += 1
            runs[1] += seconds

    def add_shadow(self, **amounts: float) -> None:
        self.shadow = add_up(self.shadow, amounts)

    def snapshot(self) -> Snapshot:
        return {
            "calls": {"OK": sum(self.latency.counts), **self.failures},
            "latency": self.latency.snapshot(),
            "queue": self.queue.snapshot(),
            "batch_rows": self.batch_rows.snapshot(),
            "batches": {str(rows): runs.copy() for rows, runs in self.batches.items()},
            "shadow": self.shadow,
            "failed_seconds": self.failed_seconds,
            "decode_seconds": self.decode_seconds,
            "run_seconds": self.run_seconds,
            "encode_seconds": self.encode_seconds,
            "last_run": self.last_run,
        }


def add_up(left: Any, right: Any, key: str = "") -> Any:
    """The sum of two snapshots, entry by entry."""
    if isinstance(left, dict):
        both = left.keys() & right.keys()
        return left | right | {name: add_up(left[name], right[name], name) for name in both}
    if isinstance(left, list):
        return [add_up(*pair) for pair in zip(left, right, strict=True)]
    return max(left, right) if key == "last_run" else left + right
