"""A table as the values of each series at any step, with gaps filled from earlier rows only."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ranvier_proto.errors import RanvierError
from ranvier_proto.runtime.cells import Columns
from ranvier_proto.runtime.encoder import Encoder, slots
from ranvier_proto.runtime.frequency import calendar_inputs
from ranvier_proto.runtime.names import require_columns
from ranvier_proto.runtime.timeline import Timeline
from ranvier_proto.v1.manifest_pb2 import Manifest


def forecast_columns(manifest: Manifest) -> list[str]:
    """Every column that a forecaster's history must have."""
    forecast = manifest.forecast
    names = [*forecast.series, *forecast.time, *(column.name for column in manifest.inputs)]
    return list(dict.fromkeys(names))


class Layout:
    """Where each kind of column lies in the graph's input. Safe to share between threads."""

    def __init__(self, manifest: Manifest) -> None:
        self.forecast, self.spelling = manifest.forecast, manifest.spelling
        self.names = forecast_columns(manifest)
        self.slots = slots(manifest.inputs)
        names = [slot.column.name for slot in self.slots]
        self.calendar_parts = [part for column in manifest.inputs for part in column.calendar]
        self.calendar = [at for at, slot in enumerate(self.slots) if slot.column.calendar]
        self.known = [at for at, name in enumerate(names) if name in self.forecast.known]
        self.past = sorted(set(range(len(names))).difference(self.calendar, self.known))
        self.targets = [names.index(target.name) for target in manifest.targets]
        self.encoders = [
            (places, Encoder([self.slots[at].column for at in places], self.spelling))
            for places in (self.past, self.known)
            if places
        ]
        self.lags, self.horizon = self.forecast.lags, self.forecast.horizon
        self.steps = self.lags + (self.horizon if self.calendar or self.known else 0)


class Filled(NamedTuple):
    # (..., slots) in raw units.
    values: NDArray[Any]
    # The place in the timeline of the latest row at or before each step, and whether it is at it.
    places: NDArray[Any]
    present: NDArray[Any]


class History:
    def __init__(
        self,
        layout: Layout,
        table: Columns,
        dtype: DTypeLike,
        *,
        first_row: int = 0,
        warn: bool = False,
    ) -> None:
        self.layout, self.dtype = layout, dtype
        columns = {
            name: table[found] for name, found in require_columns(layout.names, table).items()
        }
        rows = _count_rows(columns, layout)
        self.timeline = line = Timeline(layout.forecast, columns, rows, layout.spelling, first_row)
        values = np.zeros((rows, len(layout.slots)), dtype)
        # By the table's row: those of the past-only columns, then those of the known ones.
        self.doubts = []
        for places, encoder in layout.encoders:
            encoded = encoder.encode(columns, dtype=dtype, first_row=first_row, warn=warn)
            values[:, places] = encoded.values[line.rows]
            self.doubts.append(encoded.warnings)
        blank = np.isnan(values)
        # (places, targets)
        self.observed = ~blank[:, layout.targets]
        # Each series' first tick by which every target has had a value.
        self.starts = line.ticks[line.first]
        if blank.any():
            self._fill(values, blank)
        self._values = values

    def _fill(self, values: NDArray[Any], blank: NDArray[Any]) -> None:
        line, layout = self.timeline, self.layout
        places = np.arange(len(values))
        for slot in np.flatnonzero(blank.any(axis=0)).tolist():
            if slot in layout.targets:
                ticks = np.where(blank[:, slot], np.iinfo(np.int64).max // 2, line.ticks)
                self.starts = np.maximum(self.starts, np.minimum.reduceat(ticks, line.first))
            if layout.forecast.gaps == "zero" and slot in layout.targets:
                values[blank[:, slot], slot] = 0
            elif layout.forecast.gaps != "blank":
                sources = np.where(blank[:, slot], line.first[line.series], places)
                values[:, slot] = values[np.maximum.accumulate(sources), slot]

    def at(self, series: NDArray[Any], ticks: NDArray[Any]) -> Filled:
        """`series` and `ticks` broadcast together.

        Steps before a series' start take the values at that start, with their own calendar.
        """
        line, layout = self.timeline, self.layout
        places = line.find(series, np.maximum(ticks, self.starts[series]))
        values, present = self._values[places], line.ticks[places] >= ticks
        if layout.forecast.gaps == "blank":
            values[~present] = np.nan
        elif layout.forecast.gaps == "zero":
            values[..., layout.targets] = np.where(
                present[..., None], values[..., layout.targets], 0
            )
        if layout.calendar:
            local = line.times_at(series, ticks, places).local.ravel()
            spread: Any = slice(None)
            if len(line.last) > 1:
                local, spread = np.unique(local, return_inverse=True)
            waves = calendar_inputs(local, layout.calendar_parts).astype(values.dtype)[spread]
            values[..., layout.calendar[0] : layout.calendar[-1] + 1] = waves.reshape(
                *places.shape, -1
            )
        return Filled(values, places, present)


def _count_rows(columns: Columns, layout: Layout) -> int:
    lengths = {len(cells): name for name, cells in columns.items()}
    if len(lengths) > 1:
        (rows, name), (other_rows, other), *_ = lengths.items()
        raise RanvierError(
            f"column {name!r} has {rows} rows, but {other!r} has {other_rows}; "
            "give every column a cell for each row"
        )
    if 0 in lengths:
        needed = layout.forecast.min_history
        raise RanvierError(f"there are no rows, and a forecast needs {needed} steps of history")
    return next(iter(lengths))
