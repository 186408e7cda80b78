"""Full queues, abandoned calls, and slow neighbours."""

import http.client
import json

import grpc
import numpy as np
import pytest
from grpc_health.v1 import health_pb2

from ranvier_proto.inference import inference_pb2
from serving import Server, eventually
from tiny_models import ROW, SECOND, pricer, put, spinner
from wire import failure, infer_request, rows_request, stubs

QUICK = infer_request("spinner", turns=np.int64([1]))
QUEUE_ROWS = 20


@pytest.fixture(scope="module")
def server(tmp_path_factory, engine):
    folder = tmp_path_factory.mktemp("overload")
    put(folder / "spinner.onnx", spinner())
    put(folder / "pricer.onnx", pricer())
    limits = ("--max-queue-rows", QUEUE_ROWS, "--max-queue-mib", 1, "--max-runs", 1)
    with Server(folder, "--engine", engine, *limits) as running:
        yield running


@pytest.fixture
def api(server):
    return stubs(server.grpc)


@pytest.fixture
def busy(server, api):
    """A long call that is running, so that others to its model have to wait."""
    started = server.metric("queue_seconds_count", model="spinner")
    call = api.ModelInfer.future(infer_request("spinner", turns=np.int64([3 * SECOND // 2])))
    eventually(lambda: server.metric("queue_seconds_count", model="spinner") > started)
    yield call
    call.result()


def waiting(server, rows):
    eventually(lambda: server.metric("queue_rows", model="spinner") == rows)


def test_a_full_queue_refuses_at_once_while_all_else_answers(server, api, busy):
    queued = [api.ModelInfer.future(QUICK) for _ in range(QUEUE_ROWS)]
    waiting(server, QUEUE_ROWS)
    assert failure(api.ModelInfer, QUICK)[0] == "UNAVAILABLE"
    assert server.request("POST", "/v2/models/spinner/infer", {})[0] == 503
    assert (
        api.Check(health_pb2.HealthCheckRequest()).status == health_pb2.HealthCheckResponse.SERVING
    )
    assert server.request("GET", "/v2/health/ready")[0] == 200
    assert api.Predict(rows_request("pricer", ROW)).rows[0]["price"] == 102
    assert not busy.done()
    assert all(call.result().outputs for call in queued)
    assert api.ModelInfer(QUICK).outputs


def test_the_queue_is_bounded_in_bytes_too(server, api, busy):
    large = inference_pb2.ModelInferRequest(id="x" * 600_000)
    large.MergeFrom(QUICK)
    first = api.ModelInfer.future(large)
    waiting(server, 1)
    assert failure(api.ModelInfer, large)[0] == "UNAVAILABLE"
    assert first.result().outputs
    eventually(lambda: server.metric("queue_bytes") == 0)


def test_expired_and_cancelled_calls_leave_the_queue_and_are_never_run(server, api, busy):
    runs = server.metric("batch_rows_count", model="spinner")
    cancelled = api.ModelInfer.future(QUICK)
    connection = http.client.HTTPConnection(server.http.removeprefix("http://"))
    tensor = {"name": "turns", "datatype": "INT64", "shape": [1], "data": [1]}
    connection.request("POST", "/v2/models/spinner/infer", json.dumps({"inputs": [tensor]}))
    waiting(server, 2)
    cancelled.cancel()
    connection.close()
    assert failure(api.ModelInfer, QUICK, timeout=0.05)[0] == "DEADLINE_EXCEEDED"
    limited = inference_pb2.ModelInferRequest(parameters={"timeout": {"int64_param": 1000}})
    limited.MergeFrom(QUICK)
    assert failure(api.ModelInfer, limited)[0] == "DEADLINE_EXCEEDED"
    waiting(server, 0)
    assert not busy.done()
    busy.result()
    api.ModelInfer(QUICK)
    assert server.metric("batch_rows_count", model="spinner") == runs + 2


def test_a_cancelled_stream_takes_its_requests_out_of_the_queue(server, api, busy):
    stream = api.ModelStreamInfer(iter([QUICK] * 5))
    waiting(server, 5)
    stream.cancel()
    waiting(server, 0)
    assert not busy.done()
    with pytest.raises(grpc.RpcError):
        next(stream)
