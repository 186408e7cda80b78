"""How far each score could be off, for having been taken on these cases and not on others.

Every score is a ratio of two sums over independent blocks, or the root of one, so its variance has
a closed form (the delta method). That takes no resampling, and one pass over the cases.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import stdtrit

from ranvier.report.cases import Cases, Numbers
from ranvier_proto.v1.manifest_pb2 import TASK_ANOMALY, TASK_CLASSIFICATION
from ranvier_trainer import metrics
from ranvier_trainer.layers.base import Array

LEVEL = 0.95
_Z = 1.959964
# Fewer blocks say too little about their own spread.
_MIN_BLOCKS = 3


def add_uncertainty(scores: list[Numbers], cases: Cases) -> None:
    """Gives each score `low` and `high`, and each error its `gain` on the baseline likewise."""
    names = [target.name for target in cases.manifest.targets] or [""]
    for index, name in enumerate(names):
        if own := {each["name"]: each for each in scores if each["target"] == name}:
            if cases.manifest.task == TASK_ANOMALY:
                found = _of_anomalies(own, cases)
            elif cases.manifest.task == TASK_CLASSIFICATION:
                found = _of_classes(own, cases.with_target(index))
            else:
                found = _of_numbers(own, cases.with_target(index), index)
            for metric, numbers in found:
                own[metric] |= numbers


def _of_numbers(scores: Numbers, cases: Cases, target: int) -> Iterator[tuple[str, Numbers]]:
    if not len(cases):
        return
    actual = cases.actual[..., target]
    predicted, *ends = (output[..., target] for output in cases.outputs)
    if cases.grid:
        from ranvier_trainer.forecasting.backtest import carried_targets, naive_forecasts

        naive = naive_forecasts(cases.grid, carried_targets(cases.grid), cases.rows)
        trivial = naive[scores["mae"]["baseline_name"].removeprefix("the ")][..., target]
    else:
        trivial = np.array(cases.manifest.targets[target].statistics.mean)
    known = ~np.isnan(actual)
    counts = _sums(cases, known)
    for name, power in ("mae", 1), ("rmse", 2):
        own, other = (_sums(cases, np.abs(actual - each) ** power) for each in (predicted, trivial))
        yield name, _of_error(scores[name], own, other, counts, power)
    if "coverage" in scores:
        inside = _sums(cases, metrics.inside(actual, *ends))
        yield "coverage", _of_share(scores["coverage"]["value"], inside, counts)


def _of_classes(scores: Numbers, cases: Cases) -> Iterator[tuple[str, Numbers]]:
    classes, probabilities = cases.actual[:, 0].astype(np.intp), cases.outputs[0]
    trained = np.array(cases.manifest.targets[0].statistics.counts)
    shares = np.broadcast_to(trained / trained.sum(), probabilities.shape)
    own, other = (_sums(cases, metrics.surprise(classes, p)) for p in (probabilities, shares))
    counts = _sums(cases, np.ones(len(cases)))
    yield "log_loss", _of_error(scores["log_loss"], own, other, counts, 1)
    right = _sums(cases, cases.chosen == classes)
    yield "accuracy", _of_share(scores["accuracy"]["value"], right, counts)
    if "roc_auc" in scores:
        yield "roc_auc", _of_area(scores["roc_auc"]["value"], cases, classes == 1)


def _of_anomalies(scores: Numbers, cases: Cases) -> Iterator[tuple[str, Numbers]]:
    values = cases.outputs[0].ravel()
    flagged = _sums(cases, values > cases.manifest.anomaly_threshold)
    counts = _sums(cases, np.ones(len(cases)))
    yield "flagged", _of_share(scores["flagged"]["value"], flagged, counts)
    low, high = np.quantile(values, wilson(0.5, len(counts)))
    yield "median_score", {"low": low, "high": high}


def _sums(cases: Cases, values: Array) -> Array:
    """For each block, weighted, and leaving out NaN."""
    each = np.nansum(values.reshape(len(cases), -1), axis=1) * cases.weights
    return np.bincount(np.unique(cases.blocks, return_inverse=True)[1], each)


def _log_reach(above: Array, below: Array) -> float:
    """Half the interval of log(sum(above) / sum(below))."""
    blocks = len(above)
    if blocks < _MIN_BLOCKS or not below.any():
        return math.nan
    if not above.any():
        return 0.0
    variance = ((above / above.sum() - below / below.sum()) ** 2).sum() * blocks / (blocks - 1)
    return float(stdtrit(blocks - 1, (1 + LEVEL) / 2) * math.sqrt(variance))


def _of_error(score: Numbers, own: Array, other: Array, counts: Array, power: int) -> Numbers:
    factor = math.exp(_log_reach(own, counts) / power)
    found = {"low": score["value"] / factor, "high": score["value"] * factor}
    if score["baseline"]:
        # Paired: a case that is hard for both says little against either.
        ratio, factor = score["value"] / score["baseline"], math.exp(_log_reach(own, other) / power)
        found |= {
            "gain": 1 - ratio,
            "gain_low": 1 - ratio * factor,
            "gain_high": 1 - ratio / factor,
        }
    return found


def _of_share(share: float, hits: Array, counts: Array) -> Numbers:
    residuals = (hits - hits.sum() / counts.sum() * counts) / counts.sum()
    return _from_variance(share, residuals @ residuals, counts.sum() ** 2 / (counts @ counts))


def _of_area(area: float, cases: Cases, positive: Array) -> Numbers:
    """By each row's share of the other class that it is ranked rightly against (DeLong, 1988)."""
    rank = np.unique(cases.outputs[0][:, 1], return_inverse=True)[1]
    hits, misses = (np.bincount(rank, cases.weights * each) for each in (positive, ~positive))
    beaten, beating = ((each.cumsum() - each / 2)[rank] / each.sum() for each in (misses, hits))
    own = np.where(positive, (beaten - area) / hits.sum(), (1 - beating - area) / misses.sum())
    residuals = _sums(cases, own)
    return _from_variance(
        area, float(residuals @ residuals), min(positive.sum(), (~positive).sum())
    )


def _from_variance(share: float, variance: float, least: float) -> Numbers:
    """As if from so many independent trials as have this variance; `least` if it is none."""
    trials = share * (1 - share) / variance if variance > 1e-15 and 0 < share < 1 else least
    low, high = wilson(share, trials)
    return {"low": low, "high": high}


def wilson(share: float | Array, trials: float | Array) -> Array:
    """(low, high). Unlike share ± 2 errors, it does not close up at 0 and 1 (Wilson, 1927)."""
    pull = _Z**2 / trials
    reach = np.sqrt(pull * np.clip(share * (1 - share), 0, None) + pull**2 / 4)
    return np.asarray(
        np.clip([share + pull / 2 - reach, share + pull / 2 + reach] / np.asarray(1 + pull), 0, 1)
    )
