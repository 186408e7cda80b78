"""What a request of raw rows or columns means, whatever carried it."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ranvier_proto.errors import RanvierError, suggest
from ranvier_proto.runtime.cells import Columns
from ranvier_proto.runtime.explanations import explanation_names
from ranvier_proto.runtime.names import match_columns
from ranvier_proto.runtime.predictor import Predictor
from ranvier_proto.runtime.results import Prepared, Results, result_names
from ranvier_proto.runtime.tables import lacking_column
from ranvier_proto.runtime.windows import STEP
from ranvier_proto.v1.manifest_pb2 import Manifest
from ranvier_server.codecs.guards import check_rows
from ranvier_server.running.graph import Arrays
from ranvier_server.running.version import Version, Work

Reply = TypeVar("Reply")

_CELL_TYPES = {str, float, int, bool, type(None)}


def predictor_of(version: Version) -> Predictor:
    if version.predictor is None:
        raise RanvierError(
            f"{version.model!r} was not trained by Ranvier, so it has tensors and not columns; "
            "call it with ModelInfer, or POST /v2/models/NAME/infer"
        )
    return version.predictor


def columns_of_rows(predictor: Predictor, rows: Sequence[dict[str, Any]]) -> Columns:
    """Columns that the model does not read may hold anything, and may come and go."""
    columns, uneven = {}, {}
    for name in rows[0]:
        try:
            columns[name] = [row[name] for row in rows]
        except KeyError:
            uneven[name] = next(index for index, row in enumerate(rows) if name not in row)
    if uneven:
        for name in _read_by(predictor, list(uneven)):
            raise lacking_column(name, uneven[name])
    return plain_columns(predictor, columns)


def plain_columns(predictor: Predictor, columns: dict[str, list[Any]]) -> Columns:
    nested = [
        name for name, cells in columns.items() if not _CELL_TYPES.issuperset(map(type, cells))
    ]
    if not nested:
        return columns
    for name in _read_by(predictor, nested):
        raise RanvierError(
            f"column {name!r} holds a list or an object, where a cell is text, a number or null"
        )
    return {name: columns[name] for name in columns.keys() - nested}


def _read_by(predictor: Predictor, names: list[str]) -> list[str]:
    return list(match_columns(input_columns(predictor.manifest), names).values())


def input_columns(manifest: Manifest) -> list[str]:
    keys = [*manifest.forecast.series, *manifest.forecast.time]
    return list(dict.fromkeys([*keys, *(column.name for column in manifest.inputs)]))


def result_columns(manifest: Manifest, explain: bool = False) -> list[str]:
    forecast = manifest.forecast
    keys = [*forecast.series, *(forecast.time or [STEP])] if forecast.horizon else []
    parts = explanation_names(manifest) if explain else []
    return [*keys, *result_names(manifest), "warnings", *parts]


def prepare(
    predictor: Predictor,
    columns: Columns,
    max_rows: int,
    strict: bool,
    origin: str,
    first_row: int = 0,
) -> Prepared:
    for name, cells in columns.items():
        if len(cells) > max_rows:
            check_rows(len(cells), max_rows, f"column {name!r}")
    return predictor.prepare(columns, strict=strict, origin=origin or None, first_row=first_row)


def column_work(
    predictor: Predictor,
    prepared: Prepared,
    wanted: Sequence[str],
    explain: bool,
    encode: Callable[[Results], Reply],
) -> Work[Reply]:
    explaining = explaining_share(predictor, prepared) if explain else 0
    names = result_columns(predictor.manifest, explain) if wanted else ()
    for name in wanted:
        if name not in names:
            raise RanvierError(f"the result has no column {name!r}; {suggest(name, names)}")

    def finish(outputs: Arrays) -> Reply:
        results = predictor.finish(prepared, outputs, explain)
        return encode({name: results[name] for name in wanted} if wanted else results)

    return Work([prepared.input], len(prepared.input), finish, explaining=explaining)


def explaining_share(predictor: Predictor, prepared: Prepared) -> float:
    """Of the most that one call may have explained. Never 0."""
    count, limit = len(prepared.input) or 1, predictor.explainer.max_rows
    if not limit:
        raise RanvierError(
            "this model's input is too large to explain in a server; "
            "use `ranvier predict --explain` on its file"
        )
    if count > limit:
        unit = "series" if predictor.manifest.HasField("forecast") else "rows"
        raise RanvierError(
            f"the request has {count:,} {unit}, over the limit of {limit:,} with `explain`; "
            "send it in parts"
        )
    return count / limit
