"""One-sided Shampoo (Gupta et al., 2018): steps that move every direction of a layer alike.

On tables it needs a third of the steps that AdamW needs. A matrix's step is its momentum, whitened
across the layer's neurons and scaled to a fixed size, as in Muon (Jordan et al., 2024).
"""

import numpy as np

from ranvier_trainer.layers.base import Array
from ranvier_trainer.layers.vector import ParameterVector
from ranvier_trainer.optimizers.stochastic import AdamW

# Narrower matrices, such as a last layer or an embedding, and all vectors are left to AdamW.
_MIN_NEURONS = 32
_ADAM_SHARE_OF_RATE = 0.3
# The root mean square of a matrix's step, in units of the rate.
_STEP_SIZE = 0.2
_MOMENTUM = 0.9
_STEPS_BETWEEN_REFRESHES = 20
_DAMPING = 0.03


def inverse_power(covariance: Array, power: float, damping: float) -> Array:
    """`(covariance / its mean eigenvalue + damping) ** -power`, for a symmetric matrix."""
    eigenvalues, vectors = np.linalg.eigh(covariance)
    relative = eigenvalues.clip(0) / (eigenvalues.mean() + 1e-30)
    result: Array = (vectors * (relative + damping) ** -power) @ vectors.T
    return result.astype(np.float32)


class Shampoo:
    def __init__(self, vector: ParameterVector) -> None:
        wide = [
            each
            for each in vector.parameters
            if each.value.ndim > 1 and each.value.shape[-1] >= _MIN_NEURONS
        ]
        size = sum(each.value.size for each in wide)
        self.matrices = [
            (each.value.reshape(shape), each.gradient.reshape(shape))
            for each in wide
            for shape in [(-1, each.value.shape[-1])]
        ]
        self.gradients = vector.gradients[:size]
        self.momentum = np.zeros_like(self.gradients)
        self.covariances = [np.zeros((value.shape[1],) * 2) for value, _ in self.matrices]
        self.whiteners = [np.eye(value.shape[1], dtype=np.float32) for value, _ in self.matrices]
        self.rest = AdamW(vector, slice(size, None))
        self.steps = 0

    def step(self, rate: float) -> None:
        self.steps += 1
        self.momentum += self.gradients
        self.momentum *= _MOMENTUM
        self.gradients += self.momentum  # Nesterov's look ahead.
        refresh = self.steps % _STEPS_BETWEEN_REFRESHES == 0 or self.steps in (2, 6)
        for index, (value, direction) in enumerate(self.matrices):
            if refresh and np.isfinite(product := direction.T @ direction).all():
                self.covariances[index] = self.covariances[index] / 2 + product
                self.whiteners[index] = inverse_power(self.covariances[index], 0.5, _DAMPING)
            step = direction @ self.whiteners[index]
            mean_square = float(np.vdot(step, step)) / step.size
            step *= rate * _STEP_SIZE / (mean_square**0.5 + 1e-20)
            value -= step
        if refresh:
            self.momentum[np.abs(self.momentum) < 1e-20] = 0  # Subnormal numbers are slow.
        self.rest.step(rate * _ADAM_SHARE_OF_RATE)
