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
    # (3, targets, 1): the weights of the three `signs`.
    weight: Array = fitted()
    # (features known ahead, targets)
    effects: Array = fitted()
    # These are (targets, horizon). The last two are the interval's reach, in expected errors.
    bias: Array = fitted()
    below: Array = fitted()
    above: Array = fitted()

    @property
    def recent(self) -> int:
        """How many of the latest changes show how rough the series is now."""
        return min(self.window.lags - 1, max(self.window.lags // 4, 8))

    def signs(self, features: Array, centre: Array) -> tuple[list[Array], Array]:
        """Roughness, the spread's own size, and the forecast's height; and the spread."""
        own, level, spread, unit = self.window.normalise(features)
        roughness = spread
        if self.recent:
            changes = own[..., -self.recent :] - own[..., -self.recent - 1 : -1]
            roughness = np.abs(changes).mean(-1, keepdims=True)
        height = (centre.swapaxes(1, 2) - level) / spread
        return [
            np.log(roughness / spread + CALM),
            np.log(spread / unit),
            height.clip(-CLIP, CLIP),
        ], spread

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
