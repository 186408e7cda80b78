"""Normalising each window by its own level and spread, as in RevIN (Kim et al., 2022)."""

from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.random import Generator

from ranvier_trainer.layers.base import Array, Layer

V = TypeVar("V")
# Every spread gains this share of the usual one, so that a calm window cannot inflate its errors.
_FLOOR_SHARE = 0.5
# Scaled values beyond this say no more to a bounded neuron, and could swamp its other inputs.
CLIP = 6.0


class Normalised(NamedTuple, Generic[V]):
    # (batch, targets, lags): the targets less their level, with 0 for a blank.
    own: V
    # The rest are (batch, targets, 1).
    level: V
    spread: V
    # The size of an input's effect in this window.
    unit: V


@dataclass(eq=False)
class WindowNormalisation(Layer):
    """Says what each of the features in (batch, steps, features) is, and measures the targets."""

    lags: int
    horizon: int
    targets: list[int]
    # For each target, the feature that is 1 where it is blank; empty if targets are never blank.
    flags: list[int] = field(default_factory=list)
    # Other features with a past only, features known ahead, and calendar features.
    past: list[int] = field(default_factory=list)
    known: list[int] = field(default_factory=list)
    calendar: list[int] = field(default_factory=list)
    # Whether effects grow with a series' size, as they must where series of all sizes share them.
    relative: bool = False
    # For each target: the least spread, in units; and the unit of a window of zeros.
    floor: list[float] = field(default_factory=list, repr=False)
    least_unit: list[float] = field(default_factory=list, repr=False)

    @property
    def ahead(self) -> list[int]:
        return self.known + self.calendar

    def initialize(self, x: Array, rng: Generator) -> None:
        count = len(self.targets)
        self.floor, self.least_unit = [0.0] * count, [0.0] * count
        if self.relative:
            sizes = self.normalise(x).unit[..., 0].T
            self.least_unit = [float(np.quantile(s[s > 0], 0.1)) if s.any() else 1.0 for s in sizes]
        _, _, spread, unit = self.normalise(x)
        self.floor = [_floor(each[each > 1e-12], len(x)) for each in (spread / unit)[..., 0].T]

    def history(self, x: Array, features: list[int]) -> Array:
        """(batch, features, lags)"""
        return x[:, : self.lags].swapaxes(1, 2)[:, features]

    def normalise(self, x: Array) -> Normalised[Array]:
        y = np.ascontiguousarray(self.history(x, self.targets))
        seen = 1 - self.history(x, self.flags) if self.flags else None

        def mean(values: Array) -> Array:
            if seen is None:
                return np.asarray(values.mean(-1, keepdims=True))
            count = np.maximum(seen.sum(-1, keepdims=True), 1)
            return np.asarray((values * seen).sum(-1, keepdims=True) / count)

        level = mean(y)
        own = y - level if seen is None else (y - level) * seen
        unit = np.ones_like(level)
        if self.relative:
            size = mean(np.abs(y))
            unit = np.where(size > 0, size, np.array(self.least_unit, x.dtype)[:, None])
        spread = mean(np.abs(own)) + unit * np.array(self.floor, x.dtype)[:, None]
        return Normalised(own, level, spread, unit)


def _floor(spreads: Array, windows: int) -> float:
    """From the spreads that are not zero. One wild stretch must not blunt all the calm ones."""
    if not len(spreads):
        return _FLOOR_SHARE
    return float(min(_FLOOR_SHARE * spreads.sum() / windows, np.quantile(spreads, 0.25)))
