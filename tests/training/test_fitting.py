"""Optimizers, losses, penalties, weights and the rules that stop training."""

import numpy as np
import pytest

import ranvier
from layers.test_table import central_differences
from ranvier import RanvierError
from ranvier_trainer.fitting import OPTIMIZERS
from ranvier_trainer.losses import cross_entropy, parse_loss
from tables import metric, mixed_table

TABLE = mixed_table(800)


def train(target="y", table=TABLE, **options):
    drop = [name for name in ("y", "label") if name != target and name in table]
    return ranvier.train(table, target, drop=drop, **{"effort": "fast", "hidden": 16} | options)


def curve(model):
    return model.manifest.training.curves[0]


@pytest.mark.parametrize("name", ["squared", "absolute", "huber:0.5", "minkowski", "quantile:0.9"])
def test_a_loss_gives_its_own_gradient(name):
    loss, (output, target) = parse_loss(name), np.random.default_rng(0).normal(size=(2, 9, 2))
    expected = central_differences(lambda: loss(output, target)[0].sum(), output)
    np.testing.assert_allclose(loss(output, target)[1], expected, atol=1e-6)


@pytest.mark.parametrize("scores", [1, 2, 4])
@pytest.mark.parametrize("smoothing", [0, 0.1])
def test_cross_entropy_gives_its_own_gradient(scores, smoothing):
    rng, classes = np.random.default_rng(0), max(scores, 2)
    z = rng.normal(size=(9, scores))
    rest = (
        rng.integers(0, classes, (9, 1)),
        smoothing,
        rng.dirichlet([1] * classes) if smoothing else None,
    )
    expected = central_differences(lambda: cross_entropy(z, *rest)[0].sum(), z)
    np.testing.assert_allclose(cross_entropy(z, *rest)[1], expected, atol=1e-6)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_every_optimizer_learns(optimizer):
    new = mixed_table(seed=1)
    assert metric(train(optimizer=optimizer).evaluate(new), "rmse") < 0.5
    assert metric(train("label", optimizer=optimizer).evaluate(new), "accuracy") > 0.85


def test_the_quantile_loss_finds_its_quantile():
    new = mixed_table(4000, 1)
    predicted = train(table=mixed_table(3000), loss="quantile:0.9").predict(new)["y"]
    assert np.mean(new["y"] < predicted) == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize("loss", ["absolute", "huber:0.1", "minkowski:1.1"])
def test_robust_losses_shrug_off_wild_targets(loss):
    spoiled, new = TABLE | {"y": TABLE["y"] + 40 * (np.arange(800) % 20 == 0)}, mixed_table(seed=1)
    robust, plain = (
        metric(train(table=spoiled, loss=each).evaluate(new), "mae") for each in (loss, "squared")
    )
    assert robust < 0.6 * plain


@pytest.mark.parametrize("penalty", [{"l1": 0.01}, {"l2": 0.05}, {"weight_decay": 3}])
def test_penalties_shrink_weights(penalty):
    free, held = (np.abs(train(**each).layers[2].weight.value).sum() for each in ({}, penalty))
    assert held < 0.5 * free


def test_row_weights_decide_between_conflicting_rows():
    x = np.random.default_rng(0).uniform(size=600)
    heavy = np.arange(600) % 2
    model = train(table={"x": x, "y": x + 10.0 * heavy, "w": 1 + 8 * heavy}, weight="w")
    assert model.predict({"x": [0.5]})["y"][0] == pytest.approx(9.5, abs=0.3)


@pytest.mark.parametrize("class_weight", ["balanced", {"rare": 9}, ["rare=9"]])
def test_class_weights_raise_a_rare_class(class_weight):
    x = np.random.default_rng(0).uniform(size=1000)
    table = {"x": x, "label": np.where(np.arange(1000) % 10, "usual", "rare")}
    said = train("label", table, class_weight=class_weight).predict(table)["label_proba_rare"]
    assert said.mean() == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"epochs": 3}, "epoch limit"),
        ({"goal": 0.3, "epochs": 300}, "reached its goal"),
        ({"patience": 2, "epochs": 2000}, "stopped falling"),
        ({"max_seconds": 0.05, "epochs": 100_000}, "time limit"),
    ],
)
def test_each_stopping_rule_gives_its_reason(options, reason):
    learned = curve(train(**options))
    assert reason in learned.stop_reason
    assert (learned.epochs[-1] == options["epochs"]) == (reason == "epoch limit")


def test_the_best_weights_are_kept_not_the_last():
    table = mixed_table(150) | {"y": np.random.default_rng(0).normal(size=150)}
    model = train(table=table, hidden=[64, 64], activation="relu", epochs=300)
    assert curve(model).training_loss[-1] < 0.2
    assert metric(model.evaluate(table), "rmse") > 0.6


def test_restarts_keep_the_best_start():
    once, often = (
        min(curve(train(hidden=2, epochs=20, restarts=n)).validation_loss) for n in (1, 8)
    )
    assert often < once


def test_a_diverging_run_is_one_clear_error():
    with pytest.raises(RanvierError, match=r"diverged.*lower the learning rate"):
        train(optimizer="sgd", learning_rate=50, activation="relu")
