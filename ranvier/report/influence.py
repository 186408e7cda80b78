"""Which inputs the model leans on, and how its answer moves with each of them.

Work is bounded by counts and never by the clock, so the same data gives the same numbers.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ranvier.report.cases import Cases, Numbers, cell, some
from ranvier_proto.v1.manifest_pb2 import TASK_ANOMALY, TASK_CLASSIFICATION
from ranvier_trainer import metrics
from ranvier_trainer.layers.base import Array

# Rows that the graph may answer for the importances, and the same in multiplications.
_MAX_ANSWERS, _MAX_WORK = 120_000, 1e10
_MIN_ROWS, _MAX_ROWS, _REPEATS = 32, 2000, 3
# With more columns, they are first shuffled in so many groups, and the idler half is dropped.
_MAX_COLUMNS = 64
_GRID_POINTS, _CATEGORIES, _CLASSES = 21, 8, 6


def importances(cases: Cases) -> list[Numbers]:
    """For each target: how much its error rises when one column is shuffled among the cases."""
    columns, random = np.arange(len(cases.slots)), np.random.default_rng(0)
    rounds = max(np.ceil(np.log2(len(columns) / _MAX_COLUMNS)), 0)
    shuffles = min(len(columns), _MAX_COLUMNS) * (_REPEATS + rounds)
    cases = cases.take(some(len(cases), _rows_for(cases, shuffles, _MAX_ROWS)))
    before = _errors(cases, cases.outputs[0])

    def rises(group: Array) -> Array:
        slots = [slot for at in group for slot in cases.slots[at]]
        shuffled = cases.inputs.copy()
        shuffled[..., slots] = cases.inputs[..., slots][random.permutation(len(cases))]
        return np.asarray(_errors(cases, cases.run(shuffled)[0]) - before)

    while len(columns) > _MAX_COLUMNS:
        groups = np.array_split(columns, _MAX_COLUMNS)
        harms = [np.nansum(rises(group) / np.where(before > 0, before, 1)) for group in groups]
        busier = np.argsort(harms, kind="stable")[_MAX_COLUMNS // 2 :]
        columns = np.sort(np.concatenate([groups[at] for at in busier]))
    found = np.array(
        [[rises(columns[[at]]) for _ in range(_REPEATS)] for at in range(len(columns))]
    )
    return [
        {
            "metric": _metric(cases),
            "rows": len(cases),
            "unshuffled": error,
            "columns": [
                {
                    "name": cases.manifest.inputs[columns[at]].name,
                    "rise": own[at].mean(),
                    "deviation": own[at].std(ddof=1),
                }
                for at in np.argsort(-own.mean(axis=1), kind="stable")
            ],
        }
        for error, own in zip(before, found.transpose(2, 0, 1), strict=True)
    ]


def _rows_for(cases: Cases, runs: float, most: int) -> int:
    """A recurrent layer uses its weights at every step, but is only some of a forecaster."""
    steps = max(cases.manifest.forecast.lags / 2, 1)
    work = max(cases.manifest.training.parameters * steps, cases.inputs[0].size * 100)
    return int(np.clip(min(_MAX_ANSWERS, _MAX_WORK / work) / runs, _MIN_ROWS, most))


def _metric(cases: Cases) -> str:
    names = {TASK_CLASSIFICATION: "log_loss", TASK_ANOMALY: "score_change"}
    return names.get(cases.manifest.task, "mae" if cases.grid else "rmse")


def _errors(cases: Cases, answers: Array) -> Array:
    """One for each target. An anomaly detector has none, and its error is any change of score."""
    metric = _metric(cases)
    actual = cases.outputs[0] if metric == "score_change" else cases.actual
    if metric == "log_loss":
        losses = metrics.surprise(np.nan_to_num(actual[:, 0]).astype(np.intp), answers)[:, None]
    else:
        losses = np.abs(actual - answers) ** (2 if metric == "rmse" else 1)
    weights = (~np.isnan(actual).T * cases.weights).T.reshape(-1, actual.shape[-1])
    means = np.nansum(losses.reshape(weights.shape) * weights, axis=0) / weights.sum(axis=0)
    return np.asarray(np.sqrt(means) if metric == "rmse" else means)


def responses(cases: Cases, target: int, columns: Sequence[int]) -> list[Numbers]:
    """Partial dependence: the mean answer when every case is given the same value of one column."""
    runs = 3 * len(columns) * _GRID_POINTS * max(len(cases.manifest.targets), 1)
    sample = cases.take(some(len(cases), _rows_for(cases, runs or 1, 300)))
    swept = [(cases.manifest.inputs[at], *_sweep(cases, sample, at)) for at in columns]
    swept = [(column, values, means) for column, values, means in swept if len(values) > 1]
    answers = _answers(cases, target, sum(np.ptp(means, axis=0) for *_, means in swept))
    return [
        {
            "name": column.name,
            "kind": "category" if column.categories else "date" if column.calendar else "number",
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
