"""Options of `tune`, beside those of `train`."""

import math
import re
from dataclasses import dataclass
from numbers import Integral

from ranvier_proto.errors import RanvierError
from ranvier_trainer.options.field import option

_SECONDS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}
_PART = r"(\d+\.?\d*|\.\d+) ?(h|min|m|s|$) ?"
_LIMITS = {"trials": (1, 10_000), "folds": (2, 20), "parallel": (1, 1000)}


@dataclass(frozen=True, kw_only=True)
class TuneOptions:
    budget: str | float = option(
        "10m", "The time for the whole run, such as 90s, 10m or 1h30m.", metavar="TIME", type=str
    )
    trials: int = option(200, "Stop sooner, after this many trials.", metavar="N")
    folds: int | None = option(
        None, "Of the cross-validation: 5, or 3 for a series or a large table.", metavar="N"
    )
    parallel: int = option(
        6, "Trials under way at once; each can keep a core busy for each fold.", metavar="N"
    )

    def __post_init__(self) -> None:
        for name, (least, most) in _LIMITS.items():
            value = getattr(self, name)
            fits = isinstance(value, Integral) and least <= int(value) <= most
            if not fits and (name, value) != ("folds", None):
                raise RanvierError(
                    f"`{name}` must be a whole number from {least} to {most:,}, not {value!r}"
                )
        if not 0 < self.seconds < math.inf:
            raise RanvierError(
                f"`budget` must be a time above 0, such as 90s, 10m or 1h30m, not {self.budget!r}"
            )

    @property
    def seconds(self) -> float:
        """NaN if the budget is no time."""
        text = str(self.budget).strip().lower()
        if len(text) > 40 or not re.fullmatch(f"({_PART})+", text):
            return math.nan
        return sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(_PART, text))
