"""Bare gRPC calls, without the retries and conversions of `ranvier.Client`."""

from types import SimpleNamespace

import grpc
import numpy as np
import pytest
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health_pb2

from ranvier_proto.inference import inference_pb2
from ranvier_proto.v1 import prediction_pb2
from ranvier_server.running.graph import DATATYPES, DTYPES


def stubs(address, credentials=None):
    """Every method of the server by its bare name, on a connection of its own."""
    options = [("grpc.use_local_subchannel_pool", 1), ("grpc.max_receive_message_length", -1)]
    if credentials:
        channel = grpc.secure_channel(address, credentials, options)
    else:
        channel = grpc.insecure_channel(address, options)
    methods = {"channel": channel}
    for module in (prediction_pb2, inference_pb2, health_pb2):
        for service in module.DESCRIPTOR.services_by_name.values():
            for method in (each for each in service.methods if each.name != "List"):
                sides = (method.client_streaming, method.server_streaming)
                kind = "_".join("stream" if side else "unary" for side in sides)
                methods[method.name] = getattr(channel, kind)(
                    f"/{service.full_name}/{method.name}",
                    lambda m: m if isinstance(m, bytes) else m.SerializeToString(),
                    GetMessageClass(method.output_type).FromString,
                )
    return SimpleNamespace(**methods)


def infer_request(model, version="", **arrays):
    request = inference_pb2.ModelInferRequest(model_name=model, model_version=version)
    for name, array in arrays.items():
        request.inputs.add(name=name, datatype=DATATYPES[array.dtype], shape=array.shape)
        request.raw_input_contents.append(array.tobytes())
    return request


def first_output(reply):
    output = reply.outputs[0]
    array = np.frombuffer(reply.raw_output_contents[0], DTYPES[output.datatype])
    return array.reshape(output.shape)


def rows_request(model, *rows, **fields):
    return prediction_pb2.PredictRequest(model=model, rows=rows, **fields)


def failure(call, *arguments, **options):
    """The name of the status that a call fails with, and its message."""
    with pytest.raises(grpc.RpcError) as caught:
        call(*arguments, **options)
    return caught.value.code().name, caught.value.details()
