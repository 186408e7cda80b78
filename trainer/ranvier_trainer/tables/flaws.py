"""Two flaws of real tables that would spoil a model unseen: copied rows, and mistyped targets."""

import dataclasses
from collections.abc import Callable

import numpy as np

from ranvier_proto.runtime.encoder import slots
from ranvier_trainer.data.dataset import Dataset
from ranvier_trainer.data.strays import range_without_strays
from ranvier_trainer.layers.base import Array
from ranvier_trainer.layers.network import chunks

# Fewer copies than this share hardly move a score, and a row more common than this is no copy.
_NOTABLE_SHARE = 0.05


def with_copies_grouped(data: Dataset, note: Callable[[str], None]) -> Dataset:
    """A copy of a training row among the held-out rows would reward learning it by heart."""
    rows = len(data.inputs)
    if data.groups is not None:
        return data
    _, groups, sizes = np.unique(_hashes(data), return_inverse=True, return_counts=True)
    common = sizes > max(_NOTABLE_SHARE * rows, 2)
    repeats = sizes[~common]
    copies, pairs = np.sum(repeats - 1), np.sum(repeats * (repeats - 1))
    # Coarse columns repeat by chance, in new data too, so that remembering them is right.
    if copies < _NOTABLE_SHARE * rows or pairs < 10 * rows**2 * _chance_of_twins(data.inputs):
        return data
    note(f"{copies:,} rows are copies of others, so each stays with its copies when rows are split")
    alone = len(sizes) + np.arange(rows)
    return dataclasses.replace(data, groups=np.where(common[groups], alone, groups))


def _hashes(data: Dataset) -> Array:
    hashes = np.zeros(len(data.inputs), np.uint64)
    rng = np.random.default_rng(0)
    for values in data.inputs, data.targets:
        factors = rng.integers(0, 2**64, values.shape[1] * values.itemsize // 4, np.uint64)
        for into, part in zip(chunks(hashes, like=values), chunks(values), strict=True):
            into += np.ascontiguousarray(part).view(np.uint32) @ factors
    return hashes


def _chance_of_twins(inputs: Array) -> float:
    """That two rows are equal, were the columns independent."""
    sample = inputs[np.random.default_rng(0).permutation(len(inputs))[:5000]]
    counts = (np.unique(column, return_counts=True)[1] for column in sample.T)
    return float(np.prod([each @ (each - 1) / len(sample) ** 2 for each in counts]))


def with_strays_tamed(data: Dataset, note: Callable[[str], None]) -> Dataset:
    """Under a squared loss, one target with a few digits too many outweighs all other rows."""
    targets = data.targets.copy()
    for column, values in zip(data.manifest.targets, targets.T, strict=True):
        low, high = range_without_strays(values)
        is_stray = (values < low) | (values > high)
        if len(strays := np.flatnonzero(is_stray)) and not _inputs_set_apart(data, is_stray):
            row = np.flatnonzero(data.answered)[strays[0]] + 1
            more = f" and {len(strays) - 1} more" if len(strays) > 1 else ""
            note(
                f"Warning: {column.name!r} is {values[strays[0]]:.10g} in row {row}{more}, far "
                f"from the rest, so training caps it to the range {low:.10g} to {high:.10g}. "
                "Correct it or, if it is real, give `--loss squared`"
            )
            values.clip(low, high, out=values)
    return dataclasses.replace(data, targets=targets)


def _inputs_set_apart(data: Dataset, rows: Array) -> bool:
    """Whether some input is as unusual in these rows, so that their targets are likely real."""
    for slot, values in zip(slots(data.manifest.inputs), data.inputs.T, strict=True):
        theirs, others = values[rows], values[~rows & ~np.isnan(values)]
        if np.isnan(theirs).any() or not len(others):
            continue
        if slot.categories:
            if not np.isin(theirs, others).any():
                return True
        elif theirs.min() > others.max() or theirs.max() < others.min():
            return True
    return False
