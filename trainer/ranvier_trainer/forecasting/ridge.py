"""Ridge regression whose penalties are judged by forecasting later rows from earlier ones."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from ranvier_trainer.forecasting.evidence import clearly_positive, credence
from ranvier_trainer.layers.base import Array

# A position for each dial -> each regressor's penalty, as a share of its own energy, and the
# weights (regressors, outputs) that the penalties pull towards.
Recipe: TypeAlias = Callable[[Sequence[int]], tuple[Array, Array]]

# Each fold is scored on the rows between two of these shares, after fitting on those before.
_FOLD_EDGES = (0.4, 0.6, 0.8, 1.0)
_STRETCHES = 4
_SCORED_VALUES = 100_000
_REWEIGHTINGS = 3
_MAX_BLENDED = 12
# On the plainest setting against all others, since the best of many tries flatters itself.
_PLAIN_ODDS = 2.0


class Dial(NamedTuple):
    positions: int
    start: int = 0
    # Whether it stays at 0 unless another position is clearly better.
    cautious: bool = False


class Rows(NamedTuple):
    """In order of time."""

    # (rows, regressors)
    x: Array
    # (rows, outputs): the outcomes, and which of them count.
    y: Array
    counted: Array
    ticks: Array


class Ridge:
    """If `robust`, rows are reweighted so as to lower the absolute error, not the squared.

    `forecasts` is how many independent ones the rows amount to.
    """

    def __init__(self, rows: Rows, horizon: int, forecasts: float, robust: bool) -> None:
        self._x, self._y, self._ticks = np.ascontiguousarray(rows.x), rows.y, rows.ticks
        self._counted = rows.counted.astype(np.float32)
        self._horizon, self._robust = horizon, robust
        self._scored = forecasts * (1 - _FOLD_EDGES[0])

    def fit(self, recipe: Recipe, dials: Sequence[Dial], start: Array) -> Array:
        """The weights. `start` is a first guess at them, or zeros.

        Where the rows are too few to tell settings apart, the likely ones are averaged, with the
        benefit of the doubt for the plainest: every dial at 0.
        """
        if not start.any():
            start = self._solve([(1.0, *recipe([dial.start for dial in dials]))], start)
        errors = self._search(recipe, dials, start)
        ranked = sorted(errors, key=errors.__getitem__)[:_MAX_BLENDED]
        odds = np.r_[_PLAIN_ODDS, np.full(len(ranked), 1 / len(ranked))]
        ranked.insert(0, (0,) * len(dials))
        shares = credence(np.array([errors[each] for each in ranked]), self._scored, odds)
        likely = [(shares[at], ranked[at]) for at in (-shares).argsort() if shares[at] > 0.01]
        total = sum(odd for odd, _ in likely)
        return self._solve([(odd / total, *recipe(each)) for odd, each in likely], start)

    def _weighted(self, weights: Array) -> tuple[Array, Array]:
        """The rows, weighted by their errors under `weights`, which also fill unseen outputs."""
        fitted = self._x @ weights.astype(np.float32)
        errors = (self._y - fitted) * self._counted
        seen = self._counted.sum(axis=1, keepdims=True)
        size = np.abs(errors).sum(axis=1, keepdims=True) / np.maximum(seen, 1)
        usual = float(np.quantile(size, 0.75)) + 1e-9
        # A squared loss also needs shelter from a jump out of a flat window.
        least = 0.1 * usual if self._robust else 30 * usual + 1
        root = np.sqrt(seen / np.maximum(size, least))
        root /= root.max() + 1e-30
        return (self._x * root).astype(np.float64), ((fitted + errors) * root).astype(np.float64)

    def _solve(self, blend: list[tuple[float, Array, Array]], weights: Array) -> Array:
        for left in reversed(range(_REWEIGHTINGS)):
            x, y = self._weighted(weights)
            gram, cross = x.T @ x, x.T @ y
            solutions = [
                _penalised(gram, cross, penalties * gram.diagonal(), prior)
                for _, penalties, prior in (blend[:1] if left else blend)
            ]
            weights = solutions[0]
        return np.asarray(np.tensordot([share for share, _, _ in blend], solutions, 1))

    def _search(
        self, recipe: Recipe, dials: Sequence[Dial], start: Array
    ) -> dict[tuple[int, ...], float]:
        """Turn one dial at a time. Returns the errors of settings around the best."""
        x, y = self._weighted(start)
        folds, energy = self._folds(x, y), np.einsum("ij,ij->j", x, x)
        tried: dict[tuple[int, ...], Array] = {}

        def errors(positions: tuple[int, ...]) -> Array:
            if positions not in tried:
                penalties, prior = recipe(positions)
                fits = [(_penalised(g, c, penalties * energy, prior), at) for g, c, at in folds]
                tried[positions] = np.concatenate([self._errors(*fit) for fit in fits])
            return tried[positions]

        best, plainest = tuple(dial.start for dial in dials), (0,) * len(dials)
        # Stretches that are shorter than a horizon repeat each other's evidence.
        bar = 2.5 * np.sqrt(max(len(errors(plainest)) / self._scored, 1))
        for at, dial in [*enumerate(dials)] * 2:
            options = [(*best[:at], each, *best[at + 1 :]) for each in range(dial.positions)]
            best = min(options, key=lambda each: errors(each).sum())
            if dial.cautious and not clearly_positive(errors(options[0]) - errors(best), bar):
                best = options[0]
        fixed = [at for at, dial in enumerate(dials) if dial.cautious]
        return {
            positions: float(each.sum())
            for positions, each in tried.items()
            if positions == plainest or all(positions[at] == best[at] for at in fixed)
        }

    def _folds(self, x: Array, y: Array) -> list[tuple[Array, Array, slice]]:
        """For each, the sums of products of the earlier rows, and the later rows."""
        gram, cross = np.zeros((x.shape[1],) * 2), np.zeros((x.shape[1], y.shape[1]))
        folds, done = [], 0
        for first, stop in pairwise(int(len(x) * share) for share in _FOLD_EDGES):
            if first < stop:
                clear = int(self._ticks.searchsorted(self._ticks[first] - self._horizon, "right"))
                new = slice(done, done := max(clear, first // 2))
                gram, cross = gram + x[new].T @ x[new], cross + x[new].T @ y[new]
                stride = (stop - first) * y.shape[1] // _SCORED_VALUES + 1
                folds.append((gram, cross, slice(first, stop, stride)))
        return folds

    def _errors(self, weights: Array, rows: slice) -> Array:
        """Summed over each of a few stretches of time."""
        errors = (self._x[rows] @ weights.astype(np.float32) - self._y[rows]) * self._counted[rows]
        losses = (np.abs(errors) if self._robust else errors * errors).sum(axis=1)
        return np.bincount(np.arange(len(losses)) * _STRETCHES // len(losses), losses)


def _penalised(gram: Array, cross: Array, penalties: Array, prior: Array) -> Array:
    """A penalty of NaN, or a regressor without energy, holds a weight at its prior."""
    free = np.flatnonzero(penalties > 0)
    rows = gram[free]
    system = rows[:, free] + np.diag(penalties[free] + 1e-12 * gram.diagonal().max())
    weights = prior.astype(np.float64)
    weights[free] += np.linalg.solve(system, cross[free] - rows @ weights)
    return weights
