"""Losses. Each gives its value for every output, and the gradient of that value."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from ranvier_proto.errors import RanvierError, suggest
from ranvier_trainer.layers.activations import logistic
from ranvier_trainer.layers.base import Array

# (output, target) -> (losses, gradient shaped like the output)
Loss: TypeAlias = Callable[[Array, Array], tuple[Array, Array]]


def squared(output: Array, target: Array) -> tuple[Array, Array]:
    error = output - target
    return error * error, error + error


def absolute(output: Array, target: Array) -> tuple[Array, Array]:
    error = output - target
    return np.abs(error), np.sign(error)


def huber(output: Array, target: Array, delta: float = 1.0) -> tuple[Array, Array]:
    error = output - target
    slope = error.clip(-delta, delta)
    return slope * (error - slope / 2), slope


def minkowski(output: Array, target: Array, power: float = 1.5) -> tuple[Array, Array]:
    error = output - target
    slope = np.sign(error) * np.abs(error) ** (power - 1)
    return slope * error, power * slope


def quantile(output: Array, target: Array, level: float = 0.5) -> tuple[Array, Array]:
    error = output - target
    slope = (error > 0).astype(error.dtype) - level
    return slope * error, slope


def cross_entropy(
    scores: Array, classes: Array, smoothing: float = 0.0, shares: Array | None = None
) -> tuple[Array, Array]:
    """For scores (batch, classes) before the softmax, or (batch, 1) before the logistic.

    `classes` is (batch, 1), each row's class index. `smoothing` is the part of each label that is
    spread over all classes, by their `shares`.
    """
    if scores.shape[1] == 1:
        label = classes if shares is None else classes + smoothing * (shares[1] - classes)
        softplus = np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores)))
        return softplus - label * scores, logistic(scores) - label
    right = np.arange(len(scores)), classes[:, 0].astype(np.intp)
    shifted = scores - scores.max(axis=1, keepdims=True)
    # The floor keeps subnormal numbers, which are slow to multiply, out of the gradient.
    gradient = np.exp(np.maximum(shifted, -40))
    total = gradient @ np.ones((scores.shape[1], 1), scores.dtype)
    gradient /= total
    gradient[right] -= 1 - smoothing
    losses = np.log(total) - (1 - smoothing) * shifted[right][:, None]
    if shares is not None:
        gradient -= smoothing * shares
        losses -= smoothing * (shifted @ shares[:, None])
    return losses, gradient


# Those with a setting name it, with the open range that it must lie in.
_LOSSES: dict[str, tuple[Callable[..., tuple[Array, Array]], tuple[str, float, float] | None]] = {
    "squared": (squared, None),
    "absolute": (absolute, None),
    "huber": (huber, ("delta", 0, np.inf)),
    "minkowski": (minkowski, ("power", 1, np.inf)),
    "quantile": (quantile, ("level", 0, 1)),
    "cross-entropy": (cross_entropy, None),
}


def parse_loss(text: str) -> Loss:
    """A loss from its name and, after a colon, its setting: `huber`, `quantile:0.9`."""
    name, _, value = text.partition(":")
    if name not in _LOSSES:
        raise RanvierError(f"unknown loss {name!r}; {suggest(name, _LOSSES)}")
    loss, setting = _LOSSES[name]
    if not value:
        return loss
    if setting is None:
        raise RanvierError(f"the {name} loss takes no setting, but got {value!r}")
    keyword, low, high = setting
    try:
        number = float(value)
    except ValueError:
        number = np.nan
    if not low < number < high:
        raise RanvierError(f"the {name} {keyword} must lie between {low} and {high}, not {value!r}")
    return partial(loss, **{keyword: number})
