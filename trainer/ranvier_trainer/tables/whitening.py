"""Partly decorrelated inputs, for the time of training only.

Neighbouring ramps are nearly equal, so descent is slow to learn what sets them apart. The map is
linear, so afterwards it is folded into the first layer and costs the model nothing.
"""

import numpy as np

from ranvier_trainer.layers.base import Array, Layer
from ranvier_trainer.layers.perceptron import Perceptron
from ranvier_trainer.optimizers.shampoo import inverse_power

# Full whitening would be 0.5, and would give up the bias towards smooth functions.
_POWER = 0.2
_DAMPING = 0.1
_RAMP_SCALE = 0.5
# Wider inputs are only centred: the product would cost more than the network.
_MAX_WIDTH = 1024


class Whitening:
    def __init__(self, sample: Array, ramps: int, indices: int) -> None:
        """`sample` starts with `ramps` ramps, and ends with `indices` category indices."""
        self.width = sample.shape[1] - indices
        plain = sample[:, : self.width]
        self.mean = plain.mean(axis=0)
        self.matrix = None
        if 0 < self.width <= _MAX_WIDTH:
            scale = np.where(np.arange(self.width) < ramps, _RAMP_SCALE, 1).astype(np.float32)
            centred = (plain - self.mean) * scale
            whitener = inverse_power(centred.T @ centred, _POWER, _DAMPING)
            self.matrix = scale[:, None] * whitener

    def __call__(self, x: Array) -> Array:
        plain = x[:, : self.width] - self.mean
        if self.matrix is not None:
            plain = plain @ self.matrix
        return plain if self.width == x.shape[1] else np.hstack([plain, x[:, self.width :]])

    def fold_into(self, member: Layer) -> None:
        """Make a member that was trained on whitened inputs take the original ones."""
        first = next(part for _, part in member.walk() if isinstance(part, Perceptron))
        weight = first.weight.value[: self.width]
        if self.matrix is not None:
            weight[:] = self.matrix @ weight
        first.bias.value -= self.mean @ weight
