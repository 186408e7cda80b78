"""The Open Inference Protocol's three forms of a tensor: raw bytes, typed lists, and JSON."""

import math
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier_proto.errors import RanvierError, suggest
from ranvier_proto.inference.inference_pb2 import InferTensorContents
from ranvier_server.codecs.guards import check_rows
from ranvier_server.running.graph import BFLOAT16, DTYPES

TYPED_FIELDS = {
    "BOOL": "bool_contents",
    **dict.fromkeys(("INT8", "INT16", "INT32"), "int_contents"),
    "INT64": "int64_contents",
    **dict.fromkeys(("UINT8", "UINT16", "UINT32"), "uint_contents"),
    "UINT64": "uint64_contents",
    "FP32": "fp32_contents",
    "FP64": "fp64_contents",
    "BYTES": "bytes_contents",
}
_JSON_CELLS: dict[str, set[type]] = {
    "b": {bool},
    "i": {int},
    "u": {int},
    "f": {int, float, type(None)},
    "V": {int, float, type(None)},
    "O": {str, type(None)},
}
_LENGTH = struct.Struct("<I")
_MAX_RANK = 16
_MAX_EMPTY_EXTENT = 2**24

Data = bytes | memoryview | InferTensorContents | list[Any]


def read_tensor(
    name: str, datatype: str, shape: Sequence[int], data: Data, max_rows: int
) -> NDArray[Any]:
    """Text comes out as `str`. Memory follows the data that came, never the shape it claims.

    `max_rows` is 0 where the first axis is not known to be rows.
    """
    dtype = DTYPES.get(datatype)
    if dtype is None:
        raise _bad(name, f"has the unknown datatype {datatype!r}; {suggest(datatype, DTYPES)}")
    if len(shape) > _MAX_RANK or (shape and min(shape) < 0):
        raise _bad(name, f"has the impossible shape {list(shape[: _MAX_RANK + 1])}")
    if max_rows and shape and shape[0] > max_rows:
        check_rows(shape[0], max_rows, f"tensor {name!r}")
    count = math.prod(shape)
    if not count and math.prod(filter(None, shape)) > _MAX_EMPTY_EXTENT:
        raise _bad(name, f"is empty, yet has the huge shape {list(shape)}")
    try:
        if isinstance(data, bytes | memoryview):
            array = _from_raw(name, dtype, count, data)
        elif isinstance(data, list):
            array = _from_json(name, datatype, data)
        else:
            array = _from_typed(name, datatype, data)
    except UnicodeDecodeError as error:
        raise _bad(name, "holds bytes that are not UTF-8 text") from error
    if array.size != count:
        raise _bad(name, f"has {array.size} elements, but its shape {list(shape)} needs {count}")
    return array.reshape(shape)


def _from_raw(name: str, dtype: np.dtype[Any], count: int, raw: bytes | memoryview) -> NDArray[Any]:
    if dtype.kind != "O":
        if len(raw) != count * dtype.itemsize:
            raise _bad(name, f"has {len(raw)} bytes, but its shape needs {count * dtype.itemsize}")
        array = np.frombuffer(raw, dtype)
        if dtype.kind == "b":
            return np.not_equal(array.view(np.uint8), 0)
        return array if array.flags.aligned else array.copy()
    texts: list[str] = []
    position, raw = 0, bytes(raw)
    while position + 4 <= len(raw) and len(texts) < count:
        start = position + 4
        position = start + _LENGTH.unpack_from(raw, position)[0]
        texts.append(raw[start:position].decode())
    if position != len(raw):
        raise _bad(name, f"does not hold exactly {count} elements, each a length and its bytes")
    return np.array(texts, object)


def _from_typed(name: str, datatype: str, contents: InferTensorContents) -> NDArray[Any]:
    if datatype not in TYPED_FIELDS:
        raise _bad(name, f"is {datatype}, which can only be sent in raw_input_contents")
    values = getattr(contents, TYPED_FIELDS[datatype])
    if datatype == "BYTES":
        return np.array([value.decode() for value in values], object)
    wide = np.asarray(values)
    array = wide.astype(DTYPES[datatype], copy=False)
    if array.dtype.kind in "iu" and (array != wide).any():
        raise _bad(name, f"holds a number that {datatype} cannot hold")
    return array


def _from_json(name: str, datatype: str, data: list[Any]) -> NDArray[Any]:
    dtype, kinds = DTYPES[datatype], set(map(type, data))
    while kinds == {list} and len(set(map(len, data))) == 1:
        data = [cell for row in data for cell in row]
        kinds = set(map(type, data))
    if list in kinds:
        raise _bad(name, "has nested lists of unequal lengths")
    if strays := kinds - _JSON_CELLS[dtype.kind]:
        raise _bad(name, f"is {datatype}, but its data holds a {strays.pop().__name__}")
    if datatype == "BYTES":
        return np.array([text or "" for text in data], object)
    try:
        with np.errstate(over="raise"):
            array = np.array(data, np.float32 if dtype == BFLOAT16 else dtype)
    except (OverflowError, FloatingPointError) as error:
        raise _bad(name, f"holds a number that {datatype} cannot hold") from error
    return (array.view("<u4") >> 16).astype("<u2").view(BFLOAT16) if dtype == BFLOAT16 else array


def _bad(name: str, problem: str) -> RanvierError:
    return RanvierError(f"tensor {name!r} {problem}")


def to_raw(array: NDArray[Any]) -> bytes:
    if array.dtype.kind != "O":
        return array.tobytes()
    texts = array.ravel().tolist()
    pieces = {text: _LENGTH.pack(len(raw := text.encode())) + raw for text in set(texts)}
    return b"".join(map(pieces.__getitem__, texts))


def to_typed(array: NDArray[Any]) -> list[Any]:
    cells: list[Any] = array.ravel().tolist()
    return [text.encode() for text in cells] if array.dtype.kind == "O" else cells


def to_json(array: NDArray[Any]) -> NDArray[Any] | list[Any]:
    """Flat, and in a form that orjson writes."""
    return array.ravel().tolist() if array.dtype.kind == "O" else as_numbers(array).ravel()


def as_numbers(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype == BFLOAT16:
        bits = np.ravel(array).view("<u2").astype("<u4") << 16
        array = bits.view("<f4").reshape(array.shape)
    return array
