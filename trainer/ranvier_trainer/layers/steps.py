"""Layers that answer for every step ahead at once."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ranvier_trainer.layers.base import UNWANTED, Array, Backward, Layer, Parameter, parameter
from ranvier_trainer.layers.perceptron import Perceptron


@dataclass(eq=False)
class Flatten(Layer):
    """(batch, steps, features) -> (batch, steps * features), for perceptrons that read a window."""

    def forward(self, x: Array, rng: Generator | None = None) -> tuple[Array, Backward]:
        return x.reshape(len(x), -1), lambda dy, wanted: dy.reshape(x.shape)


@dataclass(eq=False)
class StepsAhead(Layer):
    """(batch, horizon * targets) -> (batch, horizon, targets)."""

    horizon: int
    targets: int

    def forward(self, x: Array, rng: Generator | None = None) -> tuple[Array, Backward]:
        return x.reshape(-1, self.horizon, self.targets), lambda dy, wanted: dy.reshape(x.shape)


@dataclass(eq=False)
class StepDecoder(Layer):
    """(batch, past + ahead) -> (batch, horizon, targets).

    `past` holds `patches` groups of consecutive steps, which `encoder` reads one group at a time
    (as in PatchTST, Nie et al., 2023). `ahead` holds `width` features for each step ahead. Its
    state gives all steps directly, and also meets each step's own features in a hidden layer that
    the steps share (as in TiDE, Das et al., 2023).
    """

    horizon: int
    width: int
    patches: int
    encoder: Layer
    # From the state to horizon * targets outputs, and to the hidden layer.
    direct: Perceptron
    context: Perceptron
    # From a step's features to the hidden layer, and from there to the targets.
    step: Perceptron
    output: Perceptron
    # (horizon, hidden): tells the hidden layer which step it is at.
    positions: Parameter = parameter()

    def _split(self, x: Array) -> tuple[Array, Array]:
        at = x.shape[1] - self.horizon * self.width
        past, ahead = x[:, :at], x[:, at:]
        return past.reshape(len(x), self.patches, -1), ahead.reshape(len(x), self.horizon, -1)

    def initialize(self, x: Array, rng: Generator) -> None:
        past, ahead = self._split(x)
        self.encoder.initialize(past, rng)
        state = self.encoder(past)
        self.direct.initialize(state, rng)
        self.context.initialize(state, rng)
        self.step.initialize(ahead, rng)
        self.output.initialize(self.context(state), rng)
        self.positions = Parameter(np.zeros((self.horizon, self.context.neurons)))

    def forward(self, x: Array, rng: Generator | None = None) -> tuple[Array, Backward]:
        past, ahead = self._split(x)
        state, encoder_back = self.encoder.forward(past, rng)
        direct, direct_back = self.direct.forward(state)
        context, context_back = self.context.forward(state)
        steps, step_back = self.step.forward(ahead)
        hidden = steps + context[:, None]
        hidden += self.positions.value
        y, output_back = self.output.forward(np.maximum(hidden, 0, out=hidden))

        def backward(dy: Array, wanted: bool) -> Array:
            dz = output_back(dy, True) * (hidden > 0)
            self.positions.gradient[:] = dz.sum(0)
            d_state = context_back(np.ones(self.horizon, dz.dtype) @ dz, True)
            d_state += direct_back(dy.reshape(direct.shape), True)
            parts = encoder_back(d_state, wanted), step_back(dz, wanted)
            return np.hstack([part.reshape(len(x), -1) for part in parts]) if wanted else UNWANTED

        return y + direct.reshape(y.shape), backward
