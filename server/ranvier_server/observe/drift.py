"""How far recent traffic has moved from the training table, column by column."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier_proto.runtime.encoder import slots
from ranvier_proto.v1.column_pb2 import COLUMN_KIND_CATEGORY, COLUMN_KIND_NUMBER, Column
from ranvier_proto.v1.manifest_pb2 import Manifest
from ranvier_server.observe.stats import Snapshot

WINDOW_ROWS = 2048
MIN_ROWS = 100
_MAX_ROWS_A_RUN = 256
_LONE_ROWS, _SMALL_RUN_VALUES = 64, 256
_MAX_CATEGORY_BINS = 20


class DriftSample:
    """The latest rows sampled from the graph's input, which every way of calling passes through."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._window: NDArray[Any] | None = None
        self._seen = 0
        # Sampled many at a time, which is far cheaper.
        self._lone_rows: list[NDArray[Any]] = []
        # Of a forecaster's window, only the last step of history is new.
        self._step = manifest.forecast.lags - 1

    def add(self, rows: NDArray[Any]) -> None:
        """Sample the input of one run."""
        if rows.size <= _SMALL_RUN_VALUES and len(rows) == 1:
            self._lone_rows.append(rows.copy())  # A view could keep a whole message alive.
            if len(self._lone_rows) == _LONE_ROWS:
                self._sample_lone_rows()
        else:
            self._sample_lone_rows()
            self._sample(rows)

    def _sample_lone_rows(self) -> None:
        if self._lone_rows:
            self._sample(np.concatenate(self._lone_rows))
            self._lone_rows.clear()

    def _sample(self, rows: NDArray[Any]) -> None:
        if rows.ndim == 3:
            rows = rows[:, self._step]
        if len(rows) > _MAX_ROWS_A_RUN:
            rows = rows[_random().integers(len(rows), size=_MAX_ROWS_A_RUN)]
        if self._window is None:
            # The spare rows take the overhang, so that adding is one assignment.
            self._window = np.empty((WINDOW_ROWS + _MAX_ROWS_A_RUN, rows.shape[1]), rows.dtype)
        start = self._seen % WINDOW_ROWS
        self._window[start : start + len(rows)] = rows
        if (overhang := start + len(rows) - WINDOW_ROWS) > 0:
            self._window[:overhang] = self._window[WINDOW_ROWS : WINDOW_ROWS + overhang]
        self._seen += len(rows)

    def snapshot(self) -> Snapshot:
        """For each column: blanks, unseen categories, and the bins' counts now and in training."""
        self._sample_lone_rows()
        if self._window is None:
            return {}
        rows = self._window[: min(self._seen, WINDOW_ROWS)]
        return {
            slot.column.name: count_column(slot.column, rows[:, position])
            for position, slot in enumerate(slots(self._manifest.inputs))
        }


@cache
def _random() -> "np.random.Generator":
    return np.random.default_rng()


def count_column(column: Column, cells: NDArray[Any]) -> Snapshot:
    filled = cells[~np.isnan(cells)]
    counts: Snapshot = {"rows": len(cells), "blank": len(cells) - len(filled)}
    trained = np.array(column.statistics.counts)
    if column.kind == COLUMN_KIND_NUMBER and len(trained):
        edges = np.array(column.statistics.edges, cells.dtype)
        seen = np.bincount(np.searchsorted(edges, filled), minlength=len(trained))
    elif column.kind == COLUMN_KIND_CATEGORY and len(trained):
        known = filled[(filled >= 0) & (filled < len(trained)) & (filled == np.floor(filled))]
        counts["unseen"] = len(filled) - len(known)
        # Rare categories share a bin, since a sample cannot estimate each of them.
        bins = np.minimum(np.argsort(np.argsort(-trained, kind="stable")), _MAX_CATEGORY_BINS - 1)
        seen = np.bincount(bins[known.astype(np.intp)], minlength=bins.max() + 1)
        seen, trained = np.append(seen, counts["unseen"]), np.append(np.bincount(bins, trained), 0)
    else:
        return counts
    return counts | {"seen": seen.tolist(), "trained": trained.tolist()}


def stability_index(seen: Sequence[float], trained: Sequence[float]) -> float:
    """The population stability index: under 0.1 is commonly read as steady, over 0.25 as moved."""
    now, then = (np.maximum(np.divide(counts, sum(counts)), 1e-3) for counts in (seen, trained))
    return float(((now - then) * np.log(now / then)).sum())
