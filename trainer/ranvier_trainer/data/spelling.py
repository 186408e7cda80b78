"""Finding how a table writes its numbers and dates."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

from ranvier_proto.errors import RanvierError
from ranvier_proto.runtime.cells import Coded, is_array, quoted, text_of
from ranvier_proto.runtime.date_text import orders_shown
from ranvier_proto.runtime.numerals import EITHER_WAY, STRAY, NumberReader, bare
from ranvier_proto.v1.column_pb2 import Spelling
from ranvier_trainer.options.data import ReadOptions

Texts = Mapping[str, Sequence[str]]

_MARKS = {".": ".", "point": ".", "dot": ".", ",": ",", "comma": ","}
_OTHER = {".": ",", ",": "."}
_SAMPLE_CELLS = 40_000
_NUMBERS = NumberReader(Spelling())


def given_spelling(options: ReadOptions, known: Spelling | None = None) -> Spelling:
    """What the options say, with the markers of a blank that a model already knows."""
    if options.decimal not in (None, *_MARKS):
        raise RanvierError(f"--decimal takes point or comma, not {options.decimal!r}")
    if options.date_order not in (None, "dmy", "mdy", "ymd"):
        raise RanvierError(f"--date-order takes dmy, mdy or ymd, not {options.date_order!r}")
    if min(options.skip_rows or 0, options.skip_footer or 0) < 0:
        raise RanvierError("--skip-rows and --skip-footer take a count of 0 or more")
    known, decimal = known or Spelling(), _MARKS.get(options.decimal or "", "")
    return Spelling(
        missing=dict.fromkeys([*known.missing, *map(text_of, options.missing)]),
        not_missing=dict.fromkeys([*known.not_missing, *map(text_of, options.not_missing)]),
        decimal=decimal,
        thousands="." if decimal == "," else "",
        date_order=options.date_order,
    )


def inherit_spelling(spelling: Spelling, earlier: Spelling) -> None:
    spelling.missing[:] = dict.fromkeys([*earlier.missing, *spelling.missing])
    spelling.not_missing[:] = dict.fromkeys([*earlier.not_missing, *spelling.not_missing])
    spelling.date_order = spelling.date_order or earlier.date_order


def sample_texts(columns: Mapping[str, Any]) -> Texts:
    """Some of each column's text, from all along it. Takes cells or Arrow arrays."""
    count = max(_SAMPLE_CELLS // (len(columns) or 1), 20)
    samples = {}
    for name, cells in columns.items():
        if is_array(cells, "fiubMm") or "string" not in str(getattr(cells, "type", "string")):
            continue
        values: Any = cells.values if isinstance(cells, Coded) else cells
        values = values[:: len(values) // count + 1]
        values = values.to_pylist() if hasattr(values, "to_pylist") else values
        texts = (text_of(cell) for cell in values if isinstance(cell, str | bytes))
        samples[name] = list(dict.fromkeys(texts))
    return samples


def find_marks(samples: Texts, separator: str, known: Spelling | None) -> tuple[str, str]:
    """The `decimal` and `thousands` of a spelling, which say what 1,234 and 1.234 are."""
    # For each mark, a cell where it must be the decimal mark, must group digits, or may do either.
    decimal: dict[str, str] = {}
    grouping: dict[str, str] = {}
    unclear: dict[str, str] = {}
    unclear_count: Counter[str] = Counter()
    for name, texts in samples.items():
        marked = [text for text in texts if "," in text or "." in text]
        if (
            not marked
            or sum(_NUMBERS.one(text) == STRAY for text in texts[:30]) > len(texts[:30]) / 3
        ):
            continue
        for text in marked:
            number = bare(text).rstrip("% ")
            if either_way := EITHER_WAY.fullmatch(number):
                mark, role = either_way[1], unclear
                unclear_count[mark] += 1
            else:
                marks = re.findall("[.,]", number)
                mark, role = marks[0], grouping if len(marks) > 1 else decimal
            if mark not in role and math.isfinite(_NUMBERS.one(text)):
                role[mark] = f"{quoted(text)} in column {name!r}"
    for mark in unclear.keys() & decimal.keys() & grouping.keys():
        raise _unclear(unclear[mark], f"the file has both {decimal[mark]} and {grouping[mark]}")

    def groups(mark: str) -> bool | None:
        """By the mark's own use, or else by the other one's."""
        other = _OTHER[mark]
        signs = [mark in grouping, mark in decimal, other in decimal, other in grouping]
        return signs.index(True) % 2 == 0 if any(signs) else None

    comma_groups, point_groups = groups(","), groups(".")
    if comma_groups is None and unclear:
        if known and known.decimal and ("," in unclear or separator != ","):
            return known.decimal, known.thousands
        # Files with semicolons come from where the comma is the decimal mark, but not all do.
        if "," in unclear and (separator != "," or "." in unclear):
            raise _unclear(unclear[","], "no other cell shows which")
        if separator == ";" and (known is None or unclear_count["."] >= 10):
            raise _unclear(unclear["."], "no other cell shows which")
    if comma_groups is None and not unclear and separator == ";":
        # No number so far has a mark, so this is for those that may come later.
        return (known.decimal, known.thousands) if known and known.decimal else (",", "")
    if comma_groups is False:
        return ",", "." if point_groups else ""
    return "." if "," in {*grouping, *unclear} else "", "." if point_groups else ""


def _unclear(cell: str, reason: str) -> RanvierError:
    return RanvierError(
        f"{cell} could have decimals or thousands, and {reason}; "
        "give --decimal point or --decimal comma"
    )


def forget_unused_marks(spelling: Spelling, cells: Sequence[Sequence[object]]) -> None:
    """Unless these cells need otherwise, a later caller's 1.234 is what programs mean by it."""

    def any_has(pattern: str) -> bool:
        search = re.compile(pattern).search
        return any(isinstance(cell, str) and search(cell) for cell in chain(*cells))

    if spelling.thousands and not any_has(r"\d\.\d{3}(?!\d)"):
        spelling.thousands = ""
    if spelling.decimal == "," and not spelling.thousands and not any_has(r",\d"):
        spelling.decimal = ""


def find_date_order(columns: Iterable[Any]) -> str:
    """The order of day and month, if the columns show one and only one."""
    shown: set[str] = set()
    for cells in columns:
        values = cells.values if isinstance(cells, Coded) else cells
        if len(values) and not is_array(values, "fiubMm"):
            first = [text_of(cell) for cell in values[:50]]
            if any(re.match(r"(\w+,? )?\d\d?[-/.]\d\d?[-/.]\d", text) for text in first):
                shown.update(orders_shown(map(text_of, values)))
    return shown.pop() if len(shown) == 1 else ""
