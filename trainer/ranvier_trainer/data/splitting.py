"""Finding what separates the cells of a text file, and splitting its lines by that."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator

from ranvier_proto.errors import RanvierError
from ranvier_trainer.data.layout import is_value
from ranvier_trainer.data.limits import MAX_LINE_CHARACTERS

# Any run of spaces and tabs; and two spaces or more, where a cell may hold single ones.
SPACES, WIDE_SPACES = " ", "  "
_ALIGNED_CELL = {
    SPACES: re.compile(r'"([^"]*)"(?!\S)|(\S+)'),
    WIDE_SPACES: re.compile(r'"([^"]*)"(?!\S)|(\S+(?: \S+)*)'),
}
_NAMED = {"tab": "\t", "\\t": "\t", "space": SPACES, "comma": ",", "semicolon": ";"}
_COMMA_NUMBER = re.compile(r"-?[\d.]+(,\d+)?")

csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_LINE_CHARACTERS))


def split_rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's cells, after the number of the line that it ends on, counted from 1."""
    if pattern := _ALIGNED_CELL.get(separator):
        for number, line in enumerate(io.StringIO(text), 1):
            if separator == SPACES and '"' not in line:
                yield number, line.split()
            else:
                yield number, [inside or plain for inside, plain in pattern.findall(line)]
        return
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    for row in reader:
        yield reader.line_num, row


def given_separator(option: str) -> str:
    separator = _NAMED.get(option.lower(), option)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
        raise RanvierError(f"--separator takes one character, or tab or space, not {option!r}")
    return separator


def find_separator(sample: str) -> str:
    """The one that gives the most rows of one width, and then the most numbers and dates."""
    lines = [line for line in sample.split("\n") if line.strip()]
    if len(lines) > 1 and "," not in lines[0] and all(map(_COMMA_NUMBER.fullmatch, lines[1:])):
        return ";"  # One column, with decimal commas.
    scores = {separator: _score(sample, separator) for separator in "\t;|," if separator in sample}
    best = max(scores, key=scores.__getitem__, default=",")
    agreement = scores.get(best, (0, 0))[0]
    if agreement >= 0.5 and best != "\t":
        return best
    # Aligned text may have a tab among its spaces.
    scores = {best: scores.get(best, (0.0, 0.0))}
    for separator in SPACES, WIDE_SPACES:
        if (score := _score(sample, separator))[0] >= 0.7:
            scores[separator] = score
    return max(scores, key=scores.__getitem__)


def _score(sample: str, separator: str) -> tuple[float, float]:
    rows = [row for _, row in split_rows(sample, separator) if any(row)]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0, 0
    width, count = widths.most_common(1)[0]
    if separator in _ALIGNED_CELL and width == 2 and len(rows[0]) == 1:
        return 0, 0  # One column of cells such as "New York".
    cells = [cell.strip() for row in rows[-10:] for cell in row[:50]]
    return count / len(rows), sum(map(is_value, cells)) / len(cells)


def open_quote(text: str, separator: str) -> int | None:
    """Where the quoted cell starts that `text` ends within, or that runs on into other rows."""
    if separator in _ALIGNED_CELL or text.count('"') % 2 == 0:
        return None
    edge = re.escape(separator) + r"\n"
    for cell in re.finditer(rf'(?<![^{edge}]) *+"(?:[^"]++|"")*+(" *+([^{edge}])?)?', text):
        if not cell[1] or (cell[2] and "\n" in cell[0]):
            return cell.start()
    return None
