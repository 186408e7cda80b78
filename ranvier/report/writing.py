"""Reports as `evaluate` and `train` ask for them. Drawing is imported only once it is needed."""

import copy
import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from ranvier.evaluation import Evaluation
from ranvier.model import Model
from ranvier.report.cases import Cases, Numbers, Run
from ranvier_proto.errors import RanvierError
from ranvier_proto.files import replacing

if TYPE_CHECKING:
    from ranvier_trainer.layers.network import Network
    from ranvier_trainer.networks.job import Trained

Destination: TypeAlias = str | os.PathLike[str] | None


def check_report(report: Destination, *others: Any) -> None:
    """Refuse now what would fail after a long run, or replace one of the `others`."""
    if report is None:
        return
    path = Path(report)
    for other in (Path(each) for each in others if isinstance(each, str | os.PathLike)):
        if path.resolve() == other.resolve():
            raise RanvierError(f"the report would overwrite {str(other)!r}; name another file")
    # `--report data.csv`, with the report's own name forgotten, must not cost the data.
    if path.is_dir() or path.suffix.lower() not in (".html", ".htm"):
        raise RanvierError(f"a report is a file such as report.html, and {str(path)!r} is not")
    if not os.access(path.parent, os.W_OK):
        raise RanvierError(f"cannot write {str(path)!r}: its folder is missing or read-only")


def report_evaluation(
    report: Destination, model: Model, evaluation: Evaluation, data: Any
) -> Numbers:
    """The report's numbers. The page is written too, if it has a destination."""
    from ranvier.report.details import details

    numbers = details(evaluation)
    if report is not None:
        from ranvier.report.page import render

        is_file = isinstance(data, str | os.PathLike) and data != "-"
        page = render(numbers, model, Path(data).name if is_file else "")
        with replacing(report) as file:
            file.write(page.encode(errors="replace"))
    return numbers


def report_training(report: Destination, model: Model, trained: "Trained", data: Any) -> None:
    """From the held-out rows, and the network as it was before it saw them."""
    manifest = model.manifest
    cases: Callable[[], Cases] | None = None
    if steps := getattr(trained, "held_steps", None):
        run = _runner(steps.network, trained)
        cases = partial(Cases.of_forecasts, manifest, run, steps.grid, steps.origins)
    elif held := trained.held_out:
        rows = held.inputs, held.targets, held.rows, held.weights, held.groups
        cases = partial(Cases.of_rows, manifest, _runner(held.network, trained), *rows)
    # Such as that a resumed network may have learned these rows before.
    caveats = [note for note in model.notes if note.startswith("The scores flatter")]
    evaluation = replace(Evaluation.from_training(manifest), cases=cases, caveats=caveats)
    report_evaluation(report, model, evaluation, data)


def _runner(network: "Network", trained: "Trained") -> Run:
    """As a graph, which runs several times as fast as the NumPy layers."""
    from ranvier_exporter.model_file import export

    return Model(export(network, copy.deepcopy(trained.manifest), trained.sample)).predictor.run
