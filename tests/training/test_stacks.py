"""Stacks that the user spells out, and the auto-associative network."""

import numpy as np
import onnx
import pytest
from sklearn.metrics import roc_auc_score

import ranvier
from ranvier import RanvierError
from ranvier.layers import (
    LSTM,
    Bounding,
    Dropout,
    Equilibrium,
    Perceptron,
    PrincipalComponents,
    Probabilistic,
    Scaling,
    Unscaling,
)
from ranvier_trainer.layers.scaling import METHODS
from tables import metric, mixed_table, names

TABLE = mixed_table(800)
QUICK = {"effort": "fast", "drop": "label"}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("centre", [-5.0, 0.0, 100.0])
def test_unscaling_inverts_scaling(method, centre):
    x = np.random.default_rng(0).normal(centre, 2, (100, 2))
    x[:, 1] = centre
    scaling, unscaling = Scaling(method), Unscaling(method)
    scaling.initialize(x, None)
    unscaling.measure(x, np.float64)
    np.testing.assert_allclose(unscaling(scaling(x)), x, atol=1e-4)
    assert scaling.statistics[0] == pytest.approx([f(x[:, 0]) for f in (np.mean, np.std, min, max)])
    assert method == "none" or not scaling(x)[:, 1].any()


def test_scaling_follows_the_formulas():
    x = np.array([1.0, 2.0, 6.0])
    scaling = Scaling(["minmax", "standard", "deviation", "log", "none"])
    scaling.initialize(columns := np.tile(x[:, None], 5), None)
    expected = [2 * (x - 1) / 5 - 1, (x - 3) / x.std(), x / x.std(), np.log(x), x]
    np.testing.assert_allclose(scaling(columns).T, expected, atol=1e-6)


def test_flags_give_exactly_that_stack():
    model = ranvier.train(
        TABLE,
        "y",
        hidden=4,
        activation="tanh",
        scaling="minmax",
        bounds="48:53",
        optimizer="lm",
        **QUICK,
    )
    assert names(model.layers) == [
        "Scaling",
        "Encoding",
        "Perceptron",
        "Perceptron",
        "Unscaling",
        "Bounding",
    ]
    assert [layer.weight.value.shape for layer in model.layers[2:4]] == [(7, 4), (4, 1)]
    assert len(model.network.vector()) == model.manifest.training.parameters == 37
    nodes = onnx.load_from_string(model.content).graph.node
    assert [node.op_type for node in nodes if node.name.startswith("body")].count("MatMul") == 2
    assert {"Sub", "Div", "Tanh", "Clip"} <= {node.op_type for node in nodes}
    results = model.predict(TABLE)
    assert (results["y_lower"].min(), results["y_upper"].max()) == (48, 53)


def test_layer_objects_give_exactly_that_stack_and_are_left_untouched():
    layers = [
        Scaling({"a": "minmax", "b": "log"}),
        PrincipalComponents(6),
        Perceptron(16, "relu"),
        Dropout(0.05),
        Equilibrium(8),
        Perceptron(3),
        Probabilistic(),
    ]
    model = ranvier.train(TABLE, "label", drop="y", layers=layers, effort="fast")
    assert names(model.layers) == ["Scaling", "Encoding", *names(layers[1:])]
    assert model.layers[0].method == ["minmax", "log", "standard", "none"]
    assert metric(model.evaluate(mixed_table(seed=1)), "accuracy") > 0.7
    assert layers[2].weight.value.size == 0


def test_the_parameter_vector_sets_the_network():
    network = ranvier.train(TABLE, "y", hidden=2, epochs=1, **QUICK).network
    network.vector()[:] = 0
    assert np.ptp(network(np.random.default_rng(0).normal(size=(5, 4)).astype("f"))) == 0


def test_threshold_neurons_learn_through_their_surrogate():
    model = ranvier.train(TABLE, "y", hidden=32, activation="threshold", **QUICK)
    rmse = model.scores["metrics"][0]
    assert rmse["value"] < 0.7 * rmse["baseline"]
    assert any("logistic" in note for note in model.notes)


def test_several_targets_keep_their_own_units_and_bounds():
    table = TABLE | {"z": np.exp(3 + TABLE["a"])}
    model = ranvier.train(
        table, ["y", "z"], unscaling="z=log", bounds={"y": (None, 52), "z": "5:"}, **QUICK
    )
    results = model.predict(table)
    assert list(results) == ["y", "y_lower", "y_upper", "z", "z_lower", "z_upper", "warnings"]
    assert (results["y"].max(), results["z"].min()) == (52, 5)
    assert np.median(np.abs(results["z"] / table["z"] - 1)) < 0.05


def test_anomalies_break_the_pattern_rather_than_the_range():
    rng = np.random.default_rng(0)
    mixing = rng.normal(size=(2, 6))
    usual = rng.normal(size=(3000, 2)) @ mixing + rng.normal(0, 0.05, (3000, 6))
    odd = rng.permuted(usual[:200], axis=0)
    model = ranvier.train(usual[:2000], task="anomaly")
    assert list(model.predict(odd)) == ["anomaly_score", "anomaly", "warnings"]
    assert model.predict(usual[2000:])["anomaly"].mean() < 0.03
    assert model.predict(odd)["anomaly"].mean() > 0.9


def test_mammography_anomalies_are_found_without_labels(shared_data):
    path = shared_data / "mammography.csv"
    scores = ranvier.train(path, task="anomaly", drop="column7").predict(path)["anomaly_score"]
    calcified = ["-1" not in line.split(",")[-1] for line in path.read_text().splitlines()]
    assert roc_auc_score(calcified, scores) > 0.8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layers": [Scaling(), Perceptron(2), Unscaling()]}, "needs 1 neurons, not 2"),
        ({"layers": [Perceptron(1), Probabilistic()]}, "must end with Unscaling"),
        ({"layers": [Scaling(), Unscaling()]}, "nothing to train"),
        ({"layers": [Perceptron(3), Scaling(), Perceptron(1)]}, "cannot be trained through"),
        ({"layers": [LSTM(2), Perceptron(1)]}, "forecast|fit together"),
        ({"layers": [Perceptron(1), Bounding(5, 1)]}, "must be below"),
        ({"layers": [Perceptron(1)], "hidden": 3}, "leave out `hidden`"),
        ({"layers": ["dense"]}, "ranvier.layers"),
        ({"activation": "tahn"}, "did you mean 'tanh'"),
        ({"scaling": "min-max"}, "did you mean 'minmax'"),
        ({"scaling": "color=log"}, "did you mean 'colour'"),
        ({"bounds": "1-5"}, "bounds look like 1:5"),
        ({"components": 50}, "up to the 7 inputs"),
        ({"optimizer": "lm"}, "at most 2,000 parameters"),
        ({"optimizer": "adam"}, "did you mean 'adamw'"),
        ({"loss": "cross-entropy"}, "does not apply to approximation"),
        ({"loss": "quantile:2"}, "between 0 and 1"),
        ({"class_weight": "balanced"}, "only to classification"),
        ({"interval": 90}, "below 1"),
        ({"epoch": 3}, "did you mean 'epochs'"),
        ({"lags": 3}, "is for forecasts"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(RanvierError, match=message):
        ranvier.train(TABLE, "y", **QUICK, **options)
