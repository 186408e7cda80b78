"""All the options of `train`."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from ranvier_proto.errors import RanvierError, suggest
from ranvier_trainer.options.data import ColumnOptions, ReadOptions
from ranvier_trainer.options.forecast import ForecastOptions
from ranvier_trainer.options.network import FitOptions, StackOptions

EFFORTS = ("fast", "default", "best")
_RANGES: dict[str, tuple[type, Callable[[Any], bool], str]] = {
    name: rule
    for names, rule in {
        "epochs batch_size patience threads": (
            Integral,
            lambda n: n >= 1,
            "a whole number above 0",
        ),
        "members restarts": (Integral, lambda n: 1 <= n <= 1000, "a whole number from 1 to 1,000"),
        "hidden": (Integral, lambda n: 0 <= n <= 8192, "a whole number from 0 to 8,192"),
        "width": (Integral, lambda n: 1 <= n <= 8192, "a whole number from 1 to 8,192"),
        "depth": (Integral, lambda n: 1 <= n <= 8, "a whole number from 1 to 8"),
        "seed": (Integral, lambda n: 0 <= n < 2**53, "a whole number from 0 to 2^53"),
        "learning_rate max_seconds components": (Real, lambda x: 0 < x < math.inf, "above 0"),
        "threshold": (Real, lambda x: 0 < x < 1, "a probability between 0 and 1"),
        "weight_decay l1 l2 goal": (Real, lambda x: 0 <= x < math.inf, "0 or more"),
        "interval dropout contamination": (
            Real,
            lambda x: 0 <= x < 1,
            "a share, at least 0 and below 1",
        ),
    }.items()
    for name in names.split()
}
# The options that `layers` stands in for.
SHAPING = {
    *("hidden", "width", "depth", "activation", "feedback", "dropout", "components"),
    *("scaling", "unscaling", "bounds"),
}


# Fields are listed from the last base to the first.
@dataclass(frozen=True, kw_only=True)
class TrainOptions(FitOptions, StackOptions, ForecastOptions, ReadOptions, ColumnOptions):
    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.target) > 1 and not all(isinstance(each, str | int) for each in self.target):
            raise RanvierError("`target` names a column of the table; put its values in the table")
        for name, (kind, allowed, in_words) in _RANGES.items():
            given = getattr(self, name)
            for value in given if isinstance(given, tuple) else [given]:
                if value is not None and not (isinstance(value, kind) and allowed(value)):
                    raise RanvierError(f"`{name}` must be {in_words}, not {value!r}")
        if self.effort not in EFFORTS:
            raise RanvierError(
                f"unknown effort {self.effort!r}; {suggest(str(self.effort), EFFORTS)}"
            )
        if self.hidden and (self.width or self.depth):
            raise RanvierError("`hidden` gives each layer's size, so leave out `width` and `depth`")
        if self.layers and (clashes := self.changed().keys() & SHAPING):
            raise RanvierError(
                f"`layers` spells out the whole stack, so leave out `{min(clashes)}`"
            )

    def changed(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        values = ((field, getattr(self, field.name)) for field in dataclasses.fields(self))
        return {field.name: value for field, value in values if value != field.default}
