"""From a path or standard input to bytes, and from bytes to blocks of whole lines."""

import bz2
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import chardet

from ranvier_proto.errors import RanvierError
from ranvier_trainer.data.limits import MAX_LINE_CHARACTERS, check_unpacked

_PACKINGS: dict[bytes, Any] = {rb"\x1f\x8b": gzip, rb"BZh\d1AY": bz2, rb"\xfd7zXZ": lzma}
# Other code pages can only be guessed at, and a wrong guess would change the labels.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_ENCODING_SAMPLE_BYTES = 16_000_000


class _Counted(io.RawIOBase):
    """Fills each read, even from a pipe, and counts the bytes. `packed` is their source."""

    def __init__(self, stream: Any, packed: "_Counted | None" = None) -> None:
        self._stream, self._packed, self.count = stream, packed, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size: int = self._stream.readinto(buffer)
        self.count += size
        if self._packed:
            check_unpacked(self.count, self._packed.count)
        return size


@contextmanager
def open_bytes(path: str) -> Iterator[io.BufferedReader]:
    """The unpacked content of a file, or of standard input for "-". It may not be seekable."""
    with ExitStack() as stack:
        stream: Any = (
            sys.stdin.buffer
            if path == "-"
            else stack.enter_context(Path(path).expanduser().open("rb"))
        )
        if path == "-" or not stream.seekable():
            stream = io.BufferedReader(_Counted(stream))
        for signature, packing in _PACKINGS.items():
            if re.match(signature, stream.peek(8)):
                packed = _Counted(stream)
                stream = io.BufferedReader(_Counted(packing.open(packed), packed))
        yield stream


def seekable(stream: BinaryIO) -> BinaryIO:
    return stream if stream.seekable() else io.BytesIO(stream.read())


@contextmanager
def naming_errors(path: str) -> Iterator[None]:
    """Whatever goes wrong in reading becomes one message that names the file."""
    name = "standard input" if path == "-" else repr(path)
    try:
        yield
    except UnicodeError as error:
        raise RanvierError(
            f"cannot read {name}: it is not a table in text, or not all in the expected encoding; "
            "name that, as in --encoding cp1252"
        ) from error
    except (RanvierError, OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        reason = getattr(error, "strerror", None) or error
        raise RanvierError(f"cannot read {name}: {reason}") from error


def line_blocks(stream: io.BufferedReader, encoding: str | None, size: int) -> Iterator[str]:
    """About `size` characters at a time. Every line ends in "\\n", whatever the file has."""
    stream = io.BufferedReader(_Counted(stream), _ENCODING_SAMPLE_BYTES)
    encoding = encoding or chardet.detect(
        stream.peek(), max_bytes=_ENCODING_SAMPLE_BYTES, include_encodings=_ENCODINGS
    ).get("encoding")
    try:
        text = io.TextIOWrapper(stream, encoding or "utf-8")
    except LookupError:
        raise RanvierError(f"{encoding!r} is no encoding; try one such as cp1251") from None
    with text:
        while block := text.read(size):
            rest = text.readline(MAX_LINE_CHARACTERS)
            if len(rest) == MAX_LINE_CHARACTERS:
                raise RanvierError(
                    f"it has a line of over {MAX_LINE_CHARACTERS:,} characters, the limit; "
                    "give each row a line"
                )
            block += rest
            if "\0" in block:
                raise RanvierError(
                    "it holds NUL bytes, so it is not a table in text, or is damaged; "
                    "give CSV, TSV, xlsx, Parquet or JSON Lines"
                )
            # Ctrl-Z is how DOS ended a file.
            block = block.removeprefix("\ufeff").removesuffix("\x1a")
            yield block if block.endswith("\n") else block + "\n"
