"""`ranvier inspect`."""

import json
from pathlib import Path
from typing import Annotated

import typer


def inspect(
    model: Annotated[Path, typer.Argument(help="The model file.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole manifest.")] = False,
) -> None:
    """Show a model's inputs, layers, results and scores, and a call to paste."""
    from ranvier.model import load
    from ranvier_proto.manifest import plain_values

    opened = load(model)
    if as_json:
        from ranvier.report.example_call import example_body

        extra = {
            "task": opened.task,
            "sha256": opened.predictor.sha256,
            "example_request": example_body(opened.manifest),
        }
        print(json.dumps(plain_values(opened.manifest) | extra, indent=2))
    else:
        from ranvier.commands.summary import show_summary

        show_summary(opened, model)
