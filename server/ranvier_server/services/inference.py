"""`inference.GRPCInferenceService`."""

from collections.abc import AsyncIterable, AsyncIterator, Awaitable
from contextlib import suppress

from google.protobuf.message import DecodeError

from ranvier_proto.errors import RanvierError
from ranvier_proto.inference import inference_pb2 as pb
from ranvier_proto.wire_fields import delimited
from ranvier_server.codecs.infer_repeats import read_request
from ranvier_server.core import Core
from ranvier_server.faults import report
from ranvier_server.running.dispatcher import Caller
from ranvier_server.services import management
from ranvier_server.services.methods import (
    Method,
    check_large,
    methods_of,
    parse,
    plain_handlers,
)
from ranvier_server.services.streams import pipelined

SERVICE = pb.DESCRIPTOR.services_by_name["GRPCInferenceService"]
_REPLY_FIELD = pb.ModelStreamInferResponse.INFER_RESPONSE_FIELD_NUMBER
_FINAL = pb.ModelInferResponse(
    parameters={"triton_final_response": pb.InferParameter(bool_param=True)}
).SerializeToString()


def methods(core: Core) -> list[Method]:
    dispatcher, max_rows = core.dispatcher, core.settings.max_rows

    def infer(content: bytes, caller: Caller) -> Awaitable[bytes]:
        if len(content) > core.unchecked_bytes:
            return infer_large(content, caller)
        return dispatcher.answer(read_request(content, max_rows), caller)

    async def infer_large(content: bytes, caller: Caller) -> bytes:
        await check_large(core, pb.ModelInferRequest, content)
        return await dispatcher.answer(read_request(content, max_rows), caller)

    def infer_stream(messages: AsyncIterable[bytes], caller: Caller) -> AsyncIterator[list[bytes]]:
        errors_end_stream = dict(caller.invocation_metadata()).get("triton_grpc_error") == "true"

        async def answer(content: bytes) -> bytes:
            try:
                return delimited(_REPLY_FIELD, await infer(content, caller) + _FINAL)
            except Exception as error:
                if errors_end_stream:
                    raise
                reply = pb.ModelStreamInferResponse(error_message=report(error).message)
                with suppress(RanvierError, DecodeError):
                    reply.infer_response.id = (await parse(core, pb.ModelInferRequest, content)).id
                return reply.SerializeToString() + delimited(_REPLY_FIELD, _FINAL)

        return pipelined(core, messages, answer)

    handlers = plain_handlers(core, SERVICE, management.ANSWERS)
    handlers |= {"ModelInfer": infer, "ModelStreamInfer": infer_stream}
    return methods_of(SERVICE, handlers, public=("ServerLive", "ServerReady"))
