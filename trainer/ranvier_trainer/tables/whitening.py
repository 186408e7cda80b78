"""Partly decorrelated inputs, for the time of training only.

Neighbouring ramps are nearly equal, so descent is slow to learn what sets them apart. The map is
linear, so afterwards it is folded into the first layer and costs the model nothing.
"""

import numpy as np

from ranvier_trainer.layers.base import Array, Layer
from ranvier_trainer.layers.perceptron import first_perceptron
from ranvier_trainer.optimizers.shampoo import inverse_power

# Full whitening would be 0.5, and would give up the bias towards smooth functions.
_POWER = 0.2
_DAMPING = 0.1
# Wider inputs are only centred and scaled: the product would cost more than the network.
_MAX_WIDTH = 1024


class Whitening:
    def __init__(self, sample: Array, scale: Array) -> None:
        """`scale` is how much say each input starts with. Any inputs after those pass unchanged."""
        self.width, self.scale = len(scale), scale.astype(np.float32)
        self.mean = sample[:, : self.width].mean(axis=0)
        self.matrix = None
        if 0 < self.width <= _MAX_WIDTH:
            centred = (sample[:, : self.width] - self.mean) * self.scale
            self.matrix = self.scale[:, None] * inverse_power(centred.T @ centred, _POWER, _DAMPING)

    def __call__(self, x: Array) -> Array:
        plain = x[:, : self.width] - self.mean
        plain = plain * self.scale if self.matrix is None else plain @ self.matrix
        return plain if self.width == x.shape[1] else np.hstack([plain, x[:, self.width :]])

    def fold_into(self, member: Layer) -> None:
        """Make a member that was trained on whitened inputs take the original ones."""
        first = first_perceptron(member)
        weight = first.weight.value[: self.width]
        weight[:] = self.scale[:, None] * weight if self.matrix is None else self.matrix @ weight
        first.bias.value -= self.mean @ weight
