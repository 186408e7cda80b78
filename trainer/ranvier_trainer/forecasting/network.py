"""A forecaster's untrained network, with its scaling taken from the training steps alone."""

import copy
from typing import Any, NamedTuple

import numpy as np

from ranvier_proto.errors import RanvierError
from ranvier_proto.runtime.history import Layout
from ranvier_trainer.forecasting.grid import Grid, Span, thin
from ranvier_trainer.layers.base import Array, Layer
from ranvier_trainer.layers.containers import Chain
from ranvier_trainer.layers.encoding import Encoding
from ranvier_trainer.layers.outputs import Bounding
from ranvier_trainer.layers.scaling import Scaling, Unscaling
from ranvier_trainer.layers.steps import Flatten, StepsAhead
from ranvier_trainer.networks.choices import bounding_for, per_column, unscaling_for
from ranvier_trainer.networks.job import Job

# Of the least value. It is added before a logarithm, so that a later zero is no catastrophe.
_LOG_SHIFT = 0.1


class Ends(NamedTuple):
    """The fixed layers on both sides of the trainable ones."""

    front: Chain
    back: Chain

    def find(self, kind: type[Any]) -> Any:
        return next(each for each in self.front.layers + self.back.layers if isinstance(each, kind))


def trainable_part(layers: Any) -> list[Layer]:
    fixed = Scaling | Encoding | Flatten | StepsAhead | Unscaling | Bounding
    return [each for each in layers if not isinstance(each, fixed)]


def build_ends(grid: Grid, span: Span, job: Job, plain: bool) -> Ends:
    layout, options = grid.layout, job.options
    spelled = {type(layer): layer for layer in options.layers}
    names = [layout.slots[at].name for at in layout.targets]
    # Without an offset, float32 keeps a small series' digits beside those of a large one.
    many = len(grid.lengths) > 1 and grid.values.dtype == np.float32 and not plain
    scaling = spelled[Scaling].method if Scaling in spelled else options.scaling
    unscaling = spelled[Unscaling].method if Unscaling in spelled else options.unscaling
    methods = _methods(scaling, [slot.column.name for slot in layout.slots], layout)
    target_methods = _methods(unscaling, names, None)
    rows = np.flatnonzero(grid.inside & span.holds(grid.ticks))
    growing: list[int] = []
    for index, at in enumerate([] if plain else layout.targets):
        # The linear path adds to the history, so both must be on one scale.
        method = target_methods[index] or methods[at]
        if not method and len(grid.lengths) == 1 and _compounds(grid.targets[rows, index], grid):
            job.note(
                f"the swings of {names[index]} grow with its level, so its logarithm is forecast "
                "(`--unscaling standard` turns this off)"
            )
            method, growing = "log", [*growing, index]
        methods[at] = target_methods[index] = method or ("deviation" if many else "standard")
    rng = np.random.default_rng(options.seed)
    by_name = {
        name: method or "standard" for name, method in zip(names, target_methods, strict=True)
    }
    first = Scaling([method or "standard" for method in methods])
    first.initialize(grid.values[rows], rng)
    last = unscaling_for(grid.targets[rows].astype(np.float64), names, by_name)
    for index in growing:
        mean, _, least, _ = last.statistics[index]
        for layer, at in (first, layout.targets[index]), (last, index):
            layer.offset[at], layer.scale[at] = -_LOG_SHIFT * least, mean
    blank = layout.forecast.gaps == "blank"
    encoding = Encoding(
        [slot.categories for slot in layout.slots],
        [at for at in range(len(methods)) if blank and at not in layout.calendar],
    )
    encoding.initialize(first(grid.values[thin(rows, 100_000)]), rng)
    front, back = Chain([first, encoding]), Chain([last])
    if Bounding in spelled:
        back.layers.append(copy.deepcopy(spelled[Bounding]))
    elif Unscaling not in spelled:
        back.layers += bounding_for(grid.targets, names, job)
    back.initialize(np.zeros((1, len(names)), np.float32), rng)
    return Ends(front, back)


def _compounds(values: Array, grid: Grid) -> bool:
    """Whether a positive series grows or shrinks steadily, with swings in step with its level."""
    season = grid.layout.forecast.season
    size = season * -(-max(len(values) // 30, 8) // season)
    blocks = values[len(values) % size :].reshape(-1, size).astype(np.float64)
    if len(blocks) < 4 or not values.min() > 0.1 * blocks.mean(axis=1).min() > 0:
        return False
    level, swing = np.log(blocks.mean(axis=1)), np.abs(np.diff(blocks)).mean(axis=1)
    if np.ptp(level) < np.log(1.4) or not swing.all() or np.ptp(swing) < 0.2 * swing.min():
        return False
    _, with_time, with_swing = np.corrcoef([level, np.arange(len(level)), np.log(swing)])[0]
    return bool(abs(with_time) > 0.9 and with_swing > 0.8 and np.log(swing).std() > level.std() / 2)


def _methods(given: Any, names: list[str], layout: Layout | None) -> list[Any]:
    """The user's choice for each name, or None."""
    listed = isinstance(given, list) and len(given) > 1 and not any("=" in each for each in given)
    if listed and len(given) != len(names):
        raise RanvierError(f"{len(given)} scaling methods given for {len(names)} columns")
    methods = list(given) if listed else per_column(given, names, None)
    for at, slot in enumerate(layout.slots if layout else ()):
        if slot.categories or slot.column.calendar:
            methods[at] = "none"
    return methods
