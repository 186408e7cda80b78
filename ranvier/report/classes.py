"""How a classifier errs, ranks and weighs its chances, and what a threshold trades."""

import numpy as np

from ranvier.report.cases import Cases, Numbers, means_by
from ranvier.report.uncertainty import wilson
from ranvier_trainer import metrics
from ranvier_trainer.layers.base import Array

# With more classes, the commonest are told apart and the others are counted together.
MAX_CLASSES = 30
_CURVE_POINTS = 100
_THRESHOLDS = np.arange(1, 100) / 100


def of_classification(cases: Cases) -> Numbers:
    """With two classes the curves are about the second; with more, each is set against the rest."""
    labels = list(cases.manifest.targets[0].categories)
    actual, probabilities = cases.actual[:, 0].astype(np.intp), cases.outputs[0]
    rows = np.bincount(actual[actual >= 0], minlength=len(labels))
    shown = np.sort(np.argsort(-rows, kind="stable")[:MAX_CLASSES])
    is_binary = len(labels) == 2
    if is_binary:
        given, happened = probabilities[:, 1], actual == 1
        threshold = _decisions(given, happened, cases.weights)
        threshold["current"] = cases.manifest.decision_threshold or 0.5
        # Of several that are equally good, the middle one.
        peaks = _THRESHOLDS[threshold["f1"] == np.nan_to_num(threshold["f1"]).max()]
        threshold["best_f1"] = peaks[len(peaks) // 2] if happened.any() else None
    else:
        given, happened = probabilities.max(axis=1), actual == cases.chosen
        flagged = _decisions(given, happened, cases.weights)
        threshold = {
            "thresholds": _THRESHOLDS,
            "answered": flagged["flagged"],
            "accuracy": flagged["precision"],
        }
    return {
        "confusion": _confusion(labels, shown, actual, cases),
        "classes": [
            {"name": labels[at], "rows": rows[at]}
            | _of_class(actual == at, cases, at, with_curves=not is_binary or at == 1)
            for at in shown
        ],
        "calibration": _calibration(given, happened, cases.weights),
        "threshold": threshold,
    }


def _confusion(labels: list[str], shown: Array, actual: Array, cases: Cases) -> Numbers:
    """`rows[actual][predicted]` counts rows, whatever their weights."""
    size = len(shown) + 1
    # The last entry also takes -1, a class that the model never saw.
    place = np.full(len(labels) + 1, size - 1)
    place[shown] = range(size - 1)
    counts = np.bincount(place[actual] * size + place[cases.chosen], minlength=size**2)
    counts, names = counts.reshape(size, size), [labels[at] for at in shown]
    if counts[-1].any() or counts[:, -1].any():
        return {
            "labels": [*names, "(other)" if len(labels) > len(shown) else "(unseen)"],
            "rows": counts,
        }
    return {"labels": names, "rows": counts[:-1, :-1]}


def _of_class(positive: Array, cases: Cases, index: int, with_curves: bool) -> Numbers:
    weights, scores, chosen = cases.weights, cases.outputs[0][:, index], cases.chosen == index
    found = _rates(weights @ (chosen & positive), weights @ chosen, weights @ positive)
    if positive.all() or not positive.any():
        return found
    hits, taken, _ = _ranked(scores, positive, weights)
    misses, recall, precision = taken - hits, hits / hits[-1], hits[1:] / taken[1:]
    found |= {
        "roc_auc": metrics.roc_auc(positive, scores, weights),
        "average_precision": np.diff(recall) @ precision,
        "share": hits[-1] / taken[-1],
    }
    if not with_curves:
        return found
    # Evenly along the curve's length, so that a rare class's steep start keeps its points.
    length = recall + misses / misses[-1]
    kept = np.unique(np.searchsorted(length, np.linspace(0, length[-1], _CURVE_POINTS)))
    top = np.arange(1, 21) / 20
    gain = np.interp(top, taken / taken[-1], recall)
    return found | {
        "roc": {"false_positive_rate": misses[kept] / misses[-1], "recall": recall[kept]},
        "precision_recall": {"recall": recall[kept[1:]], "precision": precision[kept[1:] - 1]},
        "lift": {"top_share": top, "recall": gain, "lift": gain / top},
    }


def _ranked(scores: Array, positive: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Hits and rows taken: none, then down to each distinct score. And those scores, negated."""
    negated, rank = np.unique(-scores, return_inverse=True)
    hits, taken = (
        np.append(0, np.bincount(rank, each).cumsum()) for each in (weights * positive, weights)
    )
    return hits, taken, negated


def _rates(hits: Array, taken: Array, positives: Array) -> Numbers:
    return {
        "precision": hits / taken,
        "recall": hits / positives,
        "f1": 2 * hits / (taken + positives),
    }


def _decisions(scores: Array, positive: Array, weights: Array) -> Numbers:
    """What comes of taking the rows whose score is at least each threshold."""
    hits, taken, negated = _ranked(scores, positive, weights)
    at = np.searchsorted(negated, -_THRESHOLDS.astype(scores.dtype), "right")
    return {
        "thresholds": _THRESHOLDS,
        "flagged": taken[at] / taken[-1],
        **_rates(hits[at], taken[at], hits[-1]),
    }


def _calibration(given: Array, happened: Array, weights: Array) -> Numbers:
    """In tenths of probability. `error` is the mean gap between what was said and what happened."""
    bins = np.searchsorted(np.arange(1, 10) / 10, given)
    said, seen = (means_by(bins, each, weights) for each in (given, happened))
    rows, totals = np.unique(bins, return_counts=True)[1], np.bincount(bins, weights)
    low, high = wilson(seen, rows)
    return {
        "predicted": said,
        "observed": seen,
        "low": low,
        "high": high,
        "rows": rows,
        "error": np.average(np.abs(said - seen), weights=totals[totals > 0]),
        "brier": np.average((given.astype(np.float64) - happened) ** 2, weights=weights),
    }
