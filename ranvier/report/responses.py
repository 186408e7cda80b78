"""Partial dependence: the mean answer when every case is given the same value of one column."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from ranvier.report.cases import Cases, Numbers, cell, some
from ranvier.report.influence import affordable_rows
from ranvier_proto.v1.manifest_pb2 import TASK_ANOMALY, TASK_CLASSIFICATION
from ranvier_trainer.layers.base import Array

MAIN_INPUTS = 6
_GRID_POINTS, _CATEGORIES, _CLASSES, _MAX_ROWS = 21, 8, 6, 300


class Responses:
    def __init__(self, cases: Cases) -> None:
        # With a third of the work that the importances may take.
        rows = affordable_rows(cases, 3 * MAIN_INPUTS * _GRID_POINTS, _MAX_ROWS)
        counting = cases.take(np.flatnonzero(cases.weights))
        self._cases = cases
        # One sweep of a column serves every target.
        self._sweep = cache(partial(_sweep, cases, counting.take(some(len(counting), rows))))

    def of(self, target: int, columns: Sequence[int]) -> list[Numbers]:
        swept = [(self._cases.manifest.inputs[at], *self._sweep(at)) for at in columns]
        swept = [(column, values, means) for column, values, means in swept if len(values) > 1]
        answers = _answers(self._cases, target, sum(np.ptp(means, axis=0) for *_, means in swept))
        return [
            {
                "name": column.name,
                "kind": "date"
                if column.calendar
                else "category"
                if column.categories
                else "number",
                "values": [cell(column, value[0]) for value in values],
                "curves": {name: means[:, at] for name, at in answers.items()},
            }
            for column, values, means in swept
        ]


def _sweep(cases: Cases, sample: Cases, at: int) -> tuple[Array, Array]:
    """Some values of a column, and the mean answers with each.

    A forecaster is given one for the steps ahead if it is known, and otherwise as the latest.
    """
    column, forecast, slots = cases.manifest.inputs[at], cases.manifest.forecast, cases.slots[at]
    where: list[Any] = [..., slice(slots.start, slots.stop)]
    if cases.grid:
        is_known, lags = column.name in forecast.known, forecast.lags
        where.insert(1, slice(lags, None) if is_known else slice(lags - 1, lags))
    values = _grid(cases.inputs[*where].reshape(-1, len(slots)), bool(column.categories))
    changed, means = sample.inputs.copy(), []
    for value in values:
        changed[*where] = value
        answers = cases.run(changed)[0]
        answers = answers.reshape(len(sample), -1, answers.shape[-1]).mean(1, np.float64)
        means.append(np.average(answers, 0, sample.weights))
    return values, np.array(means)


def _grid(seen: Array, is_category: bool) -> Array:
    """Values that occur: the commonest categories, or even steps through the ranks of a number."""
    seen = seen[seen[:, 0] >= 0 if is_category else ~np.isnan(seen[:, 0])]
    values, first, counts = np.unique(seen[:, 0], return_index=True, return_counts=True)
    if is_category:
        return seen[first[np.sort(np.argsort(-counts, kind="stable")[:_CATEGORIES])]]
    if len(values) > _GRID_POINTS:
        ranks = np.linspace(0.01, 0.99, _GRID_POINTS) * len(seen)
        first = first[np.unique(np.searchsorted(counts.cumsum(), ranks))]
    return seen[first]


def _answers(cases: Cases, target: int, movement: Array | int) -> dict[str, int]:
    """Places in the main output: the target's, or those of the classes that move most."""
    if cases.manifest.task == TASK_ANOMALY:
        return {"anomaly_score": 0}
    column = cases.manifest.targets[target]
    if cases.manifest.task != TASK_CLASSIFICATION:
        return {column.name: target}
    moving = np.sort(np.argsort(-np.atleast_1d(movement), kind="stable")[:_CLASSES]).tolist()
    return {column.categories[at]: at for at in ([1] if len(moving) == 2 else moving)}
