"""`ranvier evaluate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from ranvier.commands.flags import with_flags
from ranvier_proto.errors import RanvierError
from ranvier_trainer.options.data import ReadOptions


@with_flags
def evaluate(
    model: Annotated[Path, typer.Argument(help="The model file.")],
    data: Annotated[str, typer.Argument(help="A table with the target, or - for standard input.")],
    reading: ReadOptions,
    as_json: Annotated[bool, typer.Option("--json", help="Print all the numbers.")] = False,
    report: Annotated[
        Path | None, typer.Option(help="Write a page with charts, such as report.html.")
    ] = None,
    against: Annotated[
        Path | None, typer.Option(help="An older model. Exit with status 1 if MODEL is worse.")
    ] = None,
    tolerance: Annotated[
        float,
        typer.Option(min=0, help="The share by which the error may exceed the older model's."),
    ] = 0.0,
) -> None:
    """Score a model on data, beside the trivial baseline."""
    from ranvier import evaluation
    from ranvier.commands.scores import show_scores
    from ranvier.model import load
    from ranvier.report.writing import check_report, report_evaluation
    from ranvier.terminal import make_console, printable

    if against and data == "-":
        raise RanvierError("`--against` reads the data once for each model, so it needs a file")
    check_report(report, data, model, against)
    ours = load(model)
    if against:
        new, old = evaluation.compare(ours, load(against), data, reading)
    else:
        new, old = evaluation.evaluate(ours, data, reading), None
    worse = evaluation.worse_targets(new, old, tolerance) if old else []
    numbers = report_evaluation(report, ours, new, data) if report or as_json else {}
    if report:
        make_console(stderr=True).print(printable(f"Wrote {report}"))
    if as_json:
        compared = {"against": old.as_dict(), "worse": bool(worse)} if old else {}
        print(json.dumps(numbers | compared, indent=2))
    else:
        console = make_console()
        show_scores(console, new)
        if old:
            console.print(printable(f"\nThe older model, {against}:"))
            show_scores(console, old)
            verdict = f"worse: {'; '.join(worse)}" if worse else "no worse"
            console.print(printable(f"\n{model} is {verdict}"))
    if worse:
        raise typer.Exit(1)
