"""Which versions to serve. Depends on the files alone, so that replicas and restarts agree."""

from collections.abc import Iterable
from contextlib import suppress

from google.protobuf.message import DecodeError

from ranvier_proto import checksum, onnx_outline
from ranvier_proto.errors import RanvierError
from ranvier_proto.inference.inference_pb2 import ModelConfig
from ranvier_proto.manifest import METADATA_KEY, parse_manifest
from ranvier_proto.v1.manifest_pb2 import Manifest
from ranvier_server.repository.changes import manifest_change
from ranvier_server.repository.policy import Policy
from ranvier_server.repository.scan import Found


def candidates(numbers: Iterable[int], policy: Policy, config: ModelConfig) -> list[int]:
    """The versions that may be loaded without being named by a label, newest first."""
    pinned = _pinned(policy, config)
    return sorted((number for number in numbers if not pinned or number in pinned), reverse=True)


def kept(newest_first: list[int], policy: Policy, config: ModelConfig, every: bool) -> list[int]:
    """The candidates to load, whether or not calls go to them by default."""
    stated = config.version_policy
    if _pinned(policy, config) or policy.keep == "all":
        return newest_first
    if policy.keep is None and (every or stated.HasField("all")):
        return newest_first
    return newest_first[: max(stated.latest.num_versions, 1)]


def _pinned(policy: Policy, config: ModelConfig) -> list[int]:
    if policy.keep is None:
        return list(config.version_policy.specific.versions)
    return policy.keep if isinstance(policy.keep, list) else []


def established(found: Found, newest_first: list[int]) -> tuple[int, Manifest] | None:
    """Where a server would stand that had seen each Ranvier version arrive, in order."""
    current = None
    for number in reversed(newest_first):
        with suppress(OSError, RanvierError, DecodeError, KeyError):
            content = found.model_file(number).read_bytes()
            checksum.verify(content)
            manifest = parse_manifest(onnx_outline.metadata(content)[METADATA_KEY])
            if current is None or not manifest_change(current[1], manifest):
                current = number, manifest
    return current
