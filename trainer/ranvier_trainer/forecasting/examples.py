"""A grid's windows as the trainable layers see them: scaled, encoded and paired with outcomes."""

from functools import partial

import numpy as np

from ranvier_trainer.forecasting.grid import CHUNK_ROWS, Grid, Span
from ranvier_trainer.layers.base import Array, Layer
from ranvier_trainer.layers.forecaster import Forecaster
from ranvier_trainer.layers.scaling import Unscaling
from ranvier_trainer.optimizers.problem import Batch, Examples

# In spreads. A jump out of a flat window would otherwise rule a squared loss.
_WILDEST_ERROR = 100.0


class Windows:
    """The front layers treat each step alone, so they run once on the grid, not on each window."""

    def __init__(self, grid: Grid, front: Layer, unscaling: Unscaling, hidden: list[int]) -> None:
        self.grid, self._hidden = grid, hidden
        blank = front(np.full_like(grid.values[:1], np.nan))
        self._blank = blank[0, hidden]
        self._features = np.empty((len(grid.values), blank.shape[-1]), np.float32)
        for start in range(0, len(grid.values), CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            self._features[rows] = front(grid.values[rows])
        self._outcomes = np.nan_to_num(unscaling.scaled(grid.targets))

    def features(self, origins: Array) -> Array:
        return self.grid.windows(self._features, origins, self._hidden, self._blank)

    def outcomes(self, span: Span, origins: Array) -> tuple[Array, Array]:
        """Both (origins, horizon, targets): the scaled values, and which of them count.

        Those that do not are zeroed, so nothing outside `span` can leak through them.
        """
        rows = self.grid.ahead(origins)
        counted = self.grid.learnable[rows] & span.holds(self.grid.ticks[rows])[..., None]
        return np.where(counted, self._outcomes[rows], 0), counted

    def batch(self, span: Span, forecaster: Forecaster | None, origins: Array) -> Batch:
        """For a plain stack or, given a forecaster, for its correction."""
        x, (y, counted) = self.features(origins), self.outcomes(span, origins)
        if forecaster:
            x, linear, spread = forecaster.prepare(x)
            y = ((y - linear) / spread).clip(-_WILDEST_ERROR, _WILDEST_ERROR)
        return Batch(x, y, None if counted.all() else counted.astype(np.float32))

    def examples(self, span: Span, origins: Array, forecaster: Forecaster | None) -> Examples:
        """If they are few, they are made once."""
        take = partial(self.batch, span, forecaster)
        if len(origins) * take(origins[:1]).x.size > 1 << 24:
            return Examples(origins, take)
        parts = [take(chunk) for chunk in self.grid.in_chunks(origins)]
        x, y = (np.concatenate([getattr(part, name) for part in parts]) for name in "xy")
        weight = self.outcomes(span, origins)[1].astype(np.float32)
        return Examples(np.arange(len(x)), lambda rows: Batch(x[rows], y[rows], weight[rows]))
