"""Turning the batches of a file's column into cells, in little memory."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ranvier_proto.runtime.blanks import MARKERS
from ranvier_proto.runtime.cells import Cells, Coded, distinct, is_array, spread
from ranvier_proto.runtime.numerals import NumberReader
from ranvier_proto.runtime.tables import arrow_cells
from ranvier_proto.v1.column_pb2 import Spelling

# Digits that would not survive as a float: leading zeros, or too many.
_CODE = r"^\s*(0\d+|\d{16,})\s*$"


def as_cells(raw: Any) -> Cells:
    return arrow_cells(raw) if hasattr(raw, "to_pylist") else raw


def release_arrow_memory() -> None:
    """Arrow keeps what it has freed, which training could use."""
    pa.default_memory_pool().release_unused()


def _is_text(raw: Any) -> bool:
    return isinstance(raw, pa.StringArray | pa.LargeStringArray)


class BatchNumbers:
    """`NumberReader.many` for a batch's column: Arrow's cast, wherever that gives the same."""

    def __init__(self, spelling: Spelling) -> None:
        self._reader = NumberReader(spelling)
        self._spelling = spelling
        self._markers = pa.array([*MARKERS, *spelling.missing])

    def finite(self, raw: Any) -> NDArray[Any] | None:
        """NaN for a blank. None if some cell is a word or infinite."""
        cast = self._cast(raw) if _is_text(raw) else None
        numbers = self._reader.many(as_cells(raw) if cast is None else cast)
        return None if np.isinf(numbers).any() else numbers

    def _cast(self, text: pa.Array) -> NDArray[Any] | None:
        if self._spelling.thousands and pc.any(pc.match_substring(text, ".")).as_py():
            return None
        if self._spelling.decimal == ",":
            text = pc.replace_substring(text, ",", ".")
        for tidy in False, True:
            if tidy:
                text = pc.ascii_trim_whitespace(text)
                text = pc.if_else(pc.is_in(text, self._markers), None, text)
            try:
                # A cast that fails is slow, so let it fail on a few cells.
                text[:64].cast(pa.float64())
                return np.asarray(text.cast(pa.float64()).to_numpy(zero_copy_only=False))
            except pa.ArrowInvalid:
                continue
        return None


class Gatherer:
    """Keeps a column as typed, since it may hold labels, until it proves to be many numbers."""

    def __init__(self, numbers: BatchNumbers, most_labels: int, blank_rows: int = 0) -> None:
        self._numbers, self._most_labels = numbers, most_labels
        # Codes while there is `_code_of`, and values after. It grows in place, unlike an array.
        self._content = bytearray(np.full(blank_rows, -1, np.int32))
        self._dtype: np.dtype[Any] = np.dtype(np.int32)
        self._code_of: dict[object, int] | None = {}
        self._has_words = False

    def add(self, raw: Any) -> None:
        raw = raw if _is_text(raw) else as_cells(raw)
        if is_array(raw, "fMm") and not self._content:
            self._restart(None, raw.dtype)
        if self._code_of is not None and not self._has_words and self._overflows(raw):
            earlier = self._measurements(self.finish())
            if earlier is None or self._measurements(raw) is None:
                self._has_words = True
            else:
                self._restart(None, np.dtype(np.float64))
                self._content += earlier.astype(np.float64).tobytes()
        if self._code_of is None:
            values = raw if is_array(raw, "fMm") else self._measurements(raw)
            if values is not None:
                self._content += values.astype(self._dtype, copy=False).tobytes()
                return
            numbers_so_far, self._has_words = self.finish(), True
            self._restart({}, np.dtype(np.int32))
            self._add_codes(numbers_so_far)
        self._add_codes(as_cells(raw))

    def finish(self) -> Cells:
        content = np.frombuffer(self._content, self._dtype)
        return content if self._code_of is None else Coded(content, list(self._code_of))

    def _restart(self, code_of: dict[object, int] | None, dtype: np.dtype[Any]) -> None:
        self._content, self._code_of, self._dtype = bytearray(), code_of, dtype

    def _overflows(self, raw: Any) -> bool:
        count = len(raw.unique()) if _is_text(raw) else len(distinct(raw).values)
        return max(count, len(self._code_of or ())) > self._most_labels

    def _measurements(self, raw: Any) -> NDArray[Any] | None:
        """The numbers, unless the cells hold words or codes such as 007."""
        numbers = self._numbers.finite(raw)
        if numbers is None or (numbers > np.floor(numbers)).any():
            return numbers
        if _is_text(raw):
            has_codes = pc.any(pc.match_substring_regex(raw, _CODE)).as_py()
        else:
            has_codes = any(re.match(_CODE, str(cell)) for cell in distinct(raw).values)
        return None if has_codes else numbers

    def _add_codes(self, cells: Cells) -> None:
        coded, code_of = distinct(cells), self._code_of
        assert code_of is not None
        values = (str(cell) if isinstance(cell, list | dict) else cell for cell in coded.values)
        codes = [code_of.setdefault(cell, len(code_of)) for cell in values]
        self._content += spread(coded, codes, -1).astype(np.int32).tobytes()
