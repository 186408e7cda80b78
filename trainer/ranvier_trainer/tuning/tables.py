"""Cross-validation on a table, without the rows that give the closing score."""

import copy
from collections.abc import Iterable

import numpy as np

from ranvier_proto.errors import RanvierError
from ranvier_proto.runtime.encoder import slots
from ranvier_proto.v1.manifest_pb2 import TASK_CLASSIFICATION
from ranvier_trainer.data.dataset import Dataset
from ranvier_trainer.layers.base import Array
from ranvier_trainer.losses import parse_loss
from ranvier_trainer.metrics import surprise
from ranvier_trainer.networks.job import HeldOut, Job
from ranvier_trainer.options.training import TrainOptions
from ranvier_trainer.tables.flaws import with_copies_grouped
from ranvier_trainer.tables.objective import row_weights
from ranvier_trainer.tables.train import train_on_table
from ranvier_trainer.tuning.validation import Validation, sensitivity_of

_LEAST_ROWS, _LARGE_TABLE = 50, 20_000
_PARTS_IN_A_FOLD = 10


class TableValidation(Validation):
    def __init__(
        self, data: Dataset, held: HeldOut | None, options: TrainOptions, folds: int | None
    ) -> None:
        if held is None or len(data.inputs) < _LEAST_ROWS:
            raise RanvierError(
                f"tuning needs {_LEAST_ROWS} rows with a target, not {len(data.inputs)}; "
                "use `train`"
            )
        self.manifest, self.options = data.manifest, options
        self.rows = len(data.inputs)
        self.folds = folds or (5 if self.rows < _LARGE_TABLE else 3)
        self._are_classes = data.manifest.task == TASK_CLASSIFICATION
        self.loss = options.loss or ("cross-entropy" if self._are_classes else "squared")
        # An option that names a column, or counts them, needs all of them to stay.
        pinned = options.scaling or options.components or options.layers
        self.optional = [] if pinned else [column.name for column in data.manifest.inputs]
        usable = ~np.isin(np.flatnonzero(data.answered), held.rows)
        self._data = with_copies_grouped(_part(data, usable, ()), lambda line: None)
        self._weights = row_weights(self._data, options)
        self._places = self._deal()

    def _deal(self) -> Array:
        """Each row's place in a line of whole groups, or rows, that goes class by class."""
        data = self._data
        groups = np.arange(len(data.inputs)) if data.groups is None else data.groups
        _, first, unit = np.unique(groups, return_index=True, return_inverse=True)
        if len(first) < max(self.folds, 6):
            kind = "rows" if data.groups is None else "groups"
            raise RanvierError(
                f"tuning needs {max(self.folds, 6)} {kind} beside those for the closing score, "
                f"not {len(first)}; " + ("lower --folds" if len(first) >= 6 else "use `train`")
            )
        order = np.random.default_rng([self.options.seed, 1]).permutation(len(first))
        if self._are_classes:
            order = order[data.targets[first[order], 0].argsort(kind="stable")]
        places: Array = order.argsort()[unit]
        return places

    def contents(self) -> Iterable[Array | None]:
        return self._data.inputs, self._data.targets, self._data.weights, self._places

    def validate(self, job: Job, fold: int, is_default: bool) -> tuple[Array, list[float]]:
        data, dropped = self._data, job.options.drop[len(self.options.drop) :]
        held = self._places % self.folds == fold
        network = train_on_table(_part(data, ~held, dropped), job).network
        checked = _part(data, held, dropped)
        outputs = network(checked.inputs)
        if self._are_classes:
            losses = surprise(checked.targets[:, 0].astype(np.intp), outputs)
        else:
            scale = data.targets.std(axis=0) + 1e-300
            losses = parse_loss(self.loss)(outputs / scale, checked.targets / scale)[0].mean(axis=1)
        if self._weights is not None:
            losses *= self._weights[held, 0]
        parts = self._places[held] // self.folds % _PARTS_IN_A_FOLD
        names = self.optional if is_default else []
        sensitivity = sensitivity_of(network, checked.inputs, slots(data.manifest.inputs), names)
        return np.bincount(parts, losses) * self.folds / len(held), sensitivity


def _part(data: Dataset, rows: Array, dropped: Iterable[str]) -> Dataset:
    manifest, dropped = copy.deepcopy(data.manifest), set(dropped)
    kept = np.array([slot.column.name not in dropped for slot in slots(manifest.inputs)])
    del manifest.inputs[:]
    manifest.inputs.extend(each for each in data.manifest.inputs if each.name not in dropped)
    return Dataset(
        manifest,
        data.inputs[np.ix_(rows, kept)],
        data.targets[rows],
        None if data.weights is None else data.weights[rows],
        None if data.groups is None else data.groups[rows],
        np.ones(np.count_nonzero(rows), bool),
        [],
    )
