"""Which series and which step each row of a table belongs to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier_proto.errors import RanvierError
from ranvier_proto.runtime.cells import Columns, distinct, quoted, spread, text_of
from ranvier_proto.runtime.dates import add_time_of_day, parse_dates
from ranvier_proto.runtime.frequency import (
    DATED_UNITS,
    WHOLE_DAY_UNITS,
    describe_step,
    from_units,
    to_units,
)
from ranvier_proto.runtime.numerals import parse_numbers
from ranvier_proto.v1.column_pb2 import Spelling
from ranvier_proto.v1.forecast_pb2 import Forecast, Frequency

# A time may miss its step by this share of a step, as a logger's clock does.
JITTER = 0.3


def _counts_elapsed_time(frequency: Frequency) -> bool:
    return frequency.unit == "microsecond" and not frequency.wall_clock


@dataclass(frozen=True)
class Times:
    # datetime64[us] on the wall clock, or plain numbers.
    local: NDArray[Any]
    # timedelta64[us] ahead of UTC, if the times carry zones.
    offsets: NDArray[Any] | None = None

    def units(self, frequency: Frequency) -> NDArray[np.float64]:
        if frequency.unit not in DATED_UNITS:
            return self.local
        elapsed = _counts_elapsed_time(frequency)
        utc = self.local - self.offsets if elapsed and self.offsets is not None else self.local
        return to_units(frequency, utc)

    def texts(self, dates_only: bool = False) -> list[str]:
        if self.local.dtype.kind == "f":
            return [f"{number:.15g}" for number in self.local.tolist()]
        if dates_only and self.offsets is None:
            return list(map(str, self.local.astype("datetime64[D]").tolist()))
        texts = list(map(str, self.local.tolist()))
        if self.offsets is None:
            return texts
        minutes = (self.offsets // np.timedelta64(1, "m")).tolist()
        return [
            f"{text}{'-' if ahead < 0 else '+'}{abs(ahead) // 60:02}:{abs(ahead) % 60:02}"
            for text, ahead in zip(texts, minutes, strict=True)
        ]

    def __getitem__(self, rows: Any) -> "Times":
        return Times(self.local[rows], None if self.offsets is None else self.offsets[rows])


def read_times(
    columns: Columns, names: Sequence[str], spelling: Spelling, dated: bool, first_row: int = 0
) -> Times:
    name = names[0]
    if dated:
        dates = parse_dates(columns[name], name, spelling, first_row=first_row)
        for other in names[1:]:
            dates = add_time_of_day(dates, columns[other], other, spelling, first_row=first_row)
        times = Times(dates.local, dates.offsets)
    else:
        times = Times(parse_numbers(columns[name], name, spelling, first_row=first_row))
    for values, lacking in (times.local, "time"), (times.offsets, "zone, though other rows do"):
        if values is not None and (blank := np.isnan(values)).any():
            raise RanvierError(
                f"row {first_row + blank.argmax() + 1} has no {lacking} (column "
                f"{' and '.join(map(repr, names))}); fill it in, or remove the row"
            )
    return times


def in_training_zone(times: Times, frequency: Frequency) -> Times:
    """Times without a zone are taken to be local."""
    if times.offsets is None or not frequency.zones:
        return times
    zones = np.array(frequency.zones, "timedelta64[s]").astype(times.offsets.dtype)
    # An hour's difference is summer time, which a short training table may not have met.
    familiar = (np.abs(times.offsets - zones[-1]) <= np.timedelta64(1, "h")) & (
        times.offsets != np.timedelta64(0, "s")
    )
    offsets = np.where(
        familiar | (times.offsets[:, None] == zones).any(1), times.offsets, zones[-1]
    )
    return Times(times.local + (offsets - times.offsets), offsets)


def number_series(
    columns: Columns, names: Sequence[str], rows: int
) -> tuple[NDArray[Any], dict[str, NDArray[Any]]]:
    """Each row's series, numbered in order of appearance, and each series' cell in each column."""
    series, first_rows = np.zeros(rows, np.int64), np.zeros(1, np.int64)
    labels = {}
    for name in names:
        coded, texts = distinct(columns[name]), {"": 0}
        merged = [texts.setdefault(text_of(cell), len(texts)) for cell in coded.values]
        codes = spread(coded, merged, 0).astype(np.int64)
        labels[name] = np.array(list(texts), object), codes
        _, first_rows, series = np.unique(series * len(texts) + codes, True, True)
    if len(first_rows) > 1:
        series, first_rows = first_rows.argsort().argsort()[series], np.sort(first_rows)
    return series, {name: texts[codes[first_rows]] for name, (texts, codes) in labels.items()}


class Timeline:
    """A table's rows, sorted by series and time. A tick counts steps, alike in every series."""

    def __init__(
        self, forecast: Forecast, columns: Columns, rows: int, spelling: Spelling, first_row: int
    ) -> None:
        self._forecast, self._spelling = forecast, spelling
        self.frequency = frequency = forecast.frequency
        self.dated = frequency.unit in DATED_UNITS
        series, self.labels = number_series(columns, forecast.series, rows)
        lengths = np.bincount(series)
        # Each series' last and first place in the sorted order.
        self.last = lengths.cumsum() - 1
        self.first = self.last - lengths + 1
        if forecast.time:
            times = read_times(columns, forecast.time, spelling, self.dated, first_row)
            times = in_training_zone(times, frequency)
            units = times.units(frequency)
            # The table's row at each place.
            self.rows = np.lexsort((units, series))
            self.series, self._times, units = series[self.rows], times[self.rows], units[self.rows]
        else:
            self.rows = series.argsort(kind="stable")
            self.series = series[self.rows]
            # Series without times are taken to end together.
            units = (np.arange(rows) - self.last[self.series] + lengths.max()).astype(np.float64)
            self._times = Times(units)
        ends = np.ceil(units[self.last]) if self.dated else units[self.last]
        self._phases = ends - np.rint(ends / frequency.step) * frequency.step
        exact = (units - self._phases[self.series]) / frequency.step
        self._check_range(exact)
        self.ticks = np.rint(exact).astype(np.int64)
        self._before, self._after = self.ticks.min() - 1, self.ticks.max() + 1
        self._keys = self._key(self.series, self.ticks)
        self._check_steps(np.abs(exact - self.ticks), first_row)

    def _key(self, series: NDArray[Any], ticks: NDArray[Any]) -> NDArray[Any]:
        inside = np.minimum(np.maximum(ticks, self._before), self._after) - self._before
        return np.asarray(series * (self._after - self._before + 1) + inside)

    def find(self, series: NDArray[Any], ticks: NDArray[Any]) -> NDArray[Any]:
        """The place of each series' latest row at or before each tick, or else of its first."""
        places = self._keys.searchsorted(self._key(series, ticks), "right") - 1
        return np.asarray(np.maximum(places, self.first[series]))

    def times_at(self, series: NDArray[Any], ticks: NDArray[Any], places: NDArray[Any]) -> Times:
        """Zones, and a daily series' time of day, are those of the rows at `places`."""
        frequency = self.frequency
        units = ticks * frequency.step + self._phases[series]
        if not self.dated:
            return Times(units)
        local, near = from_units(frequency, units), self._times[places]
        if frequency.unit in WHOLE_DAY_UNITS:
            local = local + (near.local - near.local.astype("datetime64[D]"))
        elif near.offsets is not None and _counts_elapsed_time(frequency):
            local = local + near.offsets
        return Times(local, near.offsets)

    def texts(self, times: Times) -> list[str]:
        whole_days = self.frequency.unit in WHOLE_DAY_UNITS
        return times.texts(whole_days and (times.local == times.local.astype("M8[D]")).all())

    def text_at(self, series: int, tick: int) -> str:
        at = np.array([series]), np.array([tick])
        return self.texts(self.times_at(*at, self.find(*at)))[0]

    def tick_of(self, text: str, name: str) -> NDArray[Any]:
        """In each series, the last tick that is not after the time in `text`."""
        try:
            times = read_times({name: [text]}, [name], self._spelling, self.dated)
        except RanvierError:
            example = self.text_at(0, self.ticks[0])
            raise RanvierError(
                f"{name} must be a time like {example}, not {quoted(text)}"
            ) from None
        if self._times.offsets is None:
            times = Times(in_training_zone(times, self.frequency).local)
        elif times.offsets is None:
            nearest = np.abs(self._times.local - times.local).argmin()
            times = Times(times.local, self._times.offsets[[nearest]])
        units = in_training_zone(times, self.frequency).units(self.frequency)
        exact = (units - self._phases) / self.frequency.step
        self._check_range(exact)
        return np.asarray(np.floor(exact + 1e-6), np.int64)

    def name(self, series: int) -> str:
        """Such as "the series store='A'", for messages."""
        parts = [f"{name}={quoted(cells[series])}" for name, cells in self.labels.items()]
        return f"the series {', '.join(parts)}" if parts else "the series"

    def _check_range(self, exact: NDArray[Any]) -> None:
        if not np.abs(exact).max() < min(2.0**52, 2.0**61 / len(self.last)):
            raise RanvierError("a time lies too many steps away to count them; look for a typo")

    def _check_steps(self, misses: NDArray[Any], first_row: int) -> None:
        column = " and ".join(map(repr, self._forecast.time))
        step = describe_step(self.frequency)
        if misses.max() > JITTER:
            place = int((misses > JITTER).argmax())
            raise RanvierError(
                f"{self.texts(self._times[[place]])[0]} in row {first_row + self.rows[place] + 1} "
                f"(column {column}) falls between steps of {step}; correct it, or resample the "
                "table to one row a step"
            )
        if (repeated := self._keys[1:] == self._keys[:-1]).any():
            place = int(repeated.argmax())
            one, other = sorted(first_row + self.rows[place : place + 2] + 1)
            earlier, later = self.texts(self._times[place : place + 2])
            fault = f"repeats {later}" if earlier == later else f"has {earlier} and {later} in one"
            raise RanvierError(
                f"column {column} {fault}{'' if earlier == later else f' step of {step}'}, in rows "
                f"{one} and {other} of {self.name(self.series[place])}; keep one row a step. If "
                "the table holds several series, train with --series COL; if the time of day is "
                "in another column, give --time twice; if the clock went back, add the zone"
            )
