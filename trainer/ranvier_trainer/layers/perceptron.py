"""The dense layer."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ranvier_proto.errors import RanvierError
from ranvier_trainer.layers.activations import ACTIVATIONS, check_activation, logistic
from ranvier_trainer.layers.base import (
    UNWANTED,
    Array,
    Backward,
    Layer,
    Parameter,
    parameter,
    uniform,
)


@dataclass(eq=False)
class Perceptron(Layer):
    """(..., inputs) -> (..., neurons): `activation(x @ weight + bias)`.

    The `threshold` activation gives 1 where the combination reaches `threshold`, else 0. It has no
    useful derivative, so training uses that of the logistic function in its place.
    """

    neurons: int
    activation: str = "linear"
    threshold: float = 0.0
    # The scale of the starting weights; 0 suits a last layer.
    gain: float = 1.0
    weight: Parameter = parameter()
    bias: Parameter = parameter()

    def __post_init__(self) -> None:
        check_activation(self.activation, "threshold")
        if self.neurons < 1:
            raise RanvierError(f"a layer needs at least 1 neuron, not {self.neurons}")

    def initialize(self, x: Array, rng: Generator) -> None:
        self.weight = uniform(rng, (x.shape[-1], self.neurons), x.shape[-1], self.gain)
        self.bias = Parameter(np.zeros(self.neurons))

    def forward(self, x: Array, rng: Generator | None = None) -> tuple[Array, Backward]:
        rows = x.reshape(-1, x.shape[-1])
        z = rows @ self.weight.value
        z += self.bias.value
        if self.activation == "threshold":
            y = (z >= self.threshold).astype(z.dtype)
            back, slope_at = ACTIVATIONS["logistic"].back, logistic(z - self.threshold)
        else:
            apply, back = ACTIVATIONS[self.activation]
            y = slope_at = apply(z)

        def backward(dy: Array, wanted: bool) -> Array:
            dz = back(dy.reshape(y.shape), slope_at)
            np.matmul(rows.T, dz, out=self.weight.gradient)
            # BLAS sums columns several times faster than `sum` does.
            np.matmul(np.ones(len(dz), dz.dtype), dz, out=self.bias.gradient)
            return np.dot(dz, self.weight.value.T).reshape(x.shape) if wanted else UNWANTED

        return y.reshape(*x.shape[:-1], self.neurons), backward


def first_perceptron(stack: Layer) -> Perceptron:
    return next(part for _, part in stack.walk() if isinstance(part, Perceptron))
