"""Finding the few values that lie far beyond all others, as typing errors and error codes do."""

import numpy as np
from numpy.typing import NDArray

_MOST_STRAYS = 5
# A stray lies beyond the other values by this many times their whole range.
_GAP = 4


def range_without_strays(values: NDArray[np.float64]) -> tuple[float, float]:
    ordered = np.sort(values[~np.isnan(values)])
    most = min(_MOST_STRAYS, len(ordered) // 50)
    if not most or ordered[most] == ordered[-1 - most]:
        return -np.inf, np.inf
    lows, highs = ordered[most::-1], ordered[-1 - most :]
    return -_before_gap(-lows, -highs[0]), _before_gap(highs, lows[0])


def _before_gap(rising: NDArray[np.float64], other_end: float) -> float:
    gaps = np.diff(rising) > _GAP * (rising[:-1] - other_end)
    return float(rising[gaps.argmax() if gaps.any() else -1])
