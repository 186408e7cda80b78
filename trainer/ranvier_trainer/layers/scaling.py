"""Scaling of inputs, and its exact inverse for targets."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.random import Generator

from ranvier_proto.errors import RanvierError, suggest
from ranvier_trainer.layers.base import Array, Layer, fitted

METHODS = ("minmax", "standard", "deviation", "robust", "log", "none")
# What the logarithm takes in place of a value at or below zero, and the most that `exp` takes.
LOG_FLOOR = 1e-30
EXP_CEILING = 60.0


@dataclass(eq=False)
class _PerColumn(Layer):
    """s = (x - offset) / scale, followed by the logarithm in the columns that ask for it."""

    # One method for all columns, or one a column. Before training, a mapping by name will do too.
    method: str | list[str] | dict[str, str] = "standard"
    # Of each column: mean, deviation, minimum, maximum.
    statistics: list[list[float]] = field(default_factory=list, repr=False, kw_only=True)
    offset: Array = fitted()
    scale: Array = fitted()

    def measure(self, x: Array, dtype: Any, rows: Array | slice = slice(None)) -> None:
        """Take statistics from raw values (..., columns). The layer then computes in `dtype`."""
        columns = x.reshape(-1, x.shape[-1]).T
        methods = [self.method] * len(columns) if isinstance(self.method, str) else self.method
        if len(methods) != len(columns):
            raise RanvierError(f"{len(methods)} scaling methods given for {len(columns)} columns")
        self.method = list(methods)
        measured = [
            _measure(column[rows], method)
            for column, method in zip(columns, self.method, strict=True)
        ]
        self.statistics = [statistics for statistics, _, _ in measured]
        self.offset = np.array([offset for _, offset, _ in measured], dtype)
        self.scale = np.array([scale for _, _, scale in measured], dtype)

    @property
    def logarithmic(self) -> Array:
        return np.array([method == "log" for method in self.method])

    def scaled(self, x: Array) -> Array:
        with np.errstate(over="ignore"):
            s: Array = (x - self.offset) / self.scale
            s = s.astype(np.float32, copy=False)
        if "log" in self.method:
            s = np.where(self.logarithmic, np.log(np.maximum(s, LOG_FLOOR)), s)
        return s


@dataclass(eq=False)
class Scaling(_PerColumn):
    """(..., columns) in raw units -> float32 near [-1, 1]. Blanks stay NaN."""

    def initialize(self, x: Array, rng: Generator) -> None:
        self.measure(x, x.dtype)

    def __call__(self, x: Array) -> Array:
        return self.scaled(x)


@dataclass(eq=False)
class Unscaling(_PerColumn):
    """(..., targets) -> the targets' own units. It is set up by `measure`, from the targets."""

    def __call__(self, s: Array) -> Array:
        if "log" in self.method:
            s = np.where(self.logarithmic, np.exp(np.minimum(s, EXP_CEILING)), s)
        y: Array = s * self.scale + self.offset
        return y


def _measure(column: Array, method: str) -> tuple[list[float], float, float]:
    """A column's four statistics, offset and scale, in float64."""
    if method not in METHODS:
        raise RanvierError(f"unknown scaling method {method!r}; {suggest(method, METHODS)}")
    values = column.astype(np.float64)
    values = values[~np.isnan(values)]
    if not len(values):
        values = np.zeros(1)
    mean, deviation, low, high = values.mean(), values.std(), values.min(), values.max()
    if method == "none":
        offset, scale = 0.0, 1.0
    elif low == high:
        offset, scale = low - (method == "log"), 1.0
    elif method == "minmax":
        offset, scale = (low + high) / 2, (high - low) / 2
    elif method == "robust":
        first, offset, third = np.quantile(values, [0.25, 0.5, 0.75])
        scale = third - first or deviation
    elif method == "log":
        # Values at or below zero are shifted, so that the smallest becomes 1.
        offset, scale = (0.0 if low > 0 else low - 1), 1.0
    else:
        offset, scale = (mean if method == "standard" else 0.0), deviation
    return [float(each) for each in (mean, deviation, low, high)], offset, scale
