"""Every layer and every standard network, with inputs and the trainer's answers to them."""

from functools import cache
from typing import NamedTuple

import numpy as np

from export.networks import RECIPES, new_rows, trained
from layers.table import ROWS
from layers.test_table import exported, inputs
from ranvier_trainer.layers.network import Network

# None is a window's length, so a runtime that confuses the two axes is caught.
BATCHES = (1, 3, 33)
TOLERANCE = 1e-4
NAMES = [*(f"layer: {name}" for name in ROWS), *RECIPES]


class Case(NamedTuple):
    network: Network
    content: bytes
    inputs: list
    # Of each target, or None to take that of the outputs.
    spread: np.ndarray | float | None = None

    def difference(self, x, outputs):
        """The most by which `outputs` miss the trainer's for `x`, as a share of the spread."""
        misses = []
        widest = self.network.outputs(self.inputs[-1])
        for (name, wanted), got in zip(self.network.outputs(x).items(), outputs, strict=True):
            assert np.shape(got) == wanted.shape, f"{name} has the shape {np.shape(got)}"
            spread = widest[name].std() if self.spread is None else self.spread
            misses.append(np.max(np.abs(got - wanted) / spread))
        return np.max(misses)


@cache
def case(name):
    if name not in RECIPES:
        row = name.removeprefix("layer: ")
        return Case(*exported(row), [inputs(row, rows, seed=rows) for rows in BATCHES])
    model = trained(name)
    batches = [model.predictor.prepare(new_rows(name, rows)).input for rows in BATCHES]
    deviations = np.array([target.statistics.deviation for target in model.manifest.targets])
    spread = {"classification": 1.0, "anomaly": None}.get(model.task, deviations)
    return Case(model.network, model.content, batches, spread)
