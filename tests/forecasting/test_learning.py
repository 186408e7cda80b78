import numpy as np
import onnx
import pytest

import ranvier
from forecasting.made_up import WEEK, backtest_of, days, joined, rows, said, train, weekly
from ranvier_proto.errors import RanvierError
from ranvier_trainer.layers.lstm import LSTM
from ranvier_trainer.layers.outputs import Bounding
from ranvier_trainer.layers.perceptron import Perceptron
from ranvier_trainer.layers.scaling import Scaling, Unscaling


def operators(model):
    return [node.op_type for node in onnx.load_from_string(model.content).graph.node]


def shops(sizes, lengths):
    tables = []
    for number, (size, length) in enumerate(zip(sizes, lengths, strict=True)):
        table = rows(weekly(280, seed=number), slice(-length, None))
        tables.append({"shop": [f"s{size:g}"] * length, **table, "y": table["y"] * size})
    return joined(*tables)


def test_a_seasonal_series_is_forecast_to_its_noise_with_honest_intervals():
    table = weekly(1500, noise=1)
    model = train(rows(table, slice(800)))
    assert backtest_of(model).better
    metrics = {each["name"]: each["value"] for each in model.evaluate(table)["metrics"]}
    assert metrics["mae"] < 0.85  # The noise alone gives 0.80.
    assert 0.85 < metrics["coverage"] < 0.95


def test_a_random_walk_is_admitted_to_be_no_better_and_its_interval_widens():
    table = {"date": days(1500), "y": np.random.default_rng(0).normal(size=1500).cumsum()}
    model = train(table)
    entry, result = backtest_of(model), model.predict(table)
    assert not entry.better
    assert entry.verdict.startswith("no better than the naive forecast, last value")
    assert entry.model.mae < 1.05 * entry.naive[0].mae
    widths = result["y_upper"] - result["y_lower"]
    assert widths[-1] > 2 * widths[0]


def test_compound_growth_is_followed_and_a_zero_does_not_wreck_it():
    months = np.arange(132)
    values = 100 * 1.01**months * (1 + 0.2 * np.sin(months * np.pi / 6))
    table = {"date": np.datetime64("2000-01") + months[:120], "y": values[:120].copy()}
    model = train(table, horizon=12)
    assert said(model, "logarithm")
    np.testing.assert_allclose(model.predict(table)["y"], values[120:], rtol=0.02)
    table["y"][-20] = 0
    assert (model.predict(table)["y"] < 10 * values[120:]).all()


@pytest.mark.parametrize(
    ("cell", "operator"), [("lstm", "LSTM"), ("elman", "RNN"), ("convolution", "Conv")]
)
def test_each_cell_learns_what_the_linear_path_cannot(cell, operator):
    cause = np.random.default_rng(0).normal(size=1200)
    table = {"date": days(1200), "cause": cause, "y": np.roll(np.abs(cause), 1)}
    model = train(table, horizon=1, lags=4, cell=cell, depth=2, epochs=25)
    assert operators(model).count(operator) == 2
    assert backtest_of(model).model.mae < 0.2  # The median gives 0.47.


def test_a_past_input_that_leads_the_target_is_used():
    cause = np.random.default_rng(0).normal(size=400)
    model = train({"date": days(400), "cause": cause, "y": 3 * np.roll(cause, 5)}, horizon=5)
    assert backtest_of(model).model.mae < 0.3


@pytest.mark.parametrize("labels", [(0, 1), ("none", "flyer")])
def test_a_known_input_acts_on_its_own_step(labels):
    table, on = weekly(406), np.random.default_rng(1).random(406) < 0.2
    table |= {"promo": np.array(labels)[on.astype(int)], "y": table["y"] + 20 * on}
    assert said(train(table, epochs=1), "add --known promo")
    model = train(rows(table, slice(399)), known="promo")
    assert "observed values of promo" in model.manifest.forecast.backtest.caveats[0]
    expected = 50 + WEEK + 20 * on[399:]
    np.testing.assert_allclose(
        model.predict(table, origin=table["date"][398])["y"], expected, atol=1
    )
    table["y"][399:] = np.nan
    result = model.predict(table)
    np.testing.assert_allclose(result["y"], expected, atol=1)
    assert not any(result["warnings"])
    with pytest.raises(RanvierError, match=r"needs 'promo'.*no row for 2022-02-13"):
        model.predict(rows(table, slice(-1)))


def test_several_targets_keep_their_own_patterns_and_units():
    table = weekly(280)
    table["z"] = 1000 * np.sin(np.arange(280) * 2 * np.pi / 10)
    result = train(table, target=["z", "y"]).predict(table)
    np.testing.assert_allclose(result["y"], 50 + WEEK, atol=1)
    np.testing.assert_allclose(result["z"], table["z"][:7], atol=30)


def test_series_of_all_sizes_and_lengths_share_a_model_that_serves_a_new_one():
    model = train(shops([1, 1e3, 1e6], [280, 100, 50]), series="shop")
    result = model.predict(shops([1e-2, 1e6], [30, 60]))
    assert list(result["shop"]) == ["s0.01"] * 7 + ["s1e+06"] * 7
    np.testing.assert_allclose(result["y"], np.outer([1e-2, 1e6], 50 + WEEK).ravel(), rtol=0.03)


def test_a_short_series_is_named_or_answered_with_a_warning():
    table = shops([1, 2], [280, 9])
    strict = train(table, series="shop", epochs=1)
    assert said(strict, "shop='s2'")
    with pytest.raises(RanvierError, match=r"needs 28 steps of 1 day.*shop='s2' has 9"):
        strict.predict(table)
    result = train(table, series="shop", min_history=7).predict(table)
    assert list(result["warnings"][6:8]) == ["", "the history has 9 of the 28 steps that are read"]


def test_later_values_reach_neither_the_scaling_nor_the_stopping():
    table = weekly(400)
    changed = table | {"y": np.r_[table["y"][:-40], table["y"][-40:] * 100]}
    one, other = (train(each, refit=False) for each in (table, changed))
    assert one.manifest.training.curves == other.manifest.training.curves
    np.testing.assert_array_equal(one.predict(table)["y"], other.predict(table)["y"])
    assert backtest_of(other).model.mae > 100


def test_the_backtest_is_what_predict_gives_from_each_origin():
    table = weekly(230)
    model = train(rows(table, slice(200)), horizon=3)
    origins, y = np.arange(199, 227), table["y"]
    actual = y[origins[:, None] + [1, 2, 3]]
    forecasts = np.array([model.predict(table, origin=table["date"][at])["y"] for at in origins])
    expected = {
        "model": forecasts,
        "last value": y[origins, None],
        "last season": y[origins[:, None] + [-6, -5, -4]],
        "window mean": np.array([[y[at - 27 : at + 1].mean()] for at in origins]),
    }
    (entry,) = model.evaluate(table)["backtest"]["targets"]
    for errors in entry["model"], *entry["naive"]:
        by_step = np.abs(expected.pop(errors["name"]) - actual).mean(axis=0)
        np.testing.assert_allclose(errors["mae_by_step"], by_step, rtol=1e-4)
    assert not expected


def test_values_near_a_billion_keep_their_pattern():
    table = weekly(280)
    table["y"] += 1e9
    np.testing.assert_allclose(train(table).predict(table)["y"] - 1e9, 50 + WEEK, atol=1)


@pytest.mark.parametrize(
    "stack",
    [{"hidden": 2}, {"layers": [Scaling(), LSTM(2), Perceptron(1), Unscaling(), Bounding(0)]}],
)
def test_the_madrid_example_has_its_stated_shape_and_beats_yesterday(shared_data, stack):
    path = shared_data / "madridNO2forecasting.csv"
    model = ranvier.train(path, "NO2", time="Date", horizon=1, lags=2, **stack)
    assert model.predictor.session.get_inputs()[0].shape == ["batch", 2, 7]
    assert [type(layer).__name__ for layer in model.layers] == [
        *("Scaling", "Encoding", "LSTM", "Perceptron", "StepsAhead", "Unscaling", "Bounding")
    ]
    assert len(model.network.vector()) == 4 * 2 * (7 + 2 + 1) + 3
    assert backtest_of(model).model.mae < backtest_of(model).naive[0].mae


@pytest.mark.parametrize(
    "options",
    [
        {"hidden": [8, 8], "dropout": 0.05},
        {"hidden": 0, "optimizer": "lbfgs", "loss": "squared"},
        {"hidden": 8, "cell": "convolution", "calendar": True},
        {"layers": [Perceptron(16, "tanh"), Perceptron(7)]},
        {"loss": "squared", "members": 2, "restarts": 2, "unscaling": "minmax"},
    ],
)
def test_other_stacks_learn_and_can_go_on(options):
    table = weekly(350)
    model = train(rows(table, slice(200)), lags=7, **options)
    resumed = ranvier.train(table, resume=model)
    assert resumed.manifest.forecast.trained_until == str(table["date"][-1])
    assert len(resumed.network.vector()) == len(model.network.vector())
    np.testing.assert_allclose(resumed.predict(table)["y"], 50 + WEEK, atol=1.5)


def test_threads_do_not_change_the_file():
    one, two = (train(weekly(100), members=2, threads=threads) for threads in (1, 2))
    assert one.content == two.content


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": None}, "needs --horizon"),
        ({"horizon": 0}, "at least 1"),
        ({"horizon": 500}, "longest series has 100"),
        ({"lags": 95}, "at least 106 steps"),
        ({"time": "dat"}, "did you mean 'date'"),
        ({"known": "y"}, "both --target and --known"),
        ({"gaps": "zeros"}, "did you mean 'zero'"),
        ({"cell": "gru"}, "choose from 'lstm'"),
        ({"components": 2}, "does not apply to a forecaster"),
        ({"layers": [LSTM(2), Perceptron(1)]}, r"Perceptron\(7\)"),
    ],
)
def test_a_mistaken_option_is_explained(options, message):
    with pytest.raises(RanvierError, match=message):
        train(weekly(100), **options)


@pytest.mark.parametrize(
    "options",
    [
        {"class_weight": "balanced"},
        {"contamination": 0.1},
        {"feedback": True},
        {"group": "y"},
        {"threshold": 0.3},
        {"weight": "y"},
    ],
)
def test_an_option_for_tables_is_refused_by_name(options):
    (name,) = options
    with pytest.raises(RanvierError, match=f"--{name.replace('_', '-')} does not apply"):
        train(weekly(100), **options)


def test_a_long_table_is_recognised_by_its_labels():
    table = shops([1, 2, 3], [90, 90, 60])
    weather = np.random.default_rng(0).choice(["wet", "dry"], 240)
    table |= {"town": np.where(table["shop"] == "s1", "Ely", "Rye"), "weather": weather}
    model = train(rows(table, np.random.default_rng(0).permutation(240)), epochs=1)
    assert list(model.manifest.forecast.series) == ["shop", "town"]
    assert said(model, "the times repeat")


@pytest.mark.parametrize("labels", [(1, 2), ("06:00", "18:00")])
def test_numbers_or_clocks_that_might_name_series_are_only_suggested(labels):
    table = shops([1, 2], [90, 90]) | {"shop": np.repeat(labels, 90)}
    with pytest.raises(RanvierError, match=r"'date' repeats.*add --series shop.*--time twice"):
        train(table)


def test_a_label_that_comes_and_goes_does_not_excuse_repeated_times():
    table = joined(weekly(90), rows(weekly(90), slice(None, None, 3)))
    labels = np.random.default_rng(0).integers(0, 3, 90)
    table["weather"] = np.array(["wet", "dry", "snow"])[np.r_[labels, (labels[::3] + 1) % 3]]
    with pytest.raises(RanvierError, match="column 'date' repeats 2021-01-04, in rows 1 and 91"):
        train(table)


def test_a_shifted_level_is_not_pulled_back_to_the_old_one():
    table = {"date": days(1000), "y": np.random.default_rng(0).normal(20, 1, 1000)}
    result = train(table).predict(table | {"y": table["y"] + 30})
    np.testing.assert_allclose(result["y"], 50, atol=1.5)


def test_the_interval_widens_when_even_noise_turns_wild():
    model = train(weekly(600, noise=1))
    calm, wild = (model.predict(weekly(100, noise, seed=1)) for noise in (1, 5))
    assert ((wild["y_upper"] - wild["y_lower"]) > 2.5 * (calm["y_upper"] - calm["y_lower"])).all()


def test_short_random_walks_stay_near_the_last_value_and_inside_their_intervals():
    errors, covered = [], []
    for values in 100 + np.random.default_rng(0).normal(size=(12, 240)).cumsum(axis=1):
        table = {"date": np.arange(240), "y": values}
        model = train(rows(table, slice(40)), horizon=4, lags=8)
        (entry,) = model.evaluate(table, details=False)["backtest"]["targets"]
        errors.append(entry["model"]["mae"] / entry["naive"][0]["mae"])
        covered.append(entry["coverage"])
    assert np.mean(errors) < 1.15
    assert np.mean(covered) > 0.82
