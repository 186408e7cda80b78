"""Reading new rows for a model, whose manifest decides what each column is.

The new file may write numbers and dates otherwise than the training file did, so those are read
here, by its own spelling. The model's encoder then finds nothing left to interpret.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from ranvier_proto.errors import RanvierError
from ranvier_proto.runtime.categories import CategoryReader
from ranvier_proto.runtime.cells import Cells, Coded, Columns, distinct, is_array, text_of
from ranvier_proto.runtime.date_text import read_date
from ranvier_proto.runtime.dates import parse_dates
from ranvier_proto.runtime.names import find_column, match_columns, require_columns
from ranvier_proto.runtime.numerals import parse_numbers
from ranvier_proto.runtime.tables import (
    Uneven,
    as_columns,
    known_names,
    lacking_column,
    names_by_position,
)
from ranvier_proto.v1.column_pb2 import (
    COLUMN_KIND_CATEGORY,
    COLUMN_KIND_DATE,
    COLUMN_KIND_NUMBER,
    Column,
    Spelling,
)
from ranvier_proto.v1.manifest_pb2 import TASK_FORECASTING, Manifest
from ranvier_trainer.data.spelling import find_date_order, given_spelling
from ranvier_trainer.data.table import Table, is_path, read_table, settle_marks
from ranvier_trainer.options.data import ReadOptions

_NO_OPTIONS = ReadOptions()
_RESULT_CELLS = 600_000


@dataclass(frozen=True)
class Chunk:
    # How many rows came before these.
    first_row: int
    # The model's inputs.
    columns: Columns
    # The columns to carry through, untouched: Arrow arrays or lists.
    kept: dict[str, Any]


def read_for_model(
    source: Any, manifest: Manifest, options: ReadOptions, targets: bool = False
) -> Table:
    """The whole table. Its target columns are read only with `targets`, or for a forecaster."""
    is_forecaster = manifest.task == TASK_FORECASTING
    answers_rows = not (targets or is_forecaster)
    wanted = {c.name: c for c in chain(manifest.inputs, () if answers_rows else manifest.targets)}
    if isinstance(source, dict) and options == _NO_OPTIONS and not is_forecaster:
        given = as_columns(source)
        if all(_needs_no_reading(column, given.get(name)) for name, column in wanted.items()):
            return Table(given, len(next(iter(given.values()))), manifest.spelling)
    if answers_rows and options.skip_footer is None:
        options = replace(options, skip_footer=0)  # A row of totals only gets an answer too many.
    table = read_table(
        source,
        options,
        known_names=known_names(manifest),
        known_spelling=manifest.spelling,
        keep_gaps=answers_rows or (is_forecaster and not manifest.forecast.time),
    )
    columns, spelling = dict(table.columns), table.spelling
    if not table.named:
        names = _position_names(manifest, len(columns), is_path(source))
        columns = dict(zip(names, columns.values(), strict=True))
    spelling.date_order = spelling.date_order or manifest.spelling.date_order
    for name, spelled in match_columns(wanted, columns).items():
        if isinstance(cells := columns[spelled], Uneven):
            raise lacking_column(name, cells.first_lacking)
        if name not in manifest.forecast.time:
            columns[spelled] = _read_as(wanted[name], columns[spelled], spelling, manifest, 0)
    if spelling.date_order != manifest.spelling.date_order:
        for name in match_columns(manifest.forecast.time[:1], columns).values():
            columns[name] = _year_first(columns[name], spelling.date_order)
    return replace(table, columns=columns)


def read_chunks(
    path: str | os.PathLike[str], manifest: Manifest, options: ReadOptions, keep: Sequence[str] = ()
) -> Iterator[Chunk]:
    """A file of any length, in bounded memory. At least one chunk, though it may have no rows."""
    from ranvier_trainer.data.batches import read_batches  # Arrow is slow to import.
    from ranvier_trainer.data.gathering import BatchNumbers, as_cells

    spelling = given_spelling(options, manifest.spelling)
    batches = read_batches(path, options, known_names(manifest), keep_gaps=True)
    first = next(batches)
    spelled = {name: name for name in first.columns}
    if first.layout and not first.layout.has_header:
        spelled = dict(zip(_position_names(manifest, len(spelled), True), spelled, strict=True))
    found = require_columns([column.name for column in manifest.inputs], spelled)
    sources = [(column, spelled[found[column.name]]) for column in manifest.inputs]
    kept = [find_column(name, spelled) for name in keep]
    settle_marks(spelling, first, manifest.spelling)
    numbers = BatchNumbers(spelling)
    dated = [source for column, source in sources if column.kind == COLUMN_KIND_DATE]
    first_row = 0
    # A narrow file may have wide results.
    most_rows = _RESULT_CELLS // (3 + sum(len(t.categories) or 3 for t in manifest.targets))
    for batch in (piece for whole in chain([first], batches) for piece in whole.pieces(most_rows)):
        cells: dict[str, Cells] = {name: as_cells(batch.columns[name]) for name in dated}
        if dated and not options.date_order:
            _follow_date_order(spelling, cells, manifest, first_row)
        columns: dict[str, Cells] = {}
        for column, source in sources:
            raw = batch.columns[source]
            if column.kind == COLUMN_KIND_NUMBER and (values := numbers.finite(raw)) is not None:
                columns[column.name] = values
            else:
                raw = cells[source] if source in cells else as_cells(raw)
                columns[column.name] = _read_as(column, raw, spelling, manifest, first_row)
        yield Chunk(first_row, columns, {name: batch.columns[spelled[name]] for name in kept})
        first_row += batch.rows


def _position_names(manifest: Manifest, count: int, is_file: bool) -> list[str]:
    if names := names_by_position(manifest, count):
        return names
    names = [column.name for column in manifest.inputs]
    if is_file or count != len(names):
        shown = ", ".join(map(repr, names[:8])) + ", ..." * (len(names) > 8)
        raise RanvierError(
            f"the table has no header, and the model finds its {len(names)} columns by name; "
            f"give it one that has {shown}"
        )
    return names


def _needs_no_reading(column: Column, cells: Cells | None) -> bool:
    """Whether the encoder alone gives the same, which spares a single row most of its time."""
    if cells is None or column.kind == COLUMN_KIND_CATEGORY:
        return cells is not None
    if isinstance(cells, list):
        return len(cells) < 100 and not any(isinstance(cell, str | bytes) for cell in cells)
    return is_array(cells, "fiubM")


def _year_first(cells: Cells, order: str) -> Cells:
    """Dates as text that needs no order. Text, because a time axis needs their zones too."""
    if is_array(cells, "fiuM"):
        return cells
    coded = distinct(cells)
    values = list(coded.values)
    for code, text in enumerate(map(text_of, values)):
        with suppress(ValueError, OverflowError):  # The time axis names the row of a bad one.
            values[code] = text if text.isdecimal() else read_date(text, order).isoformat()
    return Coded(coded.codes, values)


def _follow_date_order(
    spelling: Spelling, dates: Mapping[str, Cells], manifest: Manifest, first_row: int
) -> None:
    shown = find_date_order(dates.values())
    if shown and spelling.date_order not in ("", shown):
        raise RanvierError(
            f"the dates after row {first_row} are in the order {shown}, but those before were "
            f"taken as {spelling.date_order}; give --date-order {shown}"
        )
    spelling.date_order = spelling.date_order or shown or manifest.spelling.date_order


def _read_as(
    column: Column, cells: Cells, spelling: Spelling, manifest: Manifest, first_row: int
) -> Cells:
    has_new_markers = len(spelling.missing) > len(manifest.spelling.missing)
    if column.kind == COLUMN_KIND_NUMBER:
        if is_array(cells, "fiub") and not has_new_markers:
            return cells
        return parse_numbers(cells, column.name, spelling, first_row=first_row)
    if column.kind == COLUMN_KIND_DATE:
        return parse_dates(cells, column.name, spelling, first_row=first_row).local
    if not has_new_markers:
        return cells
    coded, blanks = distinct(cells), CategoryReader((), spelling)
    return Coded(coded.codes, [None if blanks.is_blank(text_of(v)) else v for v in coded.values])
