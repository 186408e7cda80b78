"""Cross-validation of one set of options: what tables and series have in common."""

import dataclasses
import hashlib
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ranvier_proto import __version__
from ranvier_proto.errors import RanvierError
from ranvier_proto.runtime.encoder import Slot
from ranvier_proto.v1.manifest_pb2 import Manifest
from ranvier_trainer.layers.base import Array
from ranvier_trainer.networks.job import Job
from ranvier_trainer.options.training import TrainOptions
from ranvier_trainer.workers import Progress

# Options by name, on top of the user's. The default has none.
Settings: TypeAlias = dict[str, Any]

_SENSITIVITY_VALUES = 20_000_000


class Attempt(NamedTuple):
    settings: Settings
    fold: int


class Outcome(NamedTuple):
    # The fold's mean loss, in parts that are nearly independent. Empty if training failed.
    losses: list[float]
    seconds: float
    # For the default: how much the predictions depend on each of the optional columns.
    sensitivity: list[float]


class Validation(ABC):
    """Holds the data and the folds, and is the `Work` of a search."""

    # What the user's options gave, and those options.
    manifest: Manifest
    options: TrainOptions
    folds: int
    # The inputs that a trial may leave out.
    optional: list[str]
    # The loss that is compared.
    loss: str

    @abstractmethod
    def contents(self) -> Iterable[Array | None]:
        """All the values that a fold depends on."""

    @abstractmethod
    def validate(self, job: Job, fold: int, is_default: bool) -> tuple[Array, list[float]]:
        """Trains for the fold, and gives its `Outcome`'s losses and sensitivity."""

    def __call__(self, attempt: Attempt, progress: Progress) -> Outcome:
        started = time.monotonic()
        options = dataclasses.replace(
            with_settings(self.options, attempt.settings),
            threads=1,
            interval=0,
            # Or else a lucky start would win every fold.
            seed=self.options.seed ^ (attempt.fold + 1),
        )
        try:
            job = Job(options, progress=progress)
            losses, sensitivity = self.validate(job, attempt.fold, not attempt.settings)
            if not np.isfinite(losses).all():
                raise RanvierError("the validation loss is not finite")
        except RanvierError as error:
            if not attempt.settings:
                raise RanvierError(f"cannot cross-validate on part of the rows: {error}") from error
            losses, sensitivity = np.empty(0), []
        return Outcome(losses.tolist(), time.monotonic() - started, sensitivity)

    def fingerprint(self) -> str:
        """The same only for the same data, options, folds and release."""
        options = dataclasses.replace(self.options, threads=None, cluster=None).changed()
        data = self.manifest.provenance.data_sha256
        digest = hashlib.sha256(repr((__version__, data, self.folds, options)).encode())
        for column in *self.manifest.inputs, *self.manifest.targets:
            digest.update(repr((column.name, column.kind, list(column.categories))).encode())
        for values in self.contents():
            digest.update(repr(None if values is None else (values.shape, values.dtype)).encode())
            digest.update(b"" if values is None else values.tobytes())
        return digest.hexdigest()[:24]


def with_settings(options: TrainOptions, settings: Settings) -> TrainOptions:
    changes: Settings = {**settings, "drop": [*options.drop, *settings.get("drop", ())]}
    return dataclasses.replace(options, **changes)


def sensitivity_of(
    predict: Callable[[Array], Array], inputs: Array, slots: Sequence[Slot], names: Sequence[str]
) -> list[float]:
    """How far predictions move when each column is shuffled. No target has a say in this."""
    rng = np.random.default_rng(0)
    rows = np.clip(_SENSITIVITY_VALUES // (inputs[0].size * len(slots)), 16, 256)
    inputs = inputs[rng.permutation(len(inputs))[:rows]]
    usual, others = predict(inputs), np.roll(inputs, 1, axis=0)
    scale = usual.std(axis=0) + 1e-30 if usual.ndim == 3 else usual.std() + 1e-30
    owners = np.array([slot.column.name for slot in slots], object)
    moved = (predict(np.where(owners == name, others, inputs)) - usual for name in names)
    return [float(np.mean(np.abs(each) / scale)) for each in moved]
