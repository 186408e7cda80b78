"""From a path or standard input to bytes, and from bytes to blocks of whole lines."""

import bz2
import codecs
import gzip
import io
import json
import lzma
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from ranvier_proto.errors import RanvierError
from ranvier_trainer.data.limits import MAX_LINE_CHARACTERS, check_unpacked

_PACKINGS: dict[bytes, Any] = {rb"\x1f\x8b": gzip, rb"BZh\d1AY": bz2, rb"\xfd7zXZ": lzma}


def _as_windows_1252(error: Any) -> tuple[str, int]:
    """For bytes that are not UTF-8. A stream cannot be read again when its first accent is late."""
    return error.object[error.start : error.end].decode("cp1252"), error.end


codecs.register_error("ranvier.windows1252", _as_windows_1252)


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
            f"cannot read {name}: it is not text in a known encoding; name one with --encoding"
        ) from error
    except (RanvierError, OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        reason = getattr(error, "strerror", None) or error
        raise RanvierError(f"cannot read {name}: {reason}") from error


def line_blocks(stream: io.BufferedReader, encoding: str | None, size: int) -> Iterator[str]:
    """About `size` characters at a time. Every line ends in "\\n", whatever the file has."""
    found = encoding or json.detect_encoding(stream.peek(4)[:4])
    errors = "ranvier.windows1252" if not encoding and found.startswith("utf-8") else "strict"
    try:
        text = io.TextIOWrapper(stream, found, errors)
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
