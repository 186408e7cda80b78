"""A forecast's interval, whose width depends on the step, the window and the inputs ahead."""

from dataclasses import dataclass

import numpy as np

from ranvier_trainer.layers.base import Array, fitted
from ranvier_trainer.layers.network import Interval
from ranvier_trainer.layers.window import CLIP, WindowNormalisation

# The expected error stays within e to this power of the window's spread.
MAX_EXPONENT = 4.0
# Keeps the logarithm of a flat window's roughness finite.
CALM = 0.02


@dataclass(eq=False)
class StepInterval(Interval):
    """The expected error is the window's spread times e to a linear function of some signs."""

    window: WindowNormalisation
    season: int
    # (signs, targets, 1)
    weight: Array = fitted()
    # (features known ahead, targets)
    effects: Array = fitted()
    # These are (targets, horizon). The last two are the interval's reach, in expected errors.
    bias: Array = fitted()
    below: Array = fitted()
    above: Array = fitted()

    @property
    def changes(self) -> list[tuple[int, int]]:
        """How rough a window is shows in its latest changes: over how many steps, and how many."""
        lags = self.window.lags
        return [
            (apart, min(lags - apart, max(lags // 4, 8, 4 * apart)))
            for apart in sorted({1, self.season})
            if apart < lags
        ]

    def signs(self, features: Array, centre: Array) -> tuple[list[Array], Array]:
        """The spread's own size, the forecast's height and the roughness; and the spread."""
        own, level, spread, unit = self.window.normalise(features)
        height = (centre.swapaxes(1, 2) - level) / spread
        signs = [np.log(spread / unit), height.clip(-CLIP, CLIP)]
        for apart, count in self.changes:
            changes = np.abs(own[..., -count:] - own[..., -count - apart : -apart])
            signs.append(np.log(changes.mean(-1, keepdims=True) / spread + CALM))
        return signs, spread

    def expected_error(self, features: Array, centre: Array) -> Array:
        """(batch, targets, horizon)"""
        signs, spread = self.signs(features, centre)
        exponent = self.bias + sum(sign * w for sign, w in zip(signs, self.weight, strict=True))
        if ahead := self.window.ahead:
            coming = features[:, self.window.lags :][..., ahead].clip(-CLIP, CLIP)
            exponent = exponent + (coming @ self.effects).swapaxes(1, 2)
        return np.asarray(spread * np.exp(exponent.clip(-MAX_EXPONENT, MAX_EXPONENT)))

    def reach(self, features: Array, centre: Array) -> tuple[Array, Array]:
        error = self.expected_error(features, centre)
        return (error * self.below).swapaxes(1, 2), (error * self.above).swapaxes(1, 2)
