"""How much to believe a difference in error, given how few forecasts are independent.

Forecasts from neighbouring origins share most of their error, so a series holds about one
independent forecast for each horizon of its length.
"""

import numpy as np

from ranvier_trainer.layers.base import Array


def clearly_positive(gains: Array, errors: float = 2.5) -> bool:
    """Whether the mean of independent gains lies so many standard errors above zero."""
    return len(gains) > 1 and bool(gains.mean() > errors * gains.std(ddof=1) / np.sqrt(len(gains)))


def credence(errors: Array, forecasts: float, odds: Array | float = 1.0) -> Array:
    """Each rival's probability, from its total error in so many forecasts and its prior odds.

    Averaging by these picks the best where the evidence is strong, and hedges where it is not.
    """
    errors = np.asarray(errors, np.float64) + 1e-30
    odds = odds * (errors / errors.min()) ** -forecasts
    return np.asarray(odds / np.sum(odds))
