"""`ranvier.v1.PredictionService`."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import suppress

from ranvier_proto.errors import RanvierError
from ranvier_proto.v1 import prediction_pb2 as pb
from ranvier_server.codecs.columns import result_columns
from ranvier_server.codecs.guards import MAX_REQUESTS
from ranvier_server.codecs.predict_proto import read_request
from ranvier_server.codecs.struct_rows import TwinRequest
from ranvier_server.core import Core
from ranvier_server.faults import report
from ranvier_server.running.dispatcher import Caller
from ranvier_server.services.methods import (
    Method,
    check_large,
    methods_of,
    plain_handlers,
)
from ranvier_server.services.streams import pipelined

SERVICE = pb.DESCRIPTOR.services_by_name["PredictionService"]
# Sub-requests start about this many bytes at a time, so that other calls get turns between them.
_BYTES_A_TURN, _PART_BYTES = 65_536, 256


async def describe(core: Core, request: pb.DescribeRequest) -> pb.DescribeResponse:
    reply = pb.DescribeResponse()
    models = list(core.repository.models.values())
    if request.model:
        models = [core.repository.model(request.model)]
        version = models[0].version(request.version)
        reply.model, reply.version, reply.sha256 = version.model, version.number, version.sha256
        if version.predictor:
            reply.manifest.CopyFrom(version.predictor.manifest)
            reply.manifest.ClearField("network")
            reply.manifest.training.ClearField("curves")
            reply.result_columns.extend(result_columns(reply.manifest))
            with suppress(RanvierError):  # Its columns' names can rule explanations out.
                reply.max_explained_rows = version.predictor.explainer.max_rows
    for model in models:
        reply.versions.extend(pb.VersionState(**vars(state)) for state in model.states())
    return reply


def methods(core: Core) -> list[Method]:
    dispatcher, max_rows = core.dispatcher, core.settings.max_rows

    async def answer(request: pb.PredictRequest, size: int, caller: Caller) -> pb.PredictResponse:
        if not request.requests:
            return await dispatcher.answer(read_request(request, size, max_rows), caller)
        if len(request.requests) > MAX_REQUESTS or request.rows or request.columns:
            raise RanvierError(f"send up to {MAX_REQUESTS} `requests`, without `rows` or `columns`")
        parts, turn_bytes = [], 0
        async with asyncio.TaskGroup() as tasks:
            for part in request.requests:
                parts.append(
                    tasks.create_task(answer_part(part, part_size := part.ByteSize(), caller))
                )
                if (turn_bytes := turn_bytes + part_size + _PART_BYTES) > _BYTES_A_TURN:
                    turn_bytes = 0
                    await asyncio.sleep(0)
        return pb.PredictResponse(id=request.id, responses=[part.result() for part in parts])

    async def answer_part(
        request: pb.PredictRequest, size: int, caller: Caller
    ) -> pb.PredictResponse:
        try:
            if request.requests:
                raise RanvierError("`requests` cannot be nested")
            return await answer(request, size, caller)
        except Exception as error:
            return _failure(request, error)

    async def parse(content: bytes) -> pb.PredictRequest:
        if len(content) > core.unchecked_bytes:
            await check_large(core, pb.PredictRequest, content)
        return TwinRequest.FromString(content)

    async def predict(content: bytes, caller: Caller) -> bytes:
        reply = await answer(await parse(content), len(content), caller)
        return reply.SerializeToString()

    def predict_stream(
        messages: AsyncIterable[bytes], caller: Caller
    ) -> AsyncIterator[list[bytes]]:
        async def answer_message(content: bytes) -> bytes:
            request = pb.PredictRequest()
            try:
                request = await parse(content)
                return (await answer(request, len(content), caller)).SerializeToString()
            except Exception as error:
                return _failure(request, error).SerializeToString()

        return pipelined(core, messages, answer_message)

    handlers = plain_handlers(core, SERVICE, {"Describe": describe})
    return methods_of(SERVICE, handlers | {"Predict": predict, "PredictStream": predict_stream})


def _failure(request: pb.PredictRequest, error: Exception) -> pb.PredictResponse:
    failure = report(error)
    status = pb.Status(code=failure.code.value[0], message=failure.message)
    return pb.PredictResponse(model=request.model, id=request.id, status=status)
