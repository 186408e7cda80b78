"""Run by test_other_clients.py, in kserve's own environment. Prints what its clients got."""

import asyncio
import json
import sys

import numpy as np
from kserve import InferenceGRPCClient, InferenceRESTClient, InferInput, InferRequest, RESTConfig


def requests():
    for binary in (True, False):
        packed = InferInput("input", [1, 2], "FP32")
        packed.set_data_from_numpy(np.float32([[2, 1]]), binary_data=binary)
        yield InferRequest("pricer", [packed])
    size, colour = (
        InferInput("size", [1], "FP64", [2.0]),
        InferInput("colour", [1], "BYTES", ["green"]),
    )
    yield InferRequest("pricer", [size, colour])


async def main(address, url):
    grpc, rest = InferenceGRPCClient(address), InferenceRESTClient(RESTConfig(protocol="v2"))
    health = [
        await grpc.is_server_live(),
        await grpc.is_server_ready(),
        await grpc.is_model_ready("pricer"),
        await rest.is_server_live(url),
        await rest.is_server_ready(url),
        await rest.is_model_ready(url, "pricer"),
    ]
    replies = [await grpc.infer(request) for request in requests()]
    replies += [await rest.infer(url, request, model_name="pricer") for request in requests()]
    prices = [reply.outputs[0].as_numpy().item() for reply in replies]
    print(json.dumps({"health": health, "prices": prices}))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
