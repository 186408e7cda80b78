"""Signs that a column is not what it seems: an id, a marker of blanks, or the answer itself."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier_proto.runtime.encoder import Slot

_ID_WORDS = {"id", "uuid", "guid", "key"}
_CODE_WORDS = _ID_WORDS | {"zip", "zipcode", "postcode", "postal"}
_COUNTER_WORDS = {"index", "idx", "row", "rownames", "no", "nr", "number", "num", "unnamed"}
_COUNTER_WORDS |= {"serial", "record", "instant", "obs", "level", "#"}
_LEAK_ROWS = 5000


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|#", name)]


def names_a_code(name: str) -> bool:
    """Whether whole numbers under this name are labels, as in `store_id` or `ZipCode`."""
    words = _words(name)
    words = words[:-1] if words[-1:] == ["code"] else words
    return bool(words) and (words[-1] in _CODE_WORDS or words[0] == "id")


def is_id(name: str, ordered: NDArray[np.float64]) -> bool:
    """Whole numbers that hardly repeat, where the name does not speak for a measurement."""
    unnamed = name == "column1"
    if len(ordered) < 8 or not (unnamed or _COUNTER_WORDS.intersection(_words(name))):
        return False
    steps = np.diff(ordered)
    if (ordered % 1).any():
        return False
    if steps.all() and ordered[-1] - ordered[0] < 1.5 * len(ordered):
        return not unnamed or ordered[0] <= 1  # Otherwise it may be years.
    return bool(unnamed and ordered[0] >= 10_000 and np.count_nonzero(steps) > 0.9 * len(steps))


def likely_marker(name: str, ordered: NDArray[np.float64]) -> list[str]:
    """A note, if one end of the sorted values is a round number that repeats far from the rest."""
    if len(ordered) < 10:
        return []
    low, high = ordered[0], ordered[-1]
    for value, rest in (
        (low, ordered[np.searchsorted(ordered, low, "right") :]),
        (high, ordered[: np.searchsorted(ordered, high)]),
    ):
        count = len(ordered) - len(rest)
        nines = re.fullmatch(r"-9+(\.9+)?|99+(\.9+)?", f"{value:.10g}")
        is_round = value <= -100 and value % 100 == 0
        if not (nines or is_round) or count < (1 if abs(value) >= 999 and nines else 3):
            continue
        if len(rest) < 5 or rest[0] == rest[-1]:
            continue
        gap = min(abs(value - rest[0]), abs(value - rest[-1]))
        if gap > rest[-1] - rest[0] or value < 0 <= rest[0]:
            return [
                f"Column {name!r} holds {value:.10g} in {count:,} row{'s' * (count > 1)}, far from "
                f"its other values; if that means a blank, give --missing={value:.10g}."
            ]
    return []


def leak_notes(
    slots: list[Slot], inputs: NDArray[Any], target: NDArray[Any], name: str, classes: int
) -> list[str]:
    """A note for each input from which the target can be read off."""
    if len(target) < 20:
        return []
    rows = np.random.default_rng(0).permutation(len(target))[:_LEAK_ROWS]
    target = target[rows]
    return [
        f"Warning: column {slot.column.name!r} gives the target {name!r} away. If it will not be "
        "known when you predict, leave it out with --drop."
        for slot, values in zip(slots, inputs[rows].T, strict=True)
        if not slot.column.calendar and _gives_away(values, target, slot.categories, classes)
    ]


def _gives_away(values: NDArray[Any], target: NDArray[Any], categories: int, classes: int) -> bool:
    """Whether rows that are neighbours in `values` have nearly the same target."""
    order = np.argsort(values, kind="stable" if categories else None)
    values, steps = values[order], np.diff(target[order])
    if categories:
        steps = steps[(values[1:] == values[:-1]) | np.isnan(values[:-1])]
        if len(steps) < len(target) / 2:
            return False
    if not classes:
        return bool(np.mean(steps**2) < 0.002 * 2 * target.var()) or _is_linear(
            values, target[order]
        )
    shares = np.bincount(target.astype(int)) / len(target)
    by_chance = len(steps) * (1 - shares @ shares)
    unavoidable = 0 if categories else np.count_nonzero(shares) - 1
    return bool(by_chance >= 8 and np.count_nonzero(steps) - unavoidable <= 0.02 * by_chance)


def _is_linear(values: NDArray[Any], target: NDArray[Any]) -> bool:
    known = ~np.isnan(values)
    x, y = values[known].astype(np.float64), target[known]
    if len(x) < len(values) / 2 or not (np.ptp(x) and np.ptp(y)):
        return False
    return bool(abs(np.corrcoef(x, y)[0, 1]) > 0.999)
