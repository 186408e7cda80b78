"""From scaled columns, with their blanks and category indices, to plain numbers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from ranvier_trainer.layers.base import (
    UNWANTED,
    Array,
    Backward,
    Layer,
    Parameter,
    fitted,
    parameter,
)

# Far beyond any scaled value, and small enough to square in float32.
WIDE_CLIP = 1e15


@dataclass(eq=False)
class Encoding(Layer):
    """(..., columns) -> (..., numbers + blank flags + one-hot + indices for `Embedding`).

    A blank number becomes the training median. An unknown or blank category is all zeros.
    """

    # For each column, how many categories it has; 0 for a number.
    categories: list[int]
    # The columns that get an extra input, 1 where the cell is blank.
    flagged: list[int]
    # A column with more categories than this is embedded rather than one-hot.
    max_one_hot: int = 64
    fill: Array = fitted()

    @cached_property
    def numbers(self) -> list[int]:
        return [column for column, count in enumerate(self.categories) if count == 0]

    @cached_property
    def embedded(self) -> list[int]:
        return [column for column, count in enumerate(self.categories) if count > self.max_one_hot]

    @property
    def width(self) -> int:
        return len(self.numbers) + len(self.flagged) + len(self.one_hot[0]) + len(self.embedded)

    @cached_property
    def one_hot(self) -> tuple[Array, Array]:
        """For each one-hot output, the column that it reads and the index that turns it on."""
        counts = [count if count <= self.max_one_hot else 0 for count in self.categories]
        indices = np.concatenate([np.arange(count, dtype=np.float32) for count in counts])
        return np.repeat(np.arange(len(counts)), counts), indices

    def initialize(self, x: Array, rng: Generator) -> None:
        self.fill = np.full(x.shape[-1], -1, np.float32)
        for column in self.numbers:
            values = x[..., column][~np.isnan(x[..., column])]
            self.fill[column] = np.median(values) if len(values) else 0

    def __call__(self, x: Array) -> Array:
        blank = np.isnan(x)
        x = np.where(blank, self.fill, x).clip(-WIDE_CLIP, WIDE_CLIP)
        if not any(self.categories) and not self.flagged:
            return x
        columns, indices = self.one_hot
        parts = (
            x.take(self.numbers, -1),
            blank.take(self.flagged, -1),
            x.take(columns, -1) == indices,
            x.take(self.embedded, -1),
        )
        return np.concatenate(parts, axis=-1, dtype=x.dtype)


@dataclass(eq=False)
class Embedding(Layer):
    """Replaces each of the last `len(categories)` inputs, a category's index, by a learned vector.

    An unknown category gets zeros. The others start near that, but not at it: ReLUs that read
    nothing else would have no gradient.
    """

    categories: list[int]
    width: int = 8
    # How many inputs come before the indices.
    plain: int = 0
    # Row 0 is for unknown categories, and never trained.
    table: Parameter = parameter()

    @property
    def first_rows(self) -> Array:
        return np.cumsum([1, *self.categories[:-1]])

    def initialize(self, x: Array, rng: Generator) -> None:
        self.plain = x.shape[-1] - len(self.categories)
        vectors = rng.normal(0, 0.03, (sum(self.categories), self.width))
        self.table = Parameter(np.vstack([np.zeros(self.width), vectors]))

    def forward(self, x: Array, rng: Generator | None = None) -> tuple[Array, Backward]:
        plain, indices = np.split(x, [self.plain], axis=-1)
        known = (indices >= 0) & (indices < self.categories)
        rows = np.where(known, indices.astype(np.int64) + self.first_rows, 0)
        vectors = self.table.value[rows].reshape(*x.shape[:-1], -1)

        def backward(dy: Array, wanted: bool) -> Array:
            d_plain, d_vectors = np.split(dy, [self.plain], axis=-1)
            cells = rows[..., None] * self.width + np.arange(self.width)
            self.table.gradient.fill(0)
            np.add.at(self.table.gradient.reshape(-1), cells.ravel(), d_vectors.ravel())
            self.table.gradient[0] = 0
            return np.concatenate([d_plain, 0 * indices], axis=-1) if wanted else UNWANTED

        return np.concatenate([plain, vectors], axis=-1), backward
