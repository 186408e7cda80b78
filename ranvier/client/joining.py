"""Several callers' rows as one table, where that changes no answer, and back again."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from ranvier.client.catalogue import Traits
from ranvier.client.scheduling import Future
from ranvier.client.wire import Answer, Table, answer_like, as_array
from ranvier_proto.runtime.cells import Cells, Coded

_TRUTHS = frozenset({bool, np.bool_})
_BESIDE_TRUTHS = _TRUTHS | {str, type(None)}


@dataclass(slots=True, eq=False)
class Call:
    table: Table
    deadline: float
    # Its answer or its error.
    outcome: Future


def alike(calls: Iterable[Call]) -> list[list[Call]]:
    """Grouped by their columns' names and types, since a type can change how a cell is read."""
    groups: dict[object, list[Call]] = {}
    for call in calls:
        names, columns, _ = call.table
        has_arrays = np.ndarray in map(type, columns)
        key = (names, *map(_number_type, columns)) if has_arrays else names
        groups.setdefault(key, []).append(call)
    return list(groups.values())


def _number_type(cells: Cells) -> np.dtype[Any] | None:
    return cells.dtype if isinstance(cells, np.ndarray) and cells.dtype.kind in "biufM" else None


def join(calls: Sequence[Call], traits: Traits) -> list[Cells] | None:
    """The columns of calls that are `alike`. None if one's cells could sway another's answer."""
    if not traits.is_by_row:
        return None
    columns: list[Cells] = []
    parts = zip(*[call.table.columns for call in calls], strict=True)
    for name, pieces in zip(calls[0].table.names, parts, strict=True):
        cells: Cells
        if _number_type(pieces[0]) is not None:
            cells = np.concatenate(pieces)
        else:
            is_listed = set(map(type, pieces)) == {tuple}
            cells = list(chain.from_iterable(pieces if is_listed else map(_listed, pieces)))
            kinds = set(map(type, cells))
            # A column's distinct values are found by equality, and True equals 1.
            if kinds & _TRUTHS and not kinds <= _BESIDE_TRUTHS:
                return None
        if traits.telling_dates(name, cells):
            return None
        columns.append(cells)
    return columns


def _listed(cells: Cells) -> Sequence[object]:
    cells = as_array(cells) if isinstance(cells, Coded) else cells
    return cells.tolist() if isinstance(cells, np.ndarray) else cells


def shares(calls: Sequence[Call], whole: Answer) -> Iterator[Answer]:
    """Each call's rows of the answer, as views that do not overlap."""
    start, columns = 0, list(whole.items())
    for call in calls:
        rows = slice(start, start := start + call.table.rows)
        yield answer_like(whole, [(name, cells[rows]) for name, cells in columns])
