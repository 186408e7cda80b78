"""`inference.ModelInferRequest` to work, and outputs to the bytes of a `ModelInferResponse`.

A request's id and raw tensors are passed beside its message, which `infer_repeats` shares.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

from ranvier_proto.errors import RanvierError
from ranvier_proto.inference.inference_pb2 import (
    InferParameter,
    ModelInferRequest,
    ModelInferResponse,
)
from ranvier_server.codecs.infer import Tensors, tensor_work, timeout_of
from ranvier_server.codecs.tensors import TYPED_FIELDS, read_tensor, to_raw, to_typed
from ranvier_server.running.dispatcher import SHORT_ARRAYS, SHORT_CELLS, Request
from ranvier_server.running.graph import DATATYPES
from ranvier_server.running.version import Version, Work


def read_request(
    message: ModelInferRequest, raw: list[bytes], request_id: str, size: int, max_rows: int
) -> Request[bytes]:
    is_quick = size > SHORT_CELLS and raw and is_plain(message)
    return Request(
        message.model_name,
        message.model_version,
        partial(decode, message, raw, request_id, max_rows),
        size,
        SHORT_ARRAYS if is_quick else SHORT_CELLS,
        timeout_in(message),
    )


def is_plain(message: ModelInferRequest) -> bool:
    """Numbers in raw bytes are not even copied, but text and classes are handled one by one."""
    has_text = any(tensor.datatype == "BYTES" for tensor in message.inputs)
    return not has_text and not any(output.parameters for output in message.outputs)


def timeout_in(message: ModelInferRequest) -> float:
    return timeout_of(_plain(message.parameters))


def decode(
    message: ModelInferRequest, raw: list[bytes], request_id: str, max_rows: int, version: Version
) -> Work[bytes]:
    wanted = {
        output.name: _plain(output.parameters).get("classification", 0)
        for output in message.outputs
    }
    tensors = _read_tensors(message, raw, version.graph.max_batch_rows and max_rows)
    write = partial(_write_reply, version, request_id, bool(raw))
    return tensor_work(version, tensors, wanted, _plain(message.parameters), max_rows, write)


def _plain(parameters: Mapping[str, InferParameter]) -> dict[str, Any]:
    if not parameters:
        return {}
    kinds = {name: parameters[name].WhichOneof("parameter_choice") for name in parameters}
    return {name: getattr(parameters[name], kind) for name, kind in kinds.items() if kind}


def _read_tensors(message: ModelInferRequest, raw: list[bytes], max_rows: int) -> Tensors:
    inputs = message.inputs
    if raw and len(raw) != len(inputs):
        names = [tensor.name for tensor in inputs[:12]]
        raise RanvierError(f"raw_input_contents has {len(raw)} entries for the tensors {names}")
    tensors = {}
    for index, tensor in enumerate(inputs):
        name = tensor.name
        if name in tensors:
            raise RanvierError(f"tensor {name!r} is sent twice")
        if raw and tensor.HasField("contents") and tensor.contents.ByteSize():
            raise RanvierError(f"tensor {name!r} has `contents` beside raw_input_contents")
        data = raw[index] if raw else tensor.contents
        tensors[name] = read_tensor(name, tensor.datatype, tensor.shape[:17], data, max_rows)
    return tensors


def reply_from(version: Version) -> ModelInferResponse:
    reply = ModelInferResponse(model_name=version.model, model_version=version.number)
    reply.parameters["sha256"].string_param = version.sha256
    return reply


def describe_outputs(reply: ModelInferResponse, tensors: Tensors) -> None:
    for name, array in tensors.items():
        reply.outputs.add(name=name, datatype=DATATYPES[array.dtype], shape=array.shape)


def _write_reply(version: Version, request_id: str, is_raw: bool, tensors: Tensors) -> bytes:
    reply = reply_from(version)
    reply.id = request_id
    describe_outputs(reply, tensors)
    if is_raw or any(output.datatype not in TYPED_FIELDS for output in reply.outputs):
        reply.raw_output_contents.extend(map(to_raw, tensors.values()))
    else:
        for output, array in zip(reply.outputs, tensors.values(), strict=True):
            getattr(output.contents, TYPED_FIELDS[output.datatype]).extend(to_typed(array))
    return reply.SerializeToString()
