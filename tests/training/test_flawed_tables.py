"""Tables with the flaws of real ones still give good models and true scores."""

import numpy as np
import pytest

import ranvier
from tables import metric, mixed_table, rows_of

rng = np.random.default_rng(0)
X = rng.normal(size=(3000, 3))
Y = X[:, 0] + 0.5 * X[:, 1] * X[:, 2] + rng.normal(0, 0.2, len(X))
TRAINED, FRESH = slice(2000), slice(2000, None)


def fresh_error(first, y=Y, **options):
    table = {"a": first, "b": X[:, 1], "c": X[:, 2], "y": y}
    model = ranvier.train(rows_of(table, TRAINED), "y", effort="fast", **options)
    errors = model.predict(rows_of(table, FRESH))["y"] - y[FRESH]
    return np.sqrt(np.mean(errors**2)), model


@pytest.mark.parametrize("skew", [1, 2, 3])
def test_a_skewed_input_does_no_harm(skew):
    assert fresh_error(np.exp(skew * X[:, 0]))[0] < 0.3


def test_a_few_inputs_in_the_wrong_unit_do_no_harm():
    first = X[:, 0].copy()
    first[:2000:100] *= 1000
    assert fresh_error(first)[0] < 0.3


def test_a_straight_line_is_followed_along_a_long_tail():
    x = np.exp(1.5 * X[:, 0])
    model = fresh_error(x, y=3 * x + Y - X[:, 0])[1]
    far = 1.5 * x.max()
    assert model.predict({"a": [far], "b": [0], "c": [0]})["y"] == pytest.approx(3 * far, rel=0.02)


@pytest.mark.parametrize("typo", [999_999, -9999])
def test_one_mistyped_target_is_named_and_does_not_spoil_the_rest(typo):
    y = Y.copy()
    y[16] = typo
    error, model = fresh_error(X[:, 0], y)
    assert error < 0.3
    assert any(f"is {typo} in row 17" in note for note in model.notes)
    assert not any("caps" in note for note in fresh_error(X[:, 0], y, loss="squared")[1].notes)


def test_a_merely_skewed_target_is_left_alone():
    assert not any("caps" in note for note in fresh_error(X[:, 0], np.exp(Y))[1].notes)


def test_copied_rows_do_not_flatter_the_score():
    noisy = {"a": X[:, 0], "b": X[:, 1], "c": X[:, 2], "y": X[:, 0] + Y[::-1]}
    model = ranvier.train(rows_of(noisy, np.tile(np.arange(600), 5)), "y")
    assert any("2,400 rows are copies" in note for note in model.notes)
    fresh = model.evaluate(rows_of(noisy, FRESH), details=False)
    assert metric(model.scores, "rmse") > 0.7 * metric(fresh, "rmse")
    assert metric(fresh, "coverage") > 0.8


def test_rows_that_repeat_by_chance_are_learned():
    product = np.arange(3000) % 150
    table = {"product": [f"p{each}" for each in product], "y": Y[product]}
    model = ranvier.train(table, "y", effort="fast")
    assert metric(model.scores, "rmse") < 0.1


def test_resuming_on_negative_targets_lifts_the_inferred_floor():
    summer = mixed_table(400)
    winter = summer | {"y": summer["y"] - 60}
    old = ranvier.train(summer, "y", drop="label", effort="fast")
    new = ranvier.train(winter, resume=old, epochs=300)
    assert np.abs(new.predict(winter)["y"] - winter["y"]).mean() < 2


def test_the_small_difference_of_two_readings_is_found():
    start, driven = np.random.default_rng(1).uniform([1e4, 0], [2e5, 500], (2000, 2)).T
    table = {"start": start, "end": start + driven, "y": driven / 100 + 0.3 * X[:2000, 0]}
    assert metric(ranvier.train(table, "y", effort="fast").scores, "rmse") < 0.35


def test_rare_large_targets_that_an_input_explains_are_learned():
    large = np.arange(2000) % 400 == 0
    table = {
        "a": X[:2000, 0],
        "kind": np.where(large, "palace", "flat"),
        "y": Y[:2000] + 5000 * large,
    }
    answer = ranvier.train(table, "y").predict({"a": [0], "kind": ["palace"]})["y"]
    assert answer == pytest.approx(5000, rel=0.1)
