"""Activation functions and their derivatives."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ranvier_proto.errors import RanvierError, suggest
from ranvier_trainer.layers.base import Array


class Activation(NamedTuple):
    # May overwrite its argument.
    apply: Callable[[Array], Array]
    # From the output's gradient and the output, the argument's gradient.
    back: Callable[[Array, Array], Array]


def logistic(z: Array) -> Array:
    """1 / (1 + e^-z), by way of tanh, which cannot overflow."""
    y: Array = np.tanh(z * 0.5)
    y *= 0.5
    y += 0.5
    return y


ACTIVATIONS = {
    "linear": Activation(lambda z: z, lambda dy, y: dy),
    "relu": Activation(lambda z: np.maximum(z, 0, out=z), lambda dy, y: dy * (y > 0)),
    "tanh": Activation(lambda z: np.tanh(z, out=z), lambda dy, y: dy * (1 - y * y)),
    "logistic": Activation(logistic, lambda dy, y: dy * y * (1 - y)),
}


def check_activation(name: str, *others: str) -> None:
    known = [*ACTIVATIONS, *others]
    if name not in known:
        raise RanvierError(f"unknown activation {name!r}; {suggest(name, known)}")
