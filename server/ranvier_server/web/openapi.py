"""The OpenAPI document of the JSON routes, with the columns of each model that is loaded."""

from typing import Any, TypeAlias
from urllib.parse import quote

from ranvier_proto import __version__
from ranvier_proto.runtime.results import result_names
from ranvier_proto.v1.column_pb2 import COLUMN_KIND_NUMBER, Column
from ranvier_proto.v1.manifest_pb2 import TASK_ANOMALY, TASK_CLASSIFICATION, Manifest
from ranvier_server.codecs.columns import input_columns, result_columns
from ranvier_server.core import Core

Schema: TypeAlias = dict[str, Any]

_TEXT: Schema = {"type": "string"}
_FLAG: Schema = {"type": "boolean"}
_CELL: Schema = {"type": ["string", "number", "boolean", "null"]}
_MAX_EXAMPLES = 20


def openapi(core: Core) -> Schema:
    paths: Schema = {"/v1/models": {"get": _operation("listModels", "Every version's state", [])}}
    for path, names, suffix in (
        ("/v1/models/{name}", ["name"], ""),
        ("/v1/models/{name}/versions/{version}", ["name", "version"], "Version"),
    ):
        describe = _operation(f"describe{suffix}", "A model's columns, classes and scores", names)
        predict = _predict(f"predict{suffix}", "Predict with any model", names, {}, {})
        paths |= {path: {"get": describe}, f"{path}/predict": {"post": predict}}
    for name, model in core.repository.models.items():
        if (version := model.labels.get("stable")) and version.predictor:
            manifest = version.predictor.manifest
            inputs = dict.fromkeys(input_columns(manifest), _CELL)
            inputs |= {column.name: _input(column) for column in manifest.inputs}
            predict = _predict(
                f"predict_{name}", f"Predict with {name}", [], inputs, _results(manifest)
            )
            paths[f"/v1/models/{quote(name, safe='')}/predict"] = {"post": predict}
    document = {"openapi": "3.1.0", "info": {"title": "Ranvier", "version": __version__}}
    if core.tokens.required:
        schemes = {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}}
        return document | {"paths": paths, "components": schemes, "security": [{"token": []}]}
    return document | {"paths": paths}


def _input(column: Column) -> Schema:
    if column.kind == COLUMN_KIND_NUMBER:
        return {"type": ["number", "string", "null"], "examples": [column.statistics.mean]}
    return _CELL | {"examples": column.categories[:_MAX_EXAMPLES] or ["2024-01-31"]}


def _results(manifest: Manifest) -> Schema:
    results = dict.fromkeys(result_columns(manifest), _TEXT)
    results |= {name: {"type": "number"} for name in result_names(manifest)}
    if manifest.task == TASK_CLASSIFICATION:
        results[manifest.targets[0].name] = _TEXT
    if manifest.task == TASK_ANOMALY:
        results["anomaly"] = _FLAG
    return results


def _object(properties: Schema, **more: Any) -> Schema:
    return {"type": "object", "properties": properties, **more}


def _list(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def _json(schema: Schema) -> Schema:
    return {"content": {"application/json": {"schema": schema}}}


def _table(cells: Schema, required: list[str]) -> Schema:
    columns = {name: _list(cell) for name, cell in cells.items()}
    return {
        "rows": _list(_object(cells, required=required, additionalProperties=_CELL)),
        "columns": _object(columns, required=required, additionalProperties=_list(_CELL)),
    }


def _operation(
    name: str, summary: str, parameters: list[str], reply: Schema | None = None
) -> Schema:
    state = {"model": _TEXT, "version": _TEXT, "ready": _FLAG, "reason": _TEXT}
    described = {
        **dict.fromkeys(("model", "version", "sha256"), _TEXT),
        "manifest": {"type": "object"},
        "result_columns": _list(_TEXT),
        "max_explained_rows": {"type": "integer"},
        "versions": _list(_object(state | {"labels": _list(_TEXT)})),
    }
    return {
        "operationId": name,
        "summary": summary,
        "parameters": [
            {"name": each, "in": "path", "required": True, "schema": _TEXT} for each in parameters
        ],
        "responses": {
            "200": {"description": "The answer", **_json(reply or _object(described))},
            "default": {"description": "Why not", **_json(_object({"error": _TEXT}))},
        },
    }


def _predict(
    name: str, summary: str, parameters: list[str], inputs: Schema, results: Schema
) -> Schema:
    options = dict.fromkeys(("strict", "explain"), _FLAG)
    options |= {"origin": _TEXT, "outputs": _list(_TEXT), "id": _TEXT}
    request = _object(
        _table(inputs, list(inputs)) | options,
        additionalProperties=False,
        oneOf=[{"required": ["rows"]}, {"required": ["columns"]}],
    )
    warnings = _list(_object({"row": {"type": "integer"}, "reasons": _list(_TEXT)}))
    about = dict.fromkeys(("model", "version", "sha256", "id"), _TEXT)
    reply = _object(about | _table(results, []) | {"warnings": warnings})
    body = {"requestBody": {"required": True, **_json(request)}}
    return _operation(name, summary, parameters, reply) | body
