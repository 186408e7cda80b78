"""Starting, stopping, and workers."""

import os
import queue
import signal
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from grpc_health.v1 import health_pb2

from ranvier.client import Client
from ranvier_proto.inference import inference_pb2
from serving import RANVIER, Server, eventually, ranvier_after
from tiny_models import ROW, SECOND, pricer, put, spinner
from wire import failure, infer_request, rows_request, stubs

Health = health_pb2.HealthCheckResponse


@pytest.fixture
def folder(tmp_path):
    put(tmp_path / "pricer.onnx", pricer())
    put(tmp_path / "spinner.onnx", spinner())
    return tmp_path


def refusal(*arguments, ranvier=RANVIER):
    command = [ranvier, "serve", "--port", "0", "--http-port", "0", *map(str, arguments)]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (ended.returncode, "Traceback" in ended.stderr) == (2, False), ended.stderr
    return " ".join(ended.stderr.split())


def workers(server):
    return [line["worker"] for line in server.logged("is serving")]


def test_it_listens_on_loopback_and_never_shares_a_port_by_accident(server, folder):
    assert server.grpc.startswith("127.0.0.1:")
    assert server.http.startswith("http://127.0.0.1:")
    for flag, address in (("--port", server.grpc), ("--http-port", server.http)):
        assert f"another {flag}" in refusal(folder, flag, address.rpartition(":")[2])


def test_a_port_is_free_again_right_after_a_stop(folder, engine):
    with Server(folder, "--engine", engine) as first:
        api = stubs(first.grpc)
        api.Predict(rows_request("pricer", ROW))
        first.request("GET", "/v2")
    ports = [address.rpartition(":")[2] for address in (first.grpc, first.http)]
    options = ("--engine", engine, "--port", ports[0], "--workers", 2)
    with Server(folder, "--http-port", ports[1], *options) as second:
        assert stubs(second.grpc).Predict(rows_request("pricer", ROW)).rows
        assert "another --port" in refusal(folder, *options)


def test_a_mistake_at_the_start_is_one_message(folder):
    assert "No such file" in refusal(folder / "absent.onnx")
    assert "--tls-key" in refusal(folder, "--tls-cert", "any.pem")
    assert "grpcio or fast" in refusal(folder, "--engine", "quick")
    junk = put(folder / "junk.onnx", b"junk")
    for count in (1, 2):
        assert refusal(junk, "--workers", count).count("damaged") == 1


@pytest.mark.parametrize("count", [1, 2])
def test_on_sigterm_readiness_falls_first_and_running_calls_finish(folder, count, engine):
    with Server(folder, "--engine", engine, "--drain-seconds", 2, "--workers", count) as server:
        api, requests = stubs(server.grpc), queue.SimpleQueue()
        health = api.Watch(health_pb2.HealthCheckRequest())
        idle_stream = api.PredictStream(iter(requests.get, None))
        assert next(health).status == Health.SERVING
        running = api.ModelInfer.future(infer_request("spinner", turns=np.int64([3 * SECOND])))
        eventually(lambda: server.metric("queue_bytes"))
        server.process.send_signal(signal.SIGTERM)
        assert next(health).status == Health.NOT_SERVING
        assert api.Predict(rows_request("pricer", ROW)).rows
        assert server.request("GET", "/v2/health/live")[0] == 200
        eventually(lambda: server.request("GET", "/v2/health/ready")[0] == 503)
        assert running.result().outputs
        assert failure(next, idle_stream)[0] == "UNAVAILABLE"
        requests.put(None)
        assert server.process.wait(60) == 0


def test_a_run_that_outlasts_the_grace_does_not_keep_the_server_alive(folder, engine):
    with Server(folder, "--engine", engine, "--grace-seconds", 0) as server:
        request = infer_request("spinner", turns=np.int64([1000 * SECOND]))
        call = stubs(server.grpc).ModelInfer.future(request)
        eventually(lambda: server.metric("queue_bytes"))
    assert call.exception()


def test_workers_share_the_ports_and_the_metrics_and_the_dead_are_replaced(folder, engine):
    with Server(folder, "--engine", engine, "--workers", 2, "--allow-load") as server:

        def call_each_worker(call):
            return [call(stubs(server.grpc)) for _ in range(24)]

        call_each_worker(lambda api: api.Predict(rows_request("pricer", ROW)))
        assert (server.metric("workers"), server.metric("calls_total", code="OK")) == (2, 24)
        assert server.request("POST", "/v2/repository/models/spinner/unload")[0] == 200
        os.kill(workers(server)[0], signal.SIGKILL)
        eventually(lambda: len(workers(server)) == 3)
        asked = inference_pb2.ModelReadyRequest(name="spinner")
        assert not any(call_each_worker(lambda api: api.ModelReady(asked).ready))
        call_each_worker(lambda api: api.Predict(rows_request("pricer", ROW)))
        assert (server.metric("workers"), server.metric("worker_deaths_total")) == (2, 1)
        assert server.metric("calls_total", code="OK") == 48


def test_a_rolling_restart_fails_no_call_and_loses_no_count(folder):
    with Server(folder, "--workers", 2) as server, ThreadPoolExecutor() as pool:
        done, client = threading.Event(), Client(server.grpc)

        def over_grpc():
            assert client.predict("pricer", ROW)["price"] == 102

        def over_http():
            assert server.request("GET", "/v2/health/ready")[0] == 200
            assert server.request("POST", "/v1/models/pricer/predict", {"rows": [ROW]})[0] == 200

        def repeat(call):
            return sum(call() is None for _ in iter(lambda: done.wait(0.002), True))

        callers = [pool.submit(repeat, call) for call in (over_grpc, over_http)]
        try:
            server.process.send_signal(signal.SIGHUP)
            eventually(lambda: server.logged("every worker has been restarted"))
        finally:
            done.set()
        assert server.metric("calls_total", code="OK") == sum(c.result() for c in callers)
        assert len(set(workers(server))) == 4


def test_workers_end_with_their_supervisor(folder):
    server = Server(folder, "--workers", 2)
    server.process.kill()
    server.stop()
    host, port = server.grpc.split(":")
    with socket.socket() as probe:
        assert probe.connect_ex((host, int(port)))


def test_serving_needs_nothing_that_only_training_does(folder):
    """As in the image, which installs requirements/serve.txt alone."""
    absent = ["onnx", "pyarrow", "scipy", "threadpoolctl", "python_calamine", "opentelemetry"]
    absent += ["h2corn"]
    script = ranvier_after(f"import sys; sys.modules.update(dict.fromkeys({absent}))", folder)
    assert "extra `fast`" in refusal(folder, "--engine", "fast", ranvier=script)
    with Server(folder, ranvier=script) as server:
        assert server.request("POST", "/v1/models/pricer/predict", {"rows": [ROW]})[0] == 200
        assert server.metric("calls_total") == 1
