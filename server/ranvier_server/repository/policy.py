"""The two files that say how a model is served: Ranvier's policy.json and Triton's config.pbtxt."""

import dataclasses
import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from google.protobuf import text_format

from ranvier_proto.errors import RanvierError, suggest
from ranvier_proto.files import replacing
from ranvier_proto.inference.inference_pb2 import ModelConfig
from ranvier_server.repository.scan import CONFIG_FILE, POLICY_FILE, Found

OWN_LABELS = ("stable", "canary", "shadow", "latest")
# protobuf can only skip an unknown `name [...]` if it has a colon. Group 1 is left as it is.
_BARE_LIST = re.compile(r"""(#.*|"(?:[^"\\]|\\.)*"|'[^']*')|(?<=\w)\s*\[""")


@dataclass(frozen=True)
class Policy:
    # The version for calls that name none. Left out, it is the latest that keeps inputs' meaning.
    stable: int | None = None
    canary: int | None = None
    canary_percent: float = 0
    shadow: int | None = None
    labels: dict[str, int] = field(default_factory=dict)
    # Versions to load beside those named above: "latest", "all", or a list of numbers.
    keep: str | list[int] | None = None
    # Earlier stable versions, oldest first, for `ranvier rollback`.
    history: list[int] = field(default_factory=list)

    def named(self) -> dict[str, int]:
        roles = {"stable": self.stable, "canary": self.canary, "shadow": self.shadow}
        return self.labels | {role: number for role, number in roles.items() if number is not None}


def _is_number(value: Any) -> bool:
    return type(value) is int and value >= 0


def _are_numbers(value: Any) -> bool:
    return isinstance(value, list) and all(map(_is_number, value))


def _are_labels(value: Any) -> bool:
    return isinstance(value, dict) and all(
        label.replace("-", "_").isidentifier() and label not in OWN_LABELS and _is_number(number)
        for label, number in value.items()
    )


_EXPECTED = {
    **dict.fromkeys(("stable", "canary", "shadow"), (_is_number, "a version's number")),
    "canary_percent": (lambda value: type(value) in (int, float) and 0 <= value <= 100, "0 to 100"),
    "labels": (_are_labels, f"words, other than {', '.join(OWN_LABELS)}, with versions' numbers"),
    "keep": (
        lambda value: value in ("latest", "all") or _are_numbers(value),
        '"latest", "all" or a list of numbers',
    ),
    "history": (_are_numbers, "a list of numbers"),
}


def read_policy(found: Found) -> Policy:
    if POLICY_FILE not in (found.files or ()):
        return Policy()
    try:
        entries = json.loads((found.path / POLICY_FILE).read_bytes()).items()
    except (OSError, ValueError, AttributeError, RecursionError) as error:
        raise RanvierError(f"{POLICY_FILE} cannot be read as a JSON object: {error}") from error
    stated = {key: value for key, value in entries if value is not None}
    for key, value in stated.items():
        if key not in _EXPECTED:
            raise RanvierError(f"{POLICY_FILE} has no key {key!r}; {suggest(key, _EXPECTED)}")
        is_valid, expected = _EXPECTED[key]
        if not is_valid(value):
            raise RanvierError(f"in {POLICY_FILE}, {key!r} takes {expected}, not {value!r}")
    return Policy(**stated)


def write_policy(folder: Path, policy: Policy) -> None:
    defaults = dataclasses.asdict(Policy())
    stated = {k: value for k, value in dataclasses.asdict(policy).items() if value != defaults[k]}
    with replacing(folder / POLICY_FILE) as stream:
        stream.write(json.dumps(stated, indent=2).encode() + b"\n")


def read_config(found: Found) -> ModelConfig:
    config = ModelConfig()
    if CONFIG_FILE not in (found.files or ()):
        return config
    try:
        text = (found.path / CONFIG_FILE).read_text("utf-8-sig")
        text = _BARE_LIST.sub(lambda match: match[1] or ": [", text)
        text_format.Parse(text, config, allow_unknown_field=True)
    except (OSError, ValueError, text_format.ParseError, RecursionError) as error:
        raise RanvierError(f"{CONFIG_FILE} cannot be read: {error}") from error
    runtime = config.backend or config.platform or "onnx"
    if "onnx" not in runtime or config.HasField("sequence_batching"):
        need = "sequence batching" if "onnx" in runtime else f"the {runtime!r} back end"
        raise RanvierError(f"{CONFIG_FILE} asks for {need}; Ranvier runs stateless ONNX models")
    return config
