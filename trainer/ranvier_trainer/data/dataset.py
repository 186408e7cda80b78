"""From a table to what a network trains on."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ranvier_proto.errors import RanvierError
from ranvier_proto.manifest import FORMAT_VERSION
from ranvier_proto.runtime.categories import category_key
from ranvier_proto.runtime.cells import bad_cell, cell_at, distinct, spread, text_of
from ranvier_proto.runtime.encoder import Encoder, slots
from ranvier_proto.runtime.numerals import parse_numbers
from ranvier_proto.v1.column_pb2 import (
    COLUMN_KIND_NUMBER,
    Column,
    LeftOutColumn,
)
from ranvier_proto.v1.manifest_pb2 import (
    Manifest,
)
from ranvier_trainer.data.columns import Described, describe_column
from ranvier_trainer.data.hints import leak_notes
from ranvier_trainer.data.named import by_table_name, find_named, given_kinds
from ranvier_trainer.data.report import report
from ranvier_trainer.data.spelling import inherit_spelling
from ranvier_trainer.data.table import Table
from ranvier_trainer.data.targets import describe_targets, encode_targets
from ranvier_trainer.options.data import ColumnOptions

__all__ = [
    "Dataset",
    "build_dataset",
    "data_sha256",
    "encode_targets",
    "find_named",
    "given_kinds",
    "needs_float64",
]


@dataclass(frozen=True)
class Dataset:
    manifest: Manifest
    inputs: NDArray[Any]  # (rows, slots); float32 unless that cannot resolve some column
    targets: NDArray[np.float64]  # (rows, targets); a class is its index
    weights: NDArray[np.float64] | None
    groups: NDArray[Any] | None  # equal integers for rows that belong together
    answered: NDArray[np.bool_]  # which of the table's rows these are
    notes: list[str]  # plain text, with users' names and cells in it


def build_dataset(table: Table, options: ColumnOptions, like: Manifest | None = None) -> Dataset:
    """With `like`, the columns and the indices of categories are that model's, new ones last."""
    if not table.rows:
        raise RanvierError("the table has no rows; training needs rows with answers")
    manifest = Manifest(format_version=FORMAT_VERSION, spelling=table.spelling)
    if like:
        inherit_spelling(manifest.spelling, like.spelling)
    kinds = given_kinds(table, options)
    described = describe_targets(table, options, like, kinds, manifest)
    targets = encode_targets(table, manifest)
    answered = np.asarray(~np.isnan(targets).any(axis=1))
    rows = None if answered.all() else answered
    if not answered.any():
        raise RanvierError("no row has all of the targets; train a model for each")
    roles = dict.fromkeys(described, "target")
    for role, names in (
        ("dropped", options.drop),
        ("the rows' weights", [options.weight] if options.weight else []),
        ("the rows' groups", [options.group] if options.group else []),
    ):
        for name in (find_named(name, table) for name in names):
            if name in described:
                raise RanvierError(f"column {name!r} cannot be both the target and {role}")
            roles[name] = role
    earlier = by_table_name(like.inputs, table) if like else {}
    for name in dict.fromkeys([*earlier, *table.columns]):
        if name in earlier or (name not in roles and not like):
            described[name] = describe_column(
                earlier[name].name if like else name,
                table.columns[name],
                manifest.spelling,
                kinds.get(name),
                earlier.get(name),
                rows=rows,
                match_case=options.match_case,
            )
        elif name not in described:
            described[name] = Described(Column(name=name), roles.get(name, "not in the old model"))
        if roles.get(name) == "target":
            continue
        if reason := described[name].left_out:
            manifest.left_out.append(LeftOutColumn(name=name, reason=reason))
        else:
            manifest.inputs.append(described[name].column)
    if not manifest.inputs:
        reasons = "; ".join(f"{c.name!r} is {c.reason}" for c in manifest.left_out[:8])
        raise RanvierError(
            f"no column is left to learn from ({reasons or 'the table has only the target'}); "
            "add one, or keep one with --numeric or --categorical"
        )
    inputs = _encode_inputs(table, manifest)
    weights = _weights(table, options.weight, answered) if options.weight else None
    groups = _groups(table, options.group)[answered] if options.group else None
    if rows is not None:
        inputs, targets = inputs[rows], targets[rows]
    manifest.provenance.data_sha256 = data_sha256(inputs, targets)
    notes = report(table, manifest, described, roles, len(inputs), bool(options.task or like))
    for column, values in zip(manifest.targets, targets.T, strict=True):
        classes = len(column.categories)
        notes += leak_notes(slots(manifest.inputs), inputs, values, column.name, classes)[:5]
    return Dataset(manifest, inputs, targets, weights, groups, answered, notes)


def data_sha256(inputs: NDArray[Any], targets: NDArray[Any]) -> str:
    """Of the encoded rows that have a target, so the same however the file was saved."""
    digest = hashlib.sha256()
    for values in inputs, targets:
        for start in range(0, len(values), 4096):
            part = values[start : start + 4096].astype(np.float64)
            digest.update(np.where(np.isnan(part), np.inf, part + 0).tobytes())
    return digest.hexdigest()


def _encode_inputs(table: Table, manifest: Manifest) -> NDArray[Any]:
    dtype = np.float64 if any(map(needs_float64, manifest.inputs)) else np.float32
    encoder = Encoder(manifest.inputs, manifest.spelling)
    return encoder.encode(table.columns, dtype=dtype, warn=False).values


def needs_float64(column: Column) -> bool:
    """Whether float32's steps, at the size of this column's values, are coarse for its spread."""
    statistics = column.statistics
    size = max(abs(statistics.minimum), abs(statistics.maximum))
    is_coarse = size * 2**-23 > 1e-3 * statistics.deviation > 0
    return column.kind == COLUMN_KIND_NUMBER and (is_coarse or size > 1e30 or 0 < size < 1e-30)


def _weights(table: Table, option: str, rows: NDArray[np.bool_]) -> NDArray[np.float64]:
    name = find_named(option, table)
    weights = parse_numbers(table.columns[name], name, table.spelling)
    if (wrong := rows & ~(weights >= 0)).any():
        row = int(wrong.argmax())
        cell = cell_at(table.columns[name], row)
        raise bad_cell(name, "weights of 0 or more", row, cell, "correct it")
    if not weights[rows].any():
        raise RanvierError(f"every weight in column {name!r} is 0; give some rows more")
    return weights[rows]


def _groups(table: Table, option: str) -> NDArray[Any]:
    coded = distinct(table.columns[find_named(option, table)])
    codes = {"": -1}
    keys = (category_key(text_of(cell)) for cell in coded.values)
    groups = spread(coded, [codes.setdefault(key, len(codes) - 1) for key in keys], -1)
    # A row without a group belongs with no other.
    return np.where(groups < 0, len(codes) + np.arange(table.rows), groups).astype(np.int64)
