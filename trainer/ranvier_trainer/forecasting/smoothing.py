"""Classical forecasts as weights on a window, for the linear path to start from.

They need few rows, having next to nothing to estimate, so a short series stays close to one.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np

from ranvier_trainer.forecasting.evidence import credence
from ranvier_trainer.forecasting.ridge import Rows
from ranvier_trainer.layers.base import Array

# Variances beside that of the noise: of the level's steps, of a slope that lasts the window, and of
# a season's change from one cycle to the next (None for no season).
_LEVEL = (0.003, 0.03, 0.2, 1, 10)
_SLOPE = (0, 0.01, 10)
_SEASON = (None, 0.01, 0.3, 3)
# The variance of what is unknown before the window is seen.
_VAGUE = 1e4
_MAX_LAGS = 400
_SCORED_VALUES = 20_000
# On a drift, which is fitted to the very rows that judge it.
_DRIFT_ODDS = 0.3
# What an error one step ahead says of the whole horizon, and the most that all such errors say.
_FIRST_STEP_WORTH, _MOST_HINTS = 0.25, 30


def classical_weights(rows: Rows, lags: int, season: int, forecasts: float) -> list[Array]:
    """Weights on the regressors of `LinearPath`, the most promising first.

    The first is an average of all, by their errors in so many independent `forecasts`. `lags` of
    the regressors are the target's own.
    """
    stride = rows.y.size // _SCORED_VALUES + 1
    x, y, counted = rows.x[::stride], rows.y[::stride], rows.counted[::stride]
    horizon, unit = y.shape[1], lags + 2

    def padded(weights: Array) -> Array:
        return np.pad(weights, [(lags - len(weights), x.shape[1] - lags), (0, 0)]).astype(x.dtype)

    def with_drift(weights: Array) -> Array:
        """For a trend that outlasts the window: each step's median error, in units."""
        errors, units = (y - x @ weights), x[:, [unit]]
        drifting = weights.copy()
        drifting[unit] = np.nanmedian(
            np.where(counted | ~counted.any(0), errors / units, np.nan), 0
        )
        drifting[unit] *= counted.any(0)
        return drifting

    naive = [padded(each) for each in _naive(lags, horizon, season)]
    steady = [*map(padded, _smoothers(min(lags, _MAX_LAGS), horizon, season)), *naive]
    rivals = [*steady, *map(with_drift, steady)]
    by_step = np.array([(np.abs(y - x @ each) * counted).sum(axis=0) for each in rivals])
    errors = by_step.sum(axis=1)
    odds = np.repeat([1, _DRIFT_ODDS], len(steady))
    # Errors one step ahead do not overlap, so even a short series has many.
    hints = min(_FIRST_STEP_WORTH * forecasts * (horizon - 1), _MOST_HINTS)
    shares = credence(errors, min(forecasts, len(x)), credence(by_step[:, 0], hints, odds))
    return [np.tensordot(shares, rivals, 1), steady[errors[: len(steady)].argmin()], *naive]


def _naive(lags: int, horizon: int, season: int) -> list[Array]:
    """The window mean, the last value and the last season."""
    steps, naive = np.arange(horizon), [np.zeros((lags, horizon))]
    for period in [1, season] if 1 < season <= lags else [1]:
        naive.append(np.zeros((lags, horizon)))
        naive[-1][lags - period + steps % period, steps] = 1
    return naive


def _smoothers(lags: int, horizon: int, season: int) -> Iterator[Array]:
    """The best forecasts under level, slope, season and noise (Harvey, 1989), in many mixtures."""
    past, every = np.arange(lags)[:, None], np.arange(lags + horizon)
    shared = np.minimum(past, every)
    in_phase = (past - every) % season == 0
    seasons = _SEASON if 1 < season <= lags else (None,)
    for level, slope, change in product(_LEVEL, _SLOPE, seasons):
        covariance = _VAGUE + (past == every) + level * shared + slope * past * every
        if change is not None:
            covariance += (in_phase - 1 / season) * (100 + change * shared / season)
        yield np.linalg.solve(covariance[:, :lags], covariance[:, lags:])
