"""What a table's network is trained to lower: the loss, and each row's weight in it."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from ranvier_proto.errors import RanvierError, suggest
from ranvier_proto.manifest import task_name
from ranvier_proto.runtime.categories import CategoryReader
from ranvier_proto.v1.manifest_pb2 import TASK_APPROXIMATION, TASK_CLASSIFICATION
from ranvier_trainer.data.dataset import Dataset
from ranvier_trainer.layers.base import Array
from ranvier_trainer.losses import Loss, cross_entropy, parse_loss
from ranvier_trainer.options.training import TrainOptions

# As if this many labels were wrong, which keeps a network from growing certain of a small table.
_DOUBTED_ROWS = 10
_MAX_SMOOTHING = 0.02
# A tiny table is doubted more, as in Laplace's rule of succession.
_LEAST_DOUBTED = 4


def loss_for(data: Dataset, options: TrainOptions, smoothed: bool) -> Loss:
    task = data.manifest.task
    default = "cross-entropy" if task == TASK_CLASSIFICATION else "squared"
    loss = parse_loss(name := options.loss or default)
    if loss is cross_entropy if task == TASK_APPROXIMATION else name != default:
        raise RanvierError(f"the loss {name!r} does not apply to {task_name(data.manifest)}")
    if task == TASK_APPROXIMATION:
        return loss
    if task != TASK_CLASSIFICATION:
        return _damped_score
    if not smoothed:
        return loss
    counts = np.array(data.manifest.targets[0].statistics.counts, np.float32)
    rows = len(data.inputs)
    smoothing = max(
        min(_DOUBTED_ROWS / rows, _MAX_SMOOTHING), _LEAST_DOUBTED / (rows + _LEAST_DOUBTED)
    )
    return partial(cross_entropy, smoothing=smoothing, shares=counts / counts.sum())


def _damped_score(score: Array, nothing: Array) -> tuple[Array, Array]:
    """The logarithm keeps the anomalies among the training rows from being learned as normal."""
    return np.log1p(score), 1 / (1 + score)


def row_weights(data: Dataset, options: TrainOptions) -> Array | None:
    """(rows, 1), averaging 1: the weight column times the class weights."""
    weights = data.weights
    if options.class_weight:
        if data.manifest.task != TASK_CLASSIFICATION:
            raise RanvierError("class weights apply only to classification")
        by_class = _class_weights(data, options)[data.targets[:, 0].astype(np.intp)]
        weights = by_class if weights is None else weights * by_class
    if weights is None:
        return None
    relative: Array = (weights / weights.mean()).astype(np.float32)[:, None]
    return relative


def _class_weights(data: Dataset, options: TrainOptions) -> Array:
    target, given = data.manifest.targets[0], options.class_weight
    if list(given) == ["balanced"] and not isinstance(given, Mapping):
        return 1 / np.maximum(target.statistics.counts, 1)
    pairs = (
        given.items()
        if isinstance(given, Mapping)
        else [text.rpartition("=")[::2] for text in given]
    )
    reader = CategoryReader(target.categories, data.manifest.spelling)
    weights = np.ones(len(target.categories))
    for label, weight in pairs:
        try:
            value = float(weight)
        except (TypeError, ValueError):
            value = np.nan
        if label == "" or not 0 < value < np.inf:
            raise RanvierError(
                f"a class weight is `balanced`, or CLASS=WEIGHT above 0, not {weight!r}"
            )
        index = reader.many([label])[0]
        if not index >= 0:
            raise RanvierError(f"no class {label!r}; {suggest(str(label), target.categories)}")
        weights[int(index)] = value
    return weights
