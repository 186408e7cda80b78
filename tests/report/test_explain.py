"""Each column's part in a prediction: in Python, on the command line and over the wire."""

import csv
import io
import itertools

import numpy as np
import pytest

import ranvier
from ranvier_proto.runtime.explanations import Explainer, typical_value
from ranvier_proto.v1.column_pb2 import COLUMN_KIND_NUMBER
from ranvier_proto.v1.manifest_pb2 import TASK_APPROXIMATION, Manifest
from report.running import run
from serving import Server
from tables import rows_of, write_csv


def some_rows(case):
    if case.kind == "series":
        return case.table | {"y": np.where(np.arange(400) < 393, case.table["y"], np.nan)}
    table = rows_of(case.new, np.arange(20))
    table["colour"][:2], table["a"][2] = ["mauve", None], np.nan
    return table


def explained(results, case):
    """The name of what the parts add up to, and its values."""
    if case.kind == "three":
        return "y", np.max([cells for name, cells in results.items() if "_proba_" in name], axis=0)
    name = {"two": "y_proba_yes", "anomaly": "anomaly_score"}.get(case.kind, "y")
    return name, results[name]


def test_the_parts_add_up_to_the_prediction_less_the_baseline(each):
    results = each.model.predict(some_rows(each), explain=True)
    name, values = explained(results, each)
    parts = [results[f"{name}_from_{column.name}"] for column in each.model.manifest.inputs]
    assert np.sum(parts, axis=0) == pytest.approx(values - results[f"{name}_baseline"], abs=1e-9)
    assert np.ptp(parts) > 0
    plain = each.model.predict(some_rows(each))
    assert all(np.array_equal(results[key], plain[key]) for key in plain)


def test_the_parts_are_shapley_values_by_their_definition(trained):
    model = trained["number"].model
    row = {"a": 1.0, "b": -1.5, "spare": 0.4, "colour": "red"}
    typical = {column.name: typical_value(column) for column in model.manifest.inputs}
    typical["colour"] = model.manifest.inputs[3].categories[int(typical["colour"])]
    expected = dict.fromkeys(row, 0.0)
    for order in itertools.permutations(row):
        steps = [typical | {name: row[name] for name in order[:count]} for count in range(5)]
        for name, change in zip(order, np.diff(model.predict(steps)["y"]), strict=True):
            expected[name] += change / 24
    results = model.predict([row], explain=True)
    assert {name: results[f"y_from_{name}"][0] for name in row} == pytest.approx(expected, abs=1e-4)
    assert results["y_baseline"][0] == pytest.approx(model.predict([typical])["y"][0])


@pytest.mark.parametrize("columns", [2, 8, 9, 40, 700])
def test_a_product_is_shared_equally_however_many_columns_there_are(columns):
    inputs = [{"name": f"c{at}", "kind": COLUMN_KIND_NUMBER} for at in range(columns)]
    manifest = Manifest(task=TASK_APPROXIMATION, inputs=inputs, targets=[{"name": "y"}])
    slopes = np.arange(columns) % 3

    def graph(x):
        return [(7 + x @ slopes + x[:, 0] * x[:, -1])[:, None]]

    x = np.random.default_rng(0).normal(size=(5, columns))
    expected = x * slopes
    expected[:, [0, -1]] += x[:, :1] * x[:, -1:] / 2
    parts = Explainer(manifest, graph).parts(x, graph(x)[0])[..., 0]
    assert parts == pytest.approx(np.column_stack([[7] * 5, expected]))


def test_a_forecast_credits_a_promotion_on_its_own_day(trained):
    case = trained["series"]
    table = some_rows(case)
    table["promo"] = np.where(np.arange(400) < 393, table["promo"], np.arange(400) == 396)
    parts = case.model.predict(table, explain=True)["y_from_promo"]
    assert parts[3] - np.delete(parts, 3).mean() == pytest.approx(9, abs=1.5)


def test_a_clash_of_names_is_refused():
    values = np.random.default_rng(0).normal(size=(3, 30))
    table = dict(zip(["x", "y", "y_baseline"], values, strict=True))
    model = ranvier.train(table, ["y", "y_baseline"], hidden=2, epochs=1)
    with pytest.raises(ranvier.RanvierError, match="two result columns would be named"):
        model.predict(table, explain=True)


@pytest.fixture(scope="module")
def server(trained):
    with Server(trained["number"].path.parent) as running:
        yield running


def test_the_command_and_the_server_give_the_same_parts(each, server, tmp_path):
    table = some_rows(each)
    expected = each.model.predict(table, explain=True)
    printed = run("predict", each.path, write_csv(tmp_path / "rows.csv", table), "--explain")
    lines = list(csv.DictReader(io.StringIO(printed.stdout)))
    columns = {
        name: [None if cell is None or cell != cell else str(cell) for cell in cells]
        for name, cells in table.items()
    }
    body = {"columns": columns, "explain": True}
    status, reply = server.request("POST", f"/v1/models/{each.kind}/predict", body)
    with ranvier.Client(server.grpc) as client:
        called = client.predict(each.kind, table, explain=True)
    assert status == 200, reply
    assert list(lines[0]) == list(called) == list(expected)
    for name in (name for name in expected if "_from_" in name or name.endswith("_baseline")):
        for found in [float(line[name]) for line in lines], reply["columns"][name], called[name]:
            assert found == pytest.approx(expected[name], abs=1e-4)


def test_a_server_limits_one_call_and_the_client_sends_parts(trained, server):
    case = trained["number"]
    most = case.model.predictor.explainer.max_rows
    table = case.more(most + 1, 1)
    rows = {"a": [0] * (most + 1), "b": [0] * (most + 1)}
    body = {"columns": rows | {"spare": rows["a"], "colour": ["red"] * (most + 1)}, "explain": True}
    status, reply = server.request("POST", "/v1/models/number/predict", body)
    assert status == 400 and f"{most:,}" in reply["error"]
    with ranvier.Client(server.grpc) as client:
        called = client.predict("number", table, explain=True)
    last = case.model.predict(rows_of(table, slice(-3, None)), explain=True)
    assert called["y_from_a"][-3:] == pytest.approx(last["y_from_a"], abs=1e-4)


def test_a_file_without_rows_gets_the_header_alone(trained, tmp_path):
    (tmp_path / "empty.csv").write_text("a,b,spare,colour\n")
    printed = run("predict", trained["three"].path, tmp_path / "empty.csv", "--explain").stdout
    assert printed.count("\n") == 1 and "y_from_colour" in printed
