"""A whole model: everything between the raw input and the named outputs."""

from dataclasses import dataclass

import numpy as np

from ranvier_trainer.layers.base import Array, Layer
from ranvier_trainer.layers.containers import Chain, Members, Sum
from ranvier_trainer.layers.scaling import Scaling
from ranvier_trainer.layers.vector import ParameterVector

_CHUNK_VALUES = 1 << 16


@dataclass(eq=False)
class Interval(Layer):
    """How far an interval reaches on each side of the prediction, before unscaling."""

    def reach(self, features: Array, centre: Array) -> tuple[Array, Array]:
        """Distances below and above `centre` (the body's output), given the front's output."""
        raise NotImplementedError


@dataclass(eq=False)
class Network(Layer):
    # Fixed layers that prepare the raw input, the trainable part, and fixed layers that finish.
    front: Chain
    body: Layer
    back: Chain
    # The name of the main output.
    output: str = "prediction"
    interval: Interval | None = None
    # A fixed widening of the body's input, and a fixed path around both, added to their output.
    expansion: Layer | None = None
    shortcut: Layer | None = None

    @property
    def scaling(self) -> Scaling:
        return next(layer for layer in self.front.layers if isinstance(layer, Scaling))

    @property
    def members(self) -> list[Layer]:
        return self.body.members if isinstance(self.body, Members) else [self.body]

    @property
    def layers(self) -> list[Layer]:
        """The stack from input to output."""
        middle = self.body.layers if isinstance(self.body, Chain) else [self.body]
        middle = [self.expansion, *middle] if self.expansion else middle
        middle = [Sum([self.shortcut, Chain(middle)])] if self.shortcut else middle
        return [*self.front.layers, *middle, *self.back.layers]

    def centre(self, features: Array) -> Array:
        """From the front's output to the back's input."""
        centre = self.body(self.expansion(features) if self.expansion else features)
        return centre + self.shortcut(features) if self.shortcut else centre

    def vector(self) -> Array:
        """All trainable parameters. Writing to this array changes the network."""
        return ParameterVector(self.body).values

    def outputs(self, x: Array) -> dict[str, Array]:
        """What the exported graph gives for the same input, the main output first."""
        parts = [self._outputs(chunk) for chunk in chunks(x)]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _outputs(self, x: Array) -> dict[str, Array]:
        features = self.front(x)
        centre = self.centre(features)
        outputs = {self.output: self.back(centre)}
        if self.interval:
            below, above = self.interval.reach(features, centre)
            outputs |= {"lower": self.back(centre - below), "upper": self.back(centre + above)}
        return outputs

    def __call__(self, x: Array) -> Array:
        return self.outputs(x)[self.output]


def chunks(x: Array, like: Array | None = None) -> list[Array]:
    """`x` in pieces along its first axis, small enough that wide layers stay cheap in memory."""
    rows = min(max(_CHUNK_VALUES * len(x) // max((x if like is None else like).size, 1), 32), 1024)
    return [x[start : start + rows] for start in range(0, len(x), rows)]
