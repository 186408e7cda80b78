"""What a table's times imply: its frequency, season, calendar inputs and default lags."""

import numpy as np

from ranvier_proto.errors import RanvierError
from ranvier_proto.runtime.frequency import (
    DAY,
    HOUR,
    SECOND,
    WEEK,
    from_units,
    to_units,
    weeks_and_rest,
)
from ranvier_proto.runtime.timeline import JITTER, Times
from ranvier_proto.v1.forecast_pb2 import Frequency
from ranvier_trainer.layers.base import Array

_YEAR = 365.25
# Each cycle's length in days, and the most harmonics that stand for it.
_CYCLES = {"day": (1, 4), "week": (7, 3), "year": (_YEAR, 2)}
_MAX_DEFAULT_LAGS = 720
_MAX_FOUND_SEASON = 400
# A table shows when it is closed once it spans these days, and is open for at most this share.
_LEAST_DAYS, _MOST_OPEN = 18, 0.9


def infer_frequency(times: Times, series: Array, name: str) -> Frequency:
    """The step is the usual distance between neighbours in a series, so gaps do not change it."""
    dated = times.local.dtype.kind == "M"
    frequency = Frequency(unit="microsecond" if dated else "number")
    order = np.lexsort((times.units(frequency), series))
    times, together = times[order], np.diff(series[order]) == 0

    def distances(frequency: Frequency) -> Array:
        return np.asarray(np.diff(times.units(frequency))[together])

    elapsed = distances(frequency)
    apart = elapsed > 0
    if not apart.any():
        raise RanvierError(
            f"no series has two different times in column {name!r}; check --time and --series"
        )
    frequency.step = _usual(elapsed[apart], dated)
    if not dated:
        return frequency
    for unit, shortest in ("month", 27.9 * DAY), ("day", 0.95 * DAY):
        coarse = Frequency(unit=unit)
        counts = distances(coarse)[apart]
        four_weekly = (
            unit == "month" and frequency.step < 300 * DAY and not (elapsed % (7 * DAY)).any()
        )
        whole = unit == "month" or abs(frequency.step / DAY - round(frequency.step / DAY)) < 0.1
        if frequency.step >= shortest and counts.all() and whole and not four_weekly:
            coarse.step = _usual(counts, dated)
            frequency = _place_in_month(coarse, times) if unit == "month" else _week(coarse, times)
            break
    on_wall = distances(Frequency(unit="microsecond", wall_clock=True))
    if frequency.unit == "microsecond" and (on_wall[apart] > 0).all():
        frequency = _opening_hours(frequency, times)
    if times.offsets is not None:
        if frequency.unit == "microsecond" and frequency.step > HOUR:
            frequency.wall_clock = bool(
                (elapsed % frequency.step).any() > (on_wall % frequency.step).any()
            )
        zones = times.offsets // np.timedelta64(1, "s")
        latest = int(zones[times.local.argmax()])
        frequency.zones[:] = [*sorted(set(np.unique(zones).tolist()) - {latest}), latest]
    return frequency


def _usual(distances: Array, whole: bool) -> float:
    """The shortest distance that is common, rounded if the clock jitters around it."""
    low = np.quantile(distances, 0.05, method="lower")
    near = distances[distances < low * (1 + JITTER) / (1 - JITTER)]
    values, counts = np.unique(near, return_counts=True)
    if whole and counts.max() > len(near) / 2:
        return float(values[counts.argmax()])
    step = float(near.mean())
    if not whole:
        return float(f"{step:.12g}")
    rounded = (size * round(step / size) for size in (DAY, HOUR, 60 * SECOND, SECOND, 1000))
    return next((each for each in rounded if abs(each - step) < 0.02 * step), round(step))


def _place_in_month(frequency: Frequency, times: Times) -> Frequency:
    """Of the commonest day and the month's ends, plain or moved off weekends, what fits best."""
    days = np.unique(times.local.astype("datetime64[D]"))
    commonest = int(np.bincount((days - days.astype("datetime64[M]")).astype(int)).argmax()) + 1
    rules = [(31, ""), (commonest, ""), (31, "backward"), (1, "forward")]
    options = [
        Frequency(unit="month", step=frequency.step, day_of_month=day, roll=roll)
        for day, roll in [*rules, (commonest, "forward"), (commonest, "backward")]
    ]
    return max(options, key=lambda f: int((from_units(f, to_units(f, days)) == days).sum()))


def _week(frequency: Frequency, times: Times) -> Frequency:
    """Days of the week that never occur in three weeks or more are not steps."""
    days = np.unique(times.units(frequency)).astype(np.int64)
    used = np.bincount((days + 3) % 7, minlength=7) > 0  # 1970 began on a Thursday.
    if frequency.step > 1 or used.all() or np.ptp(days) < _LEAST_DAYS:
        return frequency
    return Frequency(unit="business day", step=1, weekdays="".join(map(str, used.astype(int))))


def _opening_hours(frequency: Frequency, times: Times) -> Frequency:
    """Times of the week that never occur are not steps, if they are many and it is no accident."""
    step, moments = frequency.step, np.unique(times.local)
    weeks = np.ptp(moments) / np.timedelta64(7, "D")
    if weeks < _LEAST_DAYS / 7 or step >= DAY or DAY % step or step % (60 * SECOND):
        return frequency
    openings = np.unique(weeks_and_rest(moments)[1])
    if len(openings) > _MOST_OPEN * WEEK / step or (openings % (60 * SECOND)).any():
        return frequency
    if len(openings) < 2 or np.diff(openings).min() < step:
        return frequency
    hours = Frequency(unit="open step", step=1, openings=(openings // int(SECOND)).tolist())
    absent = 1 - len(moments) / (np.ptp(to_units(hours, moments)) + 1)
    closed_by_chance = WEEK / step * absent ** int(weeks)
    return hours if closed_by_chance < 0.01 * (WEEK / step - len(openings)) else frequency


def steps_in(frequency: Frequency, cycle: str) -> float:
    """Steps in a "day", "week" or "year"; 0 where times are not dates."""
    days = {"microsecond": 1 / DAY, "day": 1, "month": _YEAR / 12}.get(frequency.unit)
    if frequency.weekdays:
        days = 7 / frequency.weekdays.count("1")
    if frequency.openings:
        open_days = len({second // 86_400 for second in frequency.openings})
        days = (open_days if cycle == "day" else 7) / len(frequency.openings)
    return round(_CYCLES[cycle][0] / (days * frequency.step), 6) if days else 0


def calendar_season(frequency: Frequency) -> int:
    """The shortest of a day, a week and a year that takes several steps; 0 if none does."""
    for cycle in _CYCLES:
        steps = steps_in(frequency, cycle)
        if steps >= 2 and (cycle == "year" or steps.is_integer()):
            return round(steps)
    return 0


def found_season(values: Array) -> int:
    """The lag at which the series' changes repeat best, if they clearly do; otherwise 1."""
    changes = np.diff(values[~np.isnan(values)][:20_000].astype(np.float64))
    longest = min(len(changes) // 3, _MAX_FOUND_SEASON)
    if longest < 4 or not changes.std():
        return 1
    power = np.abs(np.fft.rfft((changes - changes.mean()) / changes.std(), 2 * len(changes))) ** 2
    echo = np.fft.irfft(power)[: longest + 1] / len(changes)
    # A slow series echoes its neighbours. A cycle echoes again after that has died away.
    echo[: max(int((echo < 0).argmax()), 2)] = 0
    return int(echo.argmax()) if echo.max() > max(0.2, 5 / np.sqrt(len(changes))) else 1


def calendar_for(frequency: Frequency, span: int) -> list[str]:
    """Waves for the cycles that the steps resolve, and that `span` steps go around twice."""
    parts = []
    for cycle, (_, harmonics) in _CYCLES.items():
        steps = steps_in(frequency, cycle)
        if steps >= 2 and span >= 2 * steps:
            for harmonic in range(1, min(harmonics, int(steps / 2)) + 1):
                parts += [
                    f"{cycle}_{wave}{harmonic if harmonic > 1 else ''}" for wave in ("sin", "cos")
                ]
    return parts


def default_lags(frequency: Frequency, season: int, horizon: int, length: int) -> int:
    """A few seasons and horizons, as far as a series of `length` steps can spare them."""
    week = round(steps_in(frequency, "week"))
    seasons = 4 if season <= 7 else 2
    cycle = week if season < week <= _MAX_DEFAULT_LAGS // 2 else season
    wanted = max(seasons * season, 3 * horizon, cycle, 12 if season > 1 else 24)
    wanted = -(-wanted // cycle) * cycle
    spare = max(length // 3, min(season + 1, length // 2))
    lags = min(wanted, spare, length - horizon - 4, max(_MAX_DEFAULT_LAGS, min(season, 1440)))
    return max(lags - lags % season if lags >= 2 * season else lags, 1)
