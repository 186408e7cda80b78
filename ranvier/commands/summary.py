"""A model, described for people."""

import dataclasses
import json
import shlex
from collections.abc import Iterator

from ranvier.commands.scores import show_scores
from ranvier.evaluation import Evaluation
from ranvier.model import Model
from ranvier.terminal import make_console, print_table, printable
from ranvier_proto.runtime.results import result_names
from ranvier_proto.v1.column_pb2 import COLUMN_KIND_CATEGORY, COLUMN_KIND_NUMBER, Column, ColumnKind
from ranvier_trainer.layers.base import Layer
from ranvier_trainer.layers.containers import Chain, Members

_SHOWN = 6


def show_summary(model: Model, name: str) -> None:
    console, manifest = make_console(), model.manifest
    targets = ", ".join(target.name for target in manifest.targets)
    console.print(
        printable(
            f"{model.task}{targets and ' of '}{targets}: {manifest.training.parameters:,} "
            f"parameters, trained on {manifest.training.rows:,} rows\n"
        )
    )
    columns = [[each.name, _kind(each), _values(each)] for each in manifest.inputs]
    columns += [[each.name, "left out", each.reason] for each in manifest.left_out]
    print_table(console, ["input", "kind", "in training"], columns)
    console.print()
    layers = [row for layer in model.layers for row in _layer_rows(layer, 0)]
    print_table(console, ["layer", "settings", "parameters"], layers)
    console.print(printable(f"\nResults: {_some([*result_names(manifest), 'warnings'], 12)}\n"))
    show_scores(console, Evaluation.from_training(manifest), held_out=True)
    if not manifest.HasField("forecast"):
        request = {"model": name, "rows": [{each.name: _typical(each) for each in manifest.inputs}]}
        console.print(
            f"\nOnce it is served:\ngrpcurl -plaintext -d {shlex.quote(json.dumps(request))} "
            "localhost:8001 ranvier.v1.PredictionService/Predict"
        )


def _kind(column: Column) -> str:
    return ColumnKind.Name(column.kind).removeprefix("COLUMN_KIND_").lower()


def _values(column: Column) -> str:
    statistics = column.statistics
    blanks = f"; {statistics.blanks:,} blank" if statistics.blanks else ""
    if column.kind == COLUMN_KIND_NUMBER:
        return f"{statistics.minimum:.6g} to {statistics.maximum:.6g}{blanks}"
    return _some(list(column.categories or column.calendar), _SHOWN) + blanks


def _typical(column: Column) -> object:
    if column.kind == COLUMN_KIND_NUMBER:
        return float(f"{column.statistics.mean:.6g}")
    return column.categories[0] if column.kind == COLUMN_KIND_CATEGORY else None


def _some(names: list[str], most: int) -> str:
    return ", ".join(names[:most]) + (
        f" and {len(names) - most:,} more" if len(names) > most else ""
    )


def _layer_rows(layer: Layer, depth: int) -> Iterator[list[str]]:
    inner = [part for _, part in layer.parts() if isinstance(part, Layer)]
    settings = [
        f"{field.name} {_setting(value)}"
        for field in dataclasses.fields(layer)
        if field.repr
        and not field.kw_only
        and (value := getattr(layer, field.name)) != field.default
        if _setting(value)
    ]
    if isinstance(layer, Members):
        settings, inner = [f"the mean of {len(inner)}, each:"], inner[:1]
    size = sum(each.value.size for each in layer.parameters())
    yield ["  " * depth + type(layer).__name__, ", ".join(settings), f"{size:,}" if size else ""]
    for part in inner[0].layers if len(inner) == 1 and isinstance(inner[0], Chain) else inner:
        yield from _layer_rows(part, depth + 1)


def _setting(value: object) -> str:
    if isinstance(value, list):
        return "/".join(list(dict.fromkeys(filter(None, map(_setting, value))))[:_SHOWN])
    if value is None or isinstance(value, Layer):
        return ""
    return f"{value:.4g}" if isinstance(value, float) else str(value)
