"""Raw columns in, result columns out: gRPC, JSON, and the Python clients."""

import asyncio
import hashlib
import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ranvier.client import AsyncClient, CallError, Client
from ranvier_proto.runtime.predictor import Predictor
from ranvier_proto.runtime.tables import as_columns
from ranvier_proto.v1 import prediction_pb2 as pb
from ranvier_server.codecs.struct_rows import TwinRequest, read_rows
from tiny_models import ROW
from wire import failure, rows_request


def test_rows_are_answered_with_the_version_and_hash(api, zoo):
    reply = api.Predict(rows_request("pricer", ROW, ROW | {"ignored": [1]}, id="mine"))
    assert [dict(row) for row in reply.rows] == [{"price": 102, "warnings": ""}] * 2
    assert (reply.model, reply.version, reply.id) == ("pricer", "1", "mine")
    assert reply.sha256 == hashlib.sha256((zoo / "pricer.onnx").read_bytes()).hexdigest()


def test_doubtful_rows_are_answered_with_reasons_unless_strict(api):
    rows = [ROW, {"size": None, "colour": "blue"}, ROW | {"size": 900}]
    reply = api.Predict(rows_request("pricer", *rows))
    assert [(doubt.row, len(doubt.reasons)) for doubt in reply.warnings] == [(1, 2), (2, 1)]
    assert "blue" in reply.rows[1]["warnings"]
    code, message = failure(api.Predict, rows_request("pricer", *rows, strict=True))
    assert (code, "row 2" in message) == ("INVALID_ARGUMENT", True)


def test_listed_columns_get_listed_columns_and_only_those_asked_for(api):
    columns = [{"name": "size", "numbers": [1, 9]}, {"name": "colour", "texts": ["red", "red"]}]
    outputs = ["kind_proba_big", "kind"]
    big, kind = api.Predict(
        pb.PredictRequest(model="sorter", columns=columns, outputs=outputs)
    ).columns
    assert kind.texts == ["small", "big"]
    assert big.numbers == pytest.approx([1 / (1 + math.e**4), 1 / (1 + math.e**-4)], rel=1e-5)


def _columns(**size):
    columns = [{"name": "size", **size}, {"name": "colour", "texts": ["red"]}]
    return pb.PredictRequest(model="pricer", columns=columns)


@pytest.mark.parametrize(
    ("request_", "code", "named"),
    [
        (rows_request("pricr", ROW), "NOT_FOUND", "did you mean 'pricer'"),
        (rows_request("pricer", ROW, version="7"), "NOT_FOUND", "'7'"),
        (rows_request("pricer"), "INVALID_ARGUMENT", "`rows` or `columns`"),
        (rows_request("pricer", {"size": 1}), "INVALID_ARGUMENT", "'colour'"),
        (
            rows_request("pricer", ROW, {"size": 1}),
            "INVALID_ARGUMENT",
            "row 2 lacks column 'colour'",
        ),
        (rows_request("pricer", ROW | {"size": "wide"}), "INVALID_ARGUMENT", "'size'"),
        (rows_request("pricer", ROW | {"colour": ["red"]}), "INVALID_ARGUMENT", "'colour'"),
        (rows_request("pricer", ROW, outputs=["prize"]), "INVALID_ARGUMENT", "'price'"),
        (rows_request("pricer", *[ROW] * 5001), "INVALID_ARGUMENT", "limit of 5,000"),
        (rows_request("centring", ROW), "INVALID_ARGUMENT", "ModelInfer"),
        (rows_request("é" * 50_000, ROW), "NOT_FOUND", "there is no model"),
        (_columns(numbers=[1, 2]), "INVALID_ARGUMENT", "'size'"),
        (_columns(packing="PACKING_FLOAT32", packed=b"abc"), "INVALID_ARGUMENT", "'size'"),
        (_columns(packing="PACKING_CODES", packed=b"\7\0\0\0"), "INVALID_ARGUMENT", "'size'"),
        (b"\x1a\0" * 1_000_000, "INVALID_ARGUMENT", "over 5,000 rows"),
        (_columns(texts=[""] * 1_000_000), "INVALID_ARGUMENT", "over 5,000 rows"),
        ((b"\x52\x7e" + b"\x1a\0" * 63) * 10_000, "INVALID_ARGUMENT", "over 5,000 rows"),
        (b"\xff\xff", "INVALID_ARGUMENT", "malformed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_names_its_fault(api, request_, code, named):
    found, message = failure(api.Predict, request_)
    assert found == code
    assert named in message


def _mixed():
    return [
        rows_request("pricer", ROW, id="a"),
        rows_request("pricer", {"size": 1}, id="b"),
        rows_request("absent", ROW, id="c"),
        rows_request("sorter", ROW, id="d"),
    ]


@pytest.mark.parametrize("way", ["stream", "sub-requests"])
def test_requests_that_travel_together_fail_alone(api, way):
    if way == "stream":
        replies = list(api.PredictStream(iter(_mixed() * 200)))
    else:
        replies = api.Predict(pb.PredictRequest(requests=_mixed() * 200)).responses
    expected = [("a", 0), ("b", 3), ("c", 5), ("d", 0)] * 200
    assert [(reply.id, reply.status.code) for reply in replies] == expected
    assert (replies[-4].rows[0]["price"], replies[-1].rows[0]["kind"]) == (102, "small")


def test_requests_that_arrive_together_share_a_run(server, api):
    runs = server.metric("batch_rows_count", model="pricer")
    requests = [rows_request("pricer", ROW | {"size": size / 10}) for size in range(100)]
    replies = api.Predict(pb.PredictRequest(requests=requests)).responses
    assert [r.rows[0]["price"] for r in replies] == pytest.approx(100 + np.arange(100) / 10)
    assert server.metric("batch_rows_count", model="pricer") == runs + 1


def test_describe_gives_columns_classes_and_versions(server):
    with Client(server.grpc) as client:
        reply = client.describe("sorter")
        assert {"pricer", "FP16"} <= {state.model for state in client.describe().versions}
    assert [column.name for column in reply.manifest.inputs] == ["size", "colour"]
    assert reply.result_columns == ["kind", "kind_proba_small", "kind_proba_big", "warnings"]
    assert reply.versions[0].labels == ["stable", "latest"]
    body = server.request("GET", "/v1/models/sorter/versions/stable")[1]
    assert body["manifest"]["inputs"][0]["statistics"]["count"] == 100


SIZES, COLOURS = [1.5, None, 70.0] * 20, ["red", "blue", None] * 20


@pytest.mark.parametrize(
    "table",
    [
        ROW,
        [ROW, ROW],
        {"size": SIZES, "colour": COLOURS},
        {"size": [1, "2.5", None, True], "colour": [b"red", 3, float("nan"), "green"]},
        {"size": np.int8([1, 2]), "colour": np.array(["red", "green"])},
        {"size": np.float32([]), "colour": []},
        pd.DataFrame({"size": SIZES, "colour": COLOURS, "at": pd.Timestamp("2024-01-01")}),
        pd.DataFrame({"size": pd.array([1, None]), "colour": pd.Categorical(["red", None])}),
        pl.DataFrame({"size": SIZES, "colour": COLOURS}),
        pl.DataFrame({"size": SIZES, "colour": COLOURS}).to_arrow(),
    ],
)
def test_the_client_returns_what_the_model_does(server, zoo, table):
    expected = Predictor.open(zoo / "sorter/1/model.onnx").predict(as_columns(table))
    with Client(server.grpc) as client:
        answer = client.predict("sorter", table)
    assert [(k, v.dtype) for k, v in answer.items()] == [(k, v.dtype) for k, v in expected.items()]
    np.testing.assert_equal(dict(answer), expected)
    assert answer.version == "1"


def test_concurrent_async_callers_each_get_their_own_outcome(server):
    async def call_all():
        async with AsyncClient(server.grpc) as client:
            calls = (client.predict("pricer", ROW | {"size": s}) for s in (1, "wide", 3))
            return await asyncio.gather(*calls, return_exceptions=True)

    one, bad, three = asyncio.run(call_all())
    assert (one["price"], three["price"]) == (101, 103)
    assert isinstance(bad, CallError)
    assert bad.code.name == "INVALID_ARGUMENT"


def test_json_takes_rows_or_columns(server):
    path = "/v1/models/pricer/predict"
    status, body = server.request("POST", path, {"rows": [ROW, ROW | {"colour": "blue"}]})
    assert (status, body["rows"][0], body["version"]) == (200, {"price": 102, "warnings": ""}, "1")
    assert [doubt["row"] for doubt in body["warnings"]] == [1]
    columns = {"size": [1, None, float("nan")], "colour": ["red"] * 3}
    body = server.request("POST", path, {"columns": columns, "outputs": ["price"]})[1]
    assert body["columns"] == {"price": [1, 0, 0]}


@pytest.mark.parametrize(
    ("body", "named"),
    [
        (b"{", "not valid JSON"),
        (b"[]", "JSON object"),
        ({"instances": [ROW]}, "'instances'"),
        ({"rows": [[1, 2]]}, "must be an object"),
        ({"rows": [ROW], "strict": "yes"}, "'strict'"),
        ({"columns": {"size": 1, "colour": "red"}}, "'size' must be a list"),
        (b'{"rows":' + b"[" * 40 + b"]" * 40 + b"}", "deeper than 32"),
        ({"columns": {"colour": ["a,b"] * 100_000}}, "over 5,000 rows"),
        (b'{"rows":[' + b"{}," * 500_000 + b"{}]}", "over 5,000 rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_json_names_its_fault(server, body, named):
    status, reply = server.request("POST", "/v1/models/pricer/predict", body)
    assert status == 400
    assert named in reply["error"]


def test_brackets_in_text_do_not_count_as_depth(server):
    row = ROW | {"note": '\\"' + "[" * 100}
    assert server.request("POST", "/v1/models/pricer/predict", {"rows": [row]})[0] == 200


def test_the_openapi_examples_make_a_valid_call(server):
    paths = server.request("GET", "/openapi.json")[1]["paths"]
    operation = paths["/v1/models/sorter/predict"]["post"]

    def row_schema(part):
        return part["content"]["application/json"]["schema"]["properties"]["rows"]["items"]

    cells = row_schema(operation["requestBody"])["properties"]
    row = {name: cell["examples"][0] for name, cell in cells.items()}
    answered = server.request("POST", "/v1/models/sorter/predict", {"rows": [row]})[1]["rows"][0]
    assert list(answered) == list(row_schema(operation["responses"]["200"])["properties"])


CELLS = st.none() | st.booleans() | st.floats(allow_nan=False) | st.text(max_size=12)
NAMES = st.sampled_from(["", "a", "größe", "n" * 127, "n" * 128, "\x12\x09\x11"])


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.dictionaries(NAMES, CELLS | st.just("\x12\x09\x11abcdefgh")), max_size=6))
def test_rows_are_read_from_their_bytes_as_protobuf_reads_them(rows):
    content = rows_request("any", *rows).SerializeToString()
    assert repr([sorted(row.items()) for row in rows]) == repr(
        [sorted(row.items()) for row in read_rows(TwinRequest.FromString(content).rows)]
    )
