"""The Open Inference Protocol's REST bodies: JSON, with Triton's binary tensors after it."""

from typing import Any

import orjson

from ranvier_proto.errors import RanvierError
from ranvier_server.codecs.guards import member, read_json
from ranvier_server.codecs.infer import Tensors, tensor_work, timeout_of
from ranvier_server.codecs.tensors import Data, read_tensor, to_json, to_raw
from ranvier_server.running.graph import DATATYPES, DTYPES
from ranvier_server.running.version import Version, Work

# The JSON, then the binary tensors if any were asked for.
Reply = tuple[bytes, list[bytes]]


def decode(content: bytes, json_bytes: int | None, max_rows: int, version: Version) -> Work[Reply]:
    """`json_bytes` is the header Inference-Header-Content-Length."""
    if json_bytes is None:
        json_bytes = len(content)
    if json_bytes > len(content):
        raise RanvierError("Inference-Header-Content-Length is longer than the body")
    binary = memoryview(content)[json_bytes:]
    is_bare = not json_bytes and bool(content)
    body = (
        _bare_request(version, len(binary))
        if is_bare
        else read_json(content[:json_bytes], max_rows, lists_are_rows=False)
    )
    parameters, request_id = member(body, "parameters", dict, {}), member(body, "id", str, "")
    options = {
        member(output, "name", str): member(output, "parameters", dict, {})
        for output in member(body, "outputs", list, [])
    }
    all_binary = member(parameters, "binary_data_output", bool, False)
    is_binary = {
        name: member(each, "binary_data", bool, all_binary) for name, each in options.items()
    }
    wanted = {name: each.get("classification", 0) for name, each in options.items()}
    tensors = _read_tensors(
        member(body, "inputs", list), binary, version.graph.max_batch_rows and max_rows
    )

    def write(outputs: Tensors) -> Reply:
        described: list[dict[str, Any]] = []
        raw = []
        for name, array in outputs.items():
            entry = {"name": name, "datatype": DATATYPES[array.dtype], "shape": array.shape}
            if is_binary.get(name, all_binary):
                raw.append(to_raw(array))
                described.append(entry | {"parameters": {"binary_data_size": len(raw[-1])}})
            else:
                described.append(entry | {"data": to_json(array)})
        reply = {
            "model_name": version.model,
            "model_version": version.number,
            "id": request_id,
            "parameters": {"sha256": version.sha256},
            "outputs": described,
        }
        return orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY), raw

    work = tensor_work(version, tensors, wanted, parameters, max_rows, write)
    work.timeout = timeout_of(parameters)
    return work


def _read_tensors(inputs: list[Any], binary: memoryview, max_rows: int) -> Tensors:
    tensors = {}
    for tensor in inputs:
        name = member(tensor, "name", str)
        try:
            datatype, shape = member(tensor, "datatype", str), member(tensor, "shape", list)
            if name in tensors or set(map(type, shape)) - {int}:
                raise RanvierError("it must be sent once, with a shape of whole numbers")
            data: Data
            if "binary_data_size" in (parameters := member(tensor, "parameters", dict, {})):
                size = member(parameters, "binary_data_size", int)
                if not 0 <= size <= len(binary):
                    raise RanvierError(f"binary_data_size is {size}; {len(binary)} bytes are left")
                data, binary = binary[:size], binary[size:]
            else:
                data = member(tensor, "data", list)
        except RanvierError as error:
            raise RanvierError(f"in tensor {name!r}, {error}") from error
        tensors[name] = read_tensor(name, datatype, shape, data, max_rows)
    if binary:
        raise RanvierError(f"the body ends with {len(binary)} bytes that belong to no tensor")
    return tensors


def _bare_request(version: Version, size: int) -> dict[str, Any]:
    """A body that is nothing but the model's one tensor, as a batch of one."""
    specs = list(version.graph.inputs.values())
    shape = list(specs[0].shape) if len(specs) == 1 else [-1, -1, -1]
    if version.graph.max_batch_rows:
        shape[0] = 1
    if shape.count(-1) > 1 or 0 in shape or specs[0].datatype == "BYTES":
        raise RanvierError("a bare tensor needs a model with one numeric input and one free size")
    free = size // DTYPES[specs[0].datatype].itemsize
    for stated in shape:
        free //= abs(stated)
    tensor = {
        "name": specs[0].name,
        "datatype": specs[0].datatype,
        "shape": [free if stated == -1 else stated for stated in shape],
        "parameters": {"binary_data_size": size},
    }
    return {"inputs": [tensor], "parameters": {"binary_data_output": True}}
