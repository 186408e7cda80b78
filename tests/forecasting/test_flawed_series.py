"""Series with the flaws of real ones still give good forecasts."""

import numpy as np
import pandas as pd
import pytest

import ranvier

STEPS = np.arange(507)
CLEAN = 100 + 10 * np.sin(STEPS * 2 * np.pi / 7) + np.random.default_rng(0).normal(0, 2, 507)
DAYS = pd.date_range("2020-01-01", periods=500)


def forecast(y, **options):
    table = {"t": DAYS, "y": y[:500]} | options.pop("columns", {})
    model = ranvier.train(table, "y", time="t", horizon=7, effort="fast", **options)
    return model, table


@pytest.mark.parametrize(("row", "value"), [(100, 1e7), (450, 9999), (490, 1000), (499, -999)])
def test_a_lone_wild_value_is_named_and_skipped(row, value):
    y = CLEAN.copy()
    y[row] = value
    model, table = forecast(y)
    results = model.predict(table | {"y": CLEAN[:500]})
    assert np.abs(results["y"] - CLEAN[500:]).mean() < 3
    assert (results["y_upper"] - results["y_lower"]).max() < 12
    assert any(f"in row {row + 1}, far" in note for note in model.notes)
    assert bool(model.predict(table)["warnings"][0]) == (row > 470)


def test_a_wild_value_stays_if_asked_for_or_announced():
    y, sale = CLEAN.copy(), np.zeros(500)
    y[200], sale[200] = 1000, 1
    for options in {"loss": "absolute"}, {"known": "sale", "columns": {"sale": sale}}:
        assert forecast(y, **options)[0].manifest.targets[0].statistics.maximum == 1000


def test_one_outage_does_not_hide_a_later_stop():
    y = CLEAN + 1000
    y[300] = 0
    model, table = forecast(y)
    assert model.predict(table | {"y": np.where(STEPS < 470, y, 0)[:500]})["y"].max() < 100


def test_a_spike_within_the_training_range_is_warned_of():
    y = CLEAN + 2 * STEPS
    y[490] = 100
    model, table = forecast(y)
    assert "100, is far from all the others" in model.predict(table)["warnings"][0]


def test_one_wave_long_ago_does_not_blunt_the_calm_since():
    model, table = forecast(CLEAN + 1e5 * np.exp(-(((STEPS - 100) / 30) ** 2)))
    results = model.predict(table)
    assert np.abs(results["y"] - CLEAN[500:]).mean() < 4
    assert (results["y_upper"] - results["y_lower"]).max() < 30


@pytest.mark.parametrize(
    ("step", "spelling", "advice"), [("7D", "%G%V", "2020-W05"), ("h", "%Y%m%d%H", "18:00")]
)
def test_weeks_or_hours_packed_into_numbers_are_not_counted_as_numbers(step, spelling, advice):
    times = pd.date_range("2019-01-07", periods=130, freq=step).strftime(spelling).astype(int)
    with pytest.raises(ranvier.RanvierError, match=advice):
        ranvier.train({"t": times, "y": CLEAN[:130]}, "y", time="t", horizon=2)


def test_a_rare_large_effect_of_a_known_input_is_learned():
    sale = np.isin(STEPS % 50, [2]) * 1.0
    days, y = pd.date_range("2020-01-01", periods=507), CLEAN + 9000 * sale
    table = {"t": days, "sale": sale, "y": np.where(STEPS < 500, y, np.nan)}
    model = ranvier.train(table, "y", time="t", horizon=7, known="sale", effort="fast")
    assert np.abs(model.predict(table)["y"] - y[500:]).max() < 100


def test_dates_that_were_not_named_do_not_lead_to_a_backward_forecast():
    newest_first = {"t": DAYS[::-1], "y": CLEAN[:500]}
    with pytest.raises(ranvier.RanvierError, match="give `--time t`, or `--task"):
        ranvier.train(newest_first, "y", horizon=7)
    with pytest.raises(ranvier.RanvierError, match="run backwards"):
        ranvier.train(newest_first, "y", horizon=7, task="forecasting")
