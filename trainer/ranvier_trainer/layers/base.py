"""What every layer is: a dataclass of settings, arrays and inner layers, with a forward pass.

The exporter stores and restores any layer from its fields alone. Arrays and `Parameter`s become
initializers, layers and lists of layers become children, and the rest must suit JSON.
"""

import dataclasses
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ranvier_proto.errors import RanvierError

Array: TypeAlias = NDArray[Any]

# Takes the gradient of the output, which it must not change, and overwrites the gradients of the
# layer's parameters. Returns the gradient of the input, or UNWANTED if the flag is false.
Backward: TypeAlias = Callable[[Array, bool], Array]
UNWANTED: Array = np.empty(0, np.float32)


class Parameter:
    """A trainable array and its gradient. Matrices are regularised; vectors are not."""

    __slots__ = ("gradient", "value")

    def __init__(self, value: Array = UNWANTED) -> None:
        self.value: Array = np.array(value, np.float32)
        self.gradient: Array = np.zeros_like(self.value)


def parameter() -> Parameter:
    """A field that `initialize` fills and training changes."""
    return dataclasses.field(default_factory=Parameter, repr=False, kw_only=True)


def fitted() -> Array:
    """A field that `initialize` fills once, from the training rows."""
    return dataclasses.field(default_factory=UNWANTED.copy, repr=False, kw_only=True)


@dataclass(eq=False)
class Layer:
    """Subclasses write `forward`, or only `__call__` if no gradient ever passes through them."""

    def initialize(self, x: Array, rng: Generator) -> None:
        """Take sizes, statistics and starting weights from a sample of the layer's input."""

    def forward(self, x: Array, rng: Generator | None = None) -> tuple[Array, Backward]:
        """The output and its backward pass. `rng` is given only while training, for dropout."""

        def backward(dy: Array, wanted: bool) -> Array:
            if wanted:
                raise RanvierError(
                    f"{type(self).__name__} cannot be trained through; "
                    "put it before the first trainable layer"
                )
            return UNWANTED

        return self(x), backward

    def __call__(self, x: Array) -> Array:
        return self.forward(x)[0]

    def parts(self) -> Iterator[tuple[str, Any]]:
        """Each field's name and value; a list of layers counts as `name.0`, `name.1`, ..."""
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if isinstance(value, list) and value and isinstance(value[0], Layer):
                yield from ((f"{field.name}.{index}", item) for index, item in enumerate(value))
            else:
                yield field.name, value

    def walk(self, path: str = "") -> Iterator[tuple[str, Any]]:
        """Every part at any depth, with its dotted path."""
        for name, value in self.parts():
            yield path + name, value
            if isinstance(value, Layer):
                yield from value.walk(f"{path}{name}.")

    def parameters(self) -> list[Parameter]:
        return [value for _, value in self.walk() if isinstance(value, Parameter)]


def uniform(rng: Generator, shape: tuple[int, ...], fan_in: int, gain: float = 1.0) -> Parameter:
    """Starting weights with a variance of gain² / fan_in."""
    limit = gain * np.sqrt(3 / max(fan_in, 1))
    return Parameter(rng.uniform(-limit, limit, shape))
