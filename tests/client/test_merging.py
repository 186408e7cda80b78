"""Calls that share a message get exactly what they would get alone."""

import asyncio
import random
import signal
import threading
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

from ranvier.client import Answer, AsyncClient, CallError, Client
from ranvier_proto.errors import RanvierError
from ranvier_proto.runtime.predictor import Predictor
from ranvier_proto.runtime.tables import as_columns
from serving import eventually
from tiny_models import ROW, put


def assert_as_if_alone(folder, calls, outcomes):
    predictors = {model: Predictor.open(folder / f"{model}.onnx") for model, *_ in calls}
    for (model, data, *options), outcome in zip(calls, outcomes, strict=True):
        try:
            expected = predictors[model].predict(as_columns(data), **dict(*options))
        except RanvierError as error:
            assert str(outcome) == str(error), data
            continue
        assert isinstance(outcome, Answer), (data, outcome)
        assert (list(outcome), outcome.sha256) == (list(expected), predictors[model].sha256)
        for name, cells in expected.items():
            assert outcome[name].dtype == cells.dtype
            is_close = np.isclose if cells.dtype.kind == "f" else np.equal
            assert len(outcome[name]) == len(cells)
            assert is_close(outcome[name], cells).all(), data


def any_table(chance):
    rows = chance.choice([1, 1, 1, 2, 5, 40])
    sizes = chance.choice([[0.5, 7.25], [1, 2, None], [3.0, 70.0, "2.5"], [1.0] * 30 + ["wide"]])
    table = {
        "size": chance.choices(sizes, k=rows),
        "colour": chance.choices(["red", "green", "green", "blue", None], k=rows),
    }
    as_rows = [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
    numbers = np.arange(rows, dtype=chance.choice(["f4", "f8", "i2"]))
    forms = [
        table,
        as_rows,
        as_rows[0],
        dict(reversed(table.items())),
        {"size": numbers, "colour": np.array(table["colour"], object)},
        pd.DataFrame(table | {"size": numbers}),
        table | {"unused": [[]] * rows},
        {"size": table["size"]},
    ]
    return chance.choice(forms)


@pytest.mark.parametrize("seed", range(3))
def test_each_caller_gets_its_own_answer_or_error(server, folder, together, seed):
    chance = random.Random(seed)
    calls = [
        (chance.choice(["pricer", "sorter"]), any_table(chance), {"strict": chance.random() < 0.2})
        for _ in range(200)
    ]
    outcomes = together(server.grpc, calls)
    assert_as_if_alone(folder, calls, outcomes)
    errors = [outcome for outcome in outcomes if isinstance(outcome, CallError)]
    assert 10 < len(errors) == len(set(map(id, errors))) < 150


def test_concurrent_rows_become_few_requests(server, together):
    before = server.metric("calls_total", model="pricer")
    answers = together(server.grpc, [("pricer", ROW | {"size": n / 32}) for n in range(256)])
    assert [answer["price"].item() for answer in answers] == [100 + n / 32 for n in range(256)]
    assert server.metric("calls_total", model="pricer") - before < 128


def test_one_bad_row_among_many_costs_few_requests(server):
    async def call_all():
        async with AsyncClient(server.grpc) as client:
            rows = (ROW | {"size": "wide" if n == 77 else 1} for n in range(256))
            calls = (client.predict("pricer", row) for row in rows)
            return await asyncio.gather(*calls, return_exceptions=True)

    before = server.metric("calls_total", model="pricer")
    outcomes = asyncio.run(call_all())
    assert "row 1 holds 'wide'" in str(outcomes.pop(77))
    assert {answer["price"].item() for answer in outcomes} == {101}
    # Three batches; the one at fault in fifteen pieces; that piece row by row.
    assert server.metric("calls_total", model="pricer") - before == 3 + 15 + 7


HISTORIES = [
    {"day": [f"2025-0{month}-{day:02}" for day in range(1, 21)], "y": [month * 50.0] * 20}
    for month in range(1, 9)
]


@pytest.mark.parametrize(
    "calls",
    [
        [("forecaster", history) for history in HISTORIES],
        [("dated", {"day": day}) for day in ["01/02/2024", "03/25/2024", "04/05/2024"] * 8],
        [("flagged", {"size": 0, "colour": flag}) for flag in [1, True] * 16],
        [("flagged", {"size": 0, "colour": id}) for id in [1, 2**53 + 1] * 16],
        [("pricer", ROW | {"size": size}, {"explain": True}) for size in range(4)],
    ],
    ids=["histories", "order of day and month", "true and 1", "long ids", "explanations"],
)
def test_one_callers_cells_never_sway_anothers_answer(server, folder, together, calls):
    assert_as_if_alone(folder, calls, together(server.grpc, calls))


def test_a_list_that_grows_while_its_call_waits_shifts_no_answer(server):
    async def call_both():
        growing = {"size": [1], "colour": ["red"]}
        async with AsyncClient(server.grpc) as client:
            calls = asyncio.gather(client.predict("pricer", growing), client.predict("pricer", ROW))
            await asyncio.sleep(0)
            for cells in growing.values():
                cells *= 2
            return await calls

    assert [answer["price"].tolist() for answer in asyncio.run(call_both())] == [[1], [102]]


def test_a_table_that_cannot_be_sent_fails_alone(server, together):
    odd = [ROW | {"colour": "\ud800"}, ROW | {"colour": "x" * 2**21}, []]
    broken, huge, empty, *rest = together(
        server.grpc, [("pricer", row) for row in odd + [ROW] * 30]
    )
    assert "not valid Unicode" in str(broken)
    assert "the table is empty" in str(empty)
    assert huge.code.name == "RESOURCE_EXHAUSTED"
    assert [answer["price"] for answer in rest] == [102] * 30


def test_rows_stop_being_joined_once_a_forecaster_takes_the_name(server, folder):
    calls = [("changing", history) for history in HISTORIES]

    def become(name):
        sha256 = Predictor.open(folder / f"{name}.onnx").sha256
        put(folder / "changing.onnx", (folder / f"{name}.onnx").read_bytes())
        eventually(lambda: server.request("GET", "/v1/models/changing")[1].get("sha256") == sha256)

    async def call_each_in_turn():
        async with AsyncClient(server.grpc) as client:
            for name in ("dated", "forecaster"):
                become(name)
                answers = await asyncio.gather(*(client.predict(*call) for call in calls))
                assert_as_if_alone(folder, calls, answers)

    asyncio.run(call_each_in_turn())


@contextmanager
def stalled(server, seconds):
    server.process.send_signal(signal.SIGSTOP)
    timer = threading.Timer(seconds, server.process.send_signal, [signal.SIGCONT])
    timer.start()
    try:
        yield
    finally:
        timer.join()


def test_each_caller_keeps_its_own_deadline(server, together):
    timeouts = [0.1, 30, None, 0] * 8
    with stalled(server, 1):
        outcomes = together(server.grpc, [("pricer", ROW, {"timeout": t}) for t in timeouts])
    found = [o.code.name if isinstance(o, CallError) else o["price"].item() for o in outcomes]
    assert found == ["DEADLINE_EXCEEDED", 102, 102, "DEADLINE_EXCEEDED"] * 8


@pytest.mark.parametrize("turns", [1, 2, 20])
def test_cancelling_the_first_caller_spares_the_others(server, turns):
    async def cancel_first():
        async with AsyncClient(server.grpc) as client:
            first, *rest = (asyncio.create_task(client.predict("pricer", ROW)) for _ in range(9))
            for _ in range(turns):
                await asyncio.sleep(0)
            first.cancel()
            return first, await asyncio.gather(*rest)

    with stalled(server, 0.2):
        first, answers = asyncio.run(cancel_first())
    assert first.cancelled()
    assert [answer["price"] for answer in answers] == [102] * 8


def test_an_idle_client_sends_at_once_from_the_calling_thread(server, monkeypatch):
    with Client(server.grpc) as client:
        for waiting in ("start", "wait"):
            monkeypatch.delattr(f"ranvier.client.scheduling.Threads.{waiting}")
        assert [client.predict("pricer", ROW)["price"] for _ in range(9)] == [102] * 9


def test_a_stalled_replica_holds_up_only_the_calls_that_it_took(server, other):
    async def trickle(addresses):
        async with AsyncClient(addresses, connections=1, timeout=1) as client:
            calls = []
            for _ in range(10):
                calls.append(asyncio.create_task(client.predict("pricer", ROW)))
                await asyncio.sleep(0.05)
            return await asyncio.gather(*calls, return_exceptions=True)

    with stalled(other, 1.7):
        outcomes = asyncio.run(trickle([server.grpc, other.grpc]))
    assert 1 <= sum(isinstance(outcome, CallError) for outcome in outcomes) <= 4


def test_closing_ends_the_calls_under_way(server):
    async def close_early():
        client = AsyncClient(server.grpc)
        calls = [
            asyncio.create_task(client.predict(m, ROW)) for m in ("pricer", "sorter", "sorter")
        ]
        await asyncio.sleep(0.05)
        await client.close()
        return await asyncio.gather(*calls, client.predict("pricer", ROW), return_exceptions=True)

    with stalled(server, 0.8):
        outcomes = asyncio.run(close_early())
        client = Client(server.grpc)
        threading.Timer(0.05, client.close).start()
        with pytest.raises(CallError, match="the client is closed"):
            client.predict("pricer", ROW)
    assert list(map(str, outcomes)) == ["the client is closed"] * 4
