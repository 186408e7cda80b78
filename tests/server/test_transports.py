"""What every engine must do with gRPC itself, and under stress.

Tokens, TLS, workers, draining and queues are tested on every engine too, in the files for those.
"""

import queue
import re
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import grpc
import numpy as np
import pytest

from serving import Server, eventually, ranvier_after
from tiny_models import ROW, SECOND, identity, pricer, put, spinner
from wire import failure, first_output, infer_request, rows_request, stubs

PRICE = rows_request("pricer", ROW)
QUICK = infer_request("spinner", turns=np.int64([1]))
RESETS = "h2corn closes a connection on which over 200 calls are reset in 10 s"
STALL = "import signal, time; signal.signal(signal.SIGUSR2, lambda *_: time.sleep(1))"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transports")
    for name, model in {"pricer": pricer(), "spinner": spinner(), "echo": identity()}.items():
        put(folder / f"{name}.onnx", model)
    return folder


@pytest.fixture(scope="module")
def server(folder, engine):
    """SIGUSR2 holds up its event loop for a second."""
    options = ("--engine", engine, "--max-message-mib", 4, "--max-runs", 1, "--grace-seconds", 0)
    with Server(folder, *options, ranvier=ranvier_after(STALL, folder)) as running:
        yield running


@pytest.fixture
def api(server):
    with (api := stubs(server.grpc)).channel:
        yield api


@pytest.fixture(scope="module")
def stuck(server):
    """From here on, calls to `spinner` wait for ever."""
    call = stubs(server.grpc).ModelInfer.future(
        infer_request("spinner", turns=np.int64([1000 * SECOND]))
    )
    eventually(lambda: server.metric("queue_seconds_count", model="spinner"))
    yield
    call.cancel()


@contextmanager
def healthy_calls(api, count=1):
    """Streams that must outlive whatever the block does to their connection."""
    requests = [queue.SimpleQueue() for _ in range(count)]
    streams = [api.PredictStream(iter(each.get, None)) for each in requests]

    def ask():
        for each, stream in zip(requests, streams, strict=True):
            each.put(PRICE)
            assert next(stream).rows[0]["price"] == 102

    try:
        ask()
        yield
        ask()
    finally:
        for each in requests:
            each.put(None)


def peak_mib(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1024


@pytest.mark.parametrize("compression", list(grpc.Compression))
def test_messages_of_any_size_arrive_whole_alone_and_on_a_stream(api, compression):
    random = np.random.default_rng(0)
    arrays = [random.random((rows, 2), np.float32) for rows in (1, 2000, 0, 300_000, 1, 8185)]
    requests = [infer_request("echo", x=array) for array in arrays]
    streamed = api.ModelStreamInfer(iter(requests), compression=compression)
    for array, request, reply in zip(arrays, requests, streamed, strict=True):
        alone = api.ModelInfer(request, compression=compression)
        np.testing.assert_array_equal(first_output(alone), array)
        np.testing.assert_array_equal(first_output(reply.infer_response), array)


def test_a_long_stream_is_answered_in_order_past_its_failures(api):
    models = ["absent" if index % 7 == 3 else "pricer" for index in range(1000)]
    requests = (rows_request(model, ROW, id=str(index)) for index, model in enumerate(models))
    replies = [(reply.id, reply.status.code) for reply in api.PredictStream(requests)]
    assert replies == [(str(index), 5 * (model == "absent")) for index, model in enumerate(models)]
    assert list(api.PredictStream(iter(()))) == []


def test_errors_keep_their_code_and_every_character(api):
    code, message = failure(api.Predict, rows_request("größe %41 \U0001f427", ROW))
    assert (code, "'größe %41 \U0001f427'" in message) == ("NOT_FOUND", True)
    assert failure(api.Predict, b"\xff")[0] == "INVALID_ARGUMENT"
    assert failure(api.channel.unary_unary("/no.Such/Method"), b"")[0] == "UNIMPLEMENTED"
    without_message = api.channel.stream_unary("/ranvier.v1.PredictionService/Predict")
    code, _ = failure(without_message, iter(()), timeout=0.3)
    assert code in ("INVALID_ARGUMENT", "DEADLINE_EXCEEDED")  # grpcio leaves it unanswered.
    ends_at_errors = [("triton_grpc_error", "true")]
    requests = iter([infer_request("echo", x=np.float32([[1, 2]])), infer_request("absent")])
    stream = api.ModelStreamInfer(requests, metadata=ends_at_errors)
    assert next(stream).infer_response.outputs
    assert failure(next, stream)[0] == "NOT_FOUND"


@pytest.mark.parametrize("compression", [grpc.Compression.NoCompression, grpc.Compression.Gzip])
def test_a_message_far_over_the_limit_is_refused_without_being_held(server, api, compression):
    before, huge = peak_mib(server), bytes(300 * 10**6 // (1 + bool(compression)))
    assert failure(api.ModelInfer, huge, compression=compression)[0] == "RESOURCE_EXHAUSTED"
    assert peak_mib(server) - before < 40
    assert api.Predict(PRICE).rows


def test_a_client_that_reads_no_replies_is_held_back(server, api):
    before, sent = peak_mib(server), []
    request = infer_request("echo", x=np.zeros((2**17, 2), np.float32)).SerializeToString()
    stream = api.ModelStreamInfer(sent.append(1) or request for _ in range(300))
    while len(sent) != (time.sleep(0.3) or len(sent)):
        pass
    stream.cancel()
    assert len(sent) < 150
    assert peak_mib(server) - before < 150


@pytest.mark.parametrize("count", [150, 250])
def test_calls_that_expire_while_the_loop_is_busy_harm_no_other_and_leave_nothing(
    server, api, count, fails_on_fast
):
    if count > 200:
        fails_on_fast(RESETS)
    with healthy_calls(api, 10):
        server.process.send_signal(signal.SIGUSR2)
        calls = [api.Predict.future(PRICE, timeout=0.3) for _ in range(count)]
        assert "DEADLINE_EXCEEDED" in {call.code().name for call in calls}
    eventually(lambda: server.metric("queue_bytes", model="pricer") == 0)


def test_old_connections_are_closed_and_their_calls_finish(folder, engine):
    with Server(folder, "--engine", engine, "--max-connection-seconds", 0.5) as server:
        api, states = stubs(server.grpc), []
        with api.channel, healthy_calls(api):
            api.channel.subscribe(states.append)
            eventually(lambda: grpc.ChannelConnectivity.IDLE in states)
            api.channel.unsubscribe(states.append)
            assert api.Predict(PRICE).rows


def test_clients_that_have_gone_silent_do_not_keep_the_server_alive(folder, engine):
    preface = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + bytes([0, 0, 0, 4, 0, 0, 0, 0, 0])
    request = infer_request("echo", x=np.zeros((2**20, 2), np.float32))
    with Server(folder, "--engine", engine, "--grace-seconds", 0.3) as server:
        unread = stubs(server.grpc).ModelStreamInfer(iter([request] * 4))
        eventually(lambda: server.metric("calls_total") > 1)
        with socket.create_connection(tuple(server.grpc.split(":"))) as silent:
            silent.sendall(preface)
            assert silent.recv(1)
            server.process.terminate()
            assert server.process.wait(15) == 0
    unread.cancel()


def test_a_worker_that_stops_beside_another_fails_a_few_calls_at_most(folder, engine):
    callers, done = 8, threading.Event()
    with Server(folder, "--engine", engine, "--workers", 2) as server:

        def call_without_retries():
            api = stubs(server.grpc)
            with api.channel:
                # Otherwise one refused connection would fail every call until the next attempt.
                send = partial(api.Predict.future, PRICE, 30, wait_for_ready=True)
                calls = iter(lambda: done.wait(0.005) or send(), True)
                return [call.code().name for call in calls]

        with ThreadPoolExecutor(callers) as pool:
            running = [pool.submit(call_without_retries) for _ in range(callers)]
            try:
                eventually(lambda: server.metric("calls_total") > 50)
                server.process.send_signal(signal.SIGHUP)
                eventually(lambda: server.logged("every worker has been restarted"))
            finally:
                done.set()
    failures = [code for each in running for code in each.result() if code != "OK"]
    assert set(failures) <= {"UNAVAILABLE", "CANCELLED"}
    assert len(failures) <= callers


def test_400_timeouts_a_second_harm_no_other_call_on_the_connection(api, stuck, fails_on_fast):
    fails_on_fast(f"{RESETS}, as these are if the server is too slow to end them first", False)
    with healthy_calls(api):
        calls = [time.sleep(1 / 400) or api.ModelInfer.future(QUICK, 0.05) for _ in range(400)]
        assert {call.code().name for call in calls} == {"DEADLINE_EXCEEDED"}


def test_400_cancellations_harm_no_other_call_on_the_connection(server, api, stuck, fails_on_fast):
    fails_on_fast(RESETS)
    with healthy_calls(api):
        for _ in range(2):
            calls = [api.ModelInfer.future(QUICK) for _ in range(200)]
            eventually(lambda: server.metric("queue_rows") == 200)
            assert all(call.cancel() for call in calls)
            eventually(lambda: server.metric("queue_rows") == 0)


def test_after_4000_calls_time_out_at_once_the_channel_still_answers(server, api, stuck):
    deadline = time.monotonic() + 1
    calls = [api.ModelInfer.future(QUICK, deadline - time.monotonic()) for _ in range(4000)]
    assert all(call.exception() for call in calls)
    eventually(lambda: not api.Predict.future(PRICE, timeout=10).exception())
    eventually(lambda: server.metric("queue_rows") == 0)
