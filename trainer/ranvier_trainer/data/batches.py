"""Any supported file, as batches of raw columns."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ranvier_proto.errors import RanvierError
from ranvier_trainer.data.delimited import read_delimited, text_table
from ranvier_trainer.data.layout import Layout
from ranvier_trainer.data.records import json_batches, parquet_batches
from ranvier_trainer.data.source import line_blocks, naming_errors, open_bytes, seekable
from ranvier_trainer.options.data import ReadOptions

_BLOCK_CHARACTERS = 2_000_000
_JSON_START = re.compile(r'(?:(?:#|//).*\n)*\s*(\[\s*)?\{\s*["}]')
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class Batch:
    # Arrow arrays, or lists of cells.
    columns: dict[str, Any]
    # What the file's format says of all its batches.
    layout: Layout | None = None
    separator: str = ""

    @property
    def rows(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def pieces(self, most_rows: int) -> Iterator["Batch"]:
        for start in range(0, self.rows or 1, most_rows):
            part = slice(start, start + most_rows)
            yield replace(self, columns={name: raw[part] for name, raw in self.columns.items()})


def read_batches(
    path: str | os.PathLike[str],
    options: ReadOptions,
    known: Sequence[str] = (),
    *,
    keep_gaps: bool = False,
) -> Iterator[Batch]:
    """At least one batch. The format is told by the content, so a pipe needs no name.

    Rows of nothing but separators are left out, except between other rows with `keep_gaps`.
    """
    path = os.fspath(path)
    with naming_errors(path), open_bytes(path) as stream:
        signature = stream.peek(4)[:4]
        if signature == b"PAR1":
            yield from map(Batch, parquet_batches(seekable(stream), options))
            return
        if signature in _WORKBOOK_SIGNATURES:
            from ranvier_trainer.data.workbook import read_workbook

            layout, sheet = read_workbook(seekable(stream), options, known)
            separator, tables = "", iter([sheet])
        else:
            if options.sheet is not None:
                raise RanvierError("it is not a workbook, so leave out --sheet")
            blocks = line_blocks(stream, options.encoding, _BLOCK_CHARACTERS)
            head = next(blocks, "")
            blocks = chain([head], blocks)
            if start := _JSON_START.match(head):
                yield from map(Batch, json_batches(blocks, is_array=bool(start[1])))
                return
            layout, separator, tables = read_delimited(blocks, options, known)
        # With one column, an empty line is the only way to write a blank.
        tables = _without_empty_rows(tables, keep_gaps or len(layout.names) == 1)
        for table in chain([next(tables, text_table([], layout.names))], tables):
            columns = (column.combine_chunks() for column in table.columns)
            yield Batch(dict(zip(layout.names, columns, strict=True)), layout, separator)


def _without_empty_rows(tables: Iterable[pa.Table], keep_gaps: bool) -> Iterator[pa.Table]:
    gap: list[pa.Table] = []
    for table in tables:
        empty = np.ones(len(table), bool)
        for column in table.columns:
            if not empty.any():
                break
            empty &= pc.binary_length(pc.utf8_trim_whitespace(column)).to_numpy() == 0
        if empty.all():
            gap += [table] if keep_gaps else []
        elif keep_gaps:
            end = len(table) - int(empty[::-1].argmin())
            yield from (held for held in [*gap, table[:end]] if len(held))
            gap = [table[end:]]
        else:
            yield table.filter(~empty) if empty.any() else table
