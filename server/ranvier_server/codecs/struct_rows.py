"""Reads the `rows` of a `PredictRequest`, which are protobuf `Struct`s.

Parsed as declared, each row is a hash table and each cell two Python objects. So requests are
parsed by a twin of their type that leaves each cell, with its column's name, as bytes.
"""

import struct
from collections.abc import Iterable
from typing import Any

from google.protobuf import descriptor_pool
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto
from google.protobuf.message_factory import GetMessageClass
from google.protobuf.struct_pb2 import Struct

from ranvier_proto.v1 import prediction_pb2 as pb
from ranvier_proto.values import read_cell

_Entry: Any = GetMessageClass(Struct.DESCRIPTOR.nested_types_by_name["FieldsEntry"])
# A number's entry is the byte 10, the name's size, the name, these bytes, and a double.
_BEFORE_NUMBER = b"\x12\x09\x11"
_unpack_number = struct.Struct("<d").unpack_from


def _twin() -> Any:
    file = FileDescriptorProto(name="ranvier_server/twin.proto", package="ranvier.twin")
    file.syntax = "proto3"
    file.dependency.append(pb.DESCRIPTOR.name)
    pb.PredictRequest.DESCRIPTOR.CopyToProto(request := file.message_type.add())
    fields = {field.name: field for field in request.field}
    fields["rows"].type_name, fields["requests"].type_name = "Row", request.name
    file.message_type.add(name="Row").field.add(
        name="entries",
        number=Struct.FIELDS_FIELD_NUMBER,
        type=FieldDescriptorProto.TYPE_BYTES,
        label=FieldDescriptorProto.LABEL_REPEATED,
    )
    added = descriptor_pool.Default().AddSerializedFile(file.SerializeToString())
    return GetMessageClass(added.message_types_by_name[request.name])


# Like `PredictRequest`, but its `rows` are only for `read_rows`.
TwinRequest: type[pb.PredictRequest] = _twin()


def read_rows(rows: Iterable[Any]) -> list[dict[str, object]]:
    # Columns' names by what stands before their numbers, and the other entries seen so far.
    names: dict[bytes, str] = {}
    others: dict[bytes, tuple[str, object]] = {}
    lines = []
    for row in rows:
        line: dict[str, object] = {}
        for entry in row.entries[:]:
            if name := names.get(entry[:-8]):
                line[name] = _unpack_number(entry, -8)[0]
            elif entry in others:
                name, line[name] = others[entry]
            elif _is_number(entry):
                name = names[entry[:-8]] = entry[2:-11].decode()
                line[name] = _unpack_number(entry, -8)[0]
            else:
                parsed = _Entry.FromString(entry)
                name, line[name] = others[entry] = parsed.key, read_cell(parsed.value)
        lines.append(line)
    return lines


def _is_number(entry: bytes) -> bool:
    """In the form that protobuf's libraries write. Any other is left to the parser."""
    if entry[-11:-8] != _BEFORE_NUMBER or entry[0] != 10 or not 128 > entry[1] == len(entry) - 13:
        return False
    name = entry[2:-11]
    return name.isascii() or name.decode(errors="ignore").encode() == name
