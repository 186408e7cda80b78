"""Writing a file so that readers see the old one or the new one, never a part."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ranvier_proto.errors import RanvierError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A stream whose content becomes `path` if, and only if, the block ends without an error."""
    destination = Path(path)
    try:
        if destination.exists() and not destination.is_file():
            # A pipe or a device, such as /dev/stdout, must be written to and not replaced.
            with destination.open("wb") as stream:
                yield stream
            return
        destination = destination.resolve()
        draft = destination.with_name(f".{uuid.uuid4().hex}.part")
        try:
            with draft.open("xb") as stream:
                with suppress(FileNotFoundError):
                    shutil.copymode(destination, draft)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(destination)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise RanvierError(f"cannot write {str(path)!r}: {error.strerror or error}") from error
