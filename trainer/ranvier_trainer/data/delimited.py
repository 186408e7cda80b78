"""CSV, TSV and space-aligned text, as batches of text cells."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ranvier_proto.errors import RanvierError
from ranvier_proto.runtime.cells import quoted
from ranvier_trainer.data.layout import Layout, find_layout, is_value
from ranvier_trainer.data.limits import MAX_LINE_CHARACTERS, check_columns
from ranvier_trainer.data.splitting import (
    SPACES,
    WIDE_SPACES,
    find_separator,
    given_separator,
    open_quote,
    split_rows,
)
from ranvier_trainer.options.data import ReadOptions

_SAMPLE_LINES = 200
_SAMPLE_CHARACTERS = 300_000
_CELLS_IN_A_BATCH = 1000  # for each column, at least, since each column of a batch has a cost


def read_delimited(
    blocks: Iterator[str], options: ReadOptions, known: Sequence[str]
) -> tuple[Layout, str, Iterator[pa.Table]]:
    """The layout, the separator, and the rows. Every column of a batch is text."""
    head, skipped = next(blocks, ""), options.skip_rows or 0
    while head.count("\n") < skipped + 5 and (block := next(blocks, "")):
        head += block
    head = _after_lines(head, skipped)
    sample = _sample(head)
    check_columns(max(map(sample.partition("\n")[0].count, ",;\t|")) + 1)
    separator = given_separator(options.separator) if options.separator else find_separator(sample)
    ends, rows = zip(*split_rows(sample or "\n", separator), strict=True)
    layout = find_layout(rows, options, known)
    above = ends[layout.start - 1] if layout.start else 0
    body: Iterator[str] = chain([_after_lines(head, above)], blocks)
    if options.skip_footer:
        body = _without_footer(body, options.skip_footer, separator)
    batches = (
        _checked(
            _split(text, line, separator, layout.names, options.pad_rows), text, line, separator
        )
        for line, text in _whole_rows(body, skipped + above, separator, len(layout.names))
    )
    return layout, separator, batches


def text_table(rows: Sequence[Sequence[str]], names: Sequence[str]) -> pa.Table:
    columns = zip(*rows, strict=True) if rows else [[] for _ in names]
    return pa.table([pa.array(cells, pa.string()) for cells in columns], names=names)


def _after_lines(text: str, count: int) -> str:
    parts = text.split("\n", count)
    return parts[-1] if len(parts) > count else ""


def _sample(text: str) -> str:
    end = 0
    for count in range(min(text.count("\n"), _SAMPLE_LINES)):
        if end > _SAMPLE_CHARACTERS and count >= 5:
            break
        end = text.index("\n", end) + 1
    return text[:end]


def _without_footer(blocks: Iterable[str], rows: int, separator: str) -> Iterator[str]:
    held = ""
    for block in blocks:
        held += block
        end = len(held)
        for _ in range(min(rows, end)):
            end = held.rfind("\n", 0, len(held[:end].rstrip(separator + " \n"))) + 1
        yield held[:end]
        held = held[end:]


def _whole_rows(
    blocks: Iterable[str], line: int, separator: str, width: int
) -> Iterator[tuple[int, str]]:
    """Blocks that do not end within a quoted cell, each after the count of lines above it."""
    held = ""
    for block in chain(blocks, [None]):
        held += block or ""
        if block is not None and len(held) < min(8 * width * _CELLS_IN_A_BATCH, 32_000_000):
            continue
        if (start := open_quote(held, separator)) is None:
            start = len(held)
        elif block is None or len(held) - start > MAX_LINE_CHARACTERS:
            line += held.count("\n", 0, start) + 1
            raise RanvierError(
                f"line {line} opens a quote that is never closed, at "
                f"{quoted(held[start : start + 40])}; close it, or remove it"
            )
        else:
            # The quote may close in the next block. Any row that holds it must wait whole.
            start = held.rfind("\n", 0, start) + 1
            start = start if open_quote(held[:start], separator) is None else 0
        if start:
            yield line, held[:start]
            line += held.count("\n", 0, start)
            held = held[start:]


def _split(text: str, line: int, separator: str, names: list[str], pad: bool) -> pa.Table:
    # Arrow is many times quicker, but takes only rows of one width with no space before a quote.
    spaced_quote = '"' in text and re.search(rf'{re.escape(separator)} +"', text)
    if separator not in (SPACES, WIDE_SPACES) and not spaced_quote:
        content = text.encode()
        with suppress(pa.ArrowInvalid):
            return pyarrow.csv.read_csv(
                pa.py_buffer(content),
                pyarrow.csv.ReadOptions(
                    column_names=names, use_threads=False, block_size=len(content) + 1
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=separator, newlines_in_values=True, ignore_empty_lines=len(names) > 1
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()), check_utf8=False
                ),
            )
    rows, width = [], len(names)
    for number, row in split_rows(text, separator):
        if len(row) != width:
            if width > 1 and (not any(map(str.strip, row)) or row[0].startswith("# ")):
                continue
            if any(map(str.strip, row[width:])) or (0 < len(row) < width and not pad):
                raise _ragged(line + number, row, width, separator)
            row = (row + [""] * width)[:width]
        rows.append(row)
    return text_table(rows, names)


def _checked(table: pa.Table, text: str, line: int, separator: str) -> pa.Table:
    """Two stray quotes make one legal cell of all the rows between them."""
    if '"' in text and text.count("\n") > len(table):
        for column in table.columns:
            for cell in column.filter(pc.match_substring(column, "\n")).to_pylist():
                pieces, lines = re.split(f"[\n{re.escape(separator)}]", cell), cell.count("\n")
                are_rows = table.num_columns > 1 and len(pieces) == lines * table.num_columns + 1
                if are_rows and len(pieces) > 4 and any(is_value(p.strip()) for p in pieces[:99]):
                    start = max(text.find(cell.replace('"', '""')), 0)
                    line += text.count("\n", 0, start) + 1
                    raise RanvierError(
                        f"a quote in line {line} is closed only in line {line + lines}, and what "
                        "lies between looks like rows; remove both quotes or, if it really is one "
                        "cell, save the table as Parquet or JSON Lines"
                    )
    return table


def _ragged(line: int, row: list[str], width: int, separator: str) -> RanvierError:
    advice = (
        "put quotes around a cell that holds the separator, or name the right one with --separator"
        if len(row) > width
        else "correct it, or give --skip-footer N if it is a note below the table, or --pad-rows "
        "if its last cells are blank"
    )
    return RanvierError(
        f"line {line} has {len(row)} cell{'s' * (len(row) > 1)} where the table has {width}: "
        f"{quoted(separator.join(row))}; {advice}"
    )
