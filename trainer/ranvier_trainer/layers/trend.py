"""The linear path beside a network, which carries a trend beyond the training range."""

from dataclasses import dataclass

import numpy as np

from ranvier_trainer.layers.base import Array, Layer, fitted

# How far the trend is followed, in widths of the training range. Beyond lie typing errors.
_REACH = 2.0
# A tail is long if it runs past the middle 80% of the rows by this many times their range.
_LONG_TAIL = 2.0
# The share of the middle's slope that a long tail must show for the trend to follow it.
_KEPT_SLOPE = 0.7
# Penalties tried on the doubtful inputs, in units of the number of inputs.
_RIDGES = (0.1, 1.0, 10.0, 1000.0)
_LEAST_RIDGE = 1e-9


@dataclass(eq=False)
class Trend(Layer):
    """(batch, inputs) -> (batch, targets): `clip(x, low, high) @ weight`."""

    low: Array = fitted()
    high: Array = fitted()
    weight: Array = fitted()

    def solve(self, x: Array, y: Array, trusted: Array, weight: Array | None = None) -> None:
        """`trusted` says, for each numeric input, whether it is spared the ridge penalty.

        The inputs after those have no range to leave, so they are allowed for but keep no slope.
        """
        low, high = x.min(axis=0), x.max(axis=0)
        self.low, self.high = low - _REACH * (high - low), high + _REACH * (high - low)
        self.weight = _ridge(x, y, trusted, weight)
        residuals = y - x @ self.weight
        columns = np.flatnonzero(trusted).tolist()
        stopped = [self._stop_at_flat_tails(x, residuals, column) for column in columns]
        if any(stopped):
            self.weight = _ridge(x.clip(self.low, self.high), y, trusted, weight)
        self.weight[len(trusted) :] = 0

    def _stop_at_flat_tails(self, x: Array, residuals: Array, column: int) -> bool:
        """In a skewed input, or one with stray values, a line would be far off in the tail."""
        values = x[:, column].astype(np.float64)
        low, high = np.quantile(values, [0.1, 0.9])
        tails = (values - low).clip(max=0), (values - high).clip(min=0)
        is_long = [np.abs(tail).max() > _LONG_TAIL * (high - low) > 0 for tail in tails]
        if not any(is_long):
            return False
        parts = np.column_stack([values.clip(low, high), *tails])
        parts -= parts.mean(axis=0)
        scale = parts.std(axis=0)[:, None] + 1e-30
        middle, *outer = (
            np.linalg.lstsq(parts / scale.T, residuals)[0] / scale + self.weight[column]
        )
        is_flat = (np.array(outer) @ middle < _KEPT_SLOPE * middle @ middle) & is_long
        if is_flat[0]:
            self.low[column] = low
        if is_flat[1]:
            self.high[column] = high
        return bool(is_flat.any())

    def __call__(self, x: Array) -> Array:
        y: Array = x.clip(self.low, self.high) @ self.weight
        return y


def _ridge(x: Array, y: Array, trusted: Array, weight: Array | None) -> Array:
    """The slopes, under the penalty that generalised cross-validation prefers."""
    rows, inputs = x.shape
    share = np.ones((rows, 1)) * (1 if weight is None else weight)
    x, y = ((each - (share.T @ each) / share.sum()) * np.sqrt(share) for each in (x, y))
    gram, moments = x.T @ x, x.T @ y
    doubtful = np.pad(~trusted, (0, inputs - len(trusted)))

    def fit(ridge: float, trusted_ridge: float) -> tuple[float, float, Array]:
        penalty = np.where(doubtful, ridge * inputs / rows, trusted_ridge)
        inverse = np.linalg.inv(gram + np.diag(np.diag(gram) * penalty + 1e-6))
        slopes = inverse @ moments
        spare = max(rows - 1 - np.sum(inverse * gram), 1e-3)
        return np.sum((y - x @ slopes) ** 2) / spare**2, ridge, slopes.astype(np.float32)

    usual = min(inputs / rows, 1.0) ** 2
    ridges = _RIDGES if doubtful.any() else _RIDGES[:1]
    error, ridge, slopes = min((fit(each, usual) for each in ridges), key=lambda each: each[0])
    if rows > 10 * inputs:
        # The target may hang on the small difference of two inputs, such as a meter's readings.
        freer_error, _, freer = fit(ridge, _LEAST_RIDGE)
        return freer if freer_error < 0.8 * error else slopes
    return slopes
