"""Tables in memory as columns. Data frames are known by their methods, so none is imported."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ranvier_proto.errors import RanvierError
from ranvier_proto.runtime.cells import Cells, Coded, Columns
from ranvier_proto.v1.manifest_pb2 import Manifest


class Uneven(list[object]):
    """A column that some rows lack. Training takes those as blanks, and predicting refuses them."""

    def __init__(self, cells: Iterable[object], first_lacking: int) -> None:
        super().__init__(cells)
        self.first_lacking = first_lacking


def lacking_column(name: str, row: int) -> RanvierError:
    return RanvierError(f"row {row + 1} lacks column {name!r}; give null (None) for a blank")


def numbered_names(count: int) -> list[str]:
    """The names of columns that have none."""
    return [f"column{position}" for position in range(1, count + 1)]


def names_by_position(manifest: Manifest, count: int) -> list[str] | None:
    """What `count` unnamed columns are to a model that was trained on unnamed columns.

    They are the training table's, with or without its targets, or else just the model's inputs.
    None if the model knows its columns by name.
    """
    known = set(known_names(manifest))
    everything = numbered_names(len(known))
    if known != set(everything):
        return None
    targets, inputs = (
        {column.name for column in part} for part in (manifest.targets, manifest.inputs)
    )
    for chosen in known, known - targets, inputs:
        if len(chosen) == count:
            return [name for name in everything if name in chosen]
    raise RanvierError(
        f"the table has {count} columns and no header, and the model was trained on {len(known)} "
        f"({len(known - targets)} without the target); give those, or a header such as "
        f"{manifest.inputs[0].name},..."
    )


def known_names(manifest: Manifest) -> list[str]:
    parts = manifest.inputs, manifest.targets, manifest.left_out
    names = [column.name for part in parts for column in part]
    return [*names, *manifest.forecast.time, *manifest.forecast.series]


def as_columns(data: Any, names: Sequence[str] = ()) -> Columns:
    """A pandas, Polars or Arrow table, a dict of columns, one row or a list of rows, or an array.

    Numeric columns are not copied. An array's columns take `names`, if there are as many.
    """
    if isinstance(data, Mapping):
        if any(map(_is_column, data.values())):
            return _named((name, _cells(name, cells)) for name, cells in data.items())
        return _from_rows([data])
    if hasattr(data, "column_names"):  # Arrow
        return _named(zip(data.column_names, map(arrow_cells, data.columns), strict=True))
    if hasattr(data, "get_columns"):  # Polars
        return _named((series.name, _polars_cells(series)) for series in data.get_columns())
    if hasattr(data, "iloc") and hasattr(data, "columns"):  # pandas
        named_levels = [name for name in data.index.names if name not in (None, *data.columns)]
        frame = data.reset_index(named_levels) if named_levels else data
        return _named((name, _pandas_cells(series)) for name, series in frame.items())
    if isinstance(data, list | tuple) and all(isinstance(row, Mapping) for row in data):
        return _from_rows(data)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _named((name, _cells(name, data[name])) for name in data.dtype.names)
    array = np.array(data, object) if isinstance(data, list | tuple) else data
    if not isinstance(array, np.ndarray) or array.ndim != 2:
        raise RanvierError(
            f"cannot read this {type(data).__name__} as a table; give a data frame, a dict of "
            "columns, a list of rows as dicts, or a 2-D array with rows of equal length"
        )
    array = array if np.ma.isMaskedArray(array) else np.asarray(array)
    names = names if len(names) == array.shape[1] else numbered_names(array.shape[1])
    return {name: _cells(name, cells) for name, cells in zip(names, array.T, strict=True)}


def arrow_cells(column: Any) -> Cells:
    kind = str(column.type)
    if kind.startswith(("float", "double", "date")) or (
        kind.startswith("time") and "," not in kind
    ):
        return np.asarray(column.to_numpy(zero_copy_only=False))
    if kind.startswith(("int", "uint", "bool")) and not column.null_count:
        return np.asarray(column.to_numpy(zero_copy_only=False))
    if kind.startswith(("int", "uint")):
        numbers = np.asarray(column.to_numpy(zero_copy_only=False))
        if not (np.abs(numbers) >= 2**53).any():  # Longer ids would lose digits as floats.
            return numbers
    if not kind.startswith(("string", "large_string", "binary", "large_binary", "dictionary")):
        return list(column.to_pylist())
    coded = column.dictionary_encode()
    coded = coded.combine_chunks() if hasattr(coded, "combine_chunks") else coded
    codes = coded.indices.cast("int32")
    codes = codes.fill_null(-1) if codes.null_count else codes
    return Coded(codes.to_numpy(), coded.dictionary.to_pylist())


def _polars_cells(series: Any) -> Cells:
    fits_numpy = series.dtype.is_integer() and "128" not in str(series.dtype)
    if series.dtype.is_float() or (fits_numpy and not series.null_count()):
        return np.asarray(series.to_numpy())
    if str(series.dtype).startswith("Date") and not getattr(series.dtype, "time_zone", None):
        return np.asarray(series.to_numpy())
    return list(series.to_list())


def _pandas_cells(series: Any) -> Cells:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind != "O":
        return np.asarray(series)
    if series.dtype.kind == "f":
        return np.asarray(series.to_numpy(np.float64, na_value=np.nan))
    try:
        codes, values = series.factorize()
    except TypeError:  # Lists in its cells.
        return list(series)
    return Coded(codes, values.tolist())


def _is_column(cells: object) -> bool:
    scalar = isinstance(cells, str | bytes | Mapping) or getattr(cells, "ndim", 1) == 0
    return hasattr(cells, "__len__") and not scalar


def _cells(name: object, cells: Any) -> Cells:
    if not _is_column(cells) or getattr(cells, "ndim", 1) != 1 or isinstance(cells, set):
        raise RanvierError(f"column {name!r} must be a list or 1-D array, with a cell for each row")
    if np.ma.isMaskedArray(cells):
        return list(cells.tolist())
    if isinstance(cells, np.ndarray | list | Coded):
        return cells
    if hasattr(cells, "iloc") or hasattr(cells, "factorize"):
        return _pandas_cells(cells)
    if hasattr(cells, "to_pylist"):
        return arrow_cells(cells)
    return _polars_cells(cells) if hasattr(cells, "null_count") else list(cells)


def _named(columns: Iterable[tuple[object, Cells]]) -> Columns:
    table: dict[str, Cells] = {}
    for name, cells in columns:
        if str(name) in table:
            raise RanvierError(f"two columns are named {name!r}; rename one")
        first = next(iter(table), None)
        if first is not None and len(cells) != len(table[first]):
            raise RanvierError(
                f"column {name!r} has {len(cells)} rows, but {first!r} has {len(table[first])}; "
                "give every column a cell for each row"
            )
        table[str(name)] = cells
    return table


def _from_rows(rows: Sequence[Mapping[Any, object]]) -> Columns:
    names = dict.fromkeys(name for row in rows for name in row)
    short = [index for index, row in enumerate(rows) if len(row) < len(names)]

    def column(name: object) -> list[object]:
        cells = [row.get(name) for row in rows]
        lacking = next((index for index in short if name not in rows[index]), None)
        return cells if lacking is None else Uneven(cells, lacking)

    return _named((name, column(name)) for name in names)
