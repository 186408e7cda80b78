"""Result columns as CSV, JSON Lines or Parquet.

Rendering a chunk is apart from writing it, so that several chunks can be rendered at once.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ranvier_proto.errors import RanvierError

# What a spreadsheet would run. A signed number is harmless, and so is a label such as "+".
_FORMULA = r"^\s*[=+\-@]"
_HARMLESS = r"^\s*([+-]*|[+-][\d.,]+([eE][+-]?\d+)?%?)\s*$"
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f]"


class Writer:
    """Chooses the format by the file's ending; CSV for standard output."""

    def __init__(self, path: Path | None, for_terminal: bool = False) -> None:
        self._ending = (path.suffix.lower() if path else "") or ".csv"
        self._for_terminal = for_terminal
        if self._ending not in (".csv", ".txt", ".tsv", ".jsonl", ".ndjson", ".parquet"):
            raise RanvierError(
                f"cannot write {self._ending!r} files; end --out in .csv, .tsv, .jsonl or .parquet"
            )

    def render(self, columns: Mapping[str, Any], is_first: bool) -> Any:
        """For `write`. May be called from several threads at once."""
        arrays = {name: _to_arrow(cells) for name, cells in columns.items()}
        if self._ending == ".parquet":
            return pa.table(arrays)
        if self._ending in (".jsonl", ".ndjson"):
            pieces: list[Any] = []
            for name, array in arrays.items():
                key = json.dumps(name, ensure_ascii=False)
                pieces += [f"{', ' if pieces else '{'}{key}: ", _json_cells(array)]
            return _joined([*pieces, "}\n"])
        header = self._csv_lines(pa.array([name]) for name in arrays) if is_first else b""
        return header + self._csv_lines(arrays.values())

    def write(self, rendered: Iterable[Any], stream: BinaryIO) -> None:
        if self._ending != ".parquet":
            stream.writelines(rendered)
            stream.flush()
            return
        from pyarrow.parquet import ParquetWriter

        tables = iter(rendered)
        first = next(tables)
        with ParquetWriter(stream, first.schema) as writer:
            writer.write_table(first)
            for table in tables:
                writer.write_table(_like(table, first.schema))

    def _csv_lines(self, arrays: Iterable[pa.Array]) -> bytes:
        separator = "\t" if self._ending == ".tsv" else ","
        pieces = [piece for array in arrays for piece in (self._csv_cells(array), separator)]
        return _joined([*pieces[:-1], "\n"])

    def _csv_cells(self, array: pa.Array) -> pa.Array:
        if pa.types.is_floating(array.type) or pa.types.is_integer(array.type):
            return array.cast(pa.string()).fill_null("")
        coded = _as_text(array).fill_null("").dictionary_encode()
        text = coded.dictionary
        if self._for_terminal:
            text = pc.replace_substring_regex(text, _CONTROL, "\ufffd")
        is_formula = pc.and_not(_matches(text, _FORMULA), _matches(text, _HARMLESS))
        text = pc.if_else(is_formula, pc.binary_join_element_wise("'", text, ""), text)
        in_quotes = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
        # Also around other separators, which a spreadsheet may split on and so expose a formula.
        return pc.if_else(_matches(text, r'[",;\t\r\n]'), in_quotes, text).take(coded.indices)


def _like(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Files of one folder may give a kept column different types. No value may change."""
    columns = []
    for column, field in zip(table.columns, schema, strict=True):
        cast = column if column.type == field.type else _cast_exactly(column, field.type)
        if cast is None:
            raise RanvierError(
                f"column {field.name!r} holds {field.type} in the first rows and {column.type} in "
                "later ones, which one Parquet file cannot; write CSV or, for a folder, a folder"
            )
        columns.append(cast)
    return pa.table(columns, schema=schema)


def _cast_exactly(column: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray | None:
    with suppress(pa.ArrowException):
        cast = column.cast(kind)
        if column.null_count == len(column) or cast.cast(column.type).equals(column):
            return cast
    return None


def _matches(text: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(text, pattern)


def _to_arrow(cells: Any) -> pa.Array:
    if isinstance(cells, pa.Array):
        return cells
    if isinstance(cells, pa.ChunkedArray):
        return cells.combine_chunks()
    if isinstance(cells, list):  # From JSON, where one column's type may change from row to row.
        return pa.array(
            [c if c is None or isinstance(c, str) else json.dumps(c) for c in cells], pa.string()
        )
    if cells.dtype.kind == "M" and np.datetime_data(cells.dtype)[0] in ("Y", "M", "W", "h", "m"):
        cells = cells.astype(
            "datetime64[D]" if np.datetime_data(cells.dtype)[0].isupper() else "datetime64[s]"
        )
    array = pa.array(cells, from_pandas=cells.dtype.kind == "f")
    return array.cast(pa.string()) if pa.types.is_null(array.type) else array


def _as_text(array: pa.Array) -> pa.Array:
    try:
        text = array.cast(pa.string())
    except pa.ArrowException:  # Lists and the like, from a Parquet file.
        return _each(array, str)
    if pa.types.is_timestamp(array.type):
        return pc.replace_substring_regex(text, r"\.0+\b", "")
    return text


def _each(array: pa.Array, render: Callable[[Any], str]) -> pa.Array:
    return pa.array([None if c is None else render(c) for c in array.to_pylist()], pa.string())


def _json_cells(array: pa.Array) -> pa.Array:
    if pa.types.is_floating(array.type):
        array = pc.if_else(pc.is_finite(array), array, None)
    if (
        pa.types.is_floating(array.type)
        or pa.types.is_integer(array.type)
        or array.type == pa.bool_()
    ):
        return array.cast(pa.string()).fill_null("null")
    coded = _as_text(array).dictionary_encode()
    encode = json.JSONEncoder(ensure_ascii=False).encode
    return _each(coded.dictionary, encode).take(coded.indices).fill_null("null")


def _joined(pieces: list[Any]) -> bytes:
    """Each row's pieces, one row after another. A piece is an array, or one text for all rows."""
    lines = pc.binary_join_element_wise(*pieces, "")
    size = pc.sum(pc.binary_length(lines)).as_py() or 0
    return bytes(memoryview(lines.buffers()[2])[:size]) if size else b""
