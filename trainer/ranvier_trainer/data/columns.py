"""Describing one column: its kind, its statistics, and whether it is of any use."""

import re
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ranvier_proto.runtime.calendar import calendar_parts, days_since_1970
from ranvier_proto.runtime.cells import Cells, bad_cell, distinct, is_array, quoted
from ranvier_proto.runtime.dates import parse_dates
from ranvier_proto.runtime.numerals import parse_numbers
from ranvier_proto.v1.column_pb2 import (
    COLUMN_KIND_CATEGORY,
    COLUMN_KIND_DATE,
    COLUMN_KIND_NUMBER,
    Column,
    ColumnKind,
    Spelling,
    Statistics,
)
from ranvier_trainer.data.hints import is_id, likely_marker
from ranvier_trainer.data.kinds import has_long_integers, infer_kind
from ranvier_trainer.data.statistics import (
    count_categories,
    number_statistics,
    order_categories,
    sorted_values,
    value_counts,
)

_TIME_OF_DAY = re.compile(r"\d\d?:\d\d(:[\d.]+)?( ?[ap]m)?", re.I)
_LARGEST = 1e150  # Squares of anything larger overflow.


@dataclass(frozen=True)
class Described:
    column: Column
    # Why a model should not read it, such as "an id". Empty if it should.
    left_out: str = ""
    # Lines for the user, on what may be wrong with it.
    notes: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        """Such as "number, 2 to 7.5, 3 blank"."""
        if self.left_out:
            return f"left out: {self.left_out}"
        column, statistics = self.column, self.column.statistics
        if column.kind == COLUMN_KIND_NUMBER:
            text = f"number, {statistics.minimum:.10g} to {statistics.maximum:.10g}"
        elif column.kind == COLUMN_KIND_DATE:
            cycles = dict.fromkeys(part.partition("_")[0] for part in column.calendar)
            text = f"date, as calendar inputs: {', '.join(cycles)}"
        else:
            count = len(column.categories)
            shown = ", ".join(map(quoted, column.categories[:4])) + ", ..." * (count > 4)
            text = f"category, {count:,} value{'s' * (count != 1)}: {shown}"
        return text + (f"; {statistics.blanks:,} blank" if statistics.blanks else "")


def describe_column(
    name: str,
    cells: Cells,
    spelling: Spelling,
    kind: ColumnKind | None = None,
    like: Column | None = None,
    *,
    rows: NDArray[np.bool_] | None = None,
    match_case: bool = False,
    is_target: bool = False,
) -> Described:
    """A given `kind`, or that of `like`, overrules what the cells suggest.

    Every cell must be readable, but only the `rows` of this mask count in the statistics.
    """
    kind = like.kind if like else kind
    decided = kind is not None or is_target
    notes: list[str] = []
    if not is_array(cells, "fiuMm") or has_long_integers(cells):
        cells = distinct(_as_numbers(cells))
    if kind is None:
        kind, notes = infer_kind(name, cells, spelling, is_target)
    if kind == COLUMN_KIND_NUMBER:
        described = _describe_number(name, cells, spelling, rows, decided)
    elif kind == COLUMN_KIND_DATE:
        described = _describe_date(name, cells, spelling, rows, like)
    else:
        described = _describe_category(name, cells, spelling, rows, like, match_case, decided)
    column, statistics = described.column, described.column.statistics
    left_out = described.left_out
    if not statistics.count:
        left_out = "empty"
    elif name.startswith("__index_level_") and not decided:
        left_out = "pandas' unnamed index"
    elif len(statistics.counts) == 1 and statistics.minimum == statistics.maximum:
        # One value among blanks is a tick box, which as a category says something.
        if not statistics.blanks or kind == COLUMN_KIND_DATE:
            left_out = "constant"
        elif kind == COLUMN_KIND_NUMBER and not decided:
            return _describe_category(name, cells, spelling, rows, None, match_case, True)
    left_out = "" if like else left_out
    return Described(column, left_out, [] if left_out else notes + described.notes)


def _as_numbers(cells: Cells) -> Cells:
    """A list of floats has as many distinct values as rows, which an array finds quicker."""
    is_floats = isinstance(cells, list) and set(map(type, cells)) == {float}
    return np.array(cells) if is_floats else cells


def _describe_number(
    name: str, cells: Cells, spelling: Spelling, rows: NDArray[np.bool_] | None, decided: bool
) -> Described:
    numbers = parse_numbers(cells, name, spelling)
    ordered = sorted_values(numbers if rows is None else numbers[rows])
    if len(ordered) and max(-ordered[0], ordered[-1]) > _LARGEST:
        row = int(np.nanargmax(np.abs(numbers)))
        advice = "rescale the column, or list that value under --missing"
        raise bad_cell(name, f"numbers up to {_LARGEST:g}", row, numbers[row], advice)
    statistics = number_statistics(ordered, len(numbers) if rows is None else int(rows.sum()))
    column = Column(name=name, kind=COLUMN_KIND_NUMBER, statistics=statistics)
    left_out = "an id" if not decided and is_id(name, ordered) else ""
    return Described(column, left_out, likely_marker(name, ordered))


def _describe_date(
    name: str, cells: Cells, spelling: Spelling, rows: NDArray[np.bool_] | None, like: Column | None
) -> Described:
    local = parse_dates(cells, name, spelling).local
    local = local if rows is None else local[rows]
    statistics = number_statistics(sorted_values(days_since_1970(local)), len(local))
    calendar = like.calendar if like else ["days", *calendar_parts(local)]
    return Described(
        Column(name=name, kind=COLUMN_KIND_DATE, statistics=statistics, calendar=calendar)
    )


def _describe_category(
    name: str,
    cells: Cells,
    spelling: Spelling,
    rows: NDArray[np.bool_] | None,
    like: Column | None,
    match_case: bool,
    decided: bool,
) -> Described:
    coded = distinct(cells)
    counts, merged = count_categories(coded, value_counts(coded, rows), spelling, match_case)
    kept = order_categories(counts, spelling, like.categories if like else ())
    filled, total = counts.total(), len(coded) if rows is None else int(rows.sum())
    statistics = Statistics(count=filled, blanks=total - filled, counts=kept.values())
    column = Column(name=name, kind=COLUMN_KIND_CATEGORY, categories=kept, statistics=statistics)
    # Nothing can be learned from a value that comes once.
    once = sum(count == 1 for count in counts.values())
    if not decided and (once == filled >= 8 or once > max(filled / 2, 20)):
        if all(map(_TIME_OF_DAY.fullmatch, counts)):
            return Described(column, "times without a date; give them as hours, or with their date")
        has_spaces = sum(" " in text for text in counts) > len(counts) / 2
        return Described(column, "free text" if has_spaces else "an id")
    notes = []
    if merged:
        more = f", and likewise {len(merged) - 1:,} more" if len(merged) > 1 else ""
        notes.append(
            f"In column {name!r}, {quoted(merged[0][0])} counts as {quoted(merged[0][1])}{more}; "
            "--match-case keeps them apart."
        )
    if len(counts) > len(kept):
        notes.append(
            f"Column {name!r} has {len(counts):,} categories; all but the {len(kept):,} most "
            "frequent count as unknown."
        )
    return Described(column, "", notes)
