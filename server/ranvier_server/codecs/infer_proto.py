"""`inference.ModelInferRequest` to work, and outputs to `ModelInferResponse`."""

from collections.abc import Mapping
from typing import Any

from ranvier_proto.errors import RanvierError
from ranvier_proto.inference.inference_pb2 import (
    InferParameter,
    ModelInferRequest,
    ModelInferResponse,
)
from ranvier_server.codecs.infer import Tensors, decode_tensors, timeout_of
from ranvier_server.codecs.tensors import TYPED_FIELDS, read_tensor, to_raw, to_typed
from ranvier_server.running.dispatcher import SHORT_ARRAYS, SHORT_CELLS, Request
from ranvier_server.running.graph import DATATYPES, Arrays
from ranvier_server.running.version import Version, Work


def read_request(
    message: ModelInferRequest, size: int, max_rows: int
) -> Request[ModelInferResponse]:
    parameters = _plain(message.parameters)
    is_raw = bool(message.raw_input_contents)

    def decode(version: Version) -> Work[ModelInferResponse]:
        wanted = {
            output.name: _plain(output.parameters).get("classification", 0)
            for output in message.outputs
        }
        tensors = _read_tensors(message, version.graph.max_batch_rows and max_rows)
        inputs, rows, make_tensors = decode_tensors(version, tensors, wanted, parameters, max_rows)

        def encode(outputs: Arrays) -> ModelInferResponse:
            return _write_reply(version, message.id, make_tensors(outputs), is_raw)

        return Work(inputs, rows, encode)

    timeout = timeout_of(parameters)
    # Numbers in raw bytes are not even copied, but text and classes are handled one by one.
    is_quick = size > SHORT_CELLS and is_raw and not any(o.parameters for o in message.outputs)
    if is_quick and any(tensor.datatype == "BYTES" for tensor in message.inputs):
        is_quick = False
    short_size = SHORT_ARRAYS if is_quick else SHORT_CELLS
    return Request(message.model_name, message.model_version, decode, size, short_size, timeout)


def _plain(parameters: Mapping[str, InferParameter]) -> dict[str, Any]:
    if not parameters:
        return {}
    kinds = {name: parameters[name].WhichOneof("parameter_choice") for name in parameters}
    return {name: getattr(parameters[name], kind) for name, kind in kinds.items() if kind}


def _read_tensors(message: ModelInferRequest, max_rows: int) -> Tensors:
    inputs, raw = message.inputs, message.raw_input_contents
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


def _write_reply(
    version: Version, request_id: str, tensors: Tensors, is_raw: bool
) -> ModelInferResponse:
    reply = ModelInferResponse(
        model_name=version.model, model_version=version.number, id=request_id
    )
    reply.parameters["sha256"].string_param = version.sha256
    is_raw = is_raw or any(DATATYPES[array.dtype] not in TYPED_FIELDS for array in tensors.values())
    for name, array in tensors.items():
        datatype = DATATYPES[array.dtype]
        output = reply.outputs.add(name=name, datatype=datatype, shape=array.shape)
        if is_raw:
            reply.raw_output_contents.append(to_raw(array))
        else:
            getattr(output.contents, TYPED_FIELDS[datatype]).extend(to_typed(array))
    return reply
