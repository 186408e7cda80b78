"""Looking into a serialised protobuf message, or wrapping one, without building it."""

from collections.abc import Iterator
from functools import lru_cache

from google.protobuf.message import DecodeError

_VARINT, _DELIMITED = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}


def fields(message: memoryview) -> Iterator[tuple[int, memoryview | None]]:
    """Each field's number, with its content if it is a message, text or a packed array."""
    position = 0
    while position < len(message):
        tag, position = _varint(message, position)
        kind, content = tag & 7, None
        if kind == _DELIMITED:
            size, start = _varint(message, position)
            position = start + size
            content = message[start:position]
        elif kind == _VARINT:
            position = _varint(message, position)[1]
        else:
            position += _FIXED_BYTES.get(kind, len(message))
        if position > len(message) or not 8 <= tag < 2**32:
            raise DecodeError("it is cut short, or not a protobuf message")
        yield tag >> 3, content


def delimited(number: int, content: bytes) -> bytes:
    """A message whose only field is this text, array or serialised message."""
    return delimiter(number, len(content)) + content


@lru_cache(1024)
def delimiter(number: int, size: int) -> bytes:
    """What stands before a field of this size. `number` is below 16."""
    prefix = [number << 3 | _DELIMITED]
    while size > 127:
        prefix.append(size & 127 | 128)
        size >>= 7
    return bytes((*prefix, size))


def _varint(message: memoryview, position: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(message[position : position + 10]):
        value |= (byte & 127) << 7 * index
        if byte < 128:
            return value, position + index + 1
    raise DecodeError("it is cut short, or not a protobuf message")
