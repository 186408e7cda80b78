"""Which rows train, which steer training, and which are kept for the score."""

import numpy as np
from numpy.random import Generator

from ranvier_proto.errors import RanvierError
from ranvier_trainer.layers.base import Array

# With fewer rows than this, holding some out costs more than it tells.
MIN_ROWS_TO_SPLIT = 20
_FOLDS = 10
# Rows are dealt to the folds in this order, so that three of a class reach every split.
_ALWAYS_TRAINED, _TEST, _FIRST_VALIDATION = 0, 1, 2
_VALIDATION_FOLDS = 5
_MAX_HELD_OUT = 20_000


class Splits:
    """A tenth of the rows is the test set. Each member validates on another tenth."""

    def __init__(self, folds: Array, members: int) -> None:
        choices = min(max(int(folds.max()) + 1 - _FIRST_VALIDATION, 1), _VALIDATION_FOLDS, members)
        usable = folds != _TEST
        held = [folds == _FIRST_VALIDATION + choice for choice in range(choices)]
        pairs = [(np.flatnonzero(usable & ~each), np.flatnonzero(each)) for each in held]
        self.test = np.flatnonzero(~usable)
        # For each member, its training rows and its validation rows.
        self.members = [pairs[member % choices] for member in range(members)]
        # The rows that some member trains on, and those that all do.
        self.trained = np.flatnonzero(usable & ~np.all(held, axis=0))
        self.common = np.flatnonzero(usable & ~np.any(held, axis=0))


def split(
    rows: int, classes: Array | None, groups: Array | None, members: int, rng: Generator
) -> Splits:
    """Deals whole groups (or else single rows) to the folds, class by class."""
    if rows < MIN_ROWS_TO_SPLIT:
        return Splits(np.full(rows, _ALWAYS_TRAINED, np.int8), members)
    unit = np.arange(rows) if groups is None else np.unique(groups, return_inverse=True)[1]
    units = int(unit.max()) + 1
    if units < 3:
        raise RanvierError(
            f"the group column has {units} distinct values, and training, validation and the "
            "score each need their own; name another column, or leave out `--group`"
        )
    strata = np.zeros(units, np.intp)
    if classes is not None:
        # A group counts as its rarest class.
        rarity = np.argsort(np.argsort(-np.bincount(classes), kind="stable"))
        np.maximum.at(strata, unit, rarity[classes])
    order = rng.permutation(units)
    order = order[np.argsort(strata[order], kind="stable")]
    place = np.arange(units) - np.searchsorted(strata[order], strata[order])
    if place.max() < _FIRST_VALIDATION:
        place = np.arange(units)
    # A huge table needs no tenth held out: deal its surplus to the rows that always train.
    cycle = max(_FOLDS, rows // _MAX_HELD_OUT)
    folds = np.empty(units, np.int8)
    folds[order] = np.where(place % cycle < _FOLDS, place % cycle, _ALWAYS_TRAINED)
    return Splits(folds[unit], members)
