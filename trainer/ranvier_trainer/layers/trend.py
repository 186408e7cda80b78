"""The linear path beside a network, which carries a trend beyond the training range."""

from dataclasses import dataclass

import numpy as np

from ranvier_trainer.layers.base import Array, Layer, fitted

# How far the trend is followed, in widths of the training range. Beyond lie typing errors.
_REACH = 2.0


@dataclass(eq=False)
class Trend(Layer):
    """(batch, inputs) -> (batch, targets): `clip(x, low, high) @ weight`."""

    low: Array = fitted()
    high: Array = fitted()
    weight: Array = fitted()

    def solve(self, x: Array, y: Array, numbers: int, weight: Array | None = None) -> None:
        """Fit by ridge regression, in which rows far out among the inputs count for less.

        Only the first `numbers` inputs keep their slopes: the others have no range to leave.
        """
        low, high = x.min(axis=0), x.max(axis=0)
        self.low, self.high = low - _REACH * (high - low), high + _REACH * (high - low)
        design = x.astype(np.float64)
        distance = np.abs(design[:, :numbers]).max(axis=1, keepdims=True)
        share = (10 / distance.clip(10)) ** 2 * (1 if weight is None else weight)
        design -= (design * share).sum(axis=0) / share.sum()
        weighted = design * share
        gram = weighted.T @ design
        ridge = np.diag(np.diag(gram) * min(x.shape[1] / len(x), 1.0) ** 2 + 1e-6)
        self.weight = np.linalg.solve(gram + ridge, weighted.T @ y).astype(np.float32)
        self.weight[numbers:] = 0

    def __call__(self, x: Array) -> Array:
        y: Array = x.clip(self.low, self.high) @ self.weight
        return y
