"""One training run: an optimizer, the rules that stop it, and the best weights that it saw."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

from ranvier_proto.errors import RanvierError, suggest
from ranvier_proto.v1.manifest_pb2 import LearningCurve
from ranvier_trainer.layers.base import Array
from ranvier_trainer.optimizers.levenberg_marquardt import levenberg_marquardt
from ranvier_trainer.optimizers.problem import Check, Examples, Problem
from ranvier_trainer.optimizers.quasi_newton import quasi_newton
from ranvier_trainer.optimizers.shampoo import Shampoo
from ranvier_trainer.optimizers.stochastic import AdamW, Momentum, descend

OPTIMIZERS: dict[str, Callable[[Problem, Check, Generator], None]] = {
    "adamw": partial(descend, AdamW),
    "shampoo": partial(descend, Shampoo),
    "sgd": partial(descend, Momentum),
    "lbfgs": quasi_newton,
    "lm": levenberg_marquardt,
}
# A training loss this many times the starting one counts as divergence.
_BLOW_UP = 1e4
_CURVE_POINTS = 50


class _StopError(Exception):
    """Carries the reason out of the optimizer."""


def fit(
    problem: Problem,
    validation: Examples | None,
    rng: Generator,
    progress: Callable[[float], None] = lambda share: None,
) -> LearningCurve:
    """Train in place, ending on the weights with the lowest validation loss (or the last ones)."""
    plan, values = problem.plan, problem.vector.values
    if plan.optimizer not in OPTIMIZERS:
        raise RanvierError(
            f"unknown optimizer {plan.optimizer!r}; {suggest(plan.optimizer, OPTIMIZERS)}"
        )
    sample = Examples(
        problem.examples.numbers[:: len(problem.examples) // 512 + 1], problem.examples.take
    )
    points: list[tuple[float, float, float]] = []
    best, best_epoch, best_loss = values.copy(), 0.0, np.inf

    def check(epoch: float, training_loss: float, weights: Array) -> None:
        nonlocal best_epoch, best_loss
        if (
            not training_loss < _BLOW_UP * (abs(starting_loss) + 1)
            or not np.isfinite(weights).all()
        ):
            raise RanvierError(
                f"training diverged in epoch {np.ceil(epoch):.0f} (the loss went from "
                f"{starting_loss:.3g} to {training_loss:.3g}); lower the learning rate from "
                f"{plan.learning_rate:g}, or scale the inputs"
            )
        loss = training_loss
        if validation:
            current = values.copy()
            values[:] = weights
            loss = problem.mean_loss(validation)
            values[:] = current
        if loss < best_loss or not validation:
            best[:], best_epoch, best_loss = weights, epoch, loss
        points.append((epoch, training_loss, loss))
        progress(epoch / plan.epochs)
        if training_loss <= plan.goal:
            raise _StopError("the training loss reached its goal")
        if epoch - best_epoch >= plan.patience:
            raise _StopError("the validation loss stopped falling")
        if time.monotonic() >= plan.deadline:
            raise _StopError("the time limit was reached")

    # Overflow shows as a loss that is not finite, which `check` reports.
    with np.errstate(all="ignore"):
        starting_loss = problem.mean_loss(sample)
        if validation:
            best_loss = problem.mean_loss(validation)
        try:
            OPTIMIZERS[plan.optimizer](problem, check, rng)
            finished = points and points[-1][0] >= int(plan.epochs)
            reason = "the epoch limit was reached" if finished else "the loss converged"
        except _StopError as stop:
            reason = str(stop)
    values[:] = best
    progress(1.0)
    # Thinned for the manifest, always keeping the best point and the last.
    stride = len(points) // _CURVE_POINTS + 1
    kept = [
        point
        for index, point in enumerate(points, 1)
        if index % stride == 0 or index == len(points) or point[0] == best_epoch
    ]
    return LearningCurve(
        stop_reason=reason,
        best_epoch=best_epoch,
        epochs=[point[0] for point in kept],
        training_loss=[point[1] for point in kept],
        validation_loss=[point[2] for point in kept if validation],
    )
