"""`ranvier serve`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from ranvier.commands.flags import with_flags
from ranvier_server import launch
from ranvier_server.settings import ENVIRONMENT_PREFIX, Settings


@with_flags
def serve(
    path: Annotated[
        Path,
        typer.Argument(
            help="A model file, or a folder of NAME.onnx and NAME/VERSION/model.onnx.",
            envvar=f"{ENVIRONMENT_PREFIX}PATH",
            show_envvar=False,
        ),
    ],
    settings: Settings,
) -> None:
    """Serve models over gRPC and HTTP.

    Each option is also an environment variable: --http-port is RANVIER_SERVE_HTTP_PORT.
    """
    launch.serve(path, settings)


def serve_with_defaults(path: str | os.PathLike[str]) -> None:
    """As `ranvier serve PATH` does, which includes heeding its environment variables."""
    app = typer.Typer(add_completion=False)
    app.command()(serve)
    app(["--", os.fspath(path)], prog_name="ranvier serve")
