"""Levenberg-Marquardt: Gauss-Newton steps, damped until they lower the loss."""

import numpy as np
from numpy.random import Generator

from ranvier_proto.errors import RanvierError
from ranvier_trainer.layers.activations import ACTIVATIONS
from ranvier_trainer.layers.base import Array, Parameter
from ranvier_trainer.layers.containers import Chain
from ranvier_trainer.layers.perceptron import Perceptron
from ranvier_trainer.losses import squared
from ranvier_trainer.optimizers.problem import Check, Problem

# Each step solves a dense system of this size.
MAX_PARAMETERS = 2000
_MAX_DAMPING = 1e8


def levenberg_marquardt(problem: Problem, check: Check, rng: Generator) -> None:
    layers, values = _dense_stack(problem), problem.vector.values
    ridge = np.zeros(len(values))
    ridge[problem.vector.matrices] = problem.plan.l2
    damping = 0.01
    objective = problem.mean_loss(problem.examples) + problem.penalty()
    for iteration in range(1, int(problem.plan.epochs) + 1):
        start = values.copy()
        curvature, slope = _normal_equations(problem, layers)
        while True:
            step = np.linalg.solve(curvature + np.diag(ridge + damping), slope + ridge * start)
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
    elif problem.loss is not squared or problem.plan.l1:
        reason = "needs the squared loss, without an L1 penalty"
    else:
        return dense
    raise RanvierError(f"Levenberg-Marquardt {reason}; the optimizer `lbfgs` has no such limit")


def _normal_equations(problem: Problem, layers: list[Perceptron]) -> tuple[Array, Array]:
    """The means of JᵀJ and Jᵀe, where J holds each error's derivative by each parameter."""
    vector = problem.vector
    spans: dict[Parameter, slice] = dict(zip(vector.parameters, vector.spans, strict=True))
    size, outputs = len(vector.values), layers[-1].neurons
    curvature, slope = np.zeros((size, size)), np.zeros(size)
    for batch in problem.examples.in_order(1024):
        values = [batch.x]
        for layer in layers:
            values.append(layer(values[-1]))
        root = np.ones((len(batch.x), 1)) if batch.weight is None else np.sqrt(batch.weight)
        errors = (values[-1] - batch.y) * root
        jacobian = np.empty((len(batch.x), size))
        for output in range(outputs):
            dy = root * np.eye(outputs)[output]
            for layer, x, y in reversed(list(zip(layers, values, values[1:], strict=False))):
                dz = ACTIVATIONS[layer.activation].back(dy, y)
                jacobian[:, spans[layer.weight]] = (x[:, :, None] * dz[:, None]).reshape(len(x), -1)
                jacobian[:, spans[layer.bias]] = dz
                dy = dz @ layer.weight.value.T
            curvature += jacobian.T @ jacobian
            slope += jacobian.T @ errors[:, output]
    count = len(problem.examples) * outputs
    return curvature / count, slope / count
