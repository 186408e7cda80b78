"""Telling from its cells whether a column holds numbers, categories or dates."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier_proto.runtime.cells import Cells, Coded, bad_cell, is_array, quoted, text_of
from ranvier_proto.runtime.date_text import is_date
from ranvier_proto.runtime.numerals import NumberReader
from ranvier_proto.v1.column_pb2 import (
    COLUMN_KIND_CATEGORY,
    COLUMN_KIND_DATE,
    COLUMN_KIND_NUMBER,
    ColumnKind,
    Spelling,
)
from ranvier_trainer.data.hints import names_a_code
from ranvier_trainer.data.statistics import (
    value_counts,
)

_LEADING_ZERO = re.compile(r"0\d+")
_WITH_UNIT = re.compile(r"-?\d[\d.,]* ?([^\d\s.,]{1,8})")
_EXACT = 2**53  # Longer whole numbers lose digits as floats.


def has_long_integers(cells: Cells) -> bool:
    return is_array(cells, "iu") and bool((np.abs(cells) >= _EXACT).any())


def infer_kind(
    name: str, cells: Cells, spelling: Spelling, is_target: bool
) -> tuple[ColumnKind, list[str]]:
    if is_array(cells, "M"):
        return COLUMN_KIND_DATE, []
    reader = NumberReader(spelling)
    if isinstance(cells, Coded):
        if any(isinstance(cell, bool | np.bool_) for cell in cells.values[:3]):
            return COLUMN_KIND_CATEGORY, []
        numbers = np.array([reader.one(cell) for cell in cells.values], np.float64)
        if np.isinf(numbers).any():
            return _kind_of_text(name, cells, numbers, spelling)
        texts = [cell.strip() for cell in cells.values if isinstance(cell, str)]
        is_code = any(map(_LEADING_ZERO.fullmatch, texts)) and not (numbers % 1 > 0).any()
        long = np.flatnonzero(np.abs(numbers) >= _EXACT)
        ids = {text_of(cells.values[code]) for code in long.tolist()}
        is_code |= all(map(str.isdecimal, ids)) and len(ids) > len(set(numbers[long]))
        if is_code or (texts and np.isnan(numbers).all()):
            return COLUMN_KIND_CATEGORY, []
    if not is_target and names_a_code(name):
        numbers = reader.many(cells)
        if not np.isinf(numbers).any() and not (numbers % 1 > 0).any():
            return COLUMN_KIND_CATEGORY, []
    return COLUMN_KIND_NUMBER, []


def _kind_of_text(
    name: str, coded: Coded, numbers: NDArray[Any], spelling: Spelling
) -> tuple[ColumnKind, list[str]]:
    """For a column with some value that is no number. `numbers` has one for each of its values."""
    counts = value_counts(coded, None)
    is_word, is_number = np.isinf(numbers) & (counts > 0), np.isfinite(numbers) & (counts > 0)
    words = np.flatnonzero(is_word)
    sample = words[:: len(words) // 200 + 1]
    texts = [text_of(coded.values[code]) for code in sample]
    if all(text in ("inf", "-inf") for text in texts):
        return COLUMN_KIND_NUMBER, []
    dated = counts[sample][list(map(is_date, texts))].sum()
    filled = counts[is_word | is_number].sum()
    share = counts[is_number].sum() / filled
    if dated > 0.6 * counts[sample].sum() and share < 0.5:
        return COLUMN_KIND_DATE, []
    row = int(np.append(is_word, False)[coded.codes].argmax())
    cell = coded.values[coded.codes[row]]
    units = {(match := _WITH_UNIT.fullmatch(text)) and match[1] for text in texts}
    if len(words) > 20 and len(units) == 1 and None not in units:
        advice = "remove the unit, or give --categorical or --drop for this column"
        raise bad_cell(name, "plain numbers", row, cell, advice)
    # A scale such as 0, 1, 2, 3+ has few steps, and its words are no rarer than its numbers.
    is_scale = is_number.sum() <= 10 and counts[is_word].min() >= max(0.05 * filled, 3)
    few_words = len(words) <= 3 and (share > 0.5 or is_number.sum() > 10)
    if (share >= 0.85 or few_words) and not is_scale:
        advice = (
            "correct it, or list that text under --missing, or give --categorical or --drop "
            "for this column"
        )
        raise bad_cell(name, "finite numbers", row, cell, advice)
    note = (
        f"Column {name!r} is mostly numbers, but is read as categories, as row {row + 1} holds "
        f"{quoted(cell)}; if that means a blank, list it under --missing."
    )
    return COLUMN_KIND_CATEGORY, [note] if share > 0.5 else []
