"""Settling a forecaster's time axis from the table and the options."""

import re
from contextlib import suppress

import numpy as np

from ranvier_proto.errors import RanvierError, suggest
from ranvier_proto.runtime.cells import Cells, is_array, take, text_of
from ranvier_proto.runtime.frequency import WHOLE_DAY_UNITS
from ranvier_proto.runtime.numerals import NumberReader, parse_numbers
from ranvier_proto.runtime.timeline import Timeline, Times, number_series, read_times
from ranvier_proto.runtime.windows import FILLS
from ranvier_proto.v1.forecast_pb2 import Forecast
from ranvier_trainer.data.dataset import find_named
from ranvier_trainer.data.table import Table
from ranvier_trainer.forecasting import cadence
from ranvier_trainer.forecasting.keys import find_series
from ranvier_trainer.options.training import TrainOptions

_PACKED_TIMES = {
    r"(19|20)\d\d(0[1-9]|[1-4]\d|5[0-3])": "years and weeks, so write them as 2020-W05",
    r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])([01]\d|2[0-4])([0-5]\d){0,2}": (
        "dates and hours, so write them as 2020-12-31 18:00"
    ),
}


def plan_axis(
    table: Table, options: TrainOptions, targets: list[str], like: Forecast | None
) -> tuple[Forecast, list[str]]:
    """Everything but the backtest, and the calendar inputs that suit it."""
    forecast, rows = Forecast(), table.rows
    if like:
        forecast.CopyFrom(like)
        forecast.ClearField("backtest")
    for role in "time", "series", "known":
        if given := getattr(options, role) or getattr(forecast, role):
            names = dict.fromkeys(find_named(name, table) for name in given)
            getattr(forecast, role)[:] = list(names)
    for name in "horizon", "lags", "season", "min_history":
        if (value := getattr(options, name)) is not None:
            if not (isinstance(value, int | np.integer) and 1 <= value < 2**31):
                raise RanvierError(
                    f"--{name.replace('_', '-')} must be a whole number of at least 1, not {value}"
                )
            setattr(forecast, name, int(value))
    if not forecast.horizon:
        raise RanvierError("a forecaster needs --horizon: how many steps ahead to predict")
    forecast.gaps = options.gaps or forecast.gaps or "carry"
    if forecast.gaps not in FILLS:
        raise RanvierError(f"unknown --gaps {forecast.gaps!r}; {suggest(forecast.gaps, FILLS)}")
    if not like:
        _set_frequency(forecast, table, targets, options)
    line = Timeline(forecast, table.columns, rows, table.spelling, 0)
    lengths = line.ticks[line.last] - line.ticks[line.first] + 1
    if not forecast.season:
        longest = int(lengths.argmax())
        # The early part only, since the rest is for testing.
        early = line.rows[line.first[longest] : line.last[longest] + 1][: int(0.7 * lengths.max())]
        values = parse_numbers(table.columns[targets[0]], targets[0], table.spelling)[early]
        forecast.season = cadence.calendar_season(forecast.frequency) or cadence.found_season(
            values
        )
    if not forecast.lags:
        usual = int(np.quantile(lengths, 0.5, method="higher"))
        lags = cadence.default_lags(forecast.frequency, forecast.season, forecast.horizon, usual)
        # A somewhat shorter window is worth it, if every series can then be forecast.
        forecast.lags = lags if 2 * lengths.min() < lags else min(lags, int(lengths.min()))
    if options.min_history is None and not (like and like.lags == forecast.lags):
        forecast.min_history = forecast.lags
    forecast.min_history = min(forecast.min_history, forecast.lags)
    if forecast.lags >= lengths.max() or forecast.horizon >= lengths.max():
        raise RanvierError(
            f"{forecast.lags} lags and a horizon of {forecast.horizon} need at least "
            f"{forecast.lags + forecast.horizon + 4} steps, but the longest series has "
            f"{lengths.max()}; add rows, or lower --horizon or --lags"
        )
    if forecast.time:
        latest = int(line.ticks.argmax())
        forecast.trained_until = line.text_at(line.series[latest], line.ticks[latest])
    return forecast, cadence.calendar_for(forecast.frequency, int(np.ptp(line.ticks)) + 1)


def _set_frequency(
    forecast: Forecast, table: Table, targets: list[str], options: TrainOptions
) -> None:
    names = forecast.time
    if not names:
        forecast.frequency.unit, forecast.frequency.step = "row", 1
        return
    if len(names) > 2:
        raise RanvierError("--time takes one column, or two: a date and then a time of day")
    numeric = [_holds_numbers(table.columns[name], table) for name in names]
    if numeric == [True, False]:
        first = parse_numbers(table.columns[names[0]], names[0], table.spelling)
        if not (first > 24).any():  # The hour was named first.
            names.reverse()
            numeric.reverse()
    times = _read_times(table, list(names), numeric == [True])
    if not forecast.series:
        dropped = [find_named(name, table) for name in options.drop]
        taken = [*targets, *names, *forecast.known, *dropped]
        moments = times.local if times.offsets is None else times.local - times.offsets
        forecast.series[:] = find_series(table, names, moments, taken, options)
    series, _ = number_series(table.columns, forecast.series, table.rows)
    forecast.frequency.CopyFrom(cadence.infer_frequency(times, series, names[0]))
    if numeric[1:] == [True]:
        forecast.frequency.whole_hours = forecast.frequency.unit not in WHOLE_DAY_UNITS


def _holds_numbers(cells: Cells, table: Table) -> bool:
    some = take(cells, slice(1000))
    return not is_array(cells, "Mm") and not np.isinf(NumberReader(table.spelling).many(some)).any()


def _read_times(table: Table, names: list[str], numeric: bool) -> Times:
    """Numbers count steps or years, unless all of them read as 199001 or 19900131."""
    times = read_times(table.columns, names, table.spelling, dated=not numeric)
    if numeric and times.local.min() > 150_000:
        with suppress(RanvierError):
            return read_times(table.columns, names, table.spelling, dated=True)
        texts = [text_of(number) for number in times.local[:10_000].tolist()]
        for pattern, way_out in _PACKED_TIMES.items():
            if all(re.fullmatch(pattern, text) for text in texts):
                raise RanvierError(
                    f"column {names[0]!r} holds numbers such as {texts[0]}, which look like "
                    f"{way_out}; counted as numbers, they would jump"
                )
    return times
