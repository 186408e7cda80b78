"""Where a table starts among the first rows of a file, and what its columns are called."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from ranvier_proto.errors import RanvierError
from ranvier_proto.runtime.blanks import Blanks
from ranvier_proto.runtime.cells import quoted, text_of
from ranvier_proto.runtime.date_text import is_date
from ranvier_proto.runtime.names import fold
from ranvier_proto.runtime.numerals import STRAY, NumberReader
from ranvier_proto.runtime.tables import numbered_names
from ranvier_proto.v1.column_pb2 import Spelling
from ranvier_trainer.data.limits import check_columns
from ranvier_trainer.options.data import ReadOptions

Row = Sequence[str]

_NUMBERS, _BLANKS = NumberReader(Spelling()), Blanks(Spelling())
# Enough columns to tell a header by, however wide the table.
_COLUMNS_JUDGED = 60


@dataclass(frozen=True)
class Layout:
    names: list[str]
    has_header: bool
    # How many of the rows come before the first row of data.
    start: int
    notes: list[str]


def is_value(text: str) -> bool:
    """Whether this is a number or a date, as no column's name usually is."""
    return not _BLANKS.among_values(text) and (_NUMBERS.one(text) != STRAY or is_date(text))


def find_layout(first_rows: Sequence[Row], options: ReadOptions, known: Sequence[str]) -> Layout:
    """`known` are the names of a model's columns, if the file is read for one."""
    check_columns(max(map(len, first_rows), default=0))
    places = [place for place, row in enumerate(first_rows) if any(map(str.strip, row))]
    rows = [[text_of(cell) for cell in first_rows[place]] for place in places]
    if not rows:
        raise RanvierError("it is empty")
    top = 0 if options.skip_rows is not None else _title_rows(rows, known)
    notes = [f"Skipped the title above the table: {quoted(' '.join(rows[0]))}."] if top else []
    first, body = rows[top], rows[top + 1 :]
    if not (_is_header(first, body, known) if options.header is None else options.header):
        if options.header is None:
            notes.append(
                "The first row looks like data, so the columns are named column1, column2, ...; "
                "give --header if it holds their names."
            )
        return Layout(numbered_names(len(first)), False, places[top], notes)
    if body and not (options.units_row or options.header):
        _refuse_units(first, body, options)
    last = places[min(top + options.units_row, len(places) - 1)]
    return Layout(unique_names(first, options), True, last + 1, notes)


def unique_names(header: Row, options: ReadOptions) -> list[str]:
    names: dict[str, int] = {}
    repeats: Counter[str] = Counter()
    for position, text in enumerate(header, 1):
        name = stem = text or f"column{position}"
        if name in names and text and not options.rename_repeats:
            raise RanvierError(
                f"columns {names[name]} and {position} are both named {name!r}; rename one, or "
                f"give --rename-repeats to read the later one as {name + '_2'!r}"
            )
        while name in names:
            repeats[stem] += 1
            name = f"{stem}_{repeats[stem] + 1}"
        names[name] = position
    return list(names)


def _title_rows(rows: Sequence[Row], known: Sequence[str]) -> int:
    """A title, or notes such as `Exported:,2024-01-31`, fill fewer cells than the table does."""
    filled = [sum(map(bool, row)) for row in rows]
    typical = statistics.median_high(filled[len(rows) // 3 :])
    full = max(typical, min(2, max(filled)))
    # A comment may hold any number of separators.
    comments = [row[0].startswith("# ") or row[0].startswith("##") for row in rows]
    # The header may have no name over the row labels.
    top = next(
        i for i, row in enumerate(rows) if filled[i] + (not row[0]) >= min(full, max(filled))
    )
    while top + 1 < len(rows) and (
        (comments[top] and _is_header(rows[top + 1], rows[top + 2 :], known, unsure=False))
        or (comments[top] and comments[top + 1])
    ):
        top += 1
    if top and not _is_header(rows[top], rows[top + 1 :], known):
        # What came before may be data with blanks, or a header that leaves columns unnamed.
        while top and not comments[top - 1]:
            above = rows[top - 1]
            is_row = len(above) == len(rows[top]) and (not above[0] or any(map(is_value, above)))
            if not (is_row or filled[top - 1] > 1):
                break
            top -= 1
    return top


def _holds_values(cells: Sequence[str]) -> bool:
    texts = [text for text in cells if not _BLANKS.among_values(text)]
    return sum(map(is_value, texts)) > 0.7 * len(texts)


def _columns(first: Row, body: Sequence[Row]) -> list[tuple[str, Sequence[str]]]:
    """Each cell of the first row with the cells below it."""
    columns = list(zip_longest(first, *body, fillvalue=""))[: len(first)]
    half = _COLUMNS_JUDGED // 2
    judged = columns if len(columns) <= _COLUMNS_JUDGED else columns[:half] + columns[-half:]
    return [(column[0], column[1:]) for column in judged]


def _is_header(first: Row, body: Sequence[Row], known: Sequence[str], unsure: bool = True) -> bool:
    names = {fold(name) for name in known}
    matches = sum(fold(text) in names for text in set(first))
    if matches > len(first) / 2 or any(fold(t) in names and not is_value(t) for t in first):
        return True
    columns = [pair for pair in _columns(first, body) if not _BLANKS.among_values(pair[0])]
    if any(not is_value(text) and _holds_values(below) for text, below in columns):
        return True
    values = [(text, below) for text, below in columns if is_value(text)]
    if _are_labels(values):
        return True
    if values or sum(text in below for text, below in columns) > len(columns) / 3:
        return False
    # Only text, none of which comes again. A model that knew no header expects none.
    return unsure and not (known and all(name.startswith("column") for name in known))


def _are_labels(values: Sequence[tuple[str, Sequence[str]]]) -> bool:
    """Whether these head their columns as 0, 1, 2, ... do in pandas' files, or as years do."""
    texts = [text for text, _ in values]
    if len(texts) < 2 or not all(text.isdecimal() and len(text) < 5 for text in texts):
        return False
    numbers = [int(text) for text in texts[: _COLUMNS_JUDGED // 2]]
    counts_up = numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    if not (counts_up and (numbers[0] == 0 or 1800 < numbers[0] < 2200)):
        return False
    unlike = [any(len(cell) != len(text) for cell in below) for text, below in values]
    return all(unlike) and not any(text in below for text, below in values)


def _refuse_units(header: Row, body: Sequence[Row], options: ReadOptions) -> None:
    markers = {fold(marker) for marker in options.missing}
    second = body[0]
    words = [
        text
        for text, below in _columns(second, body[1:])
        if not (_BLANKS.among_values(text) or fold(text) in markers or text in below)
        and _holds_values(below)
    ]
    if len(body) > 2 and words and not any(map(is_value, second)) and len(header) > 1:
        raise RanvierError(
            f"the row below the header holds {quoted(words[0])} above a column of numbers, so it "
            "looks like units or a second header; give --units-row to skip it, --skip-rows "
            "to skip the lines above it, or --header if it is data"
        )
