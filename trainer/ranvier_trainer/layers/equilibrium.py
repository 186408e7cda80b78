"""Feedback within a layer: every neuron feeds every other until their outputs settle."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ranvier_trainer.layers.activations import ACTIVATIONS, check_activation
from ranvier_trainer.layers.base import (
    UNWANTED,
    Array,
    Backward,
    Layer,
    Parameter,
    parameter,
    uniform,
)

# Each step shrinks the distance to the fixed point by at least this factor.
CONTRACTION = 0.6


@dataclass(eq=False)
class Equilibrium(Layer):
    """(batch, inputs) -> (batch, neurons): `h = activation(x @ weight + h @ W + bias)`, repeated.

    W is `feedback` with each column shrunk so that its absolute values sum to less than
    CONTRACTION. No activation is steeper than 1, so the iteration settles whatever is learned.
    """

    neurons: int
    activation: str = "tanh"
    steps: int = 16
    weight: Parameter = parameter()
    feedback: Parameter = parameter()
    bias: Parameter = parameter()

    def __post_init__(self) -> None:
        check_activation(self.activation)

    def initialize(self, x: Array, rng: Generator) -> None:
        self.weight = uniform(rng, (x.shape[-1], self.neurons), x.shape[-1])
        self.feedback = uniform(rng, (self.neurons, self.neurons), self.neurons**2)
        self.bias = Parameter(np.zeros(self.neurons))

    def forward(self, x: Array, rng: Generator | None = None) -> tuple[Array, Backward]:
        apply, back = ACTIVATIONS[self.activation]
        raw = self.feedback.value
        norm = 1 + np.abs(raw).sum(axis=0)
        feedback = raw * (CONTRACTION / norm)
        drive = x @ self.weight.value + self.bias.value
        states = [apply(drive.copy())]
        for _ in range(self.steps):
            states.append(apply(states[-1] @ feedback + drive))

        def backward(dy: Array, wanted: bool) -> Array:
            dz = back(dy, states[-1])
            d_drive, d_feedback = dz.copy(), np.zeros_like(feedback)
            for state in reversed(states[:-1]):
                d_feedback += state.T @ dz
                dz = back(dz @ feedback.T, state)
                d_drive += dz
            through_norm = np.sign(raw) * (d_feedback * feedback).sum(axis=0)
            self.feedback.gradient[:] = (CONTRACTION * d_feedback - through_norm) / norm
            self.weight.gradient[:] = x.T @ d_drive
            self.bias.gradient[:] = d_drive.sum(axis=0)
            return d_drive @ self.weight.value.T if wanted else UNWANTED

        return states[-1], backward
