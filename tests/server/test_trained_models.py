"""What the trainer really writes: forecasters, anomaly detectors, and a retrained classifier."""

import json

import numpy as np
import pandas as pd
import pytest

import ranvier
from fuzzing import malformed, seeds
from ranvier_server.repository.releases import promote, publish
from serving import ROOT, Server, eventually
from wire import stubs

DAYS = 120
SALES = pd.DataFrame(
    {
        "shop": np.repeat(["north", "south"], DAYS),
        "day": np.tile(pd.date_range("2024-01-01", periods=DAYS), 2),
        "units": 50 + np.arange(2 * DAYS) % 7 + np.random.default_rng(0).normal(size=2 * DAYS),
    }
)
PENGUINS = pd.read_csv(ROOT / "examples" / "penguins.csv")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    windows = {"time": "day", "series": "shop", "horizon": 3, "lags": 7}
    models = {
        "sales": ranvier.train(SALES, target="units", effort="fast", **windows),
        "odd": ranvier.train(PENGUINS, task="anomaly", effort="fast"),
    }
    for name, model in models.items():
        model.save(folder / f"{name}.onnx")
    with Server(folder) as server, ranvier.Client(server.grpc) as client:
        yield server, client, models


@pytest.mark.parametrize(
    ("name", "table", "options"),
    [("sales", SALES, {}), ("sales", SALES, {"origin": "2024-03-01"}), ("odd", PENGUINS, {})],
)
def test_the_client_returns_what_the_model_does(trained, name, table, options):
    _, client, models = trained
    expected, answer = (
        models[name].predict(table, **options),
        client.predict(name, table, **options),
    )
    pd.testing.assert_frame_equal(pd.DataFrame(dict(answer)), pd.DataFrame(expected))
    assert client.describe(name).result_columns == list(expected)


def test_a_forecaster_takes_json_rows_and_reports_drift(trained):
    server, _, models = trained
    raised = SALES.assign(units=SALES.units + 20, day=SALES.day.astype(str))
    body = {"rows": raised.groupby("shop").tail(7).to_dict("records")}
    for _ in range(60):
        rows = server.request("POST", "/v1/models/sales/predict", body)[1]["rows"]
    expected = pd.DataFrame(models["sales"].predict(raised)).drop(columns="warnings")
    pd.testing.assert_frame_equal(pd.DataFrame(rows)[expected.columns], expected, check_dtype=False)
    assert server.metric("column_drift", model="sales", column="units") > 1


def test_damaged_histories_are_refused_without_a_fault(trained):
    server, _, _ = trained
    history = SALES.assign(day=SALES.day.astype(str)).tail(8).to_dict("records")
    valid = seeds("sales", history[0], np.zeros((1, 7, 1), np.float32))
    valid["Predict"][0]["rows"] = valid["/v1/models/sales/predict"][0]["rows"] = history
    api = stubs(server.grpc)
    for way, content in malformed(valid, 1500):
        if way.startswith("/"):
            assert server.request("POST", way, content)[0] in (200, 400), json.loads(content)
        else:
            assert getattr(api, way).future(content).code().name != "INTERNAL", content


def test_a_model_trained_like_the_old_one_can_be_promoted(tmp_path):
    old, new, folder = tmp_path / "penguins.onnx", tmp_path / "new.onnx", tmp_path / "models"
    ranvier.train(PENGUINS[PENGUINS.island != "Biscoe"], target="species", effort="fast").save(old)
    ranvier.train(PENGUINS[PENGUINS.columns[::-1]], like=old).save(new)
    publish(old, folder)
    with Server(folder) as server, ranvier.Client(server.grpc) as client:
        publish(new, folder, "penguins")
        promote(folder)
        eventually(lambda: "Gentoo" in client.predict("penguins", PENGUINS)["species"])
