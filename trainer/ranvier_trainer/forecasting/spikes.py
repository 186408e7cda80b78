"""Lone wild values in a series, each of which would spoil every window that holds it."""

import dataclasses

import numpy as np

from ranvier_proto.runtime.cells import distinct
from ranvier_proto.runtime.numerals import NumberReader
from ranvier_trainer.data.named import find_named
from ranvier_trainer.data.strays import range_without_strays
from ranvier_trainer.data.table import Table
from ranvier_trainer.networks.job import Job


def with_spikes_as_blanks(table: Table, job: Job) -> Table:
    """Only these cells: the same value may be real later, as a zero is once a shop closes."""
    options = job.options
    if options.loss:
        return table
    reader, columns = NumberReader(table.spelling), dict(table.columns)
    others = *options.time, *options.series, *options.known, *options.drop, *options.categorical
    spared = {find_named(name, table) for name in others}
    for name in (name for name in table.columns if name not in spared):
        if np.isinf(values := reader.many(columns[name])).any():
            continue
        low, high = range_without_strays(values)
        rows = np.flatnonzero((values < low) | (values > high))
        # Neighbours that are wild together are the start of a shift or a real peak.
        if (np.diff(rows) == 1).any():
            continue
        if spikes := [row for row in rows.tolist() if not _is_announced(table, job, row)]:
            more = f" and {len(spikes) - 1} more" if len(spikes) > 1 else ""
            job.note(
                f"Warning: {name!r} is {values[spikes[0]]:.10g} in row {spikes[0] + 1}{more}, far "
                "from the rest, so training takes it for a blank. Correct it before you predict "
                "from it or, if it is real, give `--loss absolute`"
            )
            columns[name] = np.where(np.isin(np.arange(len(values)), spikes), np.nan, values)
    return dataclasses.replace(table, columns=columns)


def _is_announced(table: Table, job: Job, row: int) -> bool:
    """Whether an input known ahead, such as a flag for a sale, has a rare value in this row."""
    for name in job.options.known:
        coded = distinct(table.columns[find_named(name, table)])
        is_flag = len(coded.values) < table.rows / 10
        if is_flag and np.mean(coded.codes == coded.codes[row]) < 0.02:
            return True
    return False
