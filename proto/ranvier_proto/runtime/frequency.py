"""Times as counts of a frequency's unit, and back."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier_proto.runtime.calendar import expand_dates
from ranvier_proto.v1.forecast_pb2 import Frequency

SECOND = 1e6
HOUR = 3600 * SECOND
DAY = 24 * HOUR
WEEK = 7 * DAY
WHOLE_DAY_UNITS = ("day", "business day", "month")
DATED_UNITS = ("microsecond", "open step", *WHOLE_DAY_UNITS)

_EPOCH = np.datetime64(0, "D")
_MONDAY = np.datetime64("1969-12-29", "us")
# Units that make up a longer one, the longest first.
_LONGER: dict[str, dict[str, float]] = {
    "microsecond": {"day": DAY, "hour": HOUR, "minute": 60 * SECOND, "second": SECOND},
    "day": {"week": 7},
    "month": {"year": 12, "quarter": 3},
}


def describe_step(frequency: Frequency) -> str:
    """Such as "15 minutes" or "1 quarter"."""
    count, unit = frequency.step, frequency.unit
    if unit == "number":
        return f"{count:.10g}"
    if unit == "open step":
        shortest = Frequency(unit="microsecond", step=np.diff(_openings(frequency)).min())
        return f"{describe_step(shortest)} within opening hours"
    for name, size in _LONGER.get(unit, {}).items():
        if count % size == 0:
            count, unit = count // size, name
            break
    return f"{count:.0f} {unit}{'' if count == 1 else 's'}"


def _openings(frequency: Frequency) -> NDArray[np.int64]:
    return np.array(frequency.openings, np.int64) * int(SECOND)


def weeks_and_rest(local: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each time's week, and the microseconds since that week's Monday began."""
    return np.divmod((local.astype("datetime64[us]") - _MONDAY).view(np.int64), int(WEEK))


def to_units(frequency: Frequency, local: NDArray[Any]) -> NDArray[np.float64]:
    """Whole units since 1970. A day or a time that is closed falls halfway between two."""
    if frequency.unit == "open step":
        openings, (weeks, rest) = _openings(frequency), weeks_and_rest(local)
        places = openings.searchsorted(rest)
        closed = openings[places % len(openings)] != rest
        return np.asarray(weeks * len(openings) + places - 0.5 * closed)
    if frequency.unit == "business day":
        days = local.astype("datetime64[D]")
        first = np.busday_offset(_EPOCH, 0, "forward", frequency.weekdays)
        # Counting runs forward only, since NumPy closes the range at its other end when going back.
        counts = np.busday_count(
            np.minimum(days, first), np.maximum(days, first), frequency.weekdays
        )
        closed = ~np.is_busday(days, frequency.weekdays)
        return np.asarray(np.where(days < first, -counts, counts) - 0.5 * closed)
    code = {"microsecond": "us", "day": "D", "month": "M"}[frequency.unit]
    return local.astype(f"datetime64[{code}]").view(np.int64).astype(np.float64)


def from_units(frequency: Frequency, units: NDArray[Any]) -> NDArray[Any]:
    """The inverse of `to_units`, as datetime64[us]. Days and months begin at midnight."""
    whole = units.astype(np.int64)
    if frequency.unit == "microsecond":
        return whole.view("datetime64[us]")
    if frequency.unit == "open step":
        weeks, places = np.divmod(whole, len(frequency.openings))
        since = weeks * int(WEEK) + _openings(frequency)[places]
        return np.asarray(_MONDAY + since.view("timedelta64[us]"))
    if frequency.unit == "day":
        days = whole.view("datetime64[D]")
    elif frequency.unit == "business day":
        days = np.busday_offset(_EPOCH, whole, "forward", frequency.weekdays)
    else:
        starts, next_starts = (
            (whole + n).view("datetime64[M]").astype("datetime64[D]") for n in (0, 1)
        )
        days = np.minimum(starts + np.timedelta64(frequency.day_of_month, "D"), next_starts)
        days = days - np.timedelta64(1, "D")
        if frequency.roll:
            days = np.busday_offset(
                days, 0, "forward" if frequency.roll == "forward" else "backward"
            )
    return days.astype("datetime64[us]")


def calendar_inputs(local: NDArray[Any], parts: list[str]) -> NDArray[Any]:
    """(times, parts). Parts come in pairs, such as "week_sin2" and "week_cos2": twice a week."""
    waves = np.empty((len(local), len(parts) // 2), np.complex128)
    turns: dict[str, NDArray[Any]] = {}
    for index, part in enumerate(parts[::2]):
        cycle, _, harmonic = part.partition("_sin")
        if cycle not in turns:
            turns[cycle] = expand_dates(local, [f"{cycle}_cos", f"{cycle}_sin"]).view(np.complex128)
        waves[:, index] = turns[cycle][:, 0] ** int(harmonic or 1)
    return waves.view(np.float64)[:, np.arange(len(parts)) ^ 1]
