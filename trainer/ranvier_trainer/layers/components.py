"""Principal components."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ranvier_proto.errors import RanvierError
from ranvier_trainer.layers.base import Array, Backward, Layer, fitted


@dataclass(eq=False)
class PrincipalComponents(Layer):
    """(..., inputs) -> (..., components): `(x - mean) @ directions`."""

    # How many to keep or, below 1, the share of the variance that they must explain.
    components: float = 0.95
    mean: Array = fitted()
    directions: Array = fitted()

    def initialize(self, x: Array, rng: Generator) -> None:
        rows = x.reshape(-1, x.shape[-1]).astype(np.float64)
        if not 0 < self.components <= rows.shape[1] or self.components % 1 not in (
            0,
            self.components,
        ):
            raise RanvierError(
                f"components must be a share between 0 and 1, or a count up to the "
                f"{rows.shape[1]} inputs, not {self.components:g}"
            )
        mean = rows.mean(axis=0)
        variances, directions = np.linalg.eigh((rows - mean).T @ (rows - mean))
        count = int(self.components) or 1 + np.searchsorted(
            variances[::-1].cumsum(), self.components * variances.sum()
        )
        self.mean = mean.astype(np.float32)
        self.directions = directions[:, ::-1][:, :count].astype(np.float32)

    def forward(self, x: Array, rng: Generator | None = None) -> tuple[Array, Backward]:
        return (x - self.mean) @ self.directions, lambda dy, wanted: dy @ self.directions.T
