"""`inference.GRPCInferenceService`."""

from collections.abc import AsyncIterable, AsyncIterator
from typing import Any

from ranvier_proto.inference import inference_pb2 as pb
from ranvier_server.codecs.infer_proto import read_request
from ranvier_server.core import Core
from ranvier_server.faults import report
from ranvier_server.services import management
from ranvier_server.services.methods import (
    Method,
    caller_of,
    methods_of,
    parse,
    pipelined,
    plain_handlers,
)

SERVICE = pb.DESCRIPTOR.services_by_name["GRPCInferenceService"]


def methods(core: Core) -> list[Method]:
    dispatcher, max_rows = core.dispatcher, core.settings.max_rows

    async def infer(content: bytes, context: Any) -> bytes:
        request = read_request(
            await parse(core, pb.ModelInferRequest, content), len(content), max_rows
        )
        return (await dispatcher.answer(request, caller_of(context))).SerializeToString()

    def infer_stream(messages: AsyncIterable[bytes], context: Any) -> AsyncIterator[bytes]:
        caller = caller_of(context)
        errors_end_stream = dict(context.invocation_metadata()).get("triton_grpc_error") == "true"

        async def answer(content: bytes) -> bytes:
            message, reply = pb.ModelInferRequest(), pb.ModelStreamInferResponse()
            try:
                message = await parse(core, pb.ModelInferRequest, content)
                request = read_request(message, len(content), max_rows)
                reply.infer_response.CopyFrom(await dispatcher.answer(request, caller))
            except Exception as error:
                if errors_end_stream:
                    raise
                reply.error_message, reply.infer_response.id = report(error).message, message.id
            reply.infer_response.parameters["triton_final_response"].bool_param = True
            return reply.SerializeToString()

        return pipelined(core, messages, answer)

    handlers = plain_handlers(core, SERVICE, management.ANSWERS)
    handlers |= {"ModelInfer": infer, "ModelStreamInfer": infer_stream}
    return methods_of(SERVICE, handlers, public=("ServerLive", "ServerReady"))
