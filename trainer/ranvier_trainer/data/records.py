"""Files whose cells have types: Parquet and JSON Lines."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import pyarrow as pa

from ranvier_proto.errors import RanvierError
from ranvier_proto.runtime.cells import Columns, quoted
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


def json_batches(blocks: Iterable[str]) -> Iterator[Columns]:
    """A key that a line lacks is a blank, once some line has had it."""
    names: dict[str, None] = {}
    number = 0
    for block in blocks:
        rows = []
        for line in block.split("\n")[:-1]:
            number += 1
            if line.strip():
                rows.append(_parse_line(line, number))
        names |= dict.fromkeys(name for row in rows for name in row)
        check_columns(len(names))
        if len(names) * len(rows) > MAX_SHEET_CELLS:
            raise RanvierError(
                f"its lines have {len(names):,} different keys, and few each; "
                "give every line the same keys"
            )
        yield {name: [row.get(name) for row in rows] for name in names}


def _parse_line(line: str, number: int) -> dict[str, object]:
    try:
        row = json.loads(line)
        if isinstance(row, dict):
            if "\\ud" in line or "\\uD" in line:
                json.dumps(row, ensure_ascii=False).encode()  # Refuses half a surrogate pair.
            return _flatten(row) if line.count("{") > 1 else row
    except (ValueError, RecursionError):
        pass
    raise RanvierError(
        f"line {number} is not one whole JSON object: {quoted(line)}; "
        "JSON Lines has an object on each line, as `jq -c '.[]'` makes from an array"
    )


def _flatten(row: dict[str, object], prefix: str = "") -> dict[str, object]:
    flat: dict[str, object] = {}
    for name, cell in row.items():
        is_object = isinstance(cell, dict)
        flat |= _flatten(cell, f"{prefix}{name}.") if is_object else {prefix + name: cell}  # type: ignore[arg-type]
    return flat
