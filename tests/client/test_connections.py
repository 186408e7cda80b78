"""Retries, and the spread of calls over replicas and workers."""

import asyncio
import os
import signal
import socket
import threading

import pytest

from ranvier.client import AsyncClient, CallError, Client
from ranvier_proto.errors import RanvierError
from serving import Server, eventually
from tiny_models import ROW, pricer, put


@pytest.fixture
def dead_address():
    """Held, so that nothing else can take the port, and not listening."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def test_calls_take_turns_among_listed_replicas(server, other):
    with Client([server.grpc, other.grpc]) as client:
        prices = [client.predict("pricer", ROW)["price"].item() for _ in range(16)]
    assert sorted(prices) == [102] * 8 + [104] * 8


def test_calls_reach_every_address_of_one_name(server, other):
    with Client(f"ipv4:{server.grpc},{other.grpc}", connections=1) as client:
        eventually(lambda: len({client.predict("pricer", ROW).sha256 for _ in range(2)}) == 2, 10)


def test_a_dead_replica_costs_no_call(server, dead_address, together):
    for _ in range(3):
        answers = together([dead_address, server.grpc], [("pricer", ROW)] * 10)
        assert [answer["price"] for answer in answers] == [102] * 10


def test_connections_reach_every_worker(tmp_path):
    """Workers that never look at the files again tell themselves apart by what they loaded."""
    file = put(tmp_path / "pricer.onnx", pricer())
    with Server(file, "--workers", 2, "--poll-seconds", 0) as server:
        put(file, pricer(2))
        os.kill(server.logged("is serving")[0]["worker"], signal.SIGKILL)
        with Client(server.grpc, connections=24) as client:
            eventually(
                lambda: server.metric("worker_deaths_total") and server.metric("workers") == 2
            )
            prices = {client.predict("pricer", ROW)["price"].item() for _ in range(24)}
    assert prices == {102, 104}


def test_calls_that_a_full_queue_refused_are_sent_again(other, together):
    refused = other.metric("calls_total", code="UNAVAILABLE")
    calls = [("pricer", ROW | {"size": n, f"extra {n}": 0}) for n in range(12)]
    answers = together(other.grpc, calls)
    assert other.metric("calls_total", code="UNAVAILABLE") > refused
    assert [answer["price"] for answer in answers] == list(range(100, 124, 2))


def test_a_model_that_comes_back_within_the_pauses_costs_no_call(server, together):
    path = "/v2/repository/models/flagged"
    assert server.request("POST", f"{path}/unload")[0] == 200
    threading.Timer(0.1, server.request, ["POST", f"{path}/load"]).start()
    answers = together(server.grpc, [("flagged", {"size": 2, "colour": "true"})] * 20)
    assert [answer["price"] for answer in answers] == [102] * 20


def test_an_absent_server_is_named_once_no_attempt_fits_the_timeout(dead_address, together):
    for error in together(dead_address, [("pricer", ROW)] * 3, timeout=0.7):
        assert error.code.name == "UNAVAILABLE"
        assert dead_address in str(error)


def test_a_refusal_is_not_repeated(server):
    before = server.metric("errors_total", code="NOT_FOUND")
    with Client(server.grpc) as client, pytest.raises(CallError, match="did you mean 'pricer'"):
        client.predict("prizer", ROW)
    assert server.metric("errors_total", code="NOT_FOUND") == before + 1


def test_an_asyncio_client_can_be_made_before_its_loop_and_keeps_to_it(server):
    client = AsyncClient(server.grpc)

    async def call():
        async with client:
            return await client.predict("pricer", ROW), await client.describe("pricer")

    answer, described = asyncio.run(call())
    assert answer.sha256 == described.sha256
    with pytest.raises(RanvierError, match="one event loop"):
        asyncio.run(client.predict("pricer", ROW))


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"address": "http://localhost:8000"}, "HOST:PORT"),
        ({"address": []}, "one address"),
        ({"connections": 0}, "one connection"),
        ({"token": "a\nb"}, "one line"),
        ({"ca": "absent.pem"}, "absent.pem"),
        ({"cert": __file__}, "both"),
    ],
)
def test_a_bad_argument_is_named(options, named):
    with pytest.raises(RanvierError, match=named):
        Client(**options)
