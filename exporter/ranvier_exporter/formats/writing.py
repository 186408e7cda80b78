"""Choosing a format, and writing its files."""

import os
from pathlib import Path

from ranvier_exporter.formats.c import to_c
from ranvier_exporter.formats.duties import common_duties
from ranvier_exporter.formats.formula import to_formula
from ranvier_exporter.formats.named import to_named
from ranvier_exporter.formats.source import Source
from ranvier_exporter.formats.triton import to_triton
from ranvier_proto.errors import RanvierError, suggest
from ranvier_proto.files import replacing
from ranvier_proto.manifest import METADATA_KEY
from ranvier_proto.v1.manifest_pb2 import Manifest

FORMATS = {"onnx-named": to_named, "triton": to_triton, "c": to_c, "formula": to_formula}
# How the manifest's metadata entry starts in a model file: its key, and then its value's tag.
_MANIFEST_ENTRY = b"\x0a%c%s\x12" % (len(METADATA_KEY), METADATA_KEY.encode())


def write_as(content: bytes, manifest: Manifest, to: str, out: str | os.PathLike[str]) -> list[str]:
    """Returns what a caller of the exported model must still do."""
    if to not in FORMATS:
        raise RanvierError(f"unknown format {to!r}; {suggest(to, FORMATS)}")
    source = Source(content, manifest)
    export = FORMATS[to](source, Path(out).stem)
    try:
        for name in export.files:
            path = Path(out, name)
            if path.is_file() and _MANIFEST_ENTRY in path.read_bytes():
                raise RanvierError(
                    f"{str(path)!r} is a Ranvier model, which an export cannot give back; "
                    "choose another destination"
                )
            if name:
                path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise RanvierError(f"cannot write {str(out)!r}: {error.strerror}") from error
    for name, data in export.files.items():
        with replacing(Path(out, name)) as file:
            file.write(data)
    return export.duties + common_duties(source)
