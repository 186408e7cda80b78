"""Whether a table holds rows that a model was trained on.

A model file has no rows, only their hash and each column's statistics. So the training table is
recognised for certain when it is whole and in order, and otherwise at best suspected.
"""

from collections.abc import Iterator

import numpy as np

from ranvier_proto.runtime.encoder import slots
from ranvier_proto.v1.column_pb2 import Column
from ranvier_proto.v1.manifest_pb2 import Manifest
from ranvier_trainer.data.dataset import data_sha256
from ranvier_trainer.layers.base import Array

# Fresh rows are suspected less often than this.
_CHANCE = 1e-4


def trained_rows(manifest: Manifest, inputs: Array, targets: Array) -> Array:
    """A mask of the training table, if this table is that one, or starts or ends with it."""
    answered, count = np.flatnonzero(~np.isnan(targets).any(axis=1)), manifest.training.rows
    mask = np.zeros(len(inputs), bool)
    if len(answered) >= count:
        for start in dict.fromkeys([0, len(answered) - count]):
            rows = answered[start : start + count]
            if data_sha256(inputs[rows], targets[rows]) == manifest.provenance.data_sha256:
                mask[rows] = True
    return mask


def seems_trained_on(manifest: Manifest, inputs: Array, targets: Array) -> bool:
    """For the training rows in another order, and for a good share of them among others."""
    answered = ~np.isnan(targets).any(axis=1)
    columns = [*(slot.column for slot in slots(manifest.inputs)), *manifest.targets]
    every = zip(columns, [*inputs.T, *targets.T], strict=True)
    pairs = [(column, cells) for column, cells in every if not column.calendar]
    if answered.sum() == manifest.training.rows and all(
        _has_same_mean(column, cells[answered]) for column, cells in pairs
    ):
        return True
    # One column may well repeat its values in every table, as the doses of an experiment do.
    return bool(sum(sorted(_log_chances(pairs))[1:]) < np.log(_CHANCE))


def _has_same_mean(column: Column, cells: Array) -> bool:
    statistics, filled = column.statistics, cells[~np.isnan(cells)]
    if len(filled) != statistics.count or not len(filled):
        return len(filled) == statistics.count
    mean, spread = statistics.mean, statistics.deviation
    if column.categories:
        mean, spread = np.average(range(len(statistics.counts)), weights=statistics.counts), 1
    return bool(abs(filled.mean(dtype=np.float64) - mean) <= 1e-6 * (spread + abs(mean)))


def _log_chances(pairs: list[tuple[Column, Array]]) -> Iterator[float]:
    """A column's decile edges are training values, which fresh rows meet only by coincidence.

    How often the rows coincide with one another says how likely that is. The result is the
    logarithm of a likelihood ratio: fresh rows, against a table with half of the training rows.
    """
    for column, cells in pairs:
        if edges := column.statistics.edges:
            values, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
            # Doubled, since values crowd more closely around some edges than on average.
            chance = 2 * (counts[counts > 1].sum() + 2) / (counts.sum() + 1)
            if chance < 0.25:
                met = np.isin(np.array(edges, cells.dtype), values)
                yield float(np.log(np.where(met, chance, 1 - chance) * 2).sum())
