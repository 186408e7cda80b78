"""`explain` over the wire: the same parts as in Python, at a bounded cost."""

import numpy as np
import pandas as pd
import pytest

import ranvier
from ranvier_proto.runtime.predictor import Predictor
from ranvier_proto.v1 import prediction_pb2 as pb
from ranvier_proto.values import write_values
from serving import ROOT, Server, eventually
from tiny_models import ROW, pricer
from wire import failure, infer_request, rows_request, stubs

EXPECTED = Predictor(pricer()).predict({name: [cell] for name, cell in ROW.items()}, explain=True)
EXPLAINED = {name: cells[0] for name, cells in EXPECTED.items()}
PART = list(EXPLAINED)[-1]


def test_every_way_in_explains_as_python_does(server, api):
    assert "_from_" in PART
    assert dict(api.Predict(rows_request("pricer", ROW, explain=True)).rows[0]) == EXPLAINED
    body = {"rows": [ROW], "explain": True}
    assert server.request("POST", "/v1/models/pricer/predict", body)[1]["rows"] == [EXPLAINED]
    inputs = [
        {"name": name, "datatype": "BYTES" if isinstance(cell, str) else "FP64"}
        | {"shape": [1], "data": [cell]}
        for name, cell in ROW.items()
    ]
    body = {"inputs": inputs, "parameters": {"explain": True}, "outputs": [{"name": PART}]}
    (output,) = server.request("POST", "/v2/models/pricer/infer", body)[1]["outputs"]
    assert output["data"] == [EXPLAINED[PART]]


def test_its_columns_exist_only_when_asked_for(api):
    chosen = api.Predict(rows_request("pricer", ROW, explain=True, outputs=[PART]))
    assert dict(chosen.rows[0]) == {PART: EXPLAINED[PART]}
    assert PART not in api.Predict(rows_request("pricer", ROW)).rows[0]
    assert "no column" in failure(api.Predict, rows_request("pricer", ROW, outputs=[PART]))[1]
    packed = infer_request("pricer", input=np.float32([[1, 0]]))
    packed.parameters["explain"].bool_param = True
    assert "one tensor a column" in failure(api.ModelInfer, packed)[1]


@pytest.fixture(scope="module")
def penguins(tmp_path_factory):
    table = pd.read_csv(ROOT / "examples" / "penguins.csv")
    file = tmp_path_factory.mktemp("explained") / "penguins.onnx"
    ranvier.train(table, target="species", hidden=[128, 128], epochs=1).save(file)
    with Server(file, "--max-runs", 1) as server:
        api = stubs(server.grpc)
        limit = api.Describe(pb.DescribeRequest(model="penguins")).max_explained_rows
        yield api, limit, table.drop(columns="species").iloc[0].to_dict()


def explaining(row, count):
    request = pb.PredictRequest(model="penguins", explain=True, pack=True)
    for name, cell in row.items():
        write_values(request.columns.add(name=name), np.repeat(np.array([cell]), count))
    return request


def test_more_rows_than_describe_allows_are_refused(penguins):
    api, limit, row = penguins
    assert api.Predict(explaining(row, limit)).columns
    code, message = failure(api.Predict, explaining(row, limit + 1))
    assert (code, f"over the limit of {limit:,}" in message) == ("INVALID_ARGUMENT", True)


def test_a_flood_of_explanations_is_refused_in_part_while_predictions_go_on(penguins):
    api, limit, row = penguins
    request = explaining(row, limit).SerializeToString()
    calls = [api.Predict.future(request) for _ in range(40)]
    eventually(lambda: any(call.done() and call.code().name == "UNAVAILABLE" for call in calls))
    plain = explaining(row, 2000)
    plain.explain = False
    assert api.Predict(plain).columns
    assert not all(call.done() for call in calls)
    assert {call.code().name for call in calls} == {"OK", "UNAVAILABLE"}
    assert api.Predict(request).columns
