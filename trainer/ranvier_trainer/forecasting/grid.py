"""Every series on its even steps, end to end in one array, of which windows are views."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ranvier_proto.errors import RanvierError
from ranvier_proto.runtime.frequency import describe_step
from ranvier_proto.runtime.history import History
from ranvier_trainer.layers.base import Array

CHUNK_ROWS = 1 << 15
# Filling may multiply the rows by this much, or reach this many steps.
_MAX_FILLING, _ALWAYS_ALLOWED = 50, 100_000
_FAR = 1 << 60


class Span(NamedTuple):
    """The ticks from `start` up to, but without, `stop`."""

    start: int = -_FAR
    stop: int = _FAR

    def holds(self, ticks: Array) -> Array:
        return (ticks >= self.start) & (ticks < self.stop)


class Grid:
    """An origin is a row of the grid: the last step of a window's history.

    Each series runs on for a horizon after its end, unobserved, so that its last steps can be
    learned too.
    """

    def __init__(self, history: History) -> None:
        self.layout, self.timeline = layout, line = history.layout, history.timeline
        forecast = layout.forecast
        ends = line.ticks[line.last]
        self.lengths = np.maximum(ends - history.starts + 1, 0)
        if self.lengths.sum() > max(_MAX_FILLING * len(line.rows), _ALWAYS_ALLOWED):
            raise _too_sparse(history)
        padding = layout.lags - forecast.min_history
        usable = self.lengths > forecast.min_history
        sizes = np.where(usable, padding + self.lengths + layout.horizon, 0)
        self.series = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        # How many of its series' steps come before each row.
        self.age = np.arange(len(self.series)) - (sizes.cumsum() - sizes + padding)[self.series]
        self.ticks = history.starts[self.series] + self.age
        self.values = np.empty((len(self.ticks), len(layout.slots)), history.dtype)
        # (rows, targets): the values that were really seen.
        self.observed = np.empty((len(self.ticks), len(layout.targets)), bool)
        self.inside = (self.age >= 0) & (self.age < self.lengths[self.series])
        self.absent = np.empty(len(self.ticks), bool)
        for start in range(0, len(self.ticks), CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            self.values[rows], places, present = history.at(self.series[rows], self.ticks[rows])
            self.absent[rows] = self.inside[rows] & ~present
            self.observed[rows] = history.observed[places] & (present & self.inside[rows])[:, None]
        self.targets = self.values[:, layout.targets]
        # Values that can be forecast. Where no row means zero, those zeros must be learned.
        self.learnable = self.observed | (self.absent & (forecast.gaps == "zero"))[:, None]
        self.learnable[self.age < forecast.min_history] = False

    def origins(self, span: Span) -> Array:
        """In order of time, the origins whose horizon holds something to learn within `span`."""
        horizon = self.layout.horizon
        counts = (self.learnable.any(axis=1) & span.holds(self.ticks)).cumsum()
        possible = self.inside & (self.age >= self.layout.forecast.min_history - 1)
        found = np.flatnonzero(possible[:-horizon] & (counts[horizon:] > counts[:-horizon]))
        return np.asarray(found[self.ticks[found].argsort(kind="stable")])

    def ahead(self, origins: Array) -> Array:
        """(origins, horizon): the rows that each origin forecasts."""
        return np.asarray(origins[:, None] + np.arange(1, self.layout.horizon + 1))

    def windows(
        self, values: Array, origins: Array, hidden: list[int], blank: Array | float
    ) -> Array:
        """(origins, steps, columns) of `values`, with the `hidden` columns `blank` ahead."""
        lags = self.layout.lags
        every = sliding_window_view(values, self.layout.steps, axis=0).swapaxes(1, 2)
        windows: Array = every[origins - lags + 1]
        windows[:, lags:, hidden] = blank
        return windows

    def inputs(self, origins: Array) -> Array:
        """The graph's input."""
        return self.windows(self.values, origins, self.layout.past, np.nan)

    def in_chunks(self, origins: Array) -> list[Array]:
        """Few enough origins at a time that their windows stay small."""
        size = max((1 << 20) // (self.layout.steps * len(self.layout.slots)), 8)
        return [origins[start : start + size] for start in range(0, len(origins), size)]

    def time_of(self, row: int) -> str:
        return self.timeline.text_at(self.series[row], self.ticks[row])


def thin(origins: Array, most: int) -> Array:
    """At most so many, in their order. Drawn at random, since a stride could follow the season."""
    if len(origins) <= most:
        return origins
    return origins[np.sort(np.random.default_rng(0).choice(len(origins), most, replace=False))]


def _too_sparse(history: History) -> RanvierError:
    line = history.timeline
    place = int((np.diff(line.ticks) * (np.diff(line.series) == 0)).argmax())
    before, after = (line.text_at(line.series[at], line.ticks[at]) for at in (place, place + 1))
    return RanvierError(
        f"with steps of {describe_step(line.frequency)}, over {1 - 1 / _MAX_FILLING:.0%} of them "
        f"have no row; the longest gap runs from {before} to {after} (row "
        f"{line.rows[place + 1] + 1}). Correct that time, or resample the table to longer steps"
    )
