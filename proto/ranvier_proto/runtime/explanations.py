"""Each column's part in a prediction: Shapley values against one typical row.

The graph answers mixtures of the row and the typical one. A column's part is the mean change that
it makes on going from its typical value to the row's (Sundararajan and Najmi, 2020). Along any
order of the columns those changes add up to the whole difference, and so do their means.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier_proto.errors import RanvierError
from ranvier_proto.runtime.calendar import expand_dates
from ranvier_proto.runtime.history import Layout
from ranvier_proto.runtime.results import Results, chosen_classes, result_names
from ranvier_proto.v1.column_pb2 import COLUMN_KIND_CATEGORY, COLUMN_KIND_DATE, Column
from ranvier_proto.v1.manifest_pb2 import TASK_ANOMALY, TASK_CLASSIFICATION, Manifest

# Mixtures for each row. Above 129 columns, the least there can be is two for each column.
_MIXTURES = 256
# What one call to a server may ask for: mixtures, and the values in them.
_MAX_MIXTURES, _MAX_VALUES = 1 << 17, 1 << 24
_CHUNK_VALUES = 1 << 20


class _Plan(NamedTuple):
    """Mixture m takes the row's value where `ranks[order[m]] < step[m]`. The last is the row."""

    ranks: NDArray[Any]
    order: NDArray[Any]
    step: NDArray[Any]
    # (pairs, columns): mixtures that differ in that column alone. Mixture 0 is the typical row.
    without: NDArray[Any]
    with_it: NDArray[Any]
    weights: NDArray[Any]


class Explainer:
    """Safe to share between threads. A row's parts do not depend on the rows beside it."""

    def __init__(self, manifest: Manifest, run: Callable[[Any], Sequence[NDArray[Any]]]) -> None:
        self._manifest, self._run = manifest, run
        columns = manifest.inputs
        self._names = explanation_names(manifest)
        self._plan = (_every_subset if 2 ** len(columns) <= _MIXTURES else _orders)(len(columns))
        self._column_of = np.repeat(range(len(columns)), [len(c.calendar) or 1 for c in columns])
        self._typical = _typical_input(manifest)
        # Rows of the graph for each row explained, and the rows that a server explains in a call.
        self.cost = len(self._plan.step) - 1
        mixtures = min(_MAX_MIXTURES, _MAX_VALUES // self._typical.size)
        self.max_rows = mixtures // self.cost

    def explain(self, input: NDArray[Any], main: NDArray[Any]) -> Results:
        """The result columns, given the graph's input and its first output for that input."""
        parts = self.parts(input, main)
        targets, count = parts.shape[-1], parts.shape[1]
        values = [parts[:, at, ..., t].ravel() for t in range(targets) for at in range(count)]
        return dict(zip(self._names, values, strict=True))

    def parts(self, input: NDArray[Any], main: NDArray[Any]) -> NDArray[np.float64]:
        """(rows, baseline + columns, ..., targets). They add up along the second axis."""
        rows = max(_CHUNK_VALUES // (self.cost * max(self._typical.size, main[:1].size)), 1)
        chunks = [slice(start, start + rows) for start in range(0, len(input) or 1, rows)]
        return np.concatenate([self._parts(input[chunk], main[chunk]) for chunk in chunks])

    def _parts(self, input: NDArray[Any], main: NDArray[Any]) -> NDArray[Any]:
        plan, typical, found = self._plan, self._typical.astype(input.dtype), []
        size = max(_CHUNK_VALUES // typical.size, 1)
        for start in range(0, self.cost, size):
            chunk = slice(start, min(start + size, self.cost))
            own = (plan.ranks[plan.order[chunk]] < plan.step[chunk, None])[:, self._column_of]
            mixed = np.where(own[:, None] if typical.ndim == 2 else own, input[:, None], typical)
            answered = self._run(mixed.reshape(-1, *typical.shape))[0]
            found.append(answered.reshape(*mixed.shape[:2], *main.shape[1:]))
        answers = np.concatenate([*found, main[:, None]], axis=1, dtype=np.float64)
        if self._manifest.task == TASK_CLASSIFICATION:
            chosen = chosen_classes(main, 0) if main.shape[1] != 2 else np.ones(len(main), np.intp)
            answers = np.take_along_axis(answers, chosen[:, None, None], axis=2)
        changes = answers[:, plan.with_it] - answers[:, plan.without]
        return np.concatenate([answers[:, :1], np.tensordot(plan.weights, changes, (0, 1))], axis=1)


def explanation_names(manifest: Manifest) -> list[str]:
    subjects = [target.name for target in manifest.targets]
    if manifest.task == TASK_ANOMALY:
        subjects = ["anomaly_score"]
    elif manifest.task == TASK_CLASSIFICATION and len(manifest.targets[0].categories) == 2:
        subjects = result_names(manifest)[-1:]
    endings = ["baseline", *(f"from_{column.name}" for column in manifest.inputs)]
    names = [f"{subject}_{ending}" for subject in subjects for ending in endings]
    others = [*result_names(manifest), *manifest.forecast.series, *manifest.forecast.time]
    name, count = Counter([*names, *others]).most_common(1)[0]
    if count > 1:
        raise RanvierError(
            f"with `explain`, two result columns would be named {name!r}; "
            "rename a column, and train again"
        )
    return names


def typical_value(column: Column) -> float:
    """In training: the commonest category's index, the median number or the mean day."""
    statistics = column.statistics
    if column.kind == COLUMN_KIND_CATEGORY:
        return float(np.argmax([*statistics.counts, 0]))
    if column.kind == COLUMN_KIND_DATE or not statistics.counts:
        return statistics.mean
    middle = np.searchsorted(np.cumsum(statistics.counts), statistics.count / 2)
    return [*statistics.edges, statistics.maximum][int(middle)]


def _typical_input(manifest: Manifest) -> NDArray[np.float64]:
    """For a forecaster, a flat history on no day in particular: each calendar wave averages 0."""
    is_forecaster, row = manifest.HasField("forecast"), list[float]()
    for column in manifest.inputs:
        value = typical_value(column)
        if not column.calendar:
            row.append(value)
        elif is_forecaster:
            row += [0] * len(column.calendar)
        else:
            moment = np.array([round(value * 86_400)], "datetime64[s]").astype("datetime64[us]")
            row += expand_dates(moment, column.calendar)[0].tolist()
    if not is_forecaster:
        return np.array(row)
    layout = Layout(manifest)
    window = np.tile(np.array(row, np.float64), (layout.steps, 1))
    window[layout.lags :, layout.past] = np.nan
    return window


def _every_subset(columns: int) -> _Plan:
    """Exact values."""
    subsets, bits = np.arange(2**columns), 1 << np.arange(columns)
    without = np.stack([subsets[subsets & bit == 0] for bit in bits], axis=1)
    sizes = np.bitwise_count(without[:, 0]).tolist()
    weights = np.array([1 / (columns * math.comb(columns - 1, size)) for size in sizes])
    absent = subsets[:, None] & bits == 0
    return _Plan(absent, subsets, np.ones_like(subsets), without, without | bits, weights)


def _orders(columns: int) -> _Plan:
    """Fixed random orders, each also backward, which is exact where columns act in pairs."""
    between = columns - 1
    # Unlike `Generator`, this keeps its stream from one release of NumPy to the next.
    random = np.random.RandomState(0)
    ranks = np.array([random.permutation(columns) for _ in range(_MIXTURES // (2 * between) or 1)])
    ranks = np.concatenate([ranks, between - ranks])
    count = len(ranks)
    order = np.array([0, *np.repeat(range(count), between), 0])
    step = np.array([0, *np.tile(range(1, columns), count), columns])
    inner = np.arange(count)[:, None] * between + ranks
    without = np.where(ranks == 0, 0, inner)
    with_it = np.where(ranks == between, len(step) - 1, inner + 1)
    return _Plan(ranks, order, step, without, with_it, np.full(count, 1 / count))
