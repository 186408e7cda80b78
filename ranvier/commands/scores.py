"""Scores as a table for people."""

from rich.console import Console

from ranvier.commands.backtest import show_backtest
from ranvier.evaluation import Evaluation
from ranvier.report.wording import figure
from ranvier.terminal import print_table, printable
from ranvier_proto.v1.manifest_pb2 import TASK_FORECASTING


def show_scores(console: Console, evaluation: Evaluation) -> None:
    if evaluation.manifest.task == TASK_FORECASTING:
        show_backtest(console, evaluation.backtest)
    elif evaluation.scores.rows:
        _show_table_scores(console, evaluation)
    for caveat in evaluation.caveats:
        console.print(printable(caveat))


def _show_table_scores(console: Console, evaluation: Evaluation) -> None:
    manifest, held_out = evaluation.manifest, evaluation.overlap == "held out"
    later = " (they joined a last, short pass afterwards)" if manifest.training.refitted else ""
    console.print(
        f"Scores on {evaluation.scores.rows:,} " + (f"held-out rows{later}" if held_out else "rows")
    )
    rows = []
    for each in evaluation.scores.metrics:
        beside = (
            f"{figure(each.baseline, each.name)} ({each.baseline_name})"
            if each.HasField("baseline")
            else ""
        )
        aim = f"aims at {manifest.interval * 100:g}%" if each.name == "coverage" else ""
        rows.append([each.target, each.name, figure(each.value, each.name), beside or aim])
    print_table(console, ["target", "metric", "model", "baseline"], rows)
    for each in evaluation.main_errors():
        if each.HasField("baseline") and each.value > 0.99 * each.baseline:
            console.print(
                printable(f"The model predicts {each.target} no better than {each.baseline_name}")
            )
