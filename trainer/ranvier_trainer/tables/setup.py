"""Fitting a network's fixed layers to the training rows, before any descent."""

import copy
from functools import partial

import numpy as np
from numpy.random import Generator

from ranvier_proto.errors import RanvierError
from ranvier_proto.v1.manifest_pb2 import TASK_APPROXIMATION, TASK_CLASSIFICATION
from ranvier_trainer.data.dataset import Dataset
from ranvier_trainer.layers.base import Array, Layer
from ranvier_trainer.layers.containers import Chain
from ranvier_trainer.layers.network import Network
from ranvier_trainer.layers.perceptron import Perceptron
from ranvier_trainer.layers.scaling import Unscaling
from ranvier_trainer.networks.choices import bounding_for, unscaling_for
from ranvier_trainer.networks.job import Job
from ranvier_trainer.networks.members import Start
from ranvier_trainer.tables.stacks import by_name, output_count

_SAMPLE_ROWS = 30_000
_SAMPLE_VALUES = 10_000_000


def sample_of(rows: Array, width: int, rng: Generator) -> Array:
    """Enough of `rows` for statistics, given that each becomes `width` values."""
    size = min(_SAMPLE_ROWS, max(_SAMPLE_VALUES // width, 1000))
    return rows if len(rows) <= size else np.sort(rng.choice(rows, size, replace=False))


def fit_fixed_layers(
    network: Network, data: Dataset, rows: Array, job: Job, rng: Generator
) -> None:
    if any(getattr(part, "activation", "") == "threshold" for _, part in network.walk()):
        job.note("A threshold has no useful slope, so training uses that of the logistic function")
    scaling, rest = network.scaling, network.front.layers[1:]
    scaling.measure(data.inputs, data.inputs.dtype, rows)
    sample = scaling(data.inputs[sample_of(rows, data.inputs.shape[1], rng)])
    Chain(rest).initialize(sample, rng)
    if data.manifest.task == TASK_APPROXIMATION:
        network.back = Chain(_finishing_layers(network.back.layers, data, rows, job))


def _finishing_layers(given: list[Layer], data: Dataset, rows: Array, job: Job) -> list[Layer]:
    names = [target.name for target in data.manifest.targets]
    if not job.options.layers:
        unscaling = unscaling_for(data.targets[rows], names, job.options.unscaling)
        return [unscaling, *bounding_for(data.targets, names, job)]
    if given and isinstance(given[0], Unscaling):
        method = given[0].method
        methods = by_name(method, names) if isinstance(method, list) else method
        return [unscaling_for(data.targets[rows], names, methods), *given[1:]]
    return given


def fresh_start(network: Network, data: Dataset, rows: Array, inputs: Array) -> Start:
    """Makes members in the pattern of the network's body. `inputs` is a sample of what it reads."""
    trial, rng = copy.deepcopy(network.body), np.random.default_rng(0)
    try:
        trial.initialize(inputs, rng)
        outputs = trial(inputs)
    except RanvierError:
        raise
    except (ValueError, IndexError) as error:
        raise RanvierError(f"these layers do not fit together on a table ({error})") from error
    if data.manifest.targets:
        needed = {output_count(data.manifest), len(data.manifest.targets[0].categories)} - {0}
        if outputs.shape[1] not in needed:
            raise RanvierError(
                f"the last layer needs {min(needed)} neurons, not {outputs.shape[1]}"
            )
    network.back.initialize(outputs, rng)
    prior = None
    if data.manifest.task == TASK_CLASSIFICATION:
        classes = len(data.manifest.targets[0].categories)
        prior = np.log(np.bincount(data.targets[rows, 0].astype(np.intp), minlength=classes) + 1)
        prior = np.diff(prior) if outputs.shape[1] == 1 else prior - prior.mean()
    return partial(_member, network.body, inputs, prior)


def _member(pattern: Layer, inputs: Array, prior: Array | None, rng: Generator) -> Layer:
    member = copy.deepcopy(pattern)
    member.initialize(inputs, rng)
    last = member.layers[-1] if isinstance(member, Chain) else member
    if prior is not None and isinstance(last, Perceptron):
        # Starting from the class shares spares a rare class the first steps' overshoot.
        last.bias.value[:] = prior
    return member
