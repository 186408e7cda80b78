"""Cross-validation by time: each fold learns from the steps before those that it forecasts."""

import dataclasses
from collections.abc import Iterable

import numpy as np

from ranvier_proto.errors import RanvierError
from ranvier_trainer.data.table import Table
from ranvier_trainer.forecasting.backtest import rolling_origins
from ranvier_trainer.forecasting.grid import Span, thin
from ranvier_trainer.forecasting.splits import Split, split_by_time
from ranvier_trainer.forecasting.train import TrainedForecaster, train_forecaster
from ranvier_trainer.layers.base import Array
from ranvier_trainer.losses import parse_loss
from ranvier_trainer.networks.job import Job
from ranvier_trainer.options.training import TrainOptions
from ranvier_trainer.tuning.validation import Validation, sensitivity_of

_MOST_ORIGINS = 4000
_PARTS_IN_A_FOLD = 6


class SeriesValidation(Validation):
    def __init__(
        self, table: Table, default: TrainedForecaster, options: TrainOptions, folds: int | None
    ) -> None:
        self._table, self.manifest, self.options = table, default.manifest, options
        self.folds, self.loss = folds or 3, options.loss or "absolute"
        grid = default.held_steps.grid
        forecast = grid.layout.forecast
        closing = split_by_time(grid).test.start
        ticks = grid.ticks[grid.learnable.any(axis=1) & (grid.ticks < closing)]
        # The folds share the later half. Each stops early on the stretch before its own.
        shares = 1 - np.arange(self.folds + 2) / (2 * self.folds + 1)
        ends = np.quantile(ticks, shares, method="higher").astype(np.int64)
        self._ends: list[int] = [closing, *ends[1:].tolist()]
        # Of the history that the earliest fold has.
        self.steps = self._ends[-1] - int(ticks.min())
        if np.diff(self._ends).max() > -2 or self.steps < forecast.horizon:
            raise RanvierError(
                f"the history is too short for {self.folds} folds before the backtest; "
                + ("lower --folds, or " if self.folds > 2 else "")
                + "use `train`"
            )
        scale = np.nanstd(grid.targets[grid.inside & (grid.ticks < closing)], axis=0, dtype=float)
        self._scale = np.where(scale > 0, scale, 1)
        fixed = {*(each.name for each in self.manifest.targets), *forecast.known, *forecast.time}
        names = [column.name for column in self.manifest.inputs if column.name not in fixed]
        self.optional = [] if options.scaling or options.layers else names
        self._contents = [grid.values, grid.observed, grid.ticks, grid.series]

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_contents": []}  # Workers make their own grids from the table.

    def contents(self) -> Iterable[Array]:
        return self._contents

    def validate(self, job: Job, fold: int, is_default: bool) -> tuple[Array, list[float]]:
        stop, start, before = self._ends[fold : fold + 3]
        span = Span(start, stop)
        job = dataclasses.replace(job, options=dataclasses.replace(job.options, refit=False))
        split = Split(Span(stop=before), Span(before, start), span)
        held = train_forecaster(self._table, job, split).held_steps
        grid, loss = held.grid, parse_loss(self.loss)
        origins = thin(rolling_origins(grid, span), _MOST_ORIGINS)
        losses, count = [], 0
        for chunk in grid.in_chunks(origins):
            rows = grid.ahead(chunk)
            # A horizon may reach past the fold, into the steps of the closing score.
            counted = grid.learnable[rows] & span.holds(grid.ticks[rows])[..., None]
            predicted = held.network(grid.inputs(chunk)) / self._scale
            each = loss(predicted, grid.targets[rows] / self._scale)[0]
            losses.append(np.where(counted, each, 0).sum(axis=(1, 2)))
            count += int(counted.sum())
        # Forecasts within a horizon of each other err together.
        parts = np.clip((stop - start) // grid.layout.horizon, 1, _PARTS_IN_A_FOLD)
        part = (grid.ticks[origins] + 1 - start) * parts // (stop - start)
        sample, names = grid.inputs(thin(origins, 256)), self.optional if is_default else []
        sensitivity = sensitivity_of(held.network, sample, grid.layout.slots, names)
        return np.bincount(part, np.concatenate(losses), parts) / count, sensitivity
