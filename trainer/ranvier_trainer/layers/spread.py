"""The interval around an approximation."""

from dataclasses import dataclass

import numpy as np

from ranvier_trainer.layers.base import Array, Layer, fitted
from ranvier_trainer.layers.bins import smooth_clip
from ranvier_trainer.layers.network import Interval

# No row's interval is wider or narrower than the typical one by more than e to this power.
MAX_LOG_WIDTH = 4.0


@dataclass(eq=False)
class Spread(Interval):
    """Each target's calibrated reach, times a width that `log_width` predicts for the row."""

    # Reads `self.inputs`. Without it every row has the same width.
    log_width: Layer | None = None
    # How many of the features it reads; those after them are category indices.
    features: int = 0
    below: Array = fitted()
    above: Array = fitted()

    def inputs(self, features: Array, centre: Array) -> Array:
        return smooth_clip(np.concatenate([features[:, : self.features], centre], axis=1))

    def width(self, features: Array, centre: Array) -> Array:
        if self.log_width is None:
            return np.ones_like(centre)
        log_width = self.log_width(self.inputs(features, centre))
        width: Array = np.exp(log_width.clip(-MAX_LOG_WIDTH, MAX_LOG_WIDTH))
        return width

    def reach(self, features: Array, centre: Array) -> tuple[Array, Array]:
        width = self.width(features, centre)
        return width * self.below, width * self.above
