"""L-BFGS on the whole training set, by way of SciPy."""

import numpy as np
from numpy.random import Generator

from ranvier_trainer.layers.base import Array
from ranvier_trainer.optimizers.problem import Check, Problem


def quasi_newton(problem: Problem, check: Check, rng: Generator) -> None:
    from scipy.optimize import minimize

    vector, iterations = problem.vector, 0
    latest_loss = np.inf

    def objective(weights: Array) -> tuple[float, Array]:
        nonlocal latest_loss
        vector.values[:] = weights
        latest_loss, gradient = problem.full_gradient()
        return latest_loss + problem.penalty(), gradient

    def after_iteration(weights: Array) -> None:
        nonlocal iterations
        iterations += 1
        check(iterations, latest_loss, weights)

    minimize(
        objective,
        vector.values.astype(np.float64),
        jac=True,
        method="L-BFGS-B",
        callback=after_iteration,
        options={"maxiter": int(problem.plan.epochs), "maxfun": np.inf, "gtol": 1e-7},
    )
