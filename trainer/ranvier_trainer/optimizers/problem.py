"""What an optimizer works on: a network, its examples, a loss and a plan."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.random import Generator

from ranvier_trainer.layers.base import Array, Layer
from ranvier_trainer.layers.perceptron import first_perceptron
from ranvier_trainer.layers.vector import ParameterVector
from ranvier_trainer.losses import Loss


class Batch(NamedTuple):
    x: Array
    y: Array
    # Broadcasts against the losses, and averages about 1. Zero leaves a value out.
    weight: Array | None = None


@dataclass(frozen=True)
class Examples:
    """Examples by number. `take` makes them on demand, so that windows cost no memory."""

    numbers: Array
    take: Callable[[Array], Batch]

    def __len__(self) -> int:
        return len(self.numbers)

    def in_order(self, size: int = 512) -> Iterator[Batch]:
        for start in range(0, len(self), size):
            yield self.take(self.numbers[start : start + size])

    def shuffled(self, size: int, rng: Generator) -> Iterator[Batch]:
        """Epoch after epoch without end, in batches of nearly equal size."""
        while True:
            for numbers in np.array_split(rng.permutation(self.numbers), -(-len(self) // size)):
                yield self.take(numbers)


@dataclass(frozen=True, kw_only=True)
class Plan:
    optimizer: str = "adamw"
    # The length of the schedule. For a full-batch optimizer, an epoch is one iteration.
    epochs: float
    batch_size: int = 256
    learning_rate: float = 0.005
    # Shrinks matrices by this times the learning rate at each step, apart from the loss.
    weight_decay: float = 0.0
    # Penalties added to the loss: l1 * sum|w| + l2 * sum w², over matrices.
    l1: float = 0.0
    l2: float = 0.0
    # Pulls each input's weights in the first Perceptron towards zero together, so that useless
    # inputs drop out. In units of the gradient's noise, as in the square-root group lasso.
    sparsity: float = 0.0
    # Stop after this many epochs without a lower validation loss.
    patience: float = np.inf
    # Stop at this training loss.
    goal: float = -np.inf
    # Stop at this `time.monotonic()`.
    deadline: float = np.inf


# Called with the epochs done, the training loss and the weights to judge. Raises to stop.
Check: TypeAlias = Callable[[float, float, Array], None]


class Problem:
    def __init__(self, body: Layer, examples: Examples, loss: Loss, plan: Plan) -> None:
        self.body, self.examples, self.loss, self.plan = body, examples, loss, plan
        self.vector = ParameterVector(body)
        if plan.sparsity:
            self._first = first_perceptron(body)

    def backpropagate(self, batch: Batch, rng: Generator | None = None) -> float:
        """The batch's mean loss. Its gradient, with the penalties', is left in the vector."""
        output, backward = self.body.forward(batch.x, rng)
        losses, gradient = self.loss(output, batch.y)
        share = 1 / losses.size
        if batch.weight is not None:
            losses, gradient = losses * batch.weight, gradient * batch.weight
        backward(gradient * share, False)
        weights, gradients = self.vector.values, self.vector.gradients
        matrices = self.vector.matrices
        if self.plan.l1:
            gradients[matrices] += self.plan.l1 * np.sign(weights[matrices])
        if self.plan.l2:
            gradients[matrices] += 2 * self.plan.l2 * weights[matrices]
        loss = float(losses.sum()) * share
        if self.plan.sparsity:
            first = self._first.weight
            norms = np.sqrt(np.einsum("ij,ij->i", first.value, first.value))
            pull = self.plan.sparsity * (loss / len(self.examples)) ** 0.5
            first.gradient += first.value * (pull / (norms + 0.01))[:, None]
        return loss

    def full_gradient(self) -> tuple[float, Array]:
        """The mean loss over all examples and, in float64, its gradient with the penalties'."""
        loss, gradient = 0.0, np.zeros(len(self.vector.values))
        for batch in self.examples.in_order(2048):
            share = len(batch.x) / len(self.examples)
            loss += share * self.backpropagate(batch)
            gradient += share * self.vector.gradients
        return loss, gradient

    def penalty(self) -> float:
        weights = self.vector.values[self.vector.matrices]
        return float(self.plan.l1 * np.abs(weights).sum() + self.plan.l2 * weights @ weights)

    def mean_loss(self, examples: Examples) -> float:
        total = 0.0
        for batch in examples.in_order():
            losses, _ = self.loss(self.body(batch.x), batch.y)
            weighted = losses if batch.weight is None else losses * batch.weight
            total += float(weighted.mean(dtype=np.float64)) * len(batch.x)
        return total / len(examples)
