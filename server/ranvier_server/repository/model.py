"""What is being served under one name. Never changed: a new one takes its place, whole."""

from dataclasses import dataclass, field
from random import random

from grpc import StatusCode

from ranvier_proto.errors import suggest
from ranvier_proto.status import CallError
from ranvier_server.repository.scan import Found
from ranvier_server.running.version import Version


@dataclass(frozen=True)
class Model:
    name: str
    found: Found
    versions: dict[str, Version] = field(default_factory=dict)
    # For each loaded version, the state of the files that it came from.
    sources: dict[str, object] = field(default_factory=dict)
    # "stable" is the version for calls that name none.
    labels: dict[str, Version] = field(default_factory=dict)
    canary_share: float = 0
    # Why a version is broken or held back. "" stands for the model as a whole.
    reasons: dict[str, str] = field(default_factory=dict)
    is_unloaded: bool = False

    def route(self, wanted: str) -> tuple[Version, Version | None]:
        """The version that answers a call, and the one that gets a copy."""
        if wanted:
            return self.version(wanted), None
        if self.canary_share and random() < self.canary_share:
            return self.labels["canary"], None
        return self.labels.get("stable") or self.version(""), self.labels.get("shadow")

    def version(self, wanted: str) -> Version:
        if version := self.labels.get(wanted or "stable") or self.versions.get(wanted):
            return version
        reason = self.reasons.get(wanted)
        if reason or not self.versions or not wanted:
            reason = reason or next(iter(self.reasons.values()), "it has no version")
            which = f"version {wanted} of " if wanted in self.reasons and wanted else ""
            raise CallError(StatusCode.UNAVAILABLE, f"{which}{self.name!r} is not loaded: {reason}")
        raise CallError(
            StatusCode.NOT_FOUND,
            f"model {self.name!r} has no loaded version {wanted!r}; "
            + suggest(wanted, [*self.versions, *self.labels]),
        )

    def states(self) -> list["VersionState"]:
        """Every version that is loaded or on disk."""
        numbers = {*map(str, self.found.versions), *self.versions, *self.reasons} - {""}
        return [
            VersionState(
                self.name,
                number,
                number in self.versions,
                self.reasons.get(number) or self.reasons.get("", ""),
                [label for label, version in self.labels.items() if version.number == number],
            )
            for number in sorted(numbers, key=int)
        ]


@dataclass(frozen=True)
class VersionState:
    model: str
    version: str
    ready: bool
    reason: str
    labels: list[str]
