"""Training a network's members, each from the best of its starts."""

import copy
import dataclasses
import math
import time
from collections.abc import Callable, Sequence
from functools import partial

from numpy.random import Generator

from ranvier_proto.v1.manifest_pb2 import LearningCurve
from ranvier_trainer.fitting import fit
from ranvier_trainer.layers.base import Layer
from ranvier_trainer.layers.containers import Members
from ranvier_trainer.losses import Loss
from ranvier_trainer.optimizers.problem import Examples, Plan, Problem
from ranvier_trainer.workers import Progress, side_by_side, worker_count

# Makes a member that is ready to train, with any randomness drawn from the generator.
Start = Callable[[Generator], Layer]


def going_on_from(members: Sequence[Layer]) -> list[Start]:
    def start(member: Layer, rng: Generator) -> Layer:
        return copy.deepcopy(member)

    return [partial(start, member) for member in members]


def fit_members(
    starts: Sequence[Start],
    training: Examples,
    validation: Examples | None,
    loss: Loss,
    plan: Plan,
    rng: Generator,
    *,
    progress: Progress,
    restarts: int = 1,
    threads: int | None = None,
) -> tuple[Layer, list[LearningCurve]]:
    """A network's body, with one member for each of `starts`. `threads` does not change it."""

    tasks = [(start, training, validation) for start in starts]
    members, curves = best_of_starts(
        tasks, loss, plan, rng, progress=progress, restarts=restarts, threads=threads
    )
    return Members(members) if len(members) > 1 else members[0], curves


def best_of_starts(
    tasks: Sequence[tuple[Start, Examples, Examples | None]],
    loss: Loss,
    plan: Plan,
    rng: Generator,
    *,
    progress: Progress,
    restarts: int = 1,
    threads: int | None = None,
) -> tuple[list[Layer], list[LearningCurve]]:
    """A trained member for each start, with its own training and validation examples."""

    def run(index: int, rng: Generator, progress: Progress) -> tuple[Layer, LearningCurve]:
        start, training, validation = tasks[index // restarts]
        member = start(rng)
        own = plan
        if plan.deadline < math.inf:
            # Jobs that wait for a core must be left their share of the time.
            now, turns = time.monotonic(), math.ceil((len(jobs) - index) / worker_count(threads))
            own = dataclasses.replace(plan, deadline=now + (plan.deadline - now) / turns)
        return member, fit(Problem(member, training, loss, own), validation, rng, progress)

    def lowest_loss(result: tuple[Layer, LearningCurve]) -> float:
        return min(result[1].validation_loss or result[1].training_loss, default=math.inf)

    jobs = [partial(run, *pair) for pair in enumerate(rng.spawn(len(tasks) * restarts))]
    results = side_by_side(jobs, progress, threads)
    best = [
        min(results[at : at + restarts], key=lowest_loss) for at in range(0, len(jobs), restarts)
    ]
    return [member for member, _ in best], [curve for _, curve in best]
