"""A column's cells to and from its wire form, `ranvier.v1.Values`. For client and server alike."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any

import numpy as np
from google.protobuf.struct_pb2 import NULL_VALUE, Value
from numpy.typing import NDArray

from ranvier_proto.errors import RanvierError
from ranvier_proto.runtime.cells import Cells, Coded
from ranvier_proto.v1 import prediction_pb2 as pb

_DTYPES: dict[int, np.dtype[Any]] = {
    pb.PACKING_FLOAT32: np.dtype("<f4"),
    pb.PACKING_FLOAT64: np.dtype("<f8"),
    pb.PACKING_INT64: np.dtype("<i8"),
    pb.PACKING_BOOL: np.dtype("?"),
    pb.PACKING_CODES: np.dtype("<i4"),
}
_PACKINGS = {dtype: packing for packing, dtype in _DTYPES.items() if packing != pb.PACKING_CODES}
_LISTED_PACKINGS = (pb.PACKING_UNSPECIFIED, pb.PACKING_CODES)
_NAME, _PACKING, _PACKED = map(
    pb.Values.DESCRIPTOR.fields_by_name.get, ("name", "packing", "packed")
)
# Below this many cells, finding the distinct texts costs more than sending them all.
_MIN_CODED_ROWS = 32
_MAX_EXACT_INTEGER = 2**53


def read_cell(value: Value) -> object:
    """Text, a number, a boolean or None. A list or an object stays a message."""
    kind = value.WhichOneof("kind")
    return None if kind is None or kind == "null_value" else getattr(value, kind)


def read_values(values: pb.Values, max_rows: int | None = None) -> Cells:
    """Packed arrays are views of the message's bytes, and so read-only."""
    listed, packing, packed = [], 0, b""
    for field, value in values.ListFields():  # Quicker than asking for each.
        if field is _PACKING:
            packing = value
        elif field is _PACKED:
            packed = value
        elif field is not _NAME:
            listed.append(value)
    if len(listed) + (packing not in _LISTED_PACKINGS) > 1:
        raise _bad(values, "fills more than one of numbers, texts, flags, cells and packed")
    if max_rows is not None and listed and len(listed[0]) > max_rows:
        raise _bad(values, f"has {len(listed[0]):,} rows, over the limit of {max_rows:,}")
    if not packing and not packed:
        return _read_listed(values)
    dtype = _DTYPES.get(packing)
    if dtype is None or len(packed) % dtype.itemsize:
        raise _bad(values, f"has {len(packed)} packed bytes, which do not fit its `packing`")
    if packing == pb.PACKING_BOOL:
        return np.not_equal(np.frombuffer(packed, np.uint8), 0)
    array = np.frombuffer(packed, dtype)
    if packing != pb.PACKING_CODES:
        return array
    distinct = list(_read_listed(values))
    if len(array) and not -1 <= array.min() <= array.max() < len(distinct):
        raise _bad(values, f"has a code outside -1 to {len(distinct) - 1}")
    return Coded(array, distinct)


def _read_listed(values: pb.Values) -> NDArray[Any] | list[object]:
    if numbers := values.numbers:
        return np.asarray(numbers, np.float64)
    if values.flags:
        return np.asarray(values.flags, bool)
    if not values.cells:
        return list(values.texts[:])
    if any(cell.WhichOneof("kind") in ("struct_value", "list_value") for cell in values.cells):
        raise _bad(values, "holds a list or an object, where a cell is text, a number or null")
    return [read_cell(cell) for cell in values.cells]


def _bad(values: pb.Values, problem: str) -> RanvierError:
    return RanvierError(f"column {values.name!r} {problem}")


def write_values(values: pb.Values, cells: Cells, pack: bool = True) -> None:
    """Fill `values`, an empty message that is already part of its parent: that saves a copy."""
    if isinstance(cells, Coded):
        _write_listed(values, cells.values)
        values.packing, values.packed = pb.PACKING_CODES, cells.codes.astype("<i4").tobytes()
    elif not isinstance(cells, np.ndarray):
        _write_cells(values, cells, pack)
    elif cells.dtype.kind == "M":
        _write_cells(values, cells.astype("datetime64[us]").tolist(), pack)
    elif cells.dtype.kind == "m":
        _write_cells(values, cells.astype("timedelta64[us]").tolist(), pack)
    elif cells.dtype.kind not in "biuf" or cells.dtype == np.uint64:
        _write_cells(values, cells.tolist(), pack)
    elif pack:
        if cells.dtype not in _PACKINGS:
            cells = cells.astype("<f8" if cells.dtype.kind == "f" else "<i8")
        values.packing, values.packed = _PACKINGS[cells.dtype], cells.tobytes()  # type: ignore[assignment]
    else:
        (values.flags if cells.dtype.kind == "b" else values.numbers).extend(cells.tolist())


def _write_cells(values: pb.Values, cells: Sequence[object], pack: bool) -> None:
    is_long = pack and len(cells) >= _MIN_CODED_ROWS
    if is_long and cells[0] is cells[-1] and type(cells[0]) is str and _is_constant(cells):
        write_values(values, Coded(np.zeros(len(cells), np.int32), cells[:1]))
    elif is_long and set(map(type, cells)) <= {str, type(None)}:
        index = {text: code for code, text in enumerate(dict.fromkeys(cells))}
        codes = np.fromiter(map(index.__getitem__, cells), np.int32, len(cells))
        write_values(values, Coded(codes, list(index)))
    else:
        _write_listed(values, cells)


def _is_constant(cells: Sequence[object]) -> bool:
    """As `warnings` mostly is."""
    try:
        return cells.count(cells[0]) == len(cells)
    except (TypeError, ValueError):  # Such as pandas' NA, which is neither equal nor unequal.
        return False


def _write_listed(values: pb.Values, cells: Iterable[Any]) -> None:
    kinds = set(map(type, cells))
    if kinds <= {str}:
        values.texts.extend(cells)
    elif kinds == {float}:
        values.numbers.extend(cells)
    else:
        for cell in cells:
            _write_cell(values.cells.add(), cell)


def _write_cell(value: Value, cell: object) -> None:
    if isinstance(cell, np.datetime64):
        cell = cell.astype("datetime64[us]")
    if isinstance(cell, np.timedelta64):
        cell = cell.astype("timedelta64[us]")
    if isinstance(cell, np.generic):
        cell = cell.item()
    if cell is None:
        value.null_value = NULL_VALUE
    elif isinstance(cell, bool):
        value.bool_value = cell
    elif isinstance(cell, timedelta):
        value.string_value = f"PT{cell.total_seconds():f}S"
    elif isinstance(cell, float) or (isinstance(cell, int) and abs(cell) <= _MAX_EXACT_INTEGER):
        value.number_value = cell
    else:
        value.string_value = cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
