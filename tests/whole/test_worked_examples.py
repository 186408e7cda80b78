"""Three textbook networks, in their exact shapes, scored through a server."""

import numpy as np
import pandas as pd

import ranvier
from ranvier.layers import LSTM, Bounding, Perceptron, Probabilistic, Scaling, Unscaling
from serving import Server
from tables import names


def shapes(model):
    return [layer.weight.value.shape for layer in model.layers if isinstance(layer, Perceptron)]


def test_power_plant(shared_data, tmp_path):
    table = pd.read_csv(shared_data / "ccpp.csv")
    held_out = table.sample(frac=0.2, random_state=0)
    layers = [Scaling(), Perceptron(4, "tanh"), Perceptron(1), Unscaling()]
    model = ranvier.train(
        table.drop(held_out.index), "EP", layers=layers, out=tmp_path / "plant.onnx"
    )
    assert shapes(model) == [(4, 4), (4, 1)] and names(model.layers)[-1] == "Unscaling"
    with Server(tmp_path) as server, ranvier.Client(server.grpc) as client:
        errors = client.predict("plant", held_out)["EP"] - held_out["EP"]
    assert np.sqrt(np.mean(errors**2)) < 4.5


def test_breast_cancer(shared_data, tmp_path):
    table = pd.read_csv(shared_data / "breast_cancer.csv", sep=";")
    fold = np.random.default_rng(0).permutation(len(table)) % 5
    layers = [Scaling(), Perceptron(3, "tanh"), Perceptron(1), Probabilistic()]
    for n in range(5):
        model = ranvier.train(
            table[fold != n], "diagnose", layers=layers, out=tmp_path / f"f{n}.onnx"
        )
        assert shapes(model) == [(9, 3), (3, 1)]
    with Server(tmp_path) as server, ranvier.Client(server.grpc) as client:
        right = [
            client.predict(f"f{n}", rows)["diagnose"] == rows["diagnose"].astype(str).to_numpy()
            for n, rows in table.groupby(fold)
        ]
    assert np.concatenate(right).mean() >= 0.96


def test_madrid(shared_data, tmp_path):
    table = pd.read_csv(shared_data / "madridNO2forecasting.csv")
    cut = int(0.8 * len(table))
    layers = [Scaling(), LSTM(2), Perceptron(1), Unscaling(), Bounding(0)]
    options = {"time": "Date", "horizon": 1, "lags": 2, "layers": layers}
    model = ranvier.train(table[:cut], "NO2", out=tmp_path / "madrid.onnx", **options)
    assert model.predictor.session.get_inputs()[0].shape[1:] == [2, 7]
    assert shapes(model) == [(2, 1)] and names(model.layers)[-2:] == ["Unscaling", "Bounding"]
    assert [layer.neurons for layer in model.layers if isinstance(layer, LSTM)] == [2]
    with Server(tmp_path) as server, ranvier.Client(server.grpc) as client:
        days = range(cut, len(table))
        forecasts = [client.predict("madrid", table[day - 30 : day])["NO2"][0] for day in days]
    actual, yesterday = table["NO2"][cut:], table["NO2"].ffill().shift()[cut:]
    assert (actual - forecasts).abs().mean() < (actual - yesterday).abs().mean()
