"""Lone wild values in a series, each of which would spoil every window that holds it."""

import copy
import dataclasses

import numpy as np

from ranvier_proto.runtime.cells import distinct, text_of
from ranvier_proto.runtime.numerals import NumberReader
from ranvier_trainer.data.named import find_named
from ranvier_trainer.data.strays import range_without_strays
from ranvier_trainer.data.table import Table
from ranvier_trainer.layers.base import Array
from ranvier_trainer.networks.job import Job


def with_spikes_as_blanks(table: Table, job: Job) -> Table:
    """They become markers of a blank, so that the model also skips them in a later history."""
    options = job.options
    if options.loss:
        return table
    reader = NumberReader(table.spelling)
    fixed = {find_named(name, table) for name in (*options.time, *options.series, *options.known)}
    dropped = {find_named(name, table) for name in options.drop}
    spikes: dict[float, tuple[str, int]] = {}
    wild: dict[str, Array] = {}
    for name in sorted(table.columns.keys() - fixed - dropped):
        if not np.isinf(values := reader.many(table.columns[name])).any():
            low, high = range_without_strays(values)
            wild[name] = rows = np.flatnonzero((values < low) | (values > high))
            # Neighbours that are wild together are the start of a shift or a real peak.
            if not (np.diff(rows) == 1).any():
                for row in rows.tolist():
                    if not _is_announced(table, job, row):
                        spikes.setdefault(float(values[row]), (name, row))
    # A marker holds for every column, so it must not be an ordinary value of any.
    for name in table.columns if spikes else ():
        ordinary = np.delete(reader.many(table.columns[name]), wild.get(name, []))
        spikes = {value: place for value, place in spikes.items() if value not in ordinary}
    spelling = copy.deepcopy(table.spelling)
    for value, (name, row) in spikes.items():
        spelling.missing.append(text_of(value))
        job.note(
            f"Warning: {name!r} is {text_of(value)} in row {row + 1}, far from the rest, so that "
            "value counts as a blank. Correct it or, if it is real, give `--loss absolute`"
        )
    return dataclasses.replace(table, spelling=spelling)


def _is_announced(table: Table, job: Job, row: int) -> bool:
    """Whether an input known ahead, such as a flag for a sale, has a rare value in this row."""
    for name in job.options.known:
        coded = distinct(table.columns[find_named(name, table)])
        is_flag = len(coded.values) < table.rows / 10
        if is_flag and np.mean(coded.codes == coded.codes[row]) < 0.02:
            return True
    return False
