"""Metrics, drift, logs and traces."""

import json
import logging
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc

from ranvier.client import Client
from ranvier_server.faults import report
from ranvier_server.observe.logs import start_logging
from serving import Server
from tiny_models import ROW, pricer, put
from wire import failure, infer_request, rows_request, stubs

SECRET = "s3cr3t"


@pytest.fixture
def model(tmp_path):
    return put(tmp_path / "pricer.onnx", pricer())


def test_calls_are_counted_and_callers_reach_neither_labels_nor_logs(model):
    with Server(model) as server:
        api = stubs(server.grpc)
        api.Predict(rows_request("pricer", ROW, ROW | {"colour": SECRET, SECRET: 1}, id=SECRET))
        failure(api.Predict, rows_request("pricer", ROW | {"size": SECRET}))
        failure(api.Predict, rows_request(SECRET, ROW))
        failure(api.Predict, rows_request("pricer", ROW, version=SECRET))
        failure(api.channel.unary_unary(f"/{SECRET}/{SECRET}"), b"")
        assert server.request("GET", f"/{SECRET}")[0] == 404
        served = {"model": "pricer", "version": "1"}
        for code in ("OK", "INVALID_ARGUMENT"):
            assert server.metric("calls_total", code=code, **served) == 1
        assert server.metric("errors_total", code="NOT_FOUND") == 3
        assert server.metric("call_seconds_count", **served) == 1
        assert server.metric("queue_seconds_count", **served) == 1
        assert server.metric("batch_rows_sum", **served) == 2
        assert SECRET.encode() not in server.request("GET", "/metrics")[1]
    assert SECRET not in json.dumps(server.logs)
    assert all({"time", "level", "message"} <= line.keys() for line in server.logs)


def test_our_own_fault_is_logged_without_its_text(capsys, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logging, "captureWarnings", lambda _: None)
    start_logging("json")
    try:
        {}[SECRET]
    except KeyError as error:
        told = report(error)
    line = json.loads(capsys.readouterr().err)
    assert (told.code, line["traceback"][-8:]) == (grpc.StatusCode.INTERNAL, "KeyError")
    assert SECRET not in told.message + json.dumps(line)


def test_drift_follows_recent_traffic_column_by_column(model):
    random = np.random.default_rng(0)
    with Server(model) as server, Client(server.grpc) as client:

        def figure(name, column):
            return server.metric(f"column_{name}", model="pricer", column=column)

        def send(low, colours):
            for _ in range(11):
                sizes = random.uniform(low, 10, 200)
                client.predict("pricer", {"size": sizes, "colour": colours * 50})

        send(0, ["red", "green"] * 2)
        assert 0 < figure("drift", "size") < 0.05
        assert figure("drift", "colour") < 0.05
        send(6, ["red", "green"] * 2)
        assert figure("drift", "size") > 0.25 > figure("drift", "colour")
        send(0, ["red", "blue", "blue", None])
        assert figure("drift", "size") < 0.25 < figure("drift", "colour")
        assert figure("unseen_ratio", "colour") == pytest.approx(0.5)
        assert figure("blank_ratio", "colour") == pytest.approx(0.25)
        odd = np.float32([[np.nan, 1e30]] * 3000)
        for _ in range(8):
            stubs(server.grpc).ModelInfer(infer_request("pricer", input=odd))
        assert (figure("blank_ratio", "size"), figure("unseen_ratio", "colour")) == (1, 1)


class Collector(trace_service_pb2_grpc.TraceServiceServicer):
    def __init__(self):
        self.spans = []

    def Export(self, request, context):  # noqa: N802
        for resource in request.resource_spans:
            self.spans += [span for scope in resource.scope_spans for span in scope.spans]
        return trace_service_pb2.ExportTraceServiceResponse()


def test_traces_continue_the_callers_and_hold_no_values(model):
    collector, receiver = Collector(), grpc.server(ThreadPoolExecutor(1))
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(collector, receiver)
    port = receiver.add_insecure_port("127.0.0.1:0")
    receiver.start()
    parent = {"traceparent": f"00-{'ab' * 16}-{'cd' * 8}-01"}
    endpoint = {"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"http://127.0.0.1:{port}"}
    try:
        with Server(model, "--trace", env=endpoint) as server:
            server.request("POST", "/v1/models/pricer/predict", {"rows": [ROW]}, parent)
            bad = rows_request("pricer", ROW | {"size": SECRET})
            failure(stubs(server.grpc).Predict, bad, metadata=list(parent.items()))
    finally:
        receiver.stop(0)
    assert [span.status.message for span in collector.spans] == ["", "INVALID_ARGUMENT"]
    assert {(s.name, s.trace_id.hex()) for s in collector.spans} == {("predict pricer", "ab" * 16)}
    assert SECRET not in str(collector.spans)
