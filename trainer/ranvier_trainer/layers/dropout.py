"""Dropout (Srivastava et al., 2014)."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ranvier_proto.errors import RanvierError
from ranvier_trainer.layers.base import Array, Backward, Layer


@dataclass(eq=False)
class Dropout(Layer):
    """Zeroes a share of its inputs while training, and scales up the rest. Otherwise nothing."""

    rate: float

    def __post_init__(self) -> None:
        if not 0 <= self.rate < 0.99:
            raise RanvierError(f"dropout must be at least 0 and below 0.99, not {self.rate}")

    def forward(self, x: Array, rng: Generator | None = None) -> tuple[Array, Backward]:
        if rng is None:
            return x, lambda dy, wanted: dy
        # One random byte a value, at a tenth of the cost of random floats.
        noise = rng.bit_generator.random_raw((x.size + 7) // 8).view(np.uint8)[: x.size]
        cut = round(self.rate * 256)
        mask = (noise.reshape(x.shape) >= cut).astype(x.dtype)
        mask *= 256 / (256 - cut)
        return x * mask, lambda dy, wanted: dy * mask
