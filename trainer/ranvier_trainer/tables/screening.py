"""Finding, in a wide table, the numeric columns that clearly bear on the target.

Among hundreds of columns a network memorises the noise before it finds the signal. The others are
not dropped, since a column may matter only together with another: they start with a weaker voice.
"""

import numpy as np

from ranvier_trainer.layers.base import Array

# Up to this many columns need no screening, and all the doubtful ones together weigh as much.
FEW_COLUMNS = 32
_GROUPS = 6
# In standard deviations of what chance gives.
_CLEAR = 3.0


def clearly_related(numbers: Array, targets: Array, are_classes: bool) -> Array:
    """For each column, whether the target's level or spread differs between its quantiles."""
    if numbers.shape[1] <= FEW_COLUMNS:
        return np.ones(numbers.shape[1], bool)
    if are_classes:
        views = [targets == np.argsort(-np.bincount(targets[:, 0].astype(np.intp)))[:32]]
    else:
        ranks = targets.argsort(axis=0).argsort(axis=0) / len(targets)
        views = [ranks, np.abs(ranks - 0.5)]
    edges = np.quantile(numbers, np.arange(1, _GROUPS) / _GROUPS, axis=0)
    group = np.asarray(np.sum([numbers > edge for edge in edges], axis=0, dtype=np.int8))
    scores = [_surprise(group, view.astype(np.float32)) for view in views]
    related: Array = np.max(scores, axis=0) > _CLEAR
    return related


def _surprise(group: Array, y: Array) -> Array:
    """The chi-squared statistic of each column's group means, as a normal score."""
    y = (y - y.mean(axis=0)) / (y.std(axis=0) + 1e-12)
    statistic, groups = np.zeros((2, group.shape[1]))
    for index in range(_GROUPS):
        inside = (group == index).astype(np.float32)
        rows = inside.sum(axis=0)
        statistic += ((inside.T @ y) ** 2).sum(axis=1) / rows.clip(1)
        groups += rows > 0
    # Two classes mirror each other, so the columns of y count for one fewer than they are.
    columns = max(y.shape[1] - 1, 1)
    freedom = (groups - 1).clip(1) * columns
    mean_square = statistic / y.shape[1] * columns / freedom
    score: Array = (np.cbrt(mean_square) - 1 + 2 / (9 * freedom)) * np.sqrt(9 * freedom / 2)
    return score


def voices(related: Array) -> Array:
    """Each column's scale at the start of training."""
    doubtful = max(int(np.count_nonzero(~related)), 1)
    return np.where(related, 1, min((FEW_COLUMNS / doubtful) ** 0.5, 1))
