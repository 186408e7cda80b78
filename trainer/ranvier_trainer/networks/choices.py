"""The user's options, turned into the layers and plans that every task shares."""

import dataclasses
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ranvier_proto.errors import RanvierError
from ranvier_proto.runtime.encoder import Slot, find_column
from ranvier_trainer.layers.base import Array, Layer
from ranvier_trainer.layers.containers import Chain
from ranvier_trainer.layers.encoding import Encoding
from ranvier_trainer.layers.outputs import Bounding
from ranvier_trainer.layers.scaling import Scaling, Unscaling
from ranvier_trainer.networks.job import Job
from ranvier_trainer.optimizers.problem import Plan
from ranvier_trainer.options.training import TrainOptions

_FULL_BATCH_ITERATIONS = {"lbfgs": 500, "lm": 200}
_FULL_BATCH_PATIENCE = 50
_SGD_RATE, _SHAMPOO_RATE = 0.02, 0.03


def per_column(given: Any, names: Sequence[str], default: Any) -> list[Any]:
    """A value for each name, from a mapping or from texts such as `VALUE` and `NAME=VALUE`."""
    if isinstance(given, Mapping):
        pairs = [(str(name), value) for name, value in given.items()]
    else:
        pairs = [
            str(text).rpartition("=")[::2]
            for text in ([given] if isinstance(given, str) else given)
        ]
    common = next((value for name, value in reversed(pairs) if not name), default)
    named = {find_column(name, names): value for name, value in pairs if name}
    return [named.get(name, common) for name in names]


def input_layers(slots: Sequence[Slot], scaling: Any, default: str) -> list[Layer]:
    """Scaling, then the filling of blanks and one-hot."""
    methods = per_column(scaling, [slot.column.name for slot in slots], default)
    return [
        Scaling(
            ["none" if slot.categories else each for slot, each in zip(slots, methods, strict=True)]
        ),
        Encoding(
            [slot.categories for slot in slots],
            [index for index, slot in enumerate(slots) if slot.column.statistics.blanks],
        ),
    ]


def unscaling_for(targets: Array, names: Sequence[str], methods: Any) -> Unscaling:
    """Measured on the training rows' targets, (rows, targets) with NaN for a blank."""
    layer = Unscaling(per_column(methods, names, "standard"))
    size, spread = np.nanmax(np.abs(targets), axis=0), np.nanstd(targets, axis=0)
    too_fine = (spread > 0) & ((size * np.finfo(np.float32).eps > 1e-3 * spread) | (spread < 1e-30))
    layer.measure(targets, np.float64 if (too_fine | (size > 1e30)).any() else np.float32)
    return layer


def bounding_for(targets: Array, names: Sequence[str], job: Job) -> list[Layer]:
    """The bounding layer, if any. Pass every row's targets: one negative value lifts the floor."""
    given = job.options.bounds
    if len(given) == 2 and not isinstance(given, str | Mapping) and not isinstance(given[0], str):
        given = dict.fromkeys(names, given)
    limits = []
    for name, bounds, values in zip(names, per_column(given, names, None), targets.T, strict=True):
        if bounds is None and np.nanmin(values) >= 0:
            job.note(
                f"{name} is never negative, so no prediction will be (`--bounds none` lifts this)"
            )
            bounds = "0:"
        limits.append(_parse_bounds(bounds))
    lower, upper = (list(side) for side in zip(*limits, strict=True))
    return [Bounding(lower, upper)] if any(each is not None for each in lower + upper) else []


def lift_floors(back: Chain, targets: Array, job: Job) -> None:
    """A floor of zero that was only inferred must not outlast negative targets."""
    if job.options.bounds or job.options.layers:
        return
    for layer in back.layers:
        if isinstance(layer, Bounding) and isinstance(layer.lower, list):
            lowest = np.nanmin(targets, axis=0)
            layer.lower = [None if y < 0 else at for at, y in zip(layer.lower, lowest, strict=True)]


def _parse_bounds(bounds: Any) -> tuple[float | None, float | None]:
    if bounds is None or bounds == "none":
        return None, None
    try:
        sides = bounds.split(":") if isinstance(bounds, str) else bounds
        low, high = (
            None if side in ("", None) or np.isinf(float(side)) else float(side) for side in sides
        )
    except (ValueError, TypeError):
        raise RanvierError(f"bounds look like 1:5, 0: or none, not {bounds!r}") from None
    return low, high


def plan_for(options: TrainOptions, default: Plan) -> Plan:
    """A task's default plan, changed by whatever the user asked for."""
    if options.optimizer in _FULL_BATCH_ITERATIONS:
        default = Plan(
            epochs=_FULL_BATCH_ITERATIONS[options.optimizer], patience=_FULL_BATCH_PATIENCE
        )
    elif options.optimizer == "shampoo" != default.optimizer:
        default = dataclasses.replace(default, learning_rate=_SHAMPOO_RATE)
    elif options.optimizer == "sgd":
        default = dataclasses.replace(default, learning_rate=_SGD_RATE, weight_decay=0.0)
    given = {
        field.name: value
        for field in dataclasses.fields(Plan)
        if (value := options.changed().get(field.name)) is not None
    }
    if options.max_seconds is not None:
        given["deadline"] = time.monotonic() + options.max_seconds
    return dataclasses.replace(default, **given)
