"""Options for forecasters."""

from collections.abc import Sequence
from dataclasses import dataclass

from ranvier_trainer.options.field import option


@dataclass(frozen=True, kw_only=True)
class ForecastOptions:
    time: Sequence[str] = option((), "The column of dates or times.", metavar="COL")
    horizon: int | None = option(None, "How many steps ahead to predict.", metavar="STEPS")
    lags: int | None = option(None, "How many past steps the network reads.", metavar="N")
