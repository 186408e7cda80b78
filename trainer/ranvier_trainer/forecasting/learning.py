"""Fitting a forecaster's body: first on the early steps, then on all of them."""

import copy
import dataclasses
from functools import partial

import numpy as np
from numpy.random import Generator

from ranvier_proto.v1.manifest_pb2 import LearningCurve
from ranvier_trainer.forecasting.evidence import credence
from ranvier_trainer.forecasting.examples import Windows
from ranvier_trainer.forecasting.grid import Span, thin
from ranvier_trainer.forecasting.linear import LinearFit
from ranvier_trainer.forecasting.stacks import EFFORTS
from ranvier_trainer.layers.base import Array, Layer
from ranvier_trainer.layers.containers import Members
from ranvier_trainer.layers.forecaster import Forecaster
from ranvier_trainer.losses import parse_loss, squared
from ranvier_trainer.networks.choices import plan_for
from ranvier_trainer.networks.job import Job
from ranvier_trainer.networks.members import Start, fit_members, going_on_from
from ranvier_trainer.optimizers.problem import Examples, Plan
from ranvier_trainer.workers import Progress

_VALIDATION_WINDOWS = 2048
_SHARES = (0.05, 0.25, 0.5, 0.75, 1.0)
# The odds on the least share, and what they gain with only one forecast to judge by.
_DOUBT, _DOUBT_IF_FEW = 3, 100
# Learning the latest steps takes this share of the first run, at half its rate.
_REFIT_SHARE = 0.3


class Learner:
    """`body` is a `Forecaster` or a plain stack; fitting changes it or replaces it."""

    def __init__(self, body: Layer, windows: Windows, job: Job) -> None:
        self.body, self._windows, self._options = body, windows, job.options
        self._forecaster = body if isinstance(body, Forecaster) else None
        self._going_on = job.start is not None
        self._prior = (
            copy.deepcopy(self._forecaster.linear) if self._forecaster and job.start else None
        )
        self._loss = parse_loss(job.options.loss or "absolute")
        self._rng = np.random.default_rng(job.options.seed)
        self.curves: list[LearningCurve] = []

    def fit(self, training: Span, validation: Span, progress: Progress) -> None:
        options, effort, grid = self._options, EFFORTS[self._options.effort], self._windows.grid
        origins = grid.origins(training)
        sample = self._windows.features(thin(origins, 1024))
        if self._forecaster and not self._going_on:
            self._forecaster.initialize(sample, self._rng)
        self._solve_linear_path(training)
        examples = self._windows.examples(training, origins, self._forecaster)
        later = thin(grid.origins(validation), _VALIDATION_WINDOWS)
        checks = self._windows.examples(validation, later, self._forecaster)
        if self._going_on:
            starts = going_on_from(self._members())
        else:
            start = partial(_fresh, self._members()[0], next(examples.in_order(64)).x)
            starts = [start] * (options.members or (effort.members if self._forecaster else 1))
        self._plan = plan_for(options, self._default_plan(len(origins)))
        self.curves = self._descend(
            starts, examples, checks, self._plan, progress, options.restarts
        )
        if self._forecaster:
            self._forecaster.share = self._best_share(self._forecaster.correction, checks)

    def refit(self, progress: Progress) -> None:
        """With nothing left to validate on, go on for a share of what proved useful."""
        self._solve_linear_path(Span())
        examples = self._windows.examples(
            Span(), self._windows.grid.origins(Span()), self._forecaster
        )
        epochs = _REFIT_SHARE * float(np.mean([curve.best_epoch for curve in self.curves]))
        epochs = max(epochs, 1 if self._plan.optimizer == "lbfgs" else 0.02 * self._plan.epochs)
        rate = self._plan.learning_rate / 2
        plan = dataclasses.replace(self._plan, epochs=epochs, learning_rate=rate, patience=np.inf)
        self._descend(going_on_from(self._members()), examples, None, plan, progress, 1)

    def _solve_linear_path(self, span: Span) -> None:
        if self._forecaster:
            robust = self._loss is not squared
            LinearFit(self._forecaster, self._windows, span, robust, self._prior).run()

    def _members(self) -> list[Layer]:
        trained = self._forecaster.correction if self._forecaster else self.body
        return trained.members if isinstance(trained, Members) else [trained]

    def _default_plan(self, windows: int) -> Plan:
        effort = EFFORTS[self._options.effort]
        size = self._options.batch_size or (128 if windows > 4000 else 64)
        per_epoch = -(-windows // size)
        steps = float(np.clip(effort.epochs * per_epoch, *effort.steps))
        if self._forecaster:
            return Plan(
                epochs=steps / per_epoch, batch_size=size, learning_rate=0.01, weight_decay=0.7
            )
        # A plain stack has no linear path to start from, and so more to learn.
        return Plan(epochs=3 * steps / per_epoch, batch_size=size, learning_rate=0.01)

    def _descend(
        self,
        starts: list[Start],
        examples: Examples,
        checks: Examples | None,
        plan: Plan,
        progress: Progress,
        restarts: int,
    ) -> list[LearningCurve]:
        trained, curves = fit_members(
            starts,
            examples,
            checks,
            self._loss,
            plan,
            self._rng,
            progress=progress,
            restarts=restarts,
            threads=self._options.threads,
        )
        if self._forecaster:
            self._forecaster.correction = trained
        else:
            self.body = trained
        return curves

    def _best_share(self, correction: Layer, checks: Examples) -> float:
        """How much of the correction holds up on later steps."""
        totals = np.zeros(len(_SHARES))
        for x, y, weight in checks.in_order():
            output, counted = correction(x), 1 if weight is None else weight
            totals += [(self._loss(share * output, y)[0] * counted).sum() for share in _SHARES]
        # Every rival is judged on the same outcomes, so overlapping forecasts each add something.
        forecasts = len(checks) / np.sqrt(self._windows.grid.layout.horizon)
        odds = np.r_[_DOUBT + _DOUBT_IF_FEW / forecasts, np.ones(len(_SHARES) - 1)]
        return float(credence(totals, forecasts, odds) @ _SHARES)


def _fresh(template: Layer, sample: Array, rng: Generator) -> Layer:
    member = copy.deepcopy(template)
    member.initialize(sample, rng)
    return member
