"""Turns the graph's output tensors into named result columns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ranvier_proto.errors import RanvierError
from ranvier_proto.v1.manifest_pb2 import TASK_ANOMALY, TASK_CLASSIFICATION, Manifest

Results: TypeAlias = dict[str, NDArray[Any]]


@dataclass(slots=True)
class Prepared:
    # The graph's input. Entries along the first axis are independent, so calls can be joined on it.
    input: NDArray[Any]
    # Reasons for doubt, by result row.
    warnings: dict[int, list[str]]
    # Result columns that say what each result row is about: a forecast's series and time.
    keys: Results = field(default_factory=dict)


def result_names(manifest: Manifest) -> list[str]:
    """The result columns that come from the graph, in order."""
    if manifest.task == TASK_ANOMALY:
        return ["anomaly_score", "anomaly"]
    if manifest.task == TASK_CLASSIFICATION:
        target = manifest.targets[0]
        names = [target.name, *(f"{target.name}_proba_{label}" for label in target.categories)]
    else:
        suffixes = ("", "_lower", "_upper") if manifest.interval else ("",)
        names = [target.name + suffix for target in manifest.targets for suffix in suffixes]
    name, count = Counter([*names, "warnings"]).most_common(1)[0]
    if count > 1:
        raise RanvierError(f"two result columns would be named {name!r}; rename that target")
    return names


def chosen_classes(probabilities: NDArray[Any], threshold: float) -> NDArray[np.intp]:
    """Each row's class index, by the manifest's `decision_threshold`."""
    chosen = probabilities[:, 1] >= threshold if threshold else probabilities.argmax(axis=1)
    return np.asarray(chosen, np.intp)


class ResultColumns:
    def __init__(self, manifest: Manifest) -> None:
        self._names = result_names(manifest)
        self._task = manifest.task
        self._anomaly_threshold = manifest.anomaly_threshold
        self._decision_threshold = manifest.decision_threshold
        if self._task == TASK_CLASSIFICATION:
            self._classes = np.array(list(manifest.targets[0].categories), dtype=object)

    def build(self, prepared: Prepared, outputs: Sequence[NDArray[Any]]) -> Results:
        main = outputs[0]
        if self._task == TASK_CLASSIFICATION:
            values = [self._classes[chosen_classes(main, self._decision_threshold)], *main.T]
        elif self._task == TASK_ANOMALY:
            values = [main.ravel(), main.ravel() > self._anomaly_threshold]
        else:
            targets = range(main.shape[-1])
            values = [output[..., target].ravel() for target in targets for output in outputs]
        warnings = np.empty(len(values[0]), dtype=object)
        warnings.fill("")
        for row, reasons in prepared.warnings.items():
            warnings[row] = "; ".join(reasons)
        results = prepared.keys | dict(zip(self._names, values, strict=True))
        results["warnings"] = warnings
        return results
