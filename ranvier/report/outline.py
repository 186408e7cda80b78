"""A model's layers and columns in words, for `inspect` and for the page."""

import dataclasses
from typing import NamedTuple

from ranvier.report.cases import cell
from ranvier.report.wording import exact, listed
from ranvier_proto.v1.column_pb2 import COLUMN_KIND_NUMBER, Column, ColumnKind
from ranvier_proto.v1.manifest_pb2 import Manifest
from ranvier_trainer.layers.base import Layer
from ranvier_trainer.layers.containers import Chain, Members, Sum

_SHOWN = 6


class Box(NamedTuple):
    name: str
    settings: str
    parameters: int
    # What it holds: one or more paths, each with its role and layers that feed one another.
    paths: list[tuple[str, list["Box"]]]


def boxes(layer: Layer) -> list[Box]:
    """One, or one for each link of a chain."""
    if isinstance(layer, Chain):
        return [box for link in layer.layers for box in boxes(link)]
    inner = [(name, part) for name, part in layer.parts() if isinstance(part, Layer)]
    settings = [
        f"{field.name.replace('_', ' ')} {_setting(value)}"
        for field in dataclasses.fields(layer)
        if field.repr
        and not field.kw_only
        and field.name != "gain"  # It only scales the starting weights.
        and (value := getattr(layer, field.name)) != field.default
        if _setting(value)
    ]
    if isinstance(layer, Members):
        settings, inner = [f"the mean of {len(inner)} like this"], inner[:1]
    elif isinstance(layer, Sum):
        settings = [f"of {len(inner)} paths"]
    size = sum(each.value.size for each in layer.parameters())
    # The items of a list, such as "branches.0", have no role of their own.
    paths = [("" if "." in name else name.replace("_", " "), boxes(part)) for name, part in inner]
    return [Box(type(layer).__name__, ", ".join(settings), size, paths)]


def _setting(value: object) -> str:
    """Whole numbers in a list are places in the input, which say nothing to a reader."""
    if isinstance(value, list):
        texts = (_setting(item) for item in value if not isinstance(item, int))
        return "/".join(list(dict.fromkeys(filter(None, texts)))[:_SHOWN])
    if value in (None, "none") or isinstance(value, Layer):
        return ""
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _kind(column: Column) -> str:
    return ColumnKind.Name(column.kind).removeprefix("COLUMN_KIND_").lower()


def _values(column: Column) -> str:
    """What the column held in training."""
    statistics = column.statistics
    blanks = f"; {statistics.blanks:,} blank" if statistics.blanks else ""
    ends = statistics.minimum, statistics.maximum
    if column.kind == COLUMN_KIND_NUMBER:
        return " to ".join(exact(end, 6) for end in ends) + blanks
    if column.categories:
        return listed(column.categories, _SHOWN) + blanks
    cycles = dict.fromkeys(part.split("_sin")[0].split("_cos")[0] for part in column.calendar)
    period = " to ".join(str(cell(column, end)) for end in ends) + ", " if statistics.count else ""
    return f"{period}read as {listed(list(cycles), _SHOWN)}{blanks}"


def column_rows(manifest: Manifest) -> list[list[str]]:
    """For each column: its name, role and kind, and its values or why it was left out."""
    forecast, targets = manifest.forecast, {column.name for column in manifest.targets}
    roles = {
        **dict.fromkeys(forecast.known, "known ahead"),
        **dict.fromkeys(forecast.series, "series"),
        **dict.fromkeys(forecast.time, "time"),
        **dict.fromkeys(targets, "target"),
    }
    rows = {
        column.name: [roles.get(column.name, "input"), _kind(column), _values(column)]
        for column in (*manifest.targets, *manifest.inputs)
    }
    for name, role in roles.items():
        rows.setdefault(name, [role, "", ""])
    for column in manifest.left_out:
        rows.setdefault(column.name, ["left out", "", column.reason])
    return [[name, *row] for name, row in rows.items()]
