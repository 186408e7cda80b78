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
from ranvier_trainer.workers import Progress, spread, worker_count

# Makes a member that is ready to train, with any randomness drawn from the generator.
Start = Callable[[Generator], Layer]


def going_on_from(members: Sequence[Layer]) -> list[Start]:
    return [partial(_copy, member) for member in members]


def _copy(member: Layer, rng: Generator) -> Layer:
    return copy.deepcopy(member)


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
    runs = len(tasks) * restarts
    # Runs that wait for a core must be left their share of the time.
    seconds = (plan.deadline - time.monotonic()) / math.ceil(runs / worker_count(threads))
    jobs = [
        partial(_from_start, *tasks[index // restarts], loss, plan, seconds, own)
        for index, own in enumerate(rng.spawn(runs))
    ]
    results = spread(jobs, progress, threads)
    best = [min(results[at : at + restarts], key=_lowest_loss) for at in range(0, runs, restarts)]
    return [member for member, _ in best], [curve for _, curve in best]


def train_further(
    tasks: Sequence[tuple[Layer, Examples, Plan]],
    loss: Loss,
    rng: Generator,
    *,
    progress: Progress,
    threads: int | None = None,
) -> list[Layer]:
    """A copy of each member after its own plan, with nothing to validate on."""
    jobs = [
        partial(_from_start, partial(_copy, member), examples, None, loss, plan, math.inf, own)
        for (member, examples, plan), own in zip(tasks, rng.spawn(len(tasks)), strict=True)
    ]
    return [member for member, _ in spread(jobs, progress, threads)]


def _from_start(
    start: Start,
    training: Examples,
    validation: Examples | None,
    loss: Loss,
    plan: Plan,
    seconds: float,
    rng: Generator,
    progress: Progress,
) -> tuple[Layer, LearningCurve]:
    """May run on another machine, with another clock, and more than once."""
    rng = copy.deepcopy(rng)
    member = start(rng)
    if not plan.epochs:
        return member, LearningCurve()
    plan = dataclasses.replace(plan, deadline=time.monotonic() + seconds)
    return member, fit(Problem(member, training, loss, plan), validation, rng, progress)


def _lowest_loss(result: tuple[Layer, LearningCurve]) -> float:
    return min(result[1].validation_loss or result[1].training_loss, default=math.inf)
