"""The auto-associative network's score."""

from dataclasses import dataclass

from numpy.random import Generator

from ranvier_proto.errors import RanvierError
from ranvier_trainer.layers.base import UNWANTED, Array, Backward, Layer


@dataclass(eq=False)
class Reconstruction(Layer):
    """(batch, inputs) -> (batch, 1): the mean squared error of `stack` in rebuilding its input."""

    stack: Layer

    def initialize(self, x: Array, rng: Generator) -> None:
        self.stack.initialize(x, rng)
        if (width := self.stack(x[:1]).shape[1]) != x.shape[1]:
            raise RanvierError(
                f"the stack must rebuild its {x.shape[1]} inputs, but its last layer has {width}"
            )

    def forward(self, x: Array, rng: Generator | None = None) -> tuple[Array, Backward]:
        rebuilt, stack_backward = self.stack.forward(x, rng)
        error = rebuilt - x

        def backward(dy: Array, wanted: bool) -> Array:
            d_error = error * (dy * (2 / x.shape[1]))
            dx = stack_backward(d_error, wanted)
            return dx - d_error if wanted else UNWANTED

        return (error * error).mean(axis=1, keepdims=True), backward
