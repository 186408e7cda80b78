"""Files whose cells have types: Parquet and JSON."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import pyarrow as pa

from ranvier_proto.errors import RanvierError
from ranvier_proto.runtime.cells import quoted
from ranvier_trainer.data.layout import unique_names
from ranvier_trainer.data.limits import MAX_SHEET_CELLS, check_columns, check_unpacked
from ranvier_trainer.options.data import ReadOptions

_CELLS_IN_A_BATCH = 1_000_000


def parquet_batches(stream: BinaryIO, options: ReadOptions) -> Iterator[dict[str, Any]]:
    import pyarrow.parquet

    try:
        size = stream.seek(0, 2)
        file = pyarrow.parquet.ParquetFile(stream, pre_buffer=False, buffer_size=1 << 16)
        about = file.metadata
        check_columns(about.num_columns)
        groups = map(about.row_group, range(about.num_row_groups))
        unpacked = sum(group.total_byte_size for group in groups)
        check_unpacked(max(unpacked, about.num_rows * about.num_columns), size)
        names = unique_names(file.schema_arrow.names, options)
        if not about.num_rows:
            yield dict(zip(names, file.schema_arrow.empty_table().columns, strict=True))
        rows = max(_CELLS_IN_A_BATCH // (len(names) or 1), 2000)
        for batch in file.iter_batches(rows, use_threads=False):
            yield dict(zip(names, batch.columns, strict=True))
    except pa.ArrowException as error:
        raise RanvierError(f"it is a damaged Parquet file ({error})") from error


def json_batches(blocks: Iterable[str], is_array: bool) -> Iterator[dict[str, Any]]:
    """A key that a row lacks is a blank, once some row has had it."""
    names: dict[str, None] = {}
    for rows in [_parse("".join(blocks), 1, is_array)] if is_array else _parse_lines(blocks):
        names |= dict.fromkeys(name for row in rows for name in row)
        check_columns(len(names))
        if len(names) * len(rows) > MAX_SHEET_CELLS:
            raise RanvierError(
                f"its lines have {len(names):,} different keys, and few each; "
                "give every line the same keys"
            )
        yield {name: [row.get(name) for row in rows] for name in names}


def _parse_lines(blocks: Iterable[str]) -> Iterator[list[dict[str, object]]]:
    above = 0
    for block in blocks:
        lines = enumerate(block.split("\n"), above + 1)
        yield [_parse(line, number)[0] for number, line in lines if line.strip()]
        above += block.count("\n")


def _parse(text: str, line: int, is_array: bool = False) -> list[dict[str, object]]:
    try:
        rows = json.loads(text) if is_array else [json.loads(text)]
        if all(isinstance(row, dict) for row in rows):
            if "\\ud" in text or "\\uD" in text:
                json.dumps(rows, ensure_ascii=False).encode()  # Refuses half a surrogate pair.
            return list(map(_flatten, rows)) if text.count("{") > len(rows) else rows
    except json.JSONDecodeError as error:
        line, text = line + error.lineno - 1, text.split("\n")[error.lineno - 1]
    except (ValueError, RecursionError):
        pass
    raise RanvierError(
        f"line {line} is not one whole JSON object: {quoted(text)}; "
        "give an object on each line, or one array of objects"
    )


def _flatten(row: dict[str, object], prefix: str = "") -> dict[str, object]:
    flat: dict[str, object] = {}
    for name, cell in row.items():
        if isinstance(cell, dict):
            flat |= _flatten(cell, f"{prefix}{name}.")
        else:
            flat[prefix + name] = cell
    return flat
