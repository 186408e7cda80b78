"""`ranvier train`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ranvier.commands.flags import with_flags
from ranvier_trainer.options.training import TrainOptions

if TYPE_CHECKING:
    from ranvier.model import Model
    from ranvier.training import Destination, Saved


@with_flags
def train(
    context: typer.Context,
    data: Annotated[str, typer.Argument(help="The table: a file, or - for standard input.")],
    options: TrainOptions,
    out: Annotated[
        Path | None, typer.Option(help="The model file; by default DATA's name with .onnx.")
    ] = None,
    like: Annotated[
        Path | None, typer.Option(help="Keep this model's settings, columns and categories.")
    ] = None,
    resume: Annotated[Path | None, typer.Option(help="Go on from this model's weights.")] = None,
    report: Annotated[
        Path | None, typer.Option(help="Write a page with charts, such as report.html.")
    ] = None,
    serve: Annotated[bool, typer.Option("--serve", help="Serve the model afterwards.")] = False,
) -> None:
    """Train a network and write it as one ONNX file."""
    out = out or default_model_path(data)
    # Only what was typed, so that the rest can come from `--like`.
    given = {
        name: value
        for name, value in vars(options).items()
        if getattr(context.get_parameter_source(name), "name", None) == "COMMANDLINE"
    }
    train_aloud(data, given, like, resume, out, report)
    if serve:
        from ranvier.commands.serve import serve_with_defaults

        serve_with_defaults(out)


def default_model_path(data: str) -> Path:
    name = "model" if data == "-" else Path(Path(data).name.removesuffix(".gz")).stem
    return Path(f"{name}.onnx")


def train_aloud(
    data: Any,
    given: dict[str, Any],
    like: "Saved",
    resume: "Saved",
    out: "Destination",
    report: "Destination" = None,
) -> "Model":
    from ranvier.training import run_training

    run = partial(run_training, data, given, like, resume, out=out, report=report)
    return aloud("Training", run, out, report)


def aloud(label: str, run: Callable[..., "Model"], *files: "Destination") -> "Model":
    """`run(note, progress)`, with those on standard error and the scores on standard output."""
    from rich.progress import Progress

    from ranvier.commands.scores import show_scores
    from ranvier.evaluation import Evaluation
    from ranvier.terminal import make_console, printable

    log = make_console(stderr=True)
    with Progress(console=log, transient=True, disable=not log.is_terminal) as bar:
        task = bar.add_task(label, total=1)
        model = run(
            lambda line: log.print(printable(line)),
            lambda share: bar.update(task, completed=share),
        )
    training = model.manifest.training
    reasons = "; ".join(dict.fromkeys(curve.stop_reason for curve in training.curves))
    log.print(f"Trained {training.parameters:,} parameters; stopped because {reasons}")
    for written in filter(None, files):
        log.print(printable(f"Wrote {written}"))
    show_scores(make_console(), Evaluation.from_training(model.manifest))
    return model
