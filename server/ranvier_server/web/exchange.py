"""What every HTTP route has in common: tokens, bounded bodies, disconnects and errors."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import orjson
from google.protobuf import json_format
from google.protobuf.message import Message
from grpc import StatusCode
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from ranvier_proto.errors import RanvierError
from ranvier_server.codecs.sizes import ARRIVAL_SECONDS, inflate, too_large
from ranvier_server.core import Core
from ranvier_server.faults import HTTP_STATUS, report
from ranvier_server.running import dispatcher
from ranvier_server.running.version import Version, Work
from ranvier_server.settings import MEBIBYTE

Reply = TypeVar("Reply")
Endpoint = Callable[[Core, Request], Awaitable[Response]]

_CLIENT_LEFT = 499


class _Caller:
    def __init__(self, request: Request) -> None:
        self.invocation_metadata = request.headers.items

    def time_remaining(self) -> None:
        return None


def route(core: Core, methods: str, path: str, endpoint: Endpoint, public: bool = False) -> Route:
    async def respond(request: Request) -> Response:
        try:
            if core.tokens.required and not public:
                core.tokens.check(request.headers.get("authorization", ""))
            return await endpoint(core, request)
        except ClientDisconnect:
            return Response(status_code=_CLIENT_LEFT)
        except Exception as error:
            failure = report(error)
            response = json_response({"error": failure.message}, HTTP_STATUS[failure.code])
            if failure.code is StatusCode.UNAUTHENTICATED:
                response.headers["www-authenticate"] = "Bearer"
            return response

    return Route(path, respond, methods=methods.split())


def json_response(body: object, status: int = 200) -> Response:
    return Response(orjson.dumps(body), status, media_type="application/json")


def as_json(message: Message) -> Any:
    """As protobuf's JSON, but with 64-bit numbers as numbers, which REST clients expect."""
    fields = json_format.MessageToDict(
        message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
    )
    for field in (each for each in message.DESCRIPTOR.fields if each.name in fields):
        value, nested = getattr(message, field.name), field.message_type
        if field.cpp_type in (field.CPPTYPE_INT64, field.CPPTYPE_UINT64):
            fields[field.name] = value if isinstance(value, int) else list(value)
        elif nested and nested.name != "Struct" and not nested.GetOptions().map_entry:
            is_one = isinstance(value, Message)
            fields[field.name] = as_json(value) if is_one else list(map(as_json, value))
    return fields


async def read_body(core: Core, request: Request) -> bytes:
    limit = core.settings.max_message_mib * MEBIBYTE
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large(limit)
    body = await _receive(core, request, limit)
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding == "identity":
        return body
    if encoding not in ("gzip", "deflate"):
        raise RanvierError("Content-Encoding must be gzip or deflate")
    return await asyncio.to_thread(inflate, body, limit)


async def _receive(core: Core, request: Request, limit: int) -> bytes:
    chunks, size, counted = [], 0, 0
    try:
        async with asyncio.timeout(ARRIVAL_SECONDS):
            async for chunk in request.stream():
                chunks.append(chunk)
                if (size := size + len(chunk)) > limit:
                    raise too_large(limit)
                if size > MEBIBYTE:
                    counted += len(chunk)
                    core.add_arriving(len(chunk))
    finally:
        core.arriving_bytes -= counted
    return b"".join(chunks)


async def answer(
    core: Core,
    request: Request,
    decode: Callable[[Version], Work[Reply]],
    size: int,
    short_size: int,
) -> Reply:
    """Run a prediction for the model in the path, unless the client leaves first."""
    path, task = request.path_params, asyncio.current_task()
    assert task is not None

    async def cancel_on_disconnect() -> None:
        await request.receive()
        task.cancel()

    leaving = asyncio.create_task(cancel_on_disconnect())
    try:
        return await core.dispatcher.answer(
            dispatcher.Request(path["name"], path.get("version", ""), decode, size, short_size),
            _Caller(request),
        )
    except asyncio.CancelledError:
        if not leaving.done():
            raise
        task.uncancel()
        raise ClientDisconnect from None
    finally:
        leaving.cancel()
