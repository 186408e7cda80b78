"""Scoring a model on data that holds its target."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ranvier.model import Model
from ranvier.report.cases import Cases
from ranvier.report.overlap import seems_trained_on, trained_rows
from ranvier_proto.errors import RanvierError
from ranvier_proto.manifest import plain_values, task_name
from ranvier_proto.runtime.cells import distinct
from ranvier_proto.runtime.names import match_columns
from ranvier_proto.runtime.results import Prepared
from ranvier_proto.v1.forecast_pb2 import Backtest
from ranvier_proto.v1.manifest_pb2 import TASK_FORECASTING, Manifest, Score, Scores
from ranvier_trainer.data.dataset import encode_targets
from ranvier_trainer.data.for_model import read_for_model
from ranvier_trainer.layers.base import Array
from ranvier_trainer.options.data import ReadOptions
from ranvier_trainer.scoring import score

# Larger ones overflow when errors are squared and summed.
_MAX_TARGET = 1e140


@dataclass(frozen=True)
class Evaluation:
    manifest: Manifest
    scores: Scores
    backtest: Backtest
    # Whether the model learned from the rows scored: "held out" by training itself, "none found",
    # "suspected" or "all". With the last two, the scores flatter it.
    overlap: str = "held out"
    caveats: list[str] = field(default_factory=list)
    # Gives what was scored, for a report.
    cases: Callable[[], Cases] | None = None

    @classmethod
    def from_training(cls, manifest: Manifest) -> "Evaluation":
        return cls(manifest, manifest.scores, manifest.forecast.backtest)

    @property
    def on_training_data(self) -> bool:
        return self.overlap == "all"

    def main_errors(self) -> list[Score]:
        """For each target, its first metric: an error, so lower is better."""
        firsts: dict[str, Score] = {}
        for each in self.scores.metrics:
            firsts.setdefault(each.target, each)
        return list(firsts.values())

    def as_dict(self) -> dict[str, Any]:
        result = {
            "task": task_name(self.manifest),
            **plain_values(self.scores),
            "on_training_data": self.on_training_data,
            "overlap": self.overlap,
            "caveats": self.caveats,
        }
        if self.manifest.task == TASK_FORECASTING:
            result["backtest"] = plain_values(self.backtest)
        return result


def evaluate(model: Model, data: Any, reading: ReadOptions) -> Evaluation:
    if model.manifest.task == TASK_FORECASTING:
        return _backtest(model, data, reading)
    rows = _read(model, data, reading)
    return _score(rows, rows.older)


def compare(
    new: Model, old: Model, data: Any, reading: ReadOptions
) -> tuple[Evaluation, Evaluation]:
    """Both on the same rows, or from the same origins."""
    if not new.manifest.targets or _question(new.manifest) != _question(old.manifest):
        raise RanvierError(
            "only models with the same task, targets and horizon can be compared, "
            f"and these answer {_question(new.manifest)} and {_question(old.manifest)}"
        )
    if new.manifest.task == TASK_FORECASTING:
        return _backtest(new, data, reading, old), _backtest(old, data, reading, new)
    ours, theirs = _read(new, data, reading), _read(old, data, reading)
    older = ours.older | theirs.older
    return _score(ours, older), _score(theirs, older)


def _backtest(
    model: Model, data: Any, reading: ReadOptions, against: Model | None = None
) -> Evaluation:
    from ranvier_trainer.forecasting.backtest import backtest
    from ranvier_trainer.forecasting.evaluate import is_training_history, scored_origins
    from ranvier_trainer.forecasting.verdict import headline

    manifest, predictor = model.manifest, model.predictor
    table = read_for_model(data, manifest, reading, targets=True)
    grid, origins, caveat = scored_origins(table, predictor, against.manifest if against else None)
    result = backtest(grid, origins, predictor.run, manifest)
    result.caveats.extend([caveat] if caveat else [])
    overlap = "all" if is_training_history(table, predictor) else "none found"
    cases = partial(Cases.of_forecasts, manifest, predictor.run, grid, origins)
    return Evaluation(manifest, headline(result), result, overlap, cases=cases)


class _Rows(NamedTuple):
    model: Model
    prepared: Prepared
    targets: Array
    is_training_table: bool
    # A mask of the training table, where this one has grown from it.
    older: Array
    # Equal numbers for rows that belong together, if training was told of such a column.
    groups: Array


def _read(model: Model, data: Any, reading: ReadOptions) -> _Rows:
    table = read_for_model(data, model.manifest, reading, targets=True)
    targets = encode_targets(table, model.manifest)
    prepared = model.predictor.prepare(table.columns)
    if not len(prepared.input) or (targets.size and np.isnan(targets).all()):
        raise RanvierError("no row has a target to compare with; `predict` needs none")
    trained = trained_rows(model.manifest, prepared.input, targets)
    is_same = bool(trained.any() and np.isnan(targets[~trained]).any(axis=1).all())
    groups, settings = np.arange(len(targets)), plain_values(model.manifest.provenance.settings)
    if "group" in settings and (found := match_columns([settings["group"]], table.columns)):
        codes = distinct(table.columns[found[settings["group"]]]).codes
        groups = np.where(codes < 0, -1 - groups, codes)
    return _Rows(model, prepared, targets, is_same, trained & (not is_same), groups)


def _score(read: _Rows, older: Array) -> Evaluation:
    manifest, predictor = read.model.manifest, read.model.predictor
    blank = np.isnan(read.targets).all(axis=1) & bool(manifest.targets)
    if not len(rows := np.flatnonzero(~(older | blank))):
        raise RanvierError("one model or the other was trained on every row; give newer rows")
    inputs, targets = read.prepared.input[rows], read.targets[rows]
    cases = Cases.of_rows(manifest, predictor.run, inputs, targets, rows, groups=read.groups[rows])
    wild = ~np.isfinite(cases.outputs[0]).all(axis=1) | (np.abs(targets) > _MAX_TARGET).any(axis=1)
    if wild.any():
        raise RanvierError(
            f"row {rows[wild.argmax()] + 1} holds a number too large to score; correct it, "
            "or list it under --missing"
        )
    scores = score(manifest, dict(zip(predictor.output_names, cases.outputs, strict=True)), targets)
    overlap, caveats = "none found", []
    if read.is_training_table:
        overlap = "all"
        caveats = ["This is the data that the model was trained on, so the scores flatter it"]
    elif seems_trained_on(manifest, inputs, targets):
        overlap = "suspected"
        caveats = ["Some or all of these seem to be training rows, so the scores may be too good"]
    counted = {
        "were trained on, and are left out": older.sum(),
        "without a target were left out": blank.sum(),
        "have a class that the model never saw, and count as wrong": (
            targets[:, [bool(target.categories) for target in manifest.targets]] < 0
        ).sum(),
        "would be answered with a warning": len(read.prepared.warnings),
    }
    caveats += [
        f"{count:,} of {len(older):,} rows {what}" for what, count in counted.items() if count
    ]
    return Evaluation(manifest, scores, Backtest(), overlap, caveats, lambda: cases)


def worse_targets(new: Evaluation, old: Evaluation, tolerance: float) -> list[str]:
    """Each way in which `new` is worse than `old` on the same data, in words."""
    if new.on_training_data:
        raise RanvierError(
            "this data is the new model's training data, so it would win unfairly; "
            "compare the models on rows that neither has seen"
        )
    return [
        f"{ours.name} of {ours.target} rose from {theirs.value:.4g} to {ours.value:.4g}"
        for ours, theirs in zip(new.main_errors(), old.main_errors(), strict=False)
        if ours.value > theirs.value * (1 + tolerance)
    ]


def _question(manifest: Manifest) -> str:
    targets = [target.name.casefold() for target in manifest.targets]
    ahead = f", {manifest.forecast.horizon} ahead" if manifest.forecast.horizon else ""
    return f"{task_name(manifest)} of {targets}{ahead}"
