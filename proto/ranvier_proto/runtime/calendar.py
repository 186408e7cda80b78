"""The numbers that a date expands to."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_DAY = np.timedelta64(1, "D")


def days_since_1970(local: NDArray[Any]) -> NDArray[np.float64]:
    days: NDArray[np.float64] = (local - np.datetime64(0, "us")) / _DAY
    return days


def _phase(local: NDArray[Any], cycle: str) -> NDArray[Any]:
    """How far each moment is through its "year", "month", "week" or "day", from 0 to 1."""
    if cycle == "week":
        # 1970 began on a Thursday.
        return np.asarray((np.floor(days_since_1970(local)) + 3) % 7 / 7)
    start = local.astype(f"datetime64[{cycle[0].upper()}]")
    end = start + np.ones((), f"timedelta64[{cycle[0].upper()}]")
    phase: NDArray[Any] = (local - start) / (end.astype(local.dtype) - start)
    return phase


def expand_dates(local: NDArray[Any], parts: Sequence[str]) -> NDArray[np.float64]:
    """`(rows, parts)`, NaN for a blank.

    A part is "days" (since 1970), "weekend", or a cycle's sine or cosine, such as "week_sin".
    """
    expanded = np.empty((len(local), len(parts)))
    phases: dict[str, NDArray[Any]] = {}
    for position, part in enumerate(parts):
        cycle, _, wave = ("week" if part == "weekend" else part).partition("_")
        if part == "days":
            expanded[:, position] = days_since_1970(local)
            continue
        if cycle not in phases:
            phases[cycle] = _phase(local, cycle)
        if part == "weekend":
            expanded[:, position] = np.floor(phases[cycle] + 2.5 / 7)
        else:
            expanded[:, position] = (np.sin if wave == "sin" else np.cos)(2 * np.pi * phases[cycle])
    return expanded


def calendar_parts(local: NDArray[Any]) -> list[str]:
    """The cycles that these dates both resolve and go around, as parts for `expand_dates`."""
    local = local[~np.isnat(local)]
    if len(local) < 2:
        return []
    span = (local.max() - local.min()) / _DAY
    days = np.unique(local.astype("datetime64[D]"))
    # Monthly dates fall on all weekdays, but by accident.
    daily = len(days) > 1 and np.diff(days).min() < 7 * _DAY
    cycles = {
        "year": span >= 330 and np.ptp(_phase(local, "year")) > 0.02,
        "week": daily and span >= 7,
        "day": span >= 0.9 and np.ptp(_phase(local, "day")) > 0,
    }
    parts = [f"{cycle}_{wave}" for cycle in cycles if cycles[cycle] for wave in ("sin", "cos")]
    if cycles["week"] and np.ptp(expand_dates(days, ["weekend"])) > 0:
        parts.append("weekend")
    return parts
