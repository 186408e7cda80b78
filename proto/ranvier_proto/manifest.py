"""The manifest's place in a model file, and its text form."""

import json

from google.protobuf import json_format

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
