"""What the layers that read (batch, time, features) share."""

from dataclasses import dataclass, field

import numpy as np

from ranvier_proto.errors import RanvierError
from ranvier_trainer.layers.base import Array, Layer, Parameter, parameter


@dataclass(eq=False)
class SequenceLayer(Layer):
    """(batch, time, features) -> (batch, neurons) at the last step, or (batch, time, neurons)."""

    neurons: int
    # Whether to give every step's output, which a further sequence layer needs.
    sequences: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        if self.neurons < 1:
            raise RanvierError(f"a layer needs at least 1 neuron, not {self.neurons}")

    def features_of(self, x: Array) -> int:
        if x.ndim != 3:
            raise RanvierError(
                f"{type(self).__name__} reads steps of time; use it in a forecaster (give `time` "
                "and `horizon`), before any layer that keeps only the last step"
            )
        return int(x.shape[-1])


@dataclass(eq=False)
class Recurrent(SequenceLayer):
    """Works with the batch on the last axis, where each gate of each step is one block of memory.

    Step t combines `tape[t]`: the input, a 1 for the bias and the previous output. That makes a
    step one matrix product.
    """

    # (combinations, features), (combinations, neurons) and (combinations,), as in ONNX.
    weight: Parameter = parameter()
    feedback: Parameter = parameter()
    bias: Parameter = parameter()

    def joined_weights(self) -> Array:
        return np.concatenate([self.weight.value, self.bias.value[:, None], self.feedback.value], 1)

    def set_gradients(self, joined: Array) -> None:
        features = self.weight.value.shape[1]
        self.weight.gradient[:] = joined[:, :features]
        self.bias.gradient[:] = joined[:, features]
        self.feedback.gradient[:] = joined[:, -self.neurons :]

    def start_tape(self, tape: Array, x: Array) -> Array:
        """Fills (steps + 1, features + 1 + neurons, batch) with all that is known beforehand."""
        features = x.shape[-1]
        tape[:-1, :features] = x.transpose(1, 2, 0)
        tape[:, features] = 1
        tape[0, -self.neurons :] = 0
        return tape

    def output_from(self, tape: Array) -> Array:
        states = tape[1:, -self.neurons :]
        return states.transpose(2, 0, 1) if self.sequences else states[-1].T.copy()

    def arriving(self, dy: Array) -> tuple[Array, Array | None]:
        """The gradient of the last output, (neurons, batch), and of every step's, if used."""
        if not self.sequences:
            return dy.T.copy(), None
        by_step = np.ascontiguousarray(dy.transpose(1, 2, 0))
        return by_step[-1].copy(), by_step
