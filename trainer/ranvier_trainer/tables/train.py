"""From a table to a trained, calibrated and scored network."""

import copy
import dataclasses

import numpy as np

from ranvier_proto.errors import RanvierError
from ranvier_proto.v1.manifest_pb2 import (
    TASK_ANOMALY,
    TASK_APPROXIMATION,
    TASK_CLASSIFICATION,
    LearningCurve,
)
from ranvier_trainer.data.dataset import Dataset
from ranvier_trainer.layers.base import Layer
from ranvier_trainer.layers.containers import Chain, Members
from ranvier_trainer.layers.scaling import Unscaling
from ranvier_trainer.networks.choices import plan_for
from ranvier_trainer.networks.job import HeldOut, Job, Trained
from ranvier_trainer.networks.members import Start, best_of_starts, going_on_from, train_further
from ranvier_trainer.optimizers.problem import Plan
from ranvier_trainer.scoring import score
from ranvier_trainer.tables import recipe
from ranvier_trainer.tables.calibration import calibrate
from ranvier_trainer.tables.expansion import fit_expansion
from ranvier_trainer.tables.feed import Feed, in_chunks
from ranvier_trainer.tables.flaws import with_copies_grouped, with_strays_tamed
from ranvier_trainer.tables.objective import loss_for, row_weights
from ranvier_trainer.tables.resuming import resume
from ranvier_trainer.tables.setup import fit_fixed_layers, fresh_start
from ranvier_trainer.tables.splits import MIN_ROWS_TO_SPLIT, split
from ranvier_trainer.tables.stacks import design, is_spelled_out
from ranvier_trainer.tables.whitening import Whitening
from ranvier_trainer.workers import portion

_EXPORT_CHECK_ROWS = 256


def train_on_table(data: Dataset, job: Job) -> Trained:
    return _Run(data, job).train()


class _Run:
    def __init__(self, data: Dataset, job: Job) -> None:
        data = with_copies_grouped(data, job.note)
        self.data, self.job, self.options = data, job, job.options
        self.rng = np.random.default_rng(self.options.seed)
        self.rows = len(data.inputs)
        if data.manifest.task == TASK_ANOMALY and self.rows < MIN_ROWS_TO_SPLIT:
            raise RanvierError(
                f"anomaly detection needs at least {MIN_ROWS_TO_SPLIT} rows to learn what is "
                f"usual, and the table has {self.rows}"
            )
        self.effort = recipe.EFFORTS[self.options.effort]
        if job.start:
            self.network, self.data = resume(data, job)
            members = len(self.network.members)
        else:
            self.network = design(data.manifest, self.options, self.rows)
            members = self.options.members or (
                1 if is_spelled_out(self.options) else self.effort.members
            )
        self.by_recipe = self.network.expansion is not None
        self.true_targets = data.targets
        if self.by_recipe and data.manifest.task == TASK_APPROXIMATION and not self.options.loss:
            self.data = with_strays_tamed(self.data, job.note)
        is_classifier = data.manifest.task == TASK_CLASSIFICATION
        classes = data.targets[:, 0].astype(np.intp) if is_classifier else None
        self.splits = split(self.rows, classes, data.groups, members, self.rng)
        self.loss = loss_for(data, self.options, smoothed=self.by_recipe)
        self.weights = row_weights(data, self.options)
        if threshold := self.options.threshold:
            labels = data.manifest.targets[0].categories if is_classifier else []
            if len(labels) != 2:
                raise RanvierError("`threshold` applies only to a target with two classes")
            data.manifest.decision_threshold = threshold
            job.note(f"{labels[1]!r} is chosen when its probability is at least {threshold:g}")

    def train(self) -> Trained:
        data, network, test = self.data, self.network, self.splits.test
        feed, plan = self._feed(), self._plan()
        refitting = self._should_refit()
        first_stage = portion(self.job.progress, 0, 0.85 if refitting else 1)
        members, curves = best_of_starts(
            [
                (start, feed.examples(training), feed.examples(validation))
                for start, (training, validation) in zip(
                    self._starts(feed), self.splits.members, strict=True
                )
            ],
            self.loss,
            plan,
            self.rng,
            progress=first_stage,
            restarts=self.options.restarts,
            threads=self.options.threads,
        )
        self._install(members, feed.whitening)
        held = None
        if len(test):
            calibrate(network, data, feed, members, self.splits, self.options, self.rng)
            weights = None if data.weights is None else data.weights[test]
            groups = None if data.groups is None else data.groups[test]
            rows = np.flatnonzero(data.answered)[test]
            targets = self.true_targets[test]
            held = HeldOut(copy.copy(network), data.inputs[test], targets, weights, rows, groups)
            outputs = network.outputs(held.inputs)
            data.manifest.scores.CopyFrom(score(data.manifest, outputs, held.targets, weights))
        else:
            network.interval = None
            self.job.note(
                f"With fewer than {MIN_ROWS_TO_SPLIT} rows, all of them train: "
                "there is no score, and no interval"
            )
        if refitting:
            self._refit(members, curves, feed, plan)
            self._install(members, feed.whitening)
        data.manifest.interval = self.options.interval if network.interval else 0
        data.manifest.training.rows = self.rows
        data.manifest.training.refitted = refitting
        data.manifest.training.curves.extend(curves)
        sample = data.inputs[:: self.rows // _EXPORT_CHECK_ROWS + 1]
        return Trained(network, data.manifest, sample, held)

    def _feed(self) -> Feed:
        """Fits all that is fixed, unless a saved network brings its own."""
        data, network, fresh = self.data, self.network, not self.job.start
        if fresh:
            fit_fixed_layers(network, data, self.splits.trained, self.job, self.rng)
        unscalings = [each for each in network.back.layers if isinstance(each, Unscaling)]
        targets = (
            unscalings[0].scaled(data.targets) if unscalings else data.targets.astype(np.float32)
        )
        whitening = None
        if fresh and self.by_recipe:
            whitening = fit_expansion(
                network, data, targets, self.weights, self.splits, self.effort, self.rng
            )
        if network.shortcut:
            targets -= in_chunks(Chain([network.front, network.shortcut]), data.inputs)
        return Feed(network, whitening, data.inputs, targets, self.weights)

    def _starts(self, feed: Feed) -> list[Start]:
        if self.job.start:
            return going_on_from(self.network.members)
        rows = self.splits.trained
        sample = feed.take(rows[:: len(rows) // 500 + 1]).x
        return [fresh_start(self.network, self.data, rows, sample)] * len(self.splits.members)

    def _plan(self) -> Plan:
        rows = len(self.splits.members[0][0])
        if self.by_recipe:
            columns = self.data.inputs.shape[1]
            plan = recipe.default_plan(self.effort, rows, columns, self.options.optimizer)
        elif self.data.manifest.task == TASK_ANOMALY:
            plan = recipe.anomaly_plan(self.effort, rows)
        else:
            plan = recipe.plain_plan(self.effort, rows)
        if self.job.start:
            plan = dataclasses.replace(plan, learning_rate=plan.learning_rate * recipe.GENTLE_RATE)
        if self.options.epochs:
            plan = dataclasses.replace(plan, patience=np.inf)
        return plan_for(self.options, plan)

    def _should_refit(self) -> bool:
        """Not where the user chose the stack or when to stop, nor where few rows were held out."""
        options = self.options
        stops = options.epochs, options.goal, options.max_seconds, options.patience
        held_out = len(self.splits.test) > 0.03 * self.rows
        return options.refit and self.by_recipe and held_out and all(each is None for each in stops)

    def _refit(
        self, members: list[Layer], curves: list[LearningCurve], feed: Feed, plan: Plan
    ) -> None:
        """A short, gentle pass in which the held-out rows catch up with the others."""
        tasks, rate = [], plan.learning_rate * recipe.GENTLE_RATE
        for member, curve, (training, validation) in zip(
            members, curves, self.splits.members, strict=True
        ):
            rows = np.concatenate([training, *[validation, self.splits.test] * recipe.CATCH_UP])
            epochs = curve.best_epoch * recipe.REFIT_SHARE * len(training) / len(rows)
            short = dataclasses.replace(plan, epochs=epochs, learning_rate=rate, patience=np.inf)
            tasks.append((member, feed.examples(rows), short))
        progress, threads = portion(self.job.progress, 0.85, 1), self.options.threads
        members[:] = train_further(tasks, self.loss, self.rng, progress=progress, threads=threads)

    def _install(self, members: list[Layer], whitening: Whitening | None) -> None:
        members = copy.deepcopy(members)
        if whitening:
            for member in members:
                whitening.fold_into(member)
        self.network.body = Members(members) if len(members) > 1 else members[0]
