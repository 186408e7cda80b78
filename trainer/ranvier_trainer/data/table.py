"""One reader for files and for tables in memory."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np

from ranvier_proto.errors import RanvierError
from ranvier_proto.runtime.cells import Coded, Columns, cell_at, quoted, text_of
from ranvier_proto.runtime.numerals import NumberReader
from ranvier_proto.runtime.tables import as_columns
from ranvier_proto.v1.column_pb2 import Spelling
from ranvier_trainer.data.limits import check_columns
from ranvier_trainer.data.spelling import (
    Texts,
    find_date_order,
    find_marks,
    forget_unused_marks,
    given_spelling,
    sample_texts,
)
from ranvier_trainer.options.data import ReadOptions

if TYPE_CHECKING:
    from ranvier_trainer.data.batches import Batch

_TOTAL = re.compile(r"(grand |sub)?(totals?|totale|sum|summe|gesamt|average|mean)\W*", re.I)


@dataclass(frozen=True)
class Table:
    columns: Columns
    rows: int
    spelling: Spelling
    # What the reader assumed, such as that a title was no header.
    notes: list[str] = field(default_factory=list)
    # False for an array, and for a file without a header: their columns are column1, column2, ...
    named: bool = True


def is_path(source: object) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(source, str | os.PathLike)


def read_table(
    source: Any,
    options: ReadOptions,
    *,
    known_names: Sequence[str] = (),
    known_spelling: Spelling | None = None,
    keep_gaps: bool = False,
) -> Table:
    """A path, "-" for standard input, or anything that `as_columns` takes.

    What a model knows settles what the table leaves open.
    """
    spelling = given_spelling(options, known_spelling)
    notes, named = [], True
    if is_path(source):
        from ranvier_trainer.data.batches import read_batches  # Arrow is slow to import.

        batches = read_batches(source, options, known_names, keep_gaps=keep_gaps)
        first = next(batches)
        samples = settle_marks(spelling, first, known_spelling)
        columns = _gather(first, batches, spelling)
        if first.layout:
            notes, named = first.layout.notes, first.layout.has_header
            if options.skip_footer is None:
                _refuse_totals(columns, spelling)
        labels = [cells.values for cells in columns.values() if isinstance(cells, Coded)]
        forget_unused_marks(spelling, [*samples.values(), *labels])
    else:
        columns = as_columns(source)
        check_columns(len(columns))
        if known_spelling is not None:
            # As a server reads them, so that no row's answer depends on its neighbours.
            spelling.date_order = spelling.date_order or known_spelling.date_order
            if not spelling.decimal:
                spelling.decimal = known_spelling.decimal
                spelling.thousands = known_spelling.thousands
        elif not spelling.decimal:
            spelling.decimal, spelling.thousands = find_marks(sample_texts(columns), ",", None)
        named = not (isinstance(source, np.ndarray | list | tuple) and "column1" in columns)
    spelling.date_order = spelling.date_order or find_date_order(columns.values())
    return Table(columns, len(next(iter(columns.values()), ())), spelling, notes, named)


def settle_marks(spelling: Spelling, first: "Batch", known: Spelling | None) -> Texts:
    """Fill in the marks of numbers, unless they were given. Returns the text that it went by."""
    samples = sample_texts(first.columns)
    if not spelling.decimal:
        spelling.decimal, spelling.thousands = find_marks(samples, first.separator or ",", known)
    if first.layout and not first.separator:
        spelling.thousands = ""  # A sheet's numbers are written out with a point.
    return samples


def _gather(first: "Batch", rest: Any, spelling: Spelling) -> Columns:
    from ranvier_trainer.data.gathering import BatchNumbers, Gatherer, release_arrow_memory

    numbers = BatchNumbers(spelling)
    most_labels = min(max(50_000 // (len(first.columns) or 1), 10), 1000)
    gatherers: dict[str, Gatherer] = {}
    rows = 0
    for batch in chain([first], rest):
        for name, raw in batch.columns.items():
            if name not in gatherers:
                gatherers[name] = Gatherer(numbers, most_labels, blank_rows=rows)
            gatherers[name].add(raw)
        rows += batch.rows
    release_arrow_memory()
    return {name: gatherer.finish() for name, gatherer in gatherers.items()}


def _refuse_totals(columns: Columns, spelling: Spelling) -> None:
    """The last row is a total if it says so, or if its numbers are the sums of their columns."""
    reader = NumberReader(spelling)
    sums = others = 0
    label = ""
    for cells in list(columns.values())[:50]:
        if len(cells) < 4:
            return
        last = cell_at(cells, len(cells) - 1)
        if np.isfinite(total := reader.one(last)):
            above = reader.many(cells)[:-1]
            above = above[np.isfinite(above) & (above != 0)]
            is_sum = len(above) > 4 and abs(total) > np.abs(above).max()
            is_sum = is_sum and abs(above.sum() - total) <= 1e-4 * abs(total)
            sums, others = sums + is_sum, others + (not is_sum)
        elif isinstance(cells, Coded) and _TOTAL.fullmatch(text_of(last)):
            label = label if (cells.codes == cells.codes[-1]).sum() > 1 else text_of(last)
    if label or sums > others or sums > 1:
        sign = f"it says {quoted(label)}" if label else "it holds the sums of the rows above"
        raise RanvierError(
            f"the last row looks like totals: {sign}; give --skip-footer 1 to leave it out, or "
            "--skip-footer 0 if it is data"
        )
