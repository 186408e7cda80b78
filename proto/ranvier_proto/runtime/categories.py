"""From cells to a category's index."""

import math
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ranvier_proto.runtime.blanks import Blanks
from ranvier_proto.runtime.cells import Cells, distinct, spread, text_of
from ranvier_proto.runtime.names import fold
from ranvier_proto.v1.column_pb2 import Spelling

UNSEEN = -1.0

_NUMERAL = re.compile(r"([+-]?)(\d+)(?:[.,](\d+))?", re.ASCII)
_WHOLE = re.compile(r"(-?\d+)(?:\.0{1,2}|,0{1,2})", re.ASCII)
_TRUTHS = [("false", "true"), ("no", "yes"), ("f", "t"), ("n", "y"), ("0", "1")]


def category_key(text: str) -> str:
    """The same for spellings of one category: `Male` and `male`, `1` and `1.0`, not `01`."""
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else fold(text)


def _value_key(text: str) -> str:
    """The same for all spellings of one number, since 007 arrives as 7 once it is a number."""
    if not (numeral := _NUMERAL.fullmatch(text)):
        return fold(text)
    sign, whole, fraction = numeral.groups("")
    return f"{sign.strip('+')}{whole.lstrip('0')}.{fraction.rstrip('0')}"


class CategoryReader:
    """Reads cells as indices into `categories`: NaN for a blank, and `UNSEEN`."""

    def __init__(self, categories: Sequence[str], spelling: Spelling) -> None:
        self._blanks = Blanks(spelling)
        self._exact = {category: float(index) for index, category in enumerate(categories)}
        self._missing = {_value_key(marker) for marker in spelling.missing}
        self._loose: dict[str, float] = {}
        for category, index in self._exact.items():
            key = _value_key(category)
            # A spelling that fits two categories names neither.
            self._loose[key] = UNSEEN if key in self._loose else index
        for pair in _TRUTHS:
            keys = [_value_key(word) for word in pair]
            if self._loose.keys() == set(keys):
                for words in ("false", "true"), ("0", "1"):
                    for word, key in zip(words, keys, strict=True):
                        self._loose[_value_key(word)] = self._loose[key]
                break

    def one(self, cell: object) -> float:
        if type(cell) is str and (index := self._exact.get(cell)) is not None:
            return index
        text = text_of(cell)
        if (index := self._exact.get(text)) is not None:
            return index
        if self.is_blank(text):
            return math.nan
        return self._exact.get(category_key(text), self._loose.get(_value_key(text), UNSEEN))

    def is_blank(self, text: str) -> bool:
        return self._blanks.among_categories(text) or (
            bool(self._missing) and _value_key(text) in self._missing
        )

    def many(self, cells: Cells) -> NDArray[np.float64]:
        coded = distinct(cells)
        return spread(coded, [self.one(cell) for cell in coded.values], math.nan)
