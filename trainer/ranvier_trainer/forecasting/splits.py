"""Splitting by time: the same two moments cut every series."""

from typing import NamedTuple

import numpy as np

from ranvier_proto.errors import RanvierError
from ranvier_trainer.forecasting.grid import Grid, Span

_HELD_SHARE = 0.3
# Steps that validation and the backtest need between them.
_LEAST_HELD = 4


class Split(NamedTuple):
    # Sets the scaling and the weights.
    training: Span
    # Stops the training and calibrates the intervals.
    validation: Span
    # Chooses nothing.
    test: Span


def split_by_time(grid: Grid) -> Split:
    forecast = grid.layout.forecast
    horizon, history = forecast.horizon, forecast.min_history
    ticks, counts = np.unique(grid.ticks[grid.learnable.any(axis=1)], return_counts=True)
    if len(ticks) < horizon + _LEAST_HELD:
        raise RanvierError(
            f"training needs at least {history + horizon + _LEAST_HELD} steps with a target value "
            f"({history} of history, {horizon} ahead and {_LEAST_HELD} to test on), but the "
            f"longest series has {min(grid.lengths.max(), history + len(ticks))}; add rows, or "
            "lower --horizon or --lags"
        )
    by_share = int((counts[::-1].cumsum() <= _HELD_SHARE * counts.sum()).sum())
    # A short table gives up more, so that each held part spans a horizon.
    held = max(by_share, min(2 * horizon, len(ticks) // 2), _LEAST_HELD)
    held = min(held, len(ticks) - horizon)
    first, second = int(ticks[-held]), int(ticks[-max(held // 2, min(horizon, 2 * held // 3))])
    return Split(Span(stop=first), Span(first, second), Span(second))
