"""A table model's scores, each beside what a trivial predictor gets."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from ranvier_proto.runtime.results import chosen_classes
from ranvier_proto.v1.column_pb2 import Column
from ranvier_proto.v1.manifest_pb2 import TASK_ANOMALY, TASK_CLASSIFICATION, Manifest, Score, Scores
from ranvier_trainer import metrics
from ranvier_trainer.layers.base import Array


def score(
    manifest: Manifest, outputs: Mapping[str, Array], targets: Array, weights: Array | None = None
) -> Scores:
    """From the graph's outputs and the true values, (rows, targets) with NaN for a blank."""
    if manifest.task == TASK_ANOMALY:
        errors = outputs["anomaly_score"]
        found = [
            Score(name="median_score", value=float(np.median(errors))),
            Score(name="flagged", value=float(np.mean(errors > manifest.anomaly_threshold))),
        ]
        return Scores(rows=len(errors), metrics=found)
    found = []
    for index, column in enumerate(manifest.targets):
        known = ~np.isnan(targets[:, index])
        actual, share = targets[known, index], None if weights is None else weights[known]
        if not known.any():
            continue
        if manifest.task == TASK_CLASSIFICATION:
            found += _of_classes(
                manifest, actual.astype(np.intp), outputs["probabilities"][known], share
            )
        else:
            own = {name: values[known, index] for name, values in outputs.items()}
            found += _of_numbers(column, actual, own, share)
    return Scores(
        rows=int((~np.isnan(targets)).any(axis=1).sum()),
        metrics=[each for each in found if not math.isnan(each.value)],
    )


def _of_numbers(
    column: Column, actual: Array, outputs: Mapping[str, Array], weights: Array | None
) -> Iterator[Score]:
    mean = np.full(len(actual), column.statistics.mean)
    for measure in (metrics.rmse, metrics.mae):
        yield Score(
            name=measure.__name__,
            target=column.name,
            value=measure(actual, outputs["prediction"], weights),
            baseline=measure(actual, mean, weights),
            baseline_name="always the mean",
        )
    if "lower" in outputs:
        covered = metrics.coverage(actual, outputs["lower"], outputs["upper"], weights)
        yield Score(name="coverage", target=column.name, value=covered)


def _of_classes(
    manifest: Manifest, classes: Array, probabilities: Array, weights: Array | None
) -> Iterator[Score]:
    column = manifest.targets[0]
    counts = np.array(column.statistics.counts)
    shares = np.broadcast_to(counts / counts.sum(), probabilities.shape)
    yield Score(
        name="log_loss",
        target=column.name,
        value=metrics.log_loss(classes, probabilities, weights),
        baseline=metrics.log_loss(classes, shares, weights),
        baseline_name="the class shares",
    )
    yield Score(
        name="accuracy",
        target=column.name,
        value=metrics.accuracy(
            classes, chosen_classes(probabilities, manifest.decision_threshold), weights
        ),
        baseline=metrics.accuracy(classes, shares.argmax(axis=1), weights),
        baseline_name="the commonest class",
    )
    if len(counts) == 2:
        area = metrics.roc_auc(classes == 1, probabilities[:, 1], weights)
        yield Score(
            name="roc_auc", target=column.name, value=area, baseline=0.5, baseline_name="chance"
        )
