"""`ranvier export`."""

import sys
from pathlib import Path
from typing import Annotated

import typer


def export(
    model: Annotated[Path, typer.Argument(help="The model file.")],
    to: Annotated[str, typer.Option(metavar="FORMAT", help="onnx-named, triton, c or formula.")],
    out: Annotated[Path, typer.Option(help="The file to write; for triton, the model's folder.")],
) -> None:
    """Write a model for other runtimes, and list what its callers must still do."""
    from ranvier.model import load
    from ranvier.terminal import printable

    duties = load(model).export(to, out)
    lines = [f"Wrote {out}. A caller must still do this:", *(f"- {duty}" for duty in duties)]
    # Where the export itself goes to standard output, the list must stay out of it.
    is_stream = not (out.is_file() or out.is_dir()) or out.is_relative_to("/dev")
    print(printable("\n".join(lines)), file=sys.stderr if is_stream else sys.stdout)
