"""The layers that end a network."""

from dataclasses import dataclass

import numpy as np

from ranvier_proto.errors import RanvierError
from ranvier_trainer.layers.base import Array, Layer


def softmax(z: Array) -> Array:
    p: Array = np.exp(z - z.max(axis=-1, keepdims=True))
    p /= p.sum(axis=-1, keepdims=True)
    return p


@dataclass(eq=False)
class Probabilistic(Layer):
    """(batch, classes) scores -> probabilities. One score stands for two classes, by the logistic.

    Calibration sets `temperature` and `shift`: the scores become `z / temperature + shift`.
    """

    temperature: float = 1.0
    shift: list[float] | None = None

    def __call__(self, z: Array) -> Array:
        z = z / np.float32(self.temperature)
        if self.shift:
            z = z + np.array(self.shift, np.float32)
        return softmax(np.concatenate([np.zeros_like(z), z], axis=-1) if z.shape[-1] == 1 else z)


@dataclass(eq=False)
class Bounding(Layer):
    """(..., targets) -> `min(max(y, lower), upper)`. A side is None, a number, or one a target."""

    lower: float | list[float | None] | None = None
    upper: float | list[float | None] | None = None

    def limits(self, targets: int) -> list[tuple[float | None, float | None]]:
        lower, upper = (
            side if isinstance(side, list) else [side] * targets for side in (self.lower, self.upper)
        )
        if len(lower) != targets or len(upper) != targets:
            raise RanvierError(f"bounds must be one number, or one for each of {targets} targets")
        for low, high in zip(lower, upper, strict=True):
            if low is not None and high is not None and not low < high:
                raise RanvierError(f"the lower bound {low:g} must be below the upper, {high:g}")
        return list(zip(lower, upper, strict=True))

    def __call__(self, y: Array) -> Array:
        limits = self.limits(y.shape[-1])
        lower = np.array([-np.inf if low is None else low for low, _ in limits], y.dtype)
        upper = np.array([np.inf if high is None else high for _, high in limits], y.dtype)
        return y.clip(lower, upper)
