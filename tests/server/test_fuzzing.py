"""Malformed requests get an answer or a refusal, never INTERNAL or a crash."""

import http.client
import random
from collections import Counter
from contextlib import closing

import numpy as np
import pytest

from fuzzing import malformed, seeds
from ranvier_proto.inference import inference_pb2
from ranvier_server.running.graph import DTYPES
from tiny_models import ROW


def outcome(call):
    return call.code().name


def test_damaged_requests_on_every_way_in(server, api):
    outcomes = Counter()
    with closing(http.client.HTTPConnection(server.http.removeprefix("http://"))) as connection:
        for way, content in malformed(seeds("sorter", ROW, np.float32([[2, 1]])), 5000):
            if way.startswith("/"):
                connection.request("POST", way, content)
                with connection.getresponse() as response:
                    response.read()
                found = response.status
            else:
                found = outcome(getattr(api, way).future(content))
            assert found in (200, 400, "OK", "INVALID_ARGUMENT", "NOT_FOUND"), (way, content)
            outcomes[found] += 1
    assert min(outcomes[found] for found in (200, 400, "OK", "INVALID_ARGUMENT")) > 100


@pytest.mark.parametrize("datatype", DTYPES)
def test_random_tensors_of_every_type(api, datatype):
    chance, requests = random.Random(0), []
    for _ in range(300):
        shape = chance.choice([[1, 2], [1, 2], [0, 2], [2, 2], [], [2], [-1, 2], [2**62, 4]])
        size = chance.choice([0, 2, 2, 4]) * DTYPES[datatype].itemsize + chance.choice([0, 0, 0, 1])
        request = inference_pb2.ModelInferRequest(model_name=chance.choice([datatype, "sorter"]))
        request.inputs.add(name="x", datatype=datatype, shape=shape)
        request.raw_input_contents.append(bytes(chance.choices([0, 0, 0, 1, 255], k=size)))
        request.outputs.add(name="y").parameters["classification"].int64_param = chance.randint(
            -1, 3
        )
        if request.model_name == "sorter":
            request.inputs[0].name = "size"
            request.inputs.add(name="colour", datatype=datatype, shape=shape[-1:])
            request.inputs[0].shape[:] = shape[-1:]
            request.raw_input_contents.append(request.raw_input_contents[0])
            request.outputs[0].name = "probabilities"
        requests.append(request)
    errors = [reply.error_message for reply in api.ModelStreamInfer(iter(requests))]
    assert len(errors) == 300
    assert not [error for error in errors if "fault in the server" in error]


def test_random_bytes_on_every_method(api):
    chance = random.Random(0)
    for name, method in vars(api).items():
        if name not in ("channel", "Watch") and "Stream" not in name:
            for _ in range(20):
                found = outcome(method.future(chance.randbytes(chance.randint(0, 6))))
                assert found in ("OK", "INVALID_ARGUMENT", "NOT_FOUND", "PERMISSION_DENIED")
