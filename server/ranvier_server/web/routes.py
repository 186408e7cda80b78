"""The HTTP routes."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from grpc import StatusCode
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Router

from ranvier_proto.errors import RanvierError
from ranvier_proto.inference import inference_pb2 as pb
from ranvier_proto.status import CallError
from ranvier_proto.v1.prediction_pb2 import DescribeRequest
from ranvier_server.codecs import infer_json, predict_json
from ranvier_server.codecs.guards import member, read_json
from ranvier_server.core import Core
from ranvier_server.running.dispatcher import SHORT_ARRAYS, SHORT_CELLS
from ranvier_server.services import management, prediction
from ranvier_server.web.exchange import Endpoint, answer, as_json, json_response, read_body, route
from ranvier_server.web.openapi import openapi

_JSON_LENGTH = "inference-header-content-length"
_MAX_CONTROL_BYTES = 65_536


def build_app(core: Core) -> Router:
    """An ASGI application."""
    of_a_model: list[tuple[str, str, str, Endpoint]] = [
        ("POST", "/v2", "/infer", _infer),
        ("POST", "/v1", "/predict", _predict),
        ("GET", "/v2", "/ready", _model_ready),
        ("GET", "/v2", "/config", _about(management.model_config, "config")),
        ("GET", "/v2", "/stats", _about(management.model_statistics)),
        ("GET", "/v2", "", _about(management.model_metadata)),
        ("GET", "/v1", "", _describe),
    ]
    by_model = [
        route(core, method, f"{prefix}/models/{{name}}{version}{suffix}", endpoint)
        for method, prefix, suffix, endpoint in of_a_model
        for version in ("", "/versions/{version}")
    ]
    return Router(
        [
            *by_model[:4],  # The busiest come first.
            route(core, "GET", "/v2/health/live", _live, public=True),
            route(core, "GET", "/v2/health/ready", _ready, public=True),
            route(core, "GET", "/v2/models/stats", _about(management.model_statistics)),
            *by_model[4:],
            route(core, "GET", "/v2", _about(management.server_metadata)),
            route(core, "GET", "/v2/", _about(management.server_metadata)),
            route(core, "POST", "/v2/repository/index", _index),
            route(core, "POST", "/v2/repository/models/{name}/load", _load),
            route(core, "POST", "/v2/repository/models/{name}/unload", _unload),
            route(core, "GET", "/v1/models", _describe),
            route(core, "GET", "/openapi.json", _openapi),
            route(core, "GET", "/metrics", _metrics),
            route(core, "GET POST PUT PATCH DELETE OPTIONS", "/{rest:path}", _unknown),
        ]
    )


async def _predict(core: Core, request: Request) -> Response:
    body = await read_body(core, request)
    decode = partial(predict_json.decode, body, core.settings.max_rows)
    reply = await answer(core, request, decode, len(body), SHORT_CELLS * 2)
    return Response(reply, media_type="application/json")


async def _infer(core: Core, request: Request) -> Response:
    body, stated = await read_body(core, request), request.headers.get(_JSON_LENGTH)
    if stated is not None and not (stated.isascii() and stated.isdigit() and len(stated) < 12):
        raise RanvierError("Inference-Header-Content-Length must be a number of bytes")
    json_bytes = None if stated is None else int(stated)
    decode = partial(infer_json.decode, body, json_bytes, core.settings.max_rows)
    is_numeric = json_bytes is not None and json_bytes < 1024 and b"BYTES" not in body[:json_bytes]
    short_size = SHORT_ARRAYS if is_numeric else SHORT_CELLS * 2
    text, tensors = await answer(core, request, decode, len(body), short_size)
    if not tensors:
        return Response(text, media_type="application/json")
    headers = {_JSON_LENGTH: str(len(text))}
    return Response(b"".join((text, *tensors)), 200, headers, "application/octet-stream")


def _about(answer: Callable[[Core, Any], Awaitable[Any]], key: str | None = None) -> Endpoint:
    """The REST form of a gRPC call that takes a model's name and version, or nothing."""

    async def endpoint(core: Core, request: Request) -> Response:
        reply = as_json(await answer(core, pb.ModelMetadataRequest(**request.path_params)))
        return json_response(reply[key] if key else reply)

    return endpoint


async def _describe(core: Core, request: Request) -> Response:
    path = request.path_params
    message = DescribeRequest(model=path.get("name"), version=path.get("version"))
    return json_response(as_json(await prediction.describe(core, message)))


async def _live(core: Core, request: Request) -> Response:
    return json_response({"live": True})


async def _ready(core: Core, request: Request) -> Response:
    ready = core.is_ready()
    return json_response({"ready": ready}, 200 if ready else 503)


async def _model_ready(core: Core, request: Request) -> Response:
    ready = (await management.model_ready(core, pb.ModelReadyRequest(**request.path_params))).ready
    name = request.path_params["name"]
    status = 200 if ready else 503 if name in core.repository.models else 404
    return json_response({"name": name, "ready": ready}, status)


async def _control_body(core: Core, request: Request) -> dict[str, Any]:
    if len(body := await read_body(core, request)) > _MAX_CONTROL_BYTES:
        raise RanvierError("this call takes no file and no config")
    return read_json(body, 0)


async def _index(core: Core, request: Request) -> Response:
    ready = member(await _control_body(core, request), "ready", bool, False)
    reply = await management.repository_index(core, pb.RepositoryIndexRequest(ready=ready))
    return json_response(as_json(reply)["models"])


async def _load(core: Core, request: Request) -> Response:
    message = pb.RepositoryModelLoadRequest(model_name=request.path_params["name"])
    for key in member(await _control_body(core, request), "parameters", dict, {}):
        message.parameters[key].Clear()
    await management.load(core, message)
    return json_response({"name": message.model_name, "load": True})


async def _unload(core: Core, request: Request) -> Response:
    await core.choose(request.path_params["name"], load=False)
    return json_response({"name": request.path_params["name"], "unload": True})


async def _openapi(core: Core, request: Request) -> Response:
    return json_response(openapi(core))


async def _metrics(core: Core, request: Request) -> Response:
    from ranvier_server.observe.metrics import render

    text = await asyncio.to_thread(render, await core.ask_all("snapshot", True))
    return Response(text, media_type="text/plain; version=0.0.4")


async def _unknown(core: Core, request: Request) -> Response:
    message = f"there is no such path for {request.method}; see /openapi.json"
    raise CallError(StatusCode.NOT_FOUND, message)
