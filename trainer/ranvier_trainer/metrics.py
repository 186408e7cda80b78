"""Measures of error. Each takes one target's values, and optionally a weight for each row."""

import math

import numpy as np

from ranvier_trainer.layers.base import Array

# The least probability that log loss charges for: float32 cannot tell less than this from 1.
_MIN_PROBABILITY = 1e-7


def rmse(actual: Array, predicted: Array, weights: Array | None = None) -> float:
    return math.sqrt(np.average((actual.astype(np.float64) - predicted) ** 2, weights=weights))


def mae(actual: Array, predicted: Array, weights: Array | None = None) -> float:
    return float(np.average(np.abs(actual.astype(np.float64) - predicted), weights=weights))


def coverage(actual: Array, lower: Array, upper: Array, weights: Array | None = None) -> float:
    return float(np.average(inside(actual, lower, upper), weights=weights))


def inside(actual: Array, lower: Array, upper: Array) -> Array:
    actual = actual.astype(lower.dtype)
    return (lower <= actual) & (actual <= upper)


def accuracy(classes: Array, chosen: Array, weights: Array | None = None) -> float:
    return float(np.average(chosen == classes, weights=weights))


def log_loss(classes: Array, probabilities: Array, weights: Array | None = None) -> float:
    return float(np.average(surprise(classes, probabilities), weights=weights))


def surprise(classes: Array, probabilities: Array) -> Array:
    """Each row's log loss. A class of -1, one that the model never saw, had a probability of 0."""
    given = np.where(classes >= 0, probabilities[np.arange(len(classes)), classes], 0)
    losses: Array = -np.log(given.clip(_MIN_PROBABILITY), dtype=float)
    return losses


def roc_auc(positive: Array, scores: Array, weights: Array | None = None) -> float:
    """The chance that a positive row outscores a negative one; NaN without both kinds."""
    weights = np.ones(len(scores)) if weights is None else weights
    rank = np.unique(scores, return_inverse=True)[1]
    hits, misses = np.bincount(rank, weights * positive), np.bincount(rank, weights * ~positive)
    pairs = hits.sum() * misses.sum()
    return float(hits @ (misses.cumsum() - misses / 2) / pairs) if pairs else math.nan


def conformal_quantile(scores: Array, level: float) -> Array:
    """Along the first axis, the value that a new score stays at or below with chance `level`.

    The largest score stands in where there are too few to promise that (Vovk et al., 2005).
    """
    rank = min(math.ceil((len(scores) + 1) * level), len(scores)) - 1
    value: Array = np.partition(scores, rank, axis=0)[rank]
    return value
