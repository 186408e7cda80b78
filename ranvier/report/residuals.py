"""Where an approximation errs, and which rows an anomaly detector flags."""

from collections.abc import Sequence

import numpy as np

from ranvier.report.cases import Cases, Numbers, means_by, some
from ranvier.report.uncertainty import wilson
from ranvier_proto.runtime.explanations import Explainer
from ranvier_trainer import metrics
from ranvier_trainer.layers.base import Array

_POINTS = 1000
_WORST_ROWS = 10
_REASONS = 3


def of_approximation(cases: Cases, target: int, main_inputs: Sequence[int]) -> Numbers:
    """A residual is the actual value less the predicted one."""
    actual, weights = cases.actual[:, target], cases.weights
    predicted, *ends = (output[:, target] for output in cases.outputs)
    residuals = actual - predicted
    spread = np.average((actual - np.average(actual, weights=weights)) ** 2, weights=weights)
    points = some(len(cases), _POINTS)
    found = {
        "r2": 1 - np.average(residuals**2, weights=weights) / spread if np.ptp(actual) else None,
        "bias": np.average(residuals, weights=weights),
        "sample": {"actual": actual[points], "predicted": predicted[points]},
        "residuals": _histogram(residuals, weights),
        "worst_rows": [
            {"row": cases.rows[case] + 1, "actual": actual[case], "predicted": predicted[case]}
            | {name: end[case] for name, end in zip(("lower", "upper"), ends, strict=False)}
            | {"inputs": cases.cells(case, main_inputs)}
            for case in np.argsort(-np.abs(residuals), kind="stable")[:_WORST_ROWS]
        ],
    }
    if ends:
        # Groups of 30 rows or more, from the lowest predictions to the highest.
        count = min(max(len(cases) // 30, 1), 10)
        groups = np.argsort(np.argsort(predicted, kind="stable")) * count // len(cases)
        coverage = means_by(groups, metrics.inside(actual, *ends), weights)
        low, high = wilson(coverage, np.bincount(groups))
        found["coverage"] = {
            "predicted": means_by(groups, predicted, weights),
            "coverage": coverage,
            "low": low,
            "high": high,
            "width": means_by(groups, ends[1] - ends[0], weights),
        }
    return found


def of_anomalies(cases: Cases) -> Numbers:
    scores, manifest = cases.outputs[0].ravel(), cases.manifest
    explainer = Explainer(manifest, cases.run)
    worst = np.argsort(-scores, kind="stable")[:_WORST_ROWS]
    explained = worst[: explainer.max_rows]
    parts = explainer.parts(cases.inputs[explained], cases.outputs[0][explained])[:, 1:, 0]
    reasons = [[at for at in np.argsort(-row)[:_REASONS] if row[at] > 0] for row in parts]
    reasons += [[]] * (len(worst) - len(reasons))
    # Scores span orders of magnitude.
    logarithms = np.log10(scores.clip(1e-12), dtype=np.float64)
    counts, edges = np.histogram(logarithms, _bin_count(scores))
    return {
        "threshold": manifest.anomaly_threshold,
        "scores": {"edges": 10**edges, "shares": counts / len(scores)},
        "worst_rows": [
            {"row": cases.rows[case] + 1, "score": scores[case], "inputs": cases.cells(case, why)}
            for case, why in zip(worst, reasons, strict=True)
        ],
    }


def _histogram(values: Array, weights: Array) -> Numbers:
    """The end bins also hold whatever lies beyond them, so that one stray hides nothing."""
    reach = np.quantile(np.abs(values), 0.995) or 1.0
    edges = np.linspace(-reach, reach, _bin_count(values) + 1)
    shares, _ = np.histogram(values.clip(-reach, reach), edges, weights=weights / weights.sum())
    return {"edges": edges, "shares": shares}


def _bin_count(values: Array) -> int:
    return int(np.clip(np.sqrt(len(values)) * 1.5, 9, 51)) | 1
