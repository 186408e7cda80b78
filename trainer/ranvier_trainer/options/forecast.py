"""Options for forecasters."""

from collections.abc import Sequence
from dataclasses import dataclass

from ranvier_trainer.options.field import option


@dataclass(frozen=True, kw_only=True)
class ForecastOptions:
    time: Sequence[str] = option(
        (), "The column of dates or times; twice for a date and a time of day.", metavar="COL"
    )
    horizon: int | None = option(None, "How many steps ahead to predict.", metavar="STEPS")
    lags: int | None = option(None, "How many past steps the network reads.", metavar="N")
    series: Sequence[str] = option(
        (), "A column that names each row's series; repeat for several.", metavar="COL"
    )
    known: Sequence[str] = option(
        (), "An input whose values are known for the steps ahead.", metavar="COL"
    )
    gaps: str | None = option(
        None, "Fill absent steps and blanks with: carry (the last value; default), zero or blank."
    )
    season: int | None = option(
        None, "Steps in the main cycle; inferred if left out.", metavar="STEPS"
    )
    calendar: bool | None = option(
        None, "Add the time of day, week and year as inputs; on, except in a plain stack."
    )
    min_history: int | None = option(
        None, "Answer for series with this few steps; the lags by default.", metavar="STEPS"
    )
    cell: str | None = option(None, "What reads the steps: lstm (default), elman or convolution.")
    refit: bool = option(True, "After the backtest, go on to learn from the latest rows too.")
