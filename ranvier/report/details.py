"""Everything that a report says about some cases, as plain values fit for JSON."""

import math
from typing import Any

import numpy as np

from ranvier.evaluation import Evaluation
from ranvier.report.backtests import of_backtest
from ranvier.report.cases import Cases, Numbers
from ranvier.report.classes import of_classification
from ranvier.report.drift import drift
from ranvier.report.findings import findings
from ranvier.report.influence import importances
from ranvier.report.residuals import of_anomalies, of_approximation
from ranvier.report.responses import MAIN_INPUTS, Responses
from ranvier.report.uncertainty import LEVEL, add_uncertainty
from ranvier_proto.manifest import plain_values
from ranvier_proto.v1.manifest_pb2 import TASK_ANOMALY, TASK_CLASSIFICATION
from ranvier_trainer.options.training import TrainOptions

# Later targets have scores and importances, but no figures.
MAX_TARGETS = 4


def details(evaluation: Evaluation) -> Numbers:
    """`Evaluation.as_dict`, and all that can be learned from the cases that were scored."""
    manifest = evaluation.manifest
    found: Numbers = evaluation.as_dict() | {"confidence": LEVEL, "targets": [], "drift": []}
    found["training"] = plain_values(manifest.training) | {"scores": plain_values(manifest.scores)}
    settings = plain_values(manifest.provenance.settings)
    flagged = settings.get("contamination", TrainOptions.contamination)
    for score in found["metrics"]:
        if aim := {"coverage": manifest.interval, "flagged": flagged}.get(score["name"]):
            score["aim"] = aim
    if evaluation.cases:
        cases = evaluation.cases()
        # What is undefined, such as the precision of a class that is never chosen, becomes null.
        with np.errstate(all="ignore"):
            add_uncertainty(found["metrics"], cases)
            responses = Responses(cases)
            targets = (
                _of_target(cases, responses, *pair) for pair in enumerate(importances(cases))
            )
            found["targets"] = list(filter(None, targets))
            # Rows held out of a table were drawn from it at random.
            if cases.grid or evaluation.overlap != "held out":
                found["drift"] = drift(cases)
    plain: Numbers = _plain(found)
    return plain | {"findings": findings(plain)}


def _of_target(
    cases: Cases, responses: Responses, target: int, importance: Numbers
) -> Numbers | None:
    manifest = cases.manifest
    if manifest.task != TASK_ANOMALY and not len(cases := cases.with_target(target)):
        return None
    name = manifest.targets[target].name if manifest.targets else ""
    found = {"name": name, "rows": len(cases), "importance": importance}
    if target >= MAX_TARGETS:
        return found
    places = {column.name: at for at, column in enumerate(manifest.inputs)}
    main = [places[each["name"]] for each in importance["columns"]]
    # A forecaster's calendar is not a value that one could choose.
    main = [at for at in main if not (cases.grid and manifest.inputs[at].calendar)][:MAIN_INPUTS]
    found["responses"] = responses.of(target, main)
    if cases.grid:
        return found | of_backtest(cases, target)
    if manifest.task == TASK_ANOMALY:
        return found | of_anomalies(cases)
    if manifest.task == TASK_CLASSIFICATION:
        return found | of_classification(cases)
    return found | of_approximation(cases, target, main[:4])


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
