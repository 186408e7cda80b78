"""The linear path beside a network, which carries a trend beyond the training range."""

from dataclasses import dataclass

import numpy as np

from ranvier_trainer.layers.base import Array, Layer, fitted

# How far the trend is followed, in widths of the training range. Beyond lie typing errors.
_REACH = 2.0
# Scaled inputs beyond this make their row count for less.
_FAR = 10.0
# Penalties tried on the doubtful inputs, in units of the number of inputs.
_RIDGES = (0.1, 1.0, 10.0, 1000.0)


@dataclass(eq=False)
class Trend(Layer):
    """(batch, inputs) -> (batch, targets): `clip(x, low, high) @ weight`."""

    low: Array = fitted()
    high: Array = fitted()
    weight: Array = fitted()

    def solve(self, x: Array, y: Array, trusted: Array, weight: Array | None = None) -> None:
        """Fit by ridge regression, with the penalty that generalised cross-validation prefers.

        `trusted` says, for each numeric input, whether it is spared that penalty. The inputs after
        those have no range to leave, so they are allowed for but keep no slope.
        """
        low, high = x.min(axis=0), x.max(axis=0)
        self.low, self.high = low - _REACH * (high - low), high + _REACH * (high - low)
        numbers, (rows, inputs) = len(trusted), x.shape
        distance = np.abs(x[:, :numbers]).max(axis=1, keepdims=True).astype(np.float64)
        share = (_FAR / distance.clip(_FAR)) ** 2 * (1 if weight is None else weight)
        x, y = ((each - (share.T @ each) / share.sum()) * np.sqrt(share) for each in (x, y))
        gram, moments = x.T @ x, x.T @ y
        doubtful = np.pad(~trusted, (0, inputs - numbers))
        lowest = np.inf
        for ridge in _RIDGES if doubtful.any() else _RIDGES[:1]:
            penalty = np.where(doubtful, ridge * inputs / rows, min(inputs / rows, 1.0) ** 2)
            inverse = np.linalg.inv(gram + np.diag(np.diag(gram) * penalty + 1e-6))
            slopes = inverse @ moments
            spare = max(rows - 1 - np.sum(inverse * gram), 1e-3)
            if (error := np.sum((y - x @ slopes) ** 2) / spare**2) < lowest:
                lowest, self.weight = error, slopes.astype(np.float32)
        self.weight[numbers:] = 0

    def __call__(self, x: Array) -> Array:
        y: Array = x.clip(self.low, self.high) @ self.weight
        return y
