"""Mini-batch descent: the schedule, the averaging of weights, and the update rules."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from numpy.random import Generator

from ranvier_trainer.layers.vector import ParameterVector
from ranvier_trainer.optimizers.problem import Check, Problem

_WARM_UP_SHARE = 0.05
_CHECKS = 20
# The weights that are judged and kept are a moving average over about this share of the run.
_AVERAGED_SHARE = 0.05
_STEPS_BETWEEN_AVERAGES = 4


class Rule(Protocol):
    def step(self, rate: float) -> None:
        """Move the vector's values against its gradients, which may be overwritten."""


class AdamW:
    """Loshchilov and Hutter (2019), with the short memory of Holzmüller et al. (2024)."""

    BETA1, BETA2, EPSILON = 0.9, 0.95, 1e-8

    def __init__(self, vector: ParameterVector, span: slice = slice(None)) -> None:
        self.values, self.gradients = vector.values[span], vector.gradients[span]
        # Decayed sums rather than means: their constant factors are folded into the rate.
        self.first, self.second = np.zeros((2, len(self.values)), self.values.dtype)
        self.steps = 0

    def step(self, rate: float) -> None:
        self.steps += 1
        work = self.gradients
        self.first *= self.BETA1
        self.first += work
        work *= work
        self.second *= self.BETA2
        self.second += work
        first_scale = (1 - self.BETA1) / (1 - self.BETA1**self.steps)
        second_scale = ((1 - self.BETA2) / (1 - self.BETA2**self.steps)) ** 0.5
        np.sqrt(self.second, out=work)
        work += self.EPSILON / second_scale
        np.divide(self.first, work, out=work)
        work *= rate * first_scale / second_scale
        self.values -= work
        if self.steps % 100 == 0:
            # The sums of a dead neuron would decay into subnormal numbers, which are slow.
            self.first[np.abs(self.first) < 1e-20] = 0
            np.maximum(self.second, 1e-30, out=self.second)


class Momentum:
    """Stochastic gradient descent with momentum."""

    MOMENTUM = 0.9

    def __init__(self, vector: ParameterVector) -> None:
        self.values, self.gradients = vector.values, vector.gradients
        self.velocity = np.zeros_like(self.values)

    def step(self, rate: float) -> None:
        self.velocity *= self.MOMENTUM
        self.velocity += self.gradients
        self.values -= rate * self.velocity


def descend(
    rule_for: Callable[[ParameterVector], Rule], problem: Problem, check: Check, rng: Generator
) -> None:
    """The rate rises for a short warm-up, then falls in a straight line to zero."""
    plan, vector = problem.plan, problem.vector
    rule = rule_for(vector)
    steps_per_epoch = -(-len(problem.examples) // plan.batch_size)
    steps = max(round(plan.epochs * steps_per_epoch), 1)
    steps_per_check = max(steps // _CHECKS, 1)
    if plan.patience < plan.epochs / _CHECKS or plan.goal > -np.inf or plan.deadline < np.inf:
        steps_per_check = min(steps_per_check, steps_per_epoch, 200)
    averaged = vector.values.copy()
    matrices = vector.values[vector.matrices]
    batches = problem.examples.shuffled(plan.batch_size, rng)
    losses = []
    for step in range(1, steps + 1):
        losses.append(problem.backpropagate(next(batches), rng))
        rate = plan.learning_rate * min(step / (_WARM_UP_SHARE * steps), 1 - (step - 1) / steps)
        if plan.weight_decay:
            matrices *= 1 - rate * plan.weight_decay
        rule.step(rate)
        due = step % steps_per_check == 0 or step == steps
        if due or step % _STEPS_BETWEEN_AVERAGES == 0:
            memory = min(_AVERAGED_SHARE * steps, step / 4) / _STEPS_BETWEEN_AVERAGES
            averaged += (vector.values - averaged) / max(memory, 1)
        if due:
            check(step / steps_per_epoch, sum(losses) / len(losses), averaged)
            losses.clear()
