"""Turns raw history into a forecaster's input: one window for each series."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier_proto.errors import RanvierError
from ranvier_proto.runtime.cells import Columns
from ranvier_proto.runtime.frequency import describe_step
from ranvier_proto.runtime.history import Filled, History, Layout
from ranvier_proto.runtime.results import Prepared, Results
from ranvier_proto.runtime.timeline import Timeline
from ranvier_proto.v1.manifest_pb2 import Manifest

# The result column that counts the steps ahead, where there is no time column.
STEP = "step"
FILLS = {"carry": "the last value", "zero": "zero", "blank": "a blank"}
_MAX_REASONS = 3
# A spike lies beyond the rest of its window by this many times their range.
_SPIKE_GAP = 4
_MIN_LAGS_FOR_SPIKES = 12
# A few rows can ask for many long windows.
_MAX_VALUES = 1 << 28


class WindowPreparer:
    """Result rows run through the steps of one series after another."""

    def __init__(self, manifest: Manifest, dtype: type[np.floating[Any]]) -> None:
        self._layout, self._dtype = Layout(manifest), dtype
        self._forecast = manifest.forecast
        self._steps = np.arange(1 - self._layout.lags, 1 + self._layout.horizon)

    def prepare(self, columns: Columns, origin: str | None, first_row: int) -> Prepared:
        layout, lags = self._layout, self._layout.lags
        history = History(layout, columns, self._dtype, first_row=first_row, warn=True)
        line = history.timeline
        origins = self._origins(history, origin)
        self._check_size(history, origins)
        series, ticks = np.arange(len(origins))[:, None], origins[:, None] + self._steps
        window = history.at(series, ticks[:, : layout.steps])
        if layout.known:
            self._check_known(line, window, ticks)
        window.values[:, lags:, layout.past] = np.nan
        keys = self._keys(line, series, ticks[:, lags:])
        return Prepared(window.values, self._warnings(history, window, origins, first_row), keys)

    def _origins(self, history: History, origin: str | None) -> NDArray[Any]:
        line = history.timeline
        if origin is not None:
            return line.tick_of(origin, "origin")
        if not self._layout.known:
            return np.asarray(line.ticks[line.last])
        # Later rows, with an empty target, are there to carry the known inputs.
        ticks = np.where(history.observed.any(axis=1), line.ticks, line.ticks.min())
        return np.asarray(np.maximum.reduceat(ticks, line.first))

    def _check_size(self, history: History, origins: NDArray[Any]) -> None:
        forecast, line = self._forecast, history.timeline
        lengths = origins - history.starts + 1
        if len(short := np.flatnonzero(lengths < forecast.min_history)):
            others = f" (and {len(short) - 1:,} more series are short)" if len(short) > 1 else ""
            unit = f" of {describe_step(line.frequency)}" if line.dated else ""
            raise RanvierError(
                f"a forecast needs {forecast.min_history} steps{unit} of history, counted from the "
                f"target's first value, but {line.name(short[0])} has {max(lengths[short[0]], 0)}"
                f"{others}; send earlier rows too, or train with a lower --min-history"
            )
        if len(origins) > (most := _MAX_VALUES // (len(self._steps) * len(self._layout.slots))):
            raise RanvierError(f"this model takes {most:,} series at once, not {len(origins):,}")

    def _check_known(self, line: Timeline, window: Filled, ticks: NDArray[Any]) -> None:
        lags, horizon = self._layout.lags, self._layout.horizon
        if not (ahead := window.present[:, lags:]).all():
            series, step = np.argwhere(~ahead)[0]
            raise RanvierError(
                f"the model needs {', '.join(map(repr, self._forecast.known))} for each of the "
                f"{horizon} steps ahead, but {line.name(series)} has no row for "
                f"{line.text_at(series, ticks[series, lags + step])}; add later rows that hold "
                "the known values and an empty target, or give an earlier origin"
            )

    def _keys(self, line: Timeline, series: NDArray[Any], ticks: NDArray[Any]) -> Results:
        horizon, names = self._layout.horizon, self._forecast.time
        keys = {name: cells.repeat(horizon) for name, cells in line.labels.items()}
        if not names:
            steps = np.array([str(step + 1) for step in range(horizon)], object)
            return keys | {STEP: np.tile(steps, len(series))}
        times = line.times_at(series, ticks, line.find(series, ticks))
        # Series mostly share their times, which are then written once.
        shared = times.offsets is None and (times.local == times.local[0]).all()
        texts = line.texts(times[0] if shared else times[np.ones(ticks.shape, bool)])
        parts = [texts]
        if len(names) == 2:
            clocks = [text[11:] or "00:00:00" for text in texts]
            if line.frequency.whole_hours:
                clocks = [str(int(clock[:2])) for clock in clocks]
            parts = [[text[:10] for text in texts], clocks]
        copies = len(series) if shared else 1
        return keys | {
            name: np.array(part * copies, object) for name, part in zip(names, parts, strict=True)
        }

    def _warnings(
        self, history: History, window: Filled, origins: NDArray[Any], first_row: int
    ) -> dict[int, list[str]]:
        """A doubt about anything in a window is a doubt about every step of its forecast."""
        lags, horizon, gaps = self._layout.lags, self._layout.horizon, self._forecast.gaps
        line, reasons = history.timeline, dict[int, list[str]]()
        lengths = origins - history.starts + 1
        for series in np.flatnonzero(lengths < lags).tolist():
            reasons[series] = [
                f"the history has {lengths[series]} of the {lags} steps that are read"
            ]
        present = window.present[:, :lags]
        observed = history.observed[window.places[:, :lags]].all(axis=-1)
        # With `zero`, a step without a row is what the model was told to expect.
        filled = present & ~observed if gaps == "zero" else ~(present & observed)
        counts = filled.sum(axis=1)
        for series in np.flatnonzero(counts).tolist():
            reasons.setdefault(series, []).append(
                f"{counts[series]} of the last {lags} steps had no target value, "
                f"filled with {FILLS[gaps]}"
            )
        for series, value in _lone_values(window.values[:, :lags, self._layout.targets]):
            reasons.setdefault(series, []).append(
                f"one of the last {lags} target values, {value:.7g}, is far from all the others"
            )
        for doubts, steps in zip(history.doubts, (lags, lags + horizon), strict=False):
            if doubts:
                doubtful = np.zeros(len(line.rows), bool)
                doubtful[list(doubts)] = True
                places = np.unique(window.places[:, :steps])[::-1]
                for place in places[doubtful[line.rows[places]]].tolist():
                    row, found = (
                        int(line.rows[place]),
                        reasons.setdefault(int(line.series[place]), []),
                    )
                    room = max(_MAX_REASONS - len(found), 0)
                    found += [f"in row {first_row + row + 1}, {why}" for why in doubts[row][:room]]
        return {
            series * horizon + step: found
            for series, found in reasons.items()
            for step in range(horizon)
        }


def _lone_values(targets: NDArray[Any]) -> list[tuple[int, float]]:
    """The series and value of each spike in (series, lags, targets), which sways its forecast."""
    lags = targets.shape[1]
    if lags < _MIN_LAGS_FOR_SPIKES:
        return []
    ordered = np.sort(targets, axis=1)
    ends, inner = ordered[:, [0, -1]], ordered[:, [1, -2]]
    # A window that is mostly one value, as in sparse demand, is expected to jump.
    varies = ordered[:, lags // 4] < ordered[:, -1 - lags // 4]
    is_far = np.abs(ends - inner) > _SPIKE_GAP * np.diff(inner, axis=1)
    is_far &= varies[:, None]
    return list(zip(is_far.nonzero()[0].tolist(), ends[is_far].tolist(), strict=True))
