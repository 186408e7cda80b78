"""A backtest for people: the error by step ahead, beside that of the naive forecasts."""

from itertools import pairwise

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ranvier_proto.v1.forecast_pb2 import Backtest, TargetBacktest

# A longer horizon is shown in ranges of steps.
_MAX_LINES = 14


def show_backtest(console: Console, backtest: Backtest) -> None:
    series = f" in {backtest.series:,} series" if backtest.series > 1 else ""
    period = f"{backtest.start} to {backtest.end}"
    console.print(Text(f"Backtest from {backtest.origins:,} origins{series}, {period}"))
    for entry in backtest.targets:
        name = "".join(c if c.isprintable() else repr(c)[1:-1] for c in entry.target)
        console.print(_by_step(entry, backtest.interval))
        style = "green" if entry.better else "bold yellow"
        console.print(Text(f"{name}: the model is {entry.verdict}.", style))
    for caveat in backtest.caveats:
        console.print(Text("Note: " + "".join(filter(str.isprintable, caveat)) + "."))


def _by_step(entry: TargetBacktest, interval: float) -> Table:
    forecasts, horizon = [entry.model, *entry.naive], len(entry.count_by_step)
    columns = {each.name: each.mae_by_step for each in forecasts}
    table = Table(box=box.SIMPLE_HEAD)
    for heading in [
        "MAE at step",
        *columns,
        *([f"in {interval:.0%} interval"] if interval else []),
    ]:
        table.add_column(heading, justify="right")

    def add_line(label: str, steps: range) -> None:
        if count := sum(entry.count_by_step[step] for step in steps):
            *errors, covered = (
                sum(values[step] * entry.count_by_step[step] for step in steps) / count
                for values in [*columns.values(), entry.coverage_by_step or [0] * horizon]
            )
            cells = [Text(_figure(each), "bold" if each == min(errors) else "") for each in errors]
            table.add_row(label, *cells, *([f"{covered:.0%}"] if interval else []))

    width = -(-(horizon - 1) // (_MAX_LINES - 1)) or 1
    for start, stop in pairwise([0, *range(1, horizon, width), horizon]):
        add_line(f"{start + 1}-{stop}" if stop > start + 1 else str(stop), range(start, stop))
    if horizon > 1:
        table.add_section()
        add_line("all", range(horizon))
    return table


def _figure(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= value < 1e12 else f"{value:#.4g}"
