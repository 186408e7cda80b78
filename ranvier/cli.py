"""The `ranvier` command."""

import signal
import sys
from typing import Annotated

import typer

from ranvier.commands import evaluate, export, inspect, predict, release, serve, train, tune
from ranvier_proto import __version__
from ranvier_proto.errors import RanvierError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    train.train,
    tune.tune,
    predict.predict,
    evaluate.evaluate,
    inspect.inspect,
    export.export,
    serve.serve,
    release.publish,
    release.promote,
    release.rollback,
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"ranvier {__version__}")
        raise typer.Exit


@app.callback()
def _ranvier(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """From a table or a time series to a prediction service."""


def main() -> None:
    # As an exception, so that half-written files are removed. A server sets its own handler.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="ranvier")
    except (RanvierError, OSError) as error:
        from ranvier.terminal import printable

        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
