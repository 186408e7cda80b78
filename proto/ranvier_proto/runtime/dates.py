"""From cells to dates."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier_proto.errors import RanvierError
from ranvier_proto.runtime.blanks import Blanks
from ranvier_proto.runtime.cells import (
    Cells,
    Coded,
    bad_cell,
    distinct,
    is_array,
    quoted,
    spread,
    text_of,
)
from ranvier_proto.runtime.date_text import (
    UnknownOrderError,
    orders_shown,
    read_date,
    read_time_of_day,
)
from ranvier_proto.runtime.numerals import DURATION
from ranvier_proto.v1.column_pb2 import Spelling

_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?)?", re.ASCII)
_EPOCH, _MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)
_NO_DATE = np.datetime64("NaT", "us")


@dataclass(frozen=True)
class Dates:
    # datetime64[us], as the clock on the wall showed it; NaT for a blank.
    local: NDArray[Any]
    # timedelta64[us] ahead of UTC; None if no cell has a zone, and NaT for a cell without one.
    offsets: NDArray[Any] | None = None


def parse_dates(cells: Cells, name: str, spelling: Spelling, *, first_row: int = 0) -> Dates:
    """Day and month are in the spelling's order, or else in that which the column shows."""
    if is_array(cells, "M"):
        return Dates(cells.astype("datetime64[us]", copy=False))
    coded = distinct(cells)
    texts = [text_of(cell) for cell in coded.values]
    if all(not text or _ISO.fullmatch(text) for text in texts):
        with suppress(ValueError):  # Such as 30 February, whose row the slow way will name.
            return Dates(spread(coded, np.array(texts, "datetime64[us]"), _NO_DATE))
    order = spelling.date_order or _order_shown(texts, name)
    expected = f"dates in the order {order}" if order else "dates"
    moments: list[datetime | None] = _read_each(
        coded, lambda text: read_date(text, order), name, expected, spelling, first_row
    )
    local = [moment.replace(tzinfo=None) - _EPOCH if moment else None for moment in moments]
    offsets = [moment.utcoffset() if moment else None for moment in moments]
    return Dates(
        np.datetime64(_EPOCH, "us") + _spread_durations(coded, local),
        _spread_durations(coded, offsets) if set(offsets) - {None} else None,
    )


def _order_shown(texts: Sequence[str], name: str) -> str:
    shown = orders_shown(texts)
    if len(shown) > 1:
        raise RanvierError(
            f"column {name!r} has the day first in {quoted(shown['dmy'])} but the month first in "
            f"{quoted(shown['mdy'])}; write its dates one way, best as 2020-12-31"
        )
    return next(iter(shown), "")


def add_time_of_day(
    dates: Dates, cells: Cells, name: str, spelling: Spelling, *, first_row: int = 0
) -> Dates:
    """Join a column of times of day, or of whole hours from 0 to 24, to a column of dates."""

    def read(text: str) -> timedelta:
        if duration := DURATION.fullmatch(text):
            return timedelta(seconds=float(duration[1]))
        hours = re.fullmatch(r"([01]?\d|2[0-4])([.,]0)?", text, re.ASCII)
        return timedelta(hours=int(hours[1])) if hours else read_time_of_day(text)

    if is_array(cells, "m"):
        return Dates(dates.local + cells.astype("timedelta64[us]"), dates.offsets)
    coded = distinct(cells)
    times = _read_each(coded, read, name, "times of day or whole hours", spelling, first_row)
    return Dates(dates.local + _spread_durations(coded, times), dates.offsets)


def _spread_durations(coded: Coded, durations: Sequence[timedelta | None]) -> NDArray[Any]:
    # As integers, which NumPy takes several times quicker than it takes objects.
    blank = np.iinfo(np.int64).min
    counts = [blank if span is None else span // _MICROSECOND for span in durations]
    return spread(coded, np.array(counts, np.int64), blank).view("timedelta64[us]")


def _read_each(
    coded: Coded,
    read: Callable[[str], Any],
    name: str,
    expected: str,
    spelling: Spelling,
    first_row: int,
) -> list[Any]:
    blanks = Blanks(spelling)
    results = []
    for code, cell in enumerate(coded.values):
        text = text_of(cell)
        try:
            results.append(None if blanks.among_values(text) else read(text))
        except (ValueError, OverflowError) as error:
            results.append(None)
            if not len(rows := np.flatnonzero(coded.codes == code)):
                continue
            row = first_row + int(rows[0])
            if isinstance(error, UnknownOrderError):
                raise RanvierError(
                    f"column {name!r} does not show whether the day or the month comes first, as "
                    f"in {quoted(cell)} in row {row + 1}; give --date-order dmy or "
                    "--date-order mdy, or write dates as 2020-12-31"
                ) from None
            advice = "correct it (2020-12-31 18:00 always works), or list it under --missing"
            raise bad_cell(name, expected, row, cell, advice) from None
    return results
