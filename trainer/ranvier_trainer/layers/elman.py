"""The simple recurrent layer (Elman, 1990)."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ranvier_trainer.layers.base import UNWANTED, Array, Backward, Parameter, uniform
from ranvier_trainer.layers.sequence import Recurrent


@dataclass(eq=False)
class Elman(Recurrent):
    """h = tanh(weight @ x + feedback @ h + bias), from a state of zero."""

    def initialize(self, x: Array, rng: Generator) -> None:
        features, n = self.features_of(x), self.neurons
        self.weight = uniform(rng, (n, features), features, gain=0.5)
        # Just short of orthogonal, so that a state neither dies at once nor grows.
        self.feedback = Parameter(0.8 * np.linalg.qr(rng.standard_normal((n, n)))[0])
        self.bias = Parameter(np.zeros(n))

    def forward(self, x: Array, rng: Generator | None = None) -> tuple[Array, Backward]:
        weights = self.joined_weights()
        tape = self.start_tape(np.empty((x.shape[1] + 1, weights.shape[1], len(x)), x.dtype), x)
        states = tape[1:, -self.neurons :]
        for inputs, state in zip(tape, states, strict=False):
            np.tanh(weights @ inputs, out=state)

        def backward(dy: Array, wanted: bool) -> Array:
            dh, by_step = self.arriving(dy)
            dz = 1 - states * states
            for t in range(len(dz) - 1, -1, -1):
                dz[t] *= dh
                dh = self.feedback.value.T @ dz[t]
                if by_step is not None and t:
                    dh += by_step[t - 1]
            self.set_gradients((dz @ tape[:-1].swapaxes(1, 2)).sum(0))
            return (self.weight.value.T @ dz).transpose(2, 0, 1) if wanted else UNWANTED

        return self.output_from(tape), backward
