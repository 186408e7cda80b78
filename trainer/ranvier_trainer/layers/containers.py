"""Layers made of other layers."""

from dataclasses import dataclass, field

from numpy.random import Generator

from ranvier_trainer.layers.base import UNWANTED, Array, Backward, Layer


@dataclass(eq=False)
class Chain(Layer):
    """Each layer feeds the next."""

    layers: list[Layer] = field(default_factory=list)

    def initialize(self, x: Array, rng: Generator) -> None:
        for layer in self.layers:
            layer.initialize(x, rng)
            x = layer(x)

    def forward(self, x: Array, rng: Generator | None = None) -> tuple[Array, Backward]:
        passes = []
        for layer in self.layers:
            x, layer_backward = layer.forward(x, rng)
            passes.append(layer_backward)

        def backward(dy: Array, wanted: bool) -> Array:
            for index in range(len(passes) - 1, -1, -1):
                dy = passes[index](dy, wanted or index > 0)
            return dy

        return x, backward

    def __call__(self, x: Array) -> Array:
        for layer in self.layers:
            x = layer(x)
        return x


@dataclass(eq=False)
class Sum(Layer):
    """Every branch reads the same input, and their outputs, all of one shape, are added."""

    branches: list[Layer]

    def initialize(self, x: Array, rng: Generator) -> None:
        for branch in self.branches:
            branch.initialize(x, rng)

    def forward(self, x: Array, rng: Generator | None = None) -> tuple[Array, Backward]:
        outputs, passes = zip(*(branch.forward(x, rng) for branch in self.branches), strict=True)

        def backward(dy: Array, wanted: bool) -> Array:
            gradients = [each(dy, wanted) for each in passes]
            return sum(gradients[1:], gradients[0]) if wanted else UNWANTED

        return sum(outputs[1:], outputs[0]), backward


@dataclass(eq=False)
class Members(Layer):
    """The mean of networks that were trained apart."""

    members: list[Layer]

    def initialize(self, x: Array, rng: Generator) -> None:
        for member in self.members:
            member.initialize(x, rng)

    def __call__(self, x: Array) -> Array:
        outputs = [member(x) for member in self.members]
        mean: Array = sum(outputs[1:], outputs[0]) / len(outputs)
        return mean
