"""Causal convolution over time, with dilation as in WaveNet (van den Oord et al., 2016)."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ranvier_proto.errors import RanvierError
from ranvier_trainer.layers.activations import ACTIVATIONS, check_activation
from ranvier_trainer.layers.base import UNWANTED, Array, Backward, Parameter, parameter, uniform
from ranvier_trainer.layers.sequence import SequenceLayer


@dataclass(eq=False)
class Convolution(SequenceLayer):
    """Each step combines itself and `width - 1` earlier ones, `dilation` apart.

    Steps before the first count as zero.
    """

    width: int = 3
    dilation: int = 1
    activation: str = "relu"
    # (neurons, features, width), as in ONNX.
    weight: Parameter = parameter()
    bias: Parameter = parameter()

    def __post_init__(self) -> None:
        super().__post_init__()
        check_activation(self.activation)
        if min(self.width, self.dilation) < 1:
            raise RanvierError("a convolution's width and dilation must be at least 1")

    @property
    def padding(self) -> int:
        return (self.width - 1) * self.dilation

    def initialize(self, x: Array, rng: Generator) -> None:
        features = self.features_of(x)
        self.weight = uniform(rng, (self.neurons, features, self.width), features * self.width)
        self.bias = Parameter(np.zeros(self.neurons))

    def forward(self, x: Array, rng: Generator | None = None) -> tuple[Array, Backward]:
        batch, steps, features = x.shape
        padded = np.zeros((batch, self.padding + steps, features), x.dtype)
        padded[:, self.padding :] = x
        first = 0 if self.sequences else steps - 1
        taps = [slice(first + at, steps + at) for at in range(0, self.padding + 1, self.dilation)]
        rows = np.concatenate([padded[:, tap] for tap in taps], -1).reshape(
            -1, self.width * features
        )
        kernel = self.weight.value.T.reshape(-1, self.neurons)
        apply, back = ACTIVATIONS[self.activation]
        y = apply(rows @ kernel + self.bias.value)

        def backward(dy: Array, wanted: bool) -> Array:
            dz = back(dy.reshape(y.shape), y)
            self.weight.gradient[:] = (rows.T @ dz).reshape(self.width, features, -1).T
            self.bias.gradient[:] = dz.sum(0)
            if not wanted:
                return UNWANTED
            d_rows = (dz @ kernel.T).reshape(batch, -1, self.width, features)
            d_padded = np.zeros_like(padded)
            for index, tap in enumerate(taps):
                d_padded[:, tap] += d_rows[:, :, index]
            return d_padded[:, self.padding :]

        return y.reshape(batch, steps, -1) if self.sequences else y, backward
