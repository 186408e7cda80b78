"""Which inputs the model leans on.

Work is bounded by counts and never by the clock, so the same data gives the same numbers.
"""

import numpy as np

from ranvier.report.cases import Cases, Numbers, some
from ranvier_proto.v1.manifest_pb2 import TASK_ANOMALY, TASK_CLASSIFICATION
from ranvier_trainer import metrics
from ranvier_trainer.layers.base import Array

# Rows that the graph may answer for the importances, and the same in multiplications.
_MAX_ANSWERS, _MAX_WORK = 120_000, 1e10
_MIN_ROWS, _MAX_ROWS, _REPEATS = 32, 2000, 3
# With more columns, they are first shuffled in so many groups, and the idler half is dropped.
_MAX_COLUMNS = 64


def importances(cases: Cases) -> list[Numbers]:
    """For each target: how much its error rises when one column is shuffled among the cases."""
    columns, random = np.arange(len(cases.slots)), np.random.default_rng(0)
    rounds = max(np.ceil(np.log2(len(columns) / _MAX_COLUMNS)), 0)
    shuffles = min(len(columns), _MAX_COLUMNS) * (_REPEATS + rounds)
    cases = cases.take(some(len(cases), affordable_rows(cases, shuffles, _MAX_ROWS)))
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


def affordable_rows(cases: Cases, runs: float, most: int) -> int:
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
