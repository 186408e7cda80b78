"""Scoring a model on data that holds its target."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ranvier.model import Model
from ranvier_proto.errors import RanvierError
from ranvier_proto.manifest import plain_values, task_name
from ranvier_proto.v1.forecast_pb2 import Backtest
from ranvier_proto.v1.manifest_pb2 import TASK_FORECASTING, Manifest, Score, Scores
from ranvier_trainer.data.dataset import encode_targets, is_training_data
from ranvier_trainer.data.for_model import read_for_model
from ranvier_trainer.options.data import ReadOptions
from ranvier_trainer.scoring import score


@dataclass(frozen=True)
class Evaluation:
    manifest: Manifest
    scores: Scores
    backtest: Backtest
    # The scores then flatter the model.
    on_training_data: bool = False
    caveats: list[str] = field(default_factory=list)

    @classmethod
    def from_training(cls, manifest: Manifest) -> "Evaluation":
        return cls(manifest, manifest.scores, manifest.forecast.backtest)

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
            "caveats": self.caveats,
        }
        if self.manifest.task == TASK_FORECASTING:
            result["backtest"] = plain_values(self.backtest)
        return result


def evaluate(
    model: Model, data: Any, reading: ReadOptions, against: Model | None = None
) -> Evaluation:
    """A forecaster is scored from origins that suit `against` too."""
    manifest, predictor = model.manifest, model.predictor
    table = read_for_model(data, manifest, reading, targets=True)
    if manifest.task == TASK_FORECASTING:
        from ranvier_trainer.forecasting.evaluate import evaluate_forecaster, is_training_history

        scores, backtest = evaluate_forecaster(
            table, predictor, against.manifest if against else None
        )
        return Evaluation(manifest, scores, backtest, is_training_history(table, predictor))
    targets = encode_targets(table, manifest)
    prepared = predictor.prepare(table.columns)
    if not len(prepared.input) or (targets.size and np.isnan(targets).all()):
        raise RanvierError("no row has a target to compare with; `predict` needs none")
    outputs = dict(zip(predictor.output_names, predictor.run(prepared.input), strict=True))
    scores = score(manifest, outputs, targets)
    counted = {
        "without a target were left out": table.rows - scores.rows,
        "have a class that the model never saw, and count as wrong": sum(
            int((targets[:, index] < 0).sum())
            for index, target in enumerate(manifest.targets)
            if target.categories
        ),
        "would get warnings from `predict`": len(prepared.warnings),
    }
    seen = is_training_data(table, manifest)
    caveats = ["This is the data that the model was trained on, so the scores flatter it"] * seen
    caveats += [
        f"{count:,} of {table.rows:,} rows {what}" for what, count in counted.items() if count
    ]
    return Evaluation(manifest, scores, Backtest(), seen, caveats)


def worse_targets(new: Evaluation, old: Evaluation, tolerance: float) -> list[str]:
    """Each way in which `new` is worse than `old` on the same data, in words."""
    if new.on_training_data:
        raise RanvierError(
            "this data is the new model's training data, so it would win unfairly; "
            "compare the models on rows that neither has seen"
        )
    pairs = list(zip(new.main_errors(), old.main_errors(), strict=False))
    if not new.manifest.targets or _question(new.manifest) != _question(old.manifest):
        raise RanvierError(
            "only models with the same task, targets and horizon can be compared, "
            f"and these answer {_question(new.manifest)} and {_question(old.manifest)}"
        )
    return [
        f"{ours.name} of {ours.target} rose from {theirs.value:.4g} to {ours.value:.4g}"
        for ours, theirs in pairs
        if ours.value > theirs.value * (1 + tolerance)
    ]


def _question(manifest: Manifest) -> str:
    targets = [target.name.casefold() for target in manifest.targets]
    ahead = f", {manifest.forecast.horizon} ahead" if manifest.forecast.horizon else ""
    return f"{task_name(manifest)} of {targets}{ahead}"
