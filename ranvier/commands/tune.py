"""`ranvier tune`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ranvier.commands.flags import with_flags
from ranvier.commands.train import aloud, default_model_path
from ranvier_trainer.options.training import TrainOptions
from ranvier_trainer.options.tuning import TuneOptions

if TYPE_CHECKING:
    from ranvier.model import Model
    from ranvier.training import Destination


@with_flags
def tune(
    data: Annotated[str, typer.Argument(help="The table: a file, or - for standard input.")],
    search: TuneOptions,
    options: TrainOptions,
    out: Annotated[
        Path | None, typer.Option(help="The model file; by default DATA's name with .onnx.")
    ] = None,
    study: Annotated[
        Path | None,
        typer.Option(help="Record the search here, or go on from it; by default beside the model."),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(help="Write a page with charts, such as report.html.")
    ] = None,
) -> None:
    """Search for better settings than the defaults, and train with the best.

    It takes the options of `train`, and does not search those that you give.
    """
    tune_aloud(data, options, search, out or default_model_path(data), study, report)


def tune_aloud(
    data: Any,
    options: TrainOptions,
    search: TuneOptions,
    out: "Destination",
    study: "Destination",
    report: "Destination",
) -> "Model":
    started = time.monotonic()  # The imports count against the budget too.
    from ranvier.tuning import run_tuning
    from ranvier_trainer.networks.job import Job

    def run(note: Any, progress: Any) -> "Model":
        return run_tuning(data, Job(options, note, progress), search, started, out, study, report)

    return aloud("Tuning", run, out, report)
