"""Recognising a long table: the columns that tell apart rows of the same time."""

from collections.abc import Collection, Sequence
from contextlib import suppress

import numpy as np

from ranvier_proto.errors import RanvierError
from ranvier_proto.runtime.cells import distinct, text_of
from ranvier_proto.runtime.date_text import read_time_of_day
from ranvier_proto.runtime.timeline import number_series
from ranvier_proto.v1.column_pb2 import COLUMN_KIND_CATEGORY, COLUMN_KIND_NUMBER
from ranvier_trainer.data.columns import describe_column
from ranvier_trainer.data.dataset import given_kinds
from ranvier_trainer.data.table import Table
from ranvier_trainer.layers.base import Array
from ranvier_trainer.options.training import TrainOptions

# With fewer rows than this to a time, the repeats are a fault of one series.
_LEAST_ROWS_A_TIME = 1.2
# A series has rows at this share of the times in its span, or it is a label that comes and goes.
_LEAST_DENSITY = 0.8
_MAX_CANDIDATES = 20


def find_series(
    table: Table, time: Sequence[str], moments: Array, taken: Collection[str], options: TrainOptions
) -> list[str]:
    """The columns of labels that name the series, if times repeat and there is no doubt.

    Numbers and times of day could as well count the hours, so they are only suggested.
    """
    times = np.unique(moments, return_inverse=True)[1]
    if table.rows < _LEAST_ROWS_A_TIME * (times.max() + 1):
        return []
    labels, others = [], []
    kinds = given_kinds(table, options)
    for name, cells in table.columns.items():
        if name not in taken and 1 < len(distinct(cells).values) <= table.rows / 4:
            kind = describe_column(name, cells, table.spelling, kinds.get(name)).column.kind
            if kind == COLUMN_KIND_CATEGORY and not _is_clock(distinct(cells).values):
                labels.append(name)
            elif kind in (COLUMN_KIND_CATEGORY, COLUMN_KIND_NUMBER):
                others.append(name)
    if keys := _keys_among(table, labels[:_MAX_CANDIDATES], times):
        series = _count(table, keys)
        return [name for name in labels if _count(table, [*keys, name]) == series]
    if keys := _keys_among(table, (labels + others)[:_MAX_CANDIDATES], times):
        raise RanvierError(
            f"column {' and '.join(map(repr, time))} repeats its times, and only "
            f"{' and '.join(map(repr, keys))} can tell those rows apart; if the table holds "
            f"several series, add {' '.join(f'--series {name}' for name in keys)}; for a time of "
            "day, give --time twice"
        )
    return []


def _keys_among(table: Table, names: list[str], times: Array) -> list[str]:
    """Few of them that leave one row to each series and time; none if no such series are whole."""

    def separates(keys: list[str]) -> bool:
        series, _ = number_series(table.columns, keys, table.rows)
        return len(np.unique(series * table.rows + times)) == table.rows

    if not separates(names):
        return []
    for name in reversed(names):
        if separates(fewer := [each for each in names if each != name]):
            names = fewer
    series, _ = number_series(table.columns, names, table.rows)
    order = np.lexsort((times, series))
    steps = np.diff(times[order])[np.diff(series[order]) == 0]
    return names if len(steps) > table.rows / 2 and (steps == 1).mean() >= _LEAST_DENSITY else []


def _count(table: Table, names: list[str]) -> int:
    return int(number_series(table.columns, names, table.rows)[0].max()) + 1


def _is_clock(values: Sequence[object]) -> bool:
    with suppress(ValueError):
        read_time_of_day(text_of(values[-1]))
        return True
    return False
