"""From cells to numbers, however the numbers are written."""

import math
import re
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier_proto.errors import RanvierError
from ranvier_proto.runtime.blanks import Blanks
from ranvier_proto.runtime.cells import (
    Cells,
    bad_cell,
    cell_at,
    distinct,
    is_array,
    spread,
    text_of,
)
from ranvier_proto.v1.column_pb2 import Spelling

# What a cell that is neither a number nor a blank reads as. No model can use infinity either.
STRAY = math.inf

# As ISO 8601 writes seconds, and the clients send a duration.
DURATION = re.compile(r"PT(-?\d+(\.\d+)?)S", re.ASCII)
_PLAIN = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
# Groups of three, or Indian groups of two before the last three.
_GROUPED = re.compile(
    r"(?P<whole>[+-]?[1-9](\d{0,2}(?P<mark>[,. '\u2019])\d{3}((?P=mark)\d{3})*|\d?(,\d\d)+,\d{3}))"
    r"(?P<fraction>(?!(?P=mark))[.,]\d+)?",
    re.ASCII,
)
EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}", re.ASCII)
_CURRENCY = re.compile(r"^([+-]?)[$€£¥₹] ?| ?[$€£¥₹]$")
# The typographer's minus signs, and the full-width forms of East Asian keyboards.
_PLAIN_CHARACTERS = {0x2212: "-", 0x2013: "-"} | {0xFEE0 + c: chr(c) for c in b"0123456789+-.,%"}
_NUMBER_TYPES = {float, int, bool, type(None)}


def bare(text: str) -> str:
    """A number without its currency sign, and with a minus where accountants write otherwise."""
    text = text.translate(_PLAIN_CHARACTERS)
    if text.endswith("-") and re.search(r"\d[.,]\d+-$", text):
        text = "-" + text[:-1]
    if text.startswith("(") and text.endswith(")") and ("." in text or not text[1:-1].isdigit()):
        text = "-" + text[1:-1]
    return _CURRENCY.sub(r"\1", text)


class NumberReader:
    """Reads cells as float64: NaN for a blank, seconds for a duration, `STRAY` for other text."""

    def __init__(self, spelling: Spelling) -> None:
        self._blanks = Blanks(spelling)
        self._thousands = spelling.thousands + ("" if spelling.decimal == "," else ",")
        # By value, so that -200 also covers -200,0.
        self._missing = {self._parse(text_of(marker)) for marker in spelling.missing} - {STRAY}

    def one(self, cell: object) -> float:
        if type(cell) is float:
            value = cell
        elif isinstance(cell, timedelta | np.timedelta64):
            value = float(np.timedelta64(cell, "us") / np.timedelta64(1, "s"))
        elif isinstance(cell, int | float | np.integer | np.floating | np.bool_ | Decimal):
            try:
                value = float(cell)
            except (OverflowError, ValueError):
                return STRAY
        else:
            text = text_of(cell)
            value = self._parse(text)
            if value == STRAY and self._blanks.among_values(text):
                return math.nan
        return math.nan if value in self._missing else value

    def many(self, cells: Cells) -> NDArray[Any]:
        """An array of floats is passed on as it is, if it holds no marker of a blank."""
        if isinstance(cells, list | tuple) and set(map(type, cells)) <= _NUMBER_TYPES:
            with suppress(OverflowError):
                cells = np.array(cells, np.float64)
        if is_array(cells, "m"):
            cells = cells.astype("timedelta64[us]") / np.timedelta64(1, "s")
        if not is_array(cells, "fiub"):
            coded = distinct(cells)
            return spread(coded, [self.one(cell) for cell in coded.values], math.nan)
        values = cells if cells.dtype.kind == "f" else cells.astype(np.float64)
        if self._missing:
            return np.where(
                np.isin(values, np.array([*self._missing], values.dtype)), np.nan, values
            )
        return values

    def _parse(self, text: str) -> float:
        if _PLAIN.fullmatch(text):
            either_way = EITHER_WAY.fullmatch(text)
            if not (either_way and either_way[1] in self._thousands):
                return float(text.replace(",", "."))
        if grouped := _GROUPED.fullmatch(text):
            whole = grouped["whole"].replace(grouped["mark"] or ",", "")
            return float(whole + (grouped["fraction"] or "").replace(",", "."))
        if len(text) > 40:
            return STRAY
        if duration := DURATION.fullmatch(text):
            return float(duration[1])
        if text.endswith("%"):
            return self._parse(text[:-1].rstrip()) / 100
        return STRAY if (plainer := bare(text)) == text else self._parse(plainer)


def not_a_number(name: str, row: int, cell: object) -> RanvierError:
    advice = "correct it or leave it blank, or list that text under --missing"
    return bad_cell(name, "finite numbers", row, cell, advice)


def parse_numbers(
    cells: Cells, name: str, spelling: Spelling, *, first_row: int = 0
) -> NDArray[np.float64]:
    """NaN for a blank. A word or infinity is an error that names the row."""
    values = NumberReader(spelling).many(cells).astype(np.float64, copy=False)
    if (strays := np.isinf(values)).any():
        row = int(strays.argmax())
        raise not_a_number(name, first_row + row, cell_at(cells, row))
    return values
