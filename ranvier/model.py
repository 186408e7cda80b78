"""A trained model: the bytes of its ONNX file, and what can be done with them."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ranvier_proto.files import replacing
from ranvier_proto.manifest import task_name
from ranvier_proto.runtime.predictor import Predictor, model_file
from ranvier_proto.runtime.results import Results
from ranvier_proto.v1.manifest_pb2 import Manifest
from ranvier_trainer.data.for_model import read_for_model
from ranvier_trainer.options.data import ReadOptions

if TYPE_CHECKING:
    from ranvier_trainer.layers.base import Layer
    from ranvier_trainer.layers.network import Network


class Model:
    """Made by `ranvier.train` or `ranvier.load`. It predicts exactly as the server does."""

    def __init__(self, content: bytes, notes: Sequence[str] = ()) -> None:
        self.content = content
        # What training decided, in words. They are not stored in the file.
        self.notes = list(notes)
        self.predictor = Predictor(content)

    @property
    def manifest(self) -> Manifest:
        return self.predictor.manifest

    @property
    def task(self) -> str:
        return task_name(self.manifest)

    @property
    def scores(self) -> dict[str, Any]:
        """The held-out scores from training, as `evaluate` gives them without details."""
        from ranvier.evaluation import Evaluation

        return Evaluation.from_training(self.manifest).as_dict()

    @cached_property
    def network(self) -> "Network":
        """The NumPy network, read back from the file. Changing it does not change the model."""
        from ranvier_exporter.model_file import read_network

        return read_network(self.content, self.manifest)

    @property
    def layers(self) -> "list[Layer]":
        return self.network.layers

    def predict(
        self,
        data: Any,
        *,
        strict: bool = False,
        origin: Any = None,
        explain: bool = False,
        **reading: Any,
    ) -> Results:
        """Result columns by name, for any data that `train` takes or for a list of rows.

        `strict` turns warnings into errors. A forecaster takes history, and predicts the steps
        after its last row or after `origin`. `explain` adds each column's part in each prediction.
        """
        table = read_for_model(data, self.manifest, ReadOptions.from_keywords(reading))
        when = None if origin is None else str(origin)
        return self.predictor.predict(table.columns, strict=strict, origin=when, explain=explain)

    def evaluate(
        self,
        data: Any,
        *,
        report: str | os.PathLike[str] | None = None,
        details: bool = True,
        **reading: Any,
    ) -> dict[str, Any]:
        """What `ranvier evaluate --json` prints, for data that holds the target.

        `report` names a page to write. Without that or `details`, only the scores are taken.
        """
        from ranvier.evaluation import evaluate
        from ranvier.report.writing import check_report, report_evaluation

        check_report(report, data)
        found = evaluate(self, data, ReadOptions.from_keywords(reading))
        if report is None and not details:
            return found.as_dict()
        return report_evaluation(report, self, found, data)

    def save(self, path: str | os.PathLike[str]) -> None:
        with replacing(path) as file:
            file.write(self.content)

    def export(self, to: str, out: str | os.PathLike[str]) -> list[str]:
        """Write it as `onnx-named`, `triton`, `c` or `formula`. Returns what callers must do."""
        from ranvier_exporter.formats.writing import write_as

        return write_as(self.content, self.manifest, to, out)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.content, self.notes)

    def __repr__(self) -> str:
        targets = ", ".join(repr(target.name) for target in self.manifest.targets)
        return f"<ranvier.Model: {self.task}{targets and ' of '}{targets}>"


def load(path: str | os.PathLike[str]) -> Model:
    with model_file(path) as content:
        return Model(content)
