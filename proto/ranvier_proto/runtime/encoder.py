"""From raw columns to the graph's input."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ranvier_proto.errors import RanvierError
from ranvier_proto.runtime.calendar import expand_dates
from ranvier_proto.runtime.categories import CategoryReader
from ranvier_proto.runtime.cells import Cells, Coded, Columns, cell_at, is_array, quoted
from ranvier_proto.runtime.dates import parse_dates
from ranvier_proto.runtime.names import find_column, require_columns
from ranvier_proto.runtime.numerals import NumberReader, not_a_number
from ranvier_proto.v1.column_pb2 import COLUMN_KIND_CATEGORY, COLUMN_KIND_DATE, Column, Spelling

__all__ = ["Encoded", "Encoder", "Slot", "find_column", "slots"]

# Up to here a loop over cells is quicker than the fixed cost of NumPy's calls.
_FEW_ROWS = 12
# A value is far outside when it is past either end by this share of the training range.
_FAR = 0.5


@dataclass(frozen=True)
class Slot:
    """One position of the graph's input."""

    name: str
    column: Column
    categories: int  # 0 for a number


@dataclass(frozen=True)
class Encoded:
    # (rows, slots) in raw units: NaN for a blank, a category's index, -1 for an unseen category.
    values: NDArray[Any]
    # By row of `values`. They quote the caller's cells, so they belong in replies and not in logs.
    warnings: dict[int, list[str]]


def slots(columns: Sequence[Column]) -> list[Slot]:
    return [
        Slot(name, column, len(column.categories))
        for column in columns
        for name in [f"{column.name}.{part}" for part in column.calendar] or [column.name]
    ]


class Encoder:
    """Safe to share between threads."""

    def __init__(self, columns: Sequence[Column], spelling: Spelling) -> None:
        self._columns = list(columns)
        self._names = [column.name for column in columns]
        self._spelling = spelling
        numbers = NumberReader(spelling)
        self._readers = [
            CategoryReader(column.categories, spelling)
            if column.kind == COLUMN_KIND_CATEGORY
            else (None if column.kind == COLUMN_KIND_DATE else numbers)
            for column in columns
        ]
        widths = [len(column.calendar) or 1 for column in columns]
        self._starts = [0, *np.cumsum(widths, dtype=int).tolist()]
        bounds = np.array([_ordinary_range(slot) for slot in slots(columns)]).reshape(-1, 2)
        self._lowest, self._highest = bounds.T.copy()
        self._blanks_known = np.repeat([c.statistics.blanks > 0 for c in columns], widths) > 0

    def encode(
        self,
        table: Columns,
        *,
        dtype: DTypeLike = np.float32,
        first_row: int = 0,
        warn: bool = True,
    ) -> Encoded:
        """`first_row` is how many rows came before these, for the row numbers in errors."""
        columns = self._select(table)
        rows = len(columns[0]) if columns else len(next(iter(table.values()), ()))
        with np.errstate(over="ignore"):  # What overflows is infinite, and is refused below.
            if rows <= _FEW_ROWS:
                values = self._encode_few(columns, rows, dtype, first_row)
            else:
                values = self._encode_many(columns, rows, dtype, first_row)
        ordinary = values >= self._lowest
        ordinary &= values <= self._highest
        if ordinary.all():
            return Encoded(values, {})
        np.logical_or(ordinary, self._blanks_known, out=ordinary, where=np.isnan(values))
        doubtful = (~ordinary.all(axis=0)).tolist()
        warnings: dict[int, list[str]] = {}
        for column, cells, slot in zip(self._columns, columns, self._starts, strict=False):
            if not doubtful[slot]:
                continue
            found = np.flatnonzero(~ordinary[:, slot])
            if (strays := np.isinf(values[found, slot])).any():
                row = int(found[strays.argmax()])
                raise not_a_number(column.name, first_row + row, cell_at(cells, row))
            if warn:
                for row, doubt in _doubts(column, cells, found, values[found, slot]):
                    warnings.setdefault(row, []).append(doubt)
        return Encoded(values, warnings)

    def _select(self, table: Columns) -> list[Cells]:
        try:
            columns = [table[name] for name in self._names]
        except KeyError:
            columns = [table[name] for name in require_columns(self._names, table).values()]
        if len(set(map(len, columns))) > 1:
            odd = next(i for i, cells in enumerate(columns) if len(cells) != len(columns[0]))
            raise RanvierError(
                f"column {self._names[odd]!r} has {len(columns[odd])} rows, but "
                f"{self._names[0]!r} has {len(columns[0])}; give every column a cell for each row"
            )
        return columns

    def _encode_few(
        self, columns: list[Cells], rows: int, dtype: DTypeLike, first_row: int
    ) -> NDArray[Any]:
        flat: list[float] = []
        for index, cells in enumerate(columns):
            reader = self._readers[index]
            if reader is None or isinstance(cells, Coded):
                flat += self._encode_column(index, cells, first_row).T.ravel().tolist()
            elif isinstance(reader, NumberReader) and is_array(cells, "f") and cells.ndim == 1:
                flat += map(reader.one, cells.tolist())
            else:
                flat += map(reader.one, cells)
        return np.ascontiguousarray(np.array(flat, dtype).reshape(self._starts[-1], rows).T)

    def _encode_many(
        self, columns: list[Cells], rows: int, dtype: DTypeLike, first_row: int
    ) -> NDArray[Any]:
        values = np.empty((rows, self._starts[-1]), dtype)
        for index, cells in enumerate(columns):
            block = self._encode_column(index, cells, first_row)
            values[:, self._starts[index] : self._starts[index + 1]] = block
        return values

    def _encode_column(self, index: int, cells: Cells, first_row: int) -> NDArray[Any]:
        if reader := self._readers[index]:
            return reader.many(cells)[:, None]
        column = self._columns[index]
        dates = parse_dates(cells, column.name, self._spelling, first_row=first_row)
        return expand_dates(dates.local, column.calendar)


def _ordinary_range(slot: Slot) -> tuple[float, float]:
    """The values that need no second look. Never infinite, since infinity needs one."""
    largest = float(np.finfo(np.float64).max)
    statistics = slot.column.statistics
    if slot.column.kind == COLUMN_KIND_CATEGORY:
        return 0, largest
    if not statistics.count or (slot.column.calendar and not slot.name.endswith(".days")):
        return -largest, largest
    size = max(abs(statistics.minimum), abs(statistics.maximum))
    margin = _FAR * (statistics.maximum - statistics.minimum) + 2e-7 * size  # float32's rounding
    return statistics.minimum - margin, statistics.maximum + margin


def _doubts(
    column: Column, cells: Cells, rows: NDArray[Any], values: NDArray[Any]
) -> list[tuple[int, str]]:
    subject = f"column {column.name!r}"
    blank = f"{subject} is blank, which it never was in training"
    low, high = column.statistics.minimum, column.statistics.maximum
    if column.kind == COLUMN_KIND_CATEGORY:
        reason = "a category unseen in training"
    elif column.kind == COLUMN_KIND_DATE:
        first, last = (np.datetime64(math.floor(days), "D") for days in (low, high))
        reason = f"far outside the training range of {first} to {last}"
    else:
        reason = f"far outside the training range of {low:.10g} to {high:.10g}"
    return [
        (
            row,
            blank if value != value else f"{subject} holds {quoted(cell_at(cells, row))}, {reason}",
        )
        for row, value in zip(rows.tolist(), values.tolist(), strict=True)
    ]
