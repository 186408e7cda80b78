"""Numeric embeddings: what lets a small network follow sharp changes, as trees do."""

from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from ranvier_trainer.layers.base import Array, Layer, fitted


def smooth_clip(s: Array) -> Array:
    """Near `s` for small values, and never beyond ±3 (Holzmüller et al., 2024)."""
    clipped: Array = s / np.sqrt(1 + s * s / 9)
    return clipped


@dataclass(eq=False)
class Bins(Layer):
    """(batch, numbers + others) -> (batch, ramps + numbers + others).

    Each of the first `numbers` inputs gets up to `count` ramps, which rise from 0 to 1 between
    neighbouring quantiles (Gorishniy et al., 2022), and is itself smoothly clipped.
    """

    numbers: int
    count: int = 16
    others: int = field(default=0, kw_only=True)
    # For each ramp: the input that it reads, where it starts, and 1 over its width.
    columns: Array = fitted()
    starts: Array = fitted()
    slopes: Array = fitted()

    def initialize(self, x: Array, rng: Generator) -> None:
        self.place(x, np.ones(self.numbers, bool))

    def place(self, x: Array, chosen: Array) -> None:
        """Set the ramps from a sample of the input, for the numbers marked in `chosen` only."""
        self.others = x.shape[1] - self.numbers
        edges = [
            _edges(x[:, column], self.count) if wanted else x[:0, column]
            for column, wanted in enumerate(chosen)
        ]
        self.columns = np.repeat(np.arange(self.numbers), [len(each[1:]) for each in edges])
        if len(self.columns):
            self.starts = np.concatenate([each[:-1] for each in edges])
            self.slopes = 1 / np.concatenate([np.diff(each) for each in edges]).clip(1e-12)

    def __call__(self, x: Array) -> Array:
        ramps = x.take(self.columns.astype(np.intp), axis=1)
        ramps -= self.starts
        ramps *= self.slopes
        parts = ramps.clip(0, 1, out=ramps), smooth_clip(x[:, : self.numbers]), x[:, self.numbers :]
        return np.concatenate(parts, axis=1)


def _edges(column: Array, count: int) -> Array:
    values, rows = np.unique(column, return_counts=True)
    if len(values) <= 2 or count < 2:
        return values[:0]
    if len(values) <= count + 1:
        return values
    # One common value, such as a zero in most rows, must not use up all the quantiles.
    mass = np.minimum(rows, len(column) / count / 4).cumsum()
    edges: Array = values[np.unique(np.searchsorted(mass, np.linspace(0, mass[-1], count + 1)))]
    return edges
