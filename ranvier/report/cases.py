"""The rows, or the forecasts, from which a report is drawn."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np

from ranvier_proto.runtime.results import chosen_classes
from ranvier_proto.v1.column_pb2 import COLUMN_KIND_DATE, Column
from ranvier_proto.v1.manifest_pb2 import Manifest
from ranvier_trainer.layers.base import Array

if TYPE_CHECKING:
    from ranvier_trainer.forecasting.grid import Grid

Run: TypeAlias = Callable[[Array], Sequence[Array]]
Numbers: TypeAlias = dict[str, Any]

# A forecaster's windows are copies, so only this many are made, with this many values in all.
_MAX_WINDOWS, _MAX_WINDOW_VALUES = 2000, 1 << 23


@dataclass(frozen=True)
class Cases:
    manifest: Manifest
    # From the graph's input to its outputs, the main one first.
    run: Run
    inputs: Array
    # (cases, targets), or (cases, horizon, targets). NaN where there is nothing to compare with.
    actual: Array
    # Each case's row in the table, counted from 0, or its origin in the grid.
    rows: Array
    weights: Array
    # Cases with the same number here are not independent.
    blocks: Array
    # For a forecaster: every step of every series, and all the origins that were scored.
    grid: "Grid | None" = None
    origins: Array | None = None

    @classmethod
    def of_rows(
        cls,
        manifest: Manifest,
        run: Run,
        inputs: Array,
        actual: Array,
        rows: Array | None = None,
        weights: Array | None = None,
        groups: Array | None = None,
    ) -> Self:
        every = np.arange(len(inputs))
        return cls(
            manifest,
            run,
            inputs,
            actual,
            every if rows is None else rows,
            np.ones(len(inputs)) if weights is None else weights,
            every if groups is None else groups,
        )

    @classmethod
    def of_forecasts(cls, manifest: Manifest, run: Run, grid: "Grid", origins: Array) -> Self:
        from ranvier_trainer.forecasting.backtest import independent_blocks

        most = min(_MAX_WINDOWS, _MAX_WINDOW_VALUES // grid.inputs(origins[:1]).size + 1)
        chosen = some(len(origins), most)
        rows, blocks = origins[chosen], independent_blocks(grid, origins)[chosen]
        ahead = grid.ahead(rows)
        actual = np.where(grid.observed[ahead], grid.targets[ahead].astype(np.float64), np.nan)
        weights = np.ones(len(rows))
        return cls(manifest, run, grid.inputs(rows), actual, rows, weights, blocks, grid, origins)

    def __len__(self) -> int:
        return len(self.inputs)

    @cached_property
    def outputs(self) -> Sequence[Array]:
        return self.run(self.inputs)

    @cached_property
    def chosen(self) -> Array:
        """A classifier's answers, as class indices."""
        return chosen_classes(self.outputs[0], self.manifest.decision_threshold)

    @cached_property
    def slots(self) -> list[range]:
        """For each input column, its places in the graph's input."""
        widths = [len(column.calendar) or 1 for column in self.manifest.inputs]
        return [range(end - n, end) for n, end in zip(widths, np.cumsum(widths), strict=True)]

    def take(self, which: Array) -> Self:
        names = "inputs", "actual", "rows", "weights", "blocks"
        taken = replace(self, **{name: getattr(self, name)[which] for name in names})
        taken.__dict__["outputs"] = [output[which] for output in self.outputs]
        return taken

    def with_target(self, target: int) -> Self:
        """Those that have a value of this target, and that count."""
        known = ~np.isnan(self.actual[..., target]).reshape(len(self), -1).all(axis=1)
        known &= self.weights > 0
        return self if known.all() else self.take(np.flatnonzero(known))

    def cells(self, case: int, columns: Sequence[int]) -> Numbers:
        """Some inputs of a table's row, as the model understood them."""
        inputs, row = self.manifest.inputs, self.inputs[case]
        return {inputs[at].name: cell(inputs[at], row[self.slots[at][0]]) for at in columns}


def cell(column: Column, value: Any) -> str | float | None:
    """From the graph's input back to what a table holds."""
    if np.isnan(value):
        return None
    if column.categories:
        return column.categories[int(value)] if value >= 0 else "(unseen)"
    if column.kind == COLUMN_KIND_DATE:
        return str(np.datetime64(int(np.floor(value)), "D"))
    return float(str(value))  # By way of text, so that float32's 0.1 stays 0.1.


def some(count: int, most: int) -> Array:
    """The same random choice each time, in order."""
    return np.sort(np.random.default_rng(0).choice(count, min(count, most), replace=False))


def means_by(groups: Array, values: Array, weights: Array) -> Array:
    """The weighted mean of each group that occurs, in rising order of the groups."""
    totals = np.bincount(groups, weights)
    return np.bincount(groups, weights * values)[totals > 0] / totals[totals > 0]
