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
    results = model.predict(table)
    assert np.abs(results["y"] - CLEAN[500:]).mean() < 3
    assert (results["y_upper"] - results["y_lower"]).max() < 12
    assert any(f"in row {row + 1}, far" in note for note in model.notes)
    assert bool(results["warnings"][0]) == (row > 470)


def test_a_wild_value_stays_if_asked_for_or_announced_or_ordinary_elsewhere():
    y, sale = CLEAN.copy(), np.zeros(500)
    y[200], sale[200] = 1000, 1
    assert forecast(y)[0].manifest.spelling.missing == ["1000"]
    for options in (
        {"loss": "absolute"},
        {"known": "sale", "columns": {"sale": sale}},
        {"columns": {"stock": 990 + STEPS[:500] % 20}},
    ):
        assert not forecast(y, **options)[0].manifest.spelling.missing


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
