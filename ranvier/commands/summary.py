"""A model, described for people."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from ranvier.commands.scores import show_scores
from ranvier.evaluation import Evaluation
from ranvier.model import Model
from ranvier.report.example_call import example_commands
from ranvier.report.outline import Box, boxes, column_rows
from ranvier.report.wording import listed
from ranvier.terminal import make_console, print_table, printable
from ranvier_proto.runtime.results import result_names
from ranvier_trainer.layers.containers import Chain


def show_summary(model: Model, path: Path) -> None:
    console, manifest = make_console(), model.manifest
    targets = ", ".join(target.name for target in manifest.targets)
    console.print(
        printable(
            f"{model.task}{targets and ' of '}{targets}: {manifest.training.parameters:,} "
            f"parameters, trained on {manifest.training.rows:,} rows\n"
        )
    )
    print_table(console, ["column", "role", "kind", "in training"], column_rows(manifest))
    console.print()
    layers = _layer_rows(boxes(Chain(model.layers)), "")
    print_table(console, ["layer", "settings", "parameters"], layers)
    console.print(printable(f"\nResults: {listed([*result_names(manifest), 'warnings'], 12)}\n"))
    show_scores(console, Evaluation.from_training(manifest))
    console.print(printable(f"\nAfter `ranvier serve {shlex.quote(str(path))}`, either of these:"))
    # The server spells a file's name in this way.
    for command in example_commands(manifest, path.stem.encode(errors="replace").decode()):
        print(f"\n{command}")


def _layer_rows(path: list[Box], indent: str, mark: str = "") -> Iterator[list[str]]:
    """Where a layer holds several paths, its role or a dash starts each."""
    for box in path:
        yield [indent + mark + box.name, box.settings, f"{box.parameters:,}" * bool(box.parameters)]
        mark = " " * len(mark)
        for role, inner in box.paths:
            start = f"{role}: " if role else "- " * (len(box.paths) > 1)
            yield from _layer_rows(inner, indent + " " * min(len(mark) + 2, 4), start)
