"""The layers that end a network."""

from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from ranvier_proto.errors import RanvierError
from ranvier_trainer.layers.base import Array, Layer


def softmax(z: Array) -> Array:
    p: Array = np.exp(z - z.max(axis=-1, keepdims=True))
    p /= p.sum(axis=-1, keepdims=True)
    return p


@dataclass(eq=False)
class Probabilistic(Layer):
    """(batch, classes) scores -> probabilities. One score gives two classes, by the logistic."""

    # Divides the scores; calibration sets it.
    temperature: float = 1.0
    scores: int = field(default=0, kw_only=True)

    def initialize(self, x: Array, rng: Generator) -> None:
        self.scores = x.shape[-1]

    def __call__(self, z: Array) -> Array:
        z = z / self.temperature
        return softmax(np.concatenate([np.zeros_like(z), z], axis=-1) if self.scores == 1 else z)


@dataclass(eq=False)
class Bounding(Layer):
    """(..., targets) -> `min(max(y, lower), upper)`. A side is None, a number, or one a target."""

    lower: float | list[float | None] | None = None
    upper: float | list[float | None] | None = None
    targets: int = field(default=0, kw_only=True)

    def initialize(self, x: Array, rng: Generator) -> None:
        self.targets = x.shape[-1]
        for low, high in self.limits():
            if low is not None and high is not None and not low < high:
                raise RanvierError(f"the lower bound {low:g} must be below the upper, {high:g}")

    def limits(self) -> list[tuple[float | None, float | None]]:
        lower, upper = (
            side if isinstance(side, list) else [side] * self.targets
            for side in (self.lower, self.upper)
        )
        if not len(lower) == len(upper) == self.targets:
            raise RanvierError(f"give one bound, or one for each of the {self.targets} targets")
        return list(zip(lower, upper, strict=True))

    def __call__(self, y: Array) -> Array:
        lower = np.array([-np.inf if low is None else low for low, _ in self.limits()], y.dtype)
        upper = np.array([np.inf if high is None else high for _, high in self.limits()], y.dtype)
        return y.clip(lower, upper)
