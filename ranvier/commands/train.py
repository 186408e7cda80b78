"""`ranvier train`."""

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
    if out is None:
        name = "model" if data == "-" else Path(Path(data).name.removesuffix(".gz")).stem
        out = Path(f"{name}.onnx")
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


def train_aloud(
    data: Any,
    given: dict[str, Any],
    like: "Saved",
    resume: "Saved",
    out: "Destination",
    report: "Destination" = None,
) -> "Model":
    """Train with decisions and progress on standard error, and scores on standard output."""
    from rich.progress import Progress

    from ranvier.commands.scores import show_scores
    from ranvier.evaluation import Evaluation
    from ranvier.terminal import make_console, printable
    from ranvier.training import run_training

    log = make_console(stderr=True)
    with Progress(console=log, transient=True, disable=not log.is_terminal) as bar:
        task = bar.add_task("Training", total=1)
        model = run_training(
            data,
            given,
            like,
            resume,
            lambda line: log.print(printable(line)),
            lambda share: bar.update(task, completed=share),
            out=out,
            report=report,
        )
    training = model.manifest.training
    reasons = "; ".join(dict.fromkeys(curve.stop_reason for curve in training.curves))
    log.print(f"Trained {training.parameters:,} parameters; stopped because {reasons}")
    for written in filter(None, (out, report)):
        log.print(printable(f"Wrote {written}"))
    show_scores(make_console(), Evaluation.from_training(model.manifest))
    return model
