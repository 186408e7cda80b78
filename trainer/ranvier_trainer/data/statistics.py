"""A column's distribution, for the manifest."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier_proto.runtime.categories import CategoryReader, category_key
from ranvier_proto.runtime.cells import Coded, text_of
from ranvier_proto.v1.column_pb2 import Spelling, Statistics

MAX_CATEGORIES = 10_000


def sorted_values(numbers: NDArray[Any]) -> NDArray[np.float64]:
    """Without the blanks."""
    ordered = np.sort(numbers).astype(np.float64, copy=False)
    return ordered[: np.searchsorted(ordered, np.nan)]


def number_statistics(ordered: NDArray[np.float64], rows: int) -> Statistics:
    count = len(ordered)
    if not count:
        return Statistics(blanks=rows)
    edges = np.unique(ordered[(count - 1) * np.arange(1, 10) // 10])
    edges = edges[edges < ordered[-1]]
    # About the median, so that large values with small differences lose nothing in the sums.
    median = ordered[count // 2]
    centred = ordered - median
    return Statistics(
        count=count,
        blanks=rows - count,
        mean=median + centred.mean(),
        deviation=centred.std(),
        minimum=ordered[0],
        maximum=ordered[-1],
        edges=edges.tolist(),
        counts=np.diff([0, *np.searchsorted(ordered, edges, "right"), count]).tolist(),
    )


def value_counts(coded: Coded, rows: NDArray[np.bool_] | None) -> NDArray[Any]:
    codes = coded.codes if rows is None else coded.codes[rows]
    return np.bincount(codes + 1, minlength=len(coded.values) + 1)[1:]


def count_categories(
    coded: Coded, counts: NDArray[Any], spelling: Spelling, match_case: bool
) -> tuple[Counter[str], list[tuple[str, str]]]:
    """Rows of each category, under its most frequent spelling; and the spellings so merged."""
    blanks = CategoryReader((), spelling)
    typed: Counter[str] = Counter()
    for cell, count in zip(coded.values, counts.tolist(), strict=True):
        if count and not blanks.is_blank(text := text_of(cell)):
            typed[text] += count
    # Where many short codes come in both cases, as in a to z and A to Z, the case is the meaning.
    short = {text for text in typed if len(text) <= 2}
    if match_case or len(short) - len({text.lower() for text in short}) > 4:
        return typed, []
    categories: Counter[str] = Counter()
    usual: dict[str, str] = {}
    merged = []
    for text in sorted(typed, key=lambda text: (-typed[text], text)):
        category = usual.setdefault(category_key(text), text)
        categories[category] += typed[text]
        if category != text:
            merged.append((text, category))
    return categories, merged


def order_categories(
    counts: Counter[str], spelling: Spelling, earlier: Sequence[str] = ()
) -> dict[str, int]:
    """The earlier categories, then the most frequent new ones in sorted order, with their rows."""
    ordered = dict.fromkeys(earlier, 0)
    reader = CategoryReader(earlier, spelling)
    new = []
    for category, count in counts.items():
        if earlier and (index := reader.one(category)) >= 0:
            ordered[earlier[int(index)]] += count
        else:
            new.append(category)
    if len(new) > (room := max(MAX_CATEGORIES - len(earlier), 0)):
        new = sorted(new, key=lambda category: (-counts[category], category))[:room]
    return ordered | {category: counts[category] for category in sorted(new, key=_sort_key)}


def _sort_key(category: str) -> tuple[float, str, str]:
    """Numbers by value and then words, whatever their letter case."""
    try:
        value = float(category)
    except ValueError:
        value = np.inf
    return value if value == value else np.inf, category.casefold(), category
