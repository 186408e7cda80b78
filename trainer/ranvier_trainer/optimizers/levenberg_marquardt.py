"""Levenberg-Marquardt: Gauss-Newton steps, damped until they lower the loss."""

import numpy as np
from numpy.random import Generator

from ranvier_proto.errors import RanvierError
from ranvier_trainer.layers.activations import ACTIVATIONS, logistic
from ranvier_trainer.layers.base import Array, Parameter
from ranvier_trainer.layers.containers import Chain
from ranvier_trainer.layers.outputs import softmax
from ranvier_trainer.layers.perceptron import Perceptron
from ranvier_trainer.losses import cross_entropy
from ranvier_trainer.optimizers.problem import Check, Problem

# Each step solves a dense system of this size.
MAX_PARAMETERS = 2000
_MAX_DAMPING = 1e8


def levenberg_marquardt(problem: Problem, check: Check, rng: Generator) -> None:
    layers, values = _dense_stack(problem), problem.vector.values
    ridge = np.zeros(len(values))
    ridge[problem.vector.matrices] = 2 * problem.plan.l2
    damping = 0.01
    objective = problem.mean_loss(problem.examples) + problem.penalty()
    for iteration in range(1, int(problem.plan.epochs) + 1):
        start = values.copy()
        curvature, (_, slope) = _curvature(problem, layers), problem.full_gradient()
        while True:
            step = np.linalg.solve(curvature + np.diag(ridge + damping), slope)
            values[:] = start - step
            loss = problem.mean_loss(problem.examples)
            if loss + problem.penalty() < objective:
                break
            damping *= 4
            if damping > _MAX_DAMPING:
                return
        objective, damping = loss + problem.penalty(), max(damping / 3, 1e-9)
        check(iteration, loss, values)


def _dense_stack(problem: Problem) -> list[Perceptron]:
    layers = problem.body.layers if isinstance(problem.body, Chain) else [problem.body]
    dense = [
        each for each in layers if isinstance(each, Perceptron) and each.activation in ACTIVATIONS
    ]
    size = len(problem.vector.values)
    if len(dense) < len(layers):
        reason = "trains only plain stacks of smooth or ReLU perceptrons, such as `--hidden 8`"
    elif size > MAX_PARAMETERS:
        reason = f"takes at most {MAX_PARAMETERS:,} parameters, and this network has {size:,}"
    else:
        return dense
    raise RanvierError(f"Levenberg-Marquardt {reason}; the optimizer `lbfgs` has no such limit")


def _curvature(problem: Problem, layers: list[Perceptron]) -> Array:
    """The mean of JᵀHJ: J is the outputs' derivative by the parameters, H the loss's curvature."""
    vector = problem.vector
    spans: dict[Parameter, slice] = dict(zip(vector.parameters, vector.spans, strict=True))
    curvature = np.zeros((len(vector.values),) * 2)
    for batch in problem.examples.in_order(1024):
        values = [batch.x]
        for layer in layers:
            values.append(layer(values[-1]))
        jacobian = np.empty((len(batch.x), len(vector.values)))
        for dy in _curvature_roots(values[-1], problem.loss is cross_entropy):
            dy = dy if batch.weight is None else dy * np.sqrt(batch.weight)
            for layer, x, y in reversed(list(zip(layers, values, values[1:], strict=False))):
                dz = ACTIVATIONS[layer.activation].back(dy, y)
                jacobian[:, spans[layer.weight]] = (x[:, :, None] * dz[:, None]).reshape(len(x), -1)
                jacobian[:, spans[layer.bias]] = dz
                dy = dz @ layer.weight.value.T
            curvature += jacobian.T @ jacobian
    return curvature / len(problem.examples)


def _curvature_roots(outputs: Array, are_scores: bool) -> list[Array]:
    """Vectors, one set a row, whose outer products add up to H.

    Every loss on numbers borrows the squared loss's H: the damping makes up the difference.
    """
    units = np.eye(outputs.shape[1])
    if not are_scores:
        return [np.broadcast_to(unit * np.sqrt(2 / len(units)), outputs.shape) for unit in units]
    if len(units) == 1:
        return [np.sqrt(logistic(outputs) * logistic(-outputs))]
    p = softmax(outputs)
    return [np.sqrt(p @ unit)[:, None] * (unit - p) for unit in units]
