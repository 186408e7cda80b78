"""The manifest's place in a model file, and its text form."""

import json
from collections.abc import Iterable, Mapping, MutableSequence
from typing import Any, cast

from google.protobuf import json_format
from google.protobuf.message import Message
from google.protobuf.struct_pb2 import ListValue, Struct

from ranvier_proto.errors import RanvierError
from ranvier_proto.v1.manifest_pb2 import Manifest, Task

FORMAT_VERSION = 1
METADATA_KEY = "ranvier.manifest"


def task_name(manifest: Manifest) -> str:
    """The task as users type it, such as `classification`."""
    return Task.Name(manifest.task).removeprefix("TASK_").lower()


def dump_manifest(manifest: Manifest) -> str:
    fields = json_format.MessageToDict(manifest, preserving_proto_field_name=True)
    # Sorted, because protobuf's map order changes from run to run and the file's bytes must not.
    return json.dumps(fields, sort_keys=True, separators=(",", ":"))


def parse_manifest(text: str) -> Manifest:
    try:
        fields = json.loads(text)
        version = fields["format_version"]
        if version <= FORMAT_VERSION:
            return json_format.ParseDict(fields, Manifest(), ignore_unknown_fields=True)
    except (ValueError, LookupError, TypeError, RecursionError, json_format.Error) as error:
        raise RanvierError(f"its manifest is damaged ({error})") from error
    raise RanvierError(
        f"it has format version {version}, and this Ranvier reads up to {FORMAT_VERSION}; "
        "upgrade Ranvier"
    )


def plain_values(value: Any) -> Any:
    """A protobuf message as plain Python values, fit for JSON with every count a number."""
    if isinstance(value, Struct | Mapping):
        return {key: plain_values(item) for key, item in sorted(value.items())}
    if isinstance(value, ListValue | MutableSequence):
        return [plain_values(item) for item in cast(Iterable[Any], value)]
    if isinstance(value, Message):
        return {
            field.name: field.enum_type.values_by_number[item].name
            if field.enum_type
            else plain_values(item)
            for field in value.DESCRIPTOR.fields
            if not field.has_presence or value.HasField(field.name)
            for item in [getattr(value, field.name)]
        }
    # A Struct holds every number as a double, but sizes must come back as integers.
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**31
    return int(value) if is_whole else value
