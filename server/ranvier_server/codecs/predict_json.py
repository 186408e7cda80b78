"""`Predict` as plain JSON: `{"rows": [{...}]}` or `{"columns": {"name": [...]}}`."""

from typing import Any

import orjson

from ranvier_proto.errors import RanvierError, suggest
from ranvier_proto.runtime.cells import Columns
from ranvier_proto.runtime.predictor import Predictor
from ranvier_proto.runtime.results import Results
from ranvier_server.codecs.columns import (
    column_work,
    columns_of_rows,
    plain_columns,
    predictor_of,
    prepare,
)
from ranvier_server.codecs.guards import check_rows, member, read_json
from ranvier_server.codecs.tensors import to_json
from ranvier_server.running.version import Version, Work

_KEYS = ("rows", "columns", "strict", "origin", "outputs", "explain", "id")


def decode(text: bytes, max_rows: int, version: Version) -> Work[bytes]:
    predictor, body = predictor_of(version), read_json(text, max_rows)
    for key in body.keys() - _KEYS:
        raise RanvierError(f"the body has the unknown key {key!r}; {suggest(key, _KEYS)}")
    wanted, request_id = member(body, "outputs", list, []), member(body, "id", str, "")
    if not all(isinstance(name, str) for name in wanted):
        raise RanvierError("'outputs' must be a list of result columns' names")
    strict, origin = member(body, "strict", bool, False), member(body, "origin", str, "")
    as_rows = bool(body.get("rows"))
    prepared = prepare(
        predictor, _read_columns(predictor, body, max_rows), max_rows, strict, origin
    )

    def encode(results: Results) -> bytes:
        reply: dict[str, Any] = {
            "model": version.model,
            "version": version.number,
            "sha256": version.sha256,
            "id": request_id,
        }
        columns = {name: to_json(cells) for name, cells in results.items()}
        if as_rows:
            cells = zip(*columns.values(), strict=True)
            reply["rows"] = [dict(zip(columns, row, strict=True)) for row in cells]
        else:
            reply["columns"] = columns
        doubts = sorted(prepared.warnings.items())
        reply["warnings"] = [{"row": row, "reasons": reasons} for row, reasons in doubts]
        return orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY)

    return column_work(predictor, prepared, wanted, member(body, "explain", bool, False), encode)


def _read_columns(predictor: Predictor, body: dict[str, Any], max_rows: int) -> Columns:
    rows, columns = member(body, "rows", list, []), member(body, "columns", dict, {})
    if bool(rows) == bool(columns):
        raise RanvierError("send either 'rows' or 'columns'")
    if columns:
        return plain_columns(predictor, {name: member(columns, name, list) for name in columns})
    check_rows(len(rows), max_rows, "the request")
    if set(map(type, rows)) != {dict}:
        raise RanvierError("each of 'rows' must be an object that maps column names to cells")
    return columns_of_rows(predictor, rows)
