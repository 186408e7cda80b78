"""Going on from a saved model, whose layers fix the columns and their categories."""

import copy
import dataclasses

from ranvier_proto.errors import RanvierError
from ranvier_trainer.data.dataset import Dataset
from ranvier_trainer.layers.network import Network
from ranvier_trainer.networks.choices import lift_floors
from ranvier_trainer.networks.job import Job


def resume(data: Dataset, job: Job) -> tuple[Network, Dataset]:
    """A copy of the saved network, and the data cut back to what it can read."""
    assert job.start and job.like
    for old, new in zip(job.like.targets, data.manifest.targets, strict=True):
        if added := new.categories[len(old.categories) :]:
            raise RanvierError(
                f"the saved model has no output for the new class {added[0]!r}; "
                "train afresh with `--like` in place of `--resume`"
            )
    for old, new in zip(job.like.inputs, data.manifest.inputs, strict=True):
        if added := new.categories[len(old.categories) :]:
            job.note(
                f"{new.name}: {len(added):,} new categories, such as {added[0]!r}, stay unknown "
                "to the saved layers; `--like` in place of `--resume` learns them"
            )
            del new.categories[len(old.categories) :], new.statistics.counts[len(old.categories) :]
        # The model has seen both tables, so what was usual in either one earns no warning.
        new.statistics.minimum = min(new.statistics.minimum, old.statistics.minimum)
        new.statistics.maximum = max(new.statistics.maximum, old.statistics.maximum)
        new.statistics.blanks = new.statistics.blanks or min(old.statistics.blanks, 1)
    job.note("The scores flatter the model if the saved one was trained on any of these rows")
    inputs = data.inputs.astype(job.start.scaling.offset.dtype, copy=False)
    network = copy.deepcopy(job.start)
    lift_floors(network.back, data.targets, job)
    return network, dataclasses.replace(data, inputs=inputs)
