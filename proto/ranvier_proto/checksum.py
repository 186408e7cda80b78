"""A model file's checksum, which catches the damaged weights that still parse as ONNX.

The file ends with a metadata entry that holds the SHA-256 of every byte before that entry.
"""

import hashlib

from ranvier_proto.errors import RanvierError

# ModelProto.metadata_props (field 14, 82 bytes) {key: "ranvier.sha256", value: 64 hex digits}
_ENTRY_START = b"\x72\x52\x0a\x0eranvier.sha256\x12\x40"
_ENTRY_BYTES = len(_ENTRY_START) + 64


def seal(model: bytes) -> bytes:
    return model + _ENTRY_START + hashlib.sha256(model).hexdigest().encode()


def verify(content: bytes) -> None:
    if (
        content[-_ENTRY_BYTES:].startswith(_ENTRY_START)
        and seal(content[:-_ENTRY_BYTES]) != content
    ):
        raise RanvierError(
            "it is damaged or was edited: its content does not match its checksum "
            "(after a deliberate edit, remove the metadata entry 'ranvier.sha256')"
        )
