"""`ranvier publish`, `promote` and `rollback`."""

from pathlib import Path
from typing import Annotated

import typer

Folder = Annotated[Path, typer.Argument(help="The folder that is served, or one model's in it.")]
Name = Annotated[str | None, typer.Argument(help="The model, if the folder holds several.")]


def publish(
    model: Annotated[Path, typer.Argument(help="The model file.")],
    folder: Folder,
    name: Annotated[
        str | None, typer.Option(help="The model's name; by default the file's.")
    ] = None,
) -> None:
    """Add a model file to a served folder, as that model's next version."""
    from ranvier_server.repository import releases

    typer.echo(releases.publish(model, folder, name))


def promote(
    folder: Folder,
    name: Name = None,
    version: Annotated[int | None, typer.Option(help="By default, the latest.", min=0)] = None,
    canary: Annotated[
        float | None, typer.Option(help="Give it only this share of calls.", metavar="PERCENT")
    ] = None,
    shadow: Annotated[
        bool, typer.Option("--shadow", help="Only send it copies of calls, and compare.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Even if its inputs change meaning for callers.")
    ] = False,
) -> None:
    """Make a published version stable, a canary or a shadow, on every server of the folder."""
    from ranvier_server.repository import releases

    typer.echo(releases.promote(folder, name, version, canary, shadow, force))


def rollback(folder: Folder, name: Name = None) -> None:
    """End a canary or shadow; without one, return to the previous stable version."""
    from ranvier_server.repository import releases

    typer.echo(releases.rollback(folder, name))
