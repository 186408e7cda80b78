import subprocess
from pathlib import Path

import numpy as np
import pytest

import ranvier
from forecasting.made_up import days, rows, train, weekly
from ranvier_proto.errors import RanvierError
from serving import RANVIER, Server

SALES = Path(__file__).resolve().parents[2] / "examples" / "sales.csv"


@pytest.fixture(scope="module", params=["carry", "zero", "blank"])
def model(request):
    return train(weekly(), gaps=request.param)


def test_an_origin_hides_every_later_row(model):
    table = weekly()
    early, at_origin = (
        model.predict(rows(table, slice(100))),
        model.predict(table, origin="2021-04-13"),
    )
    assert at_origin["date"][0] == "2021-04-14"
    for name in early:
        np.testing.assert_array_equal(at_origin[name], early[name])
    with pytest.raises(RanvierError, match="origin must be a time like 2021-01-04, not 'now'"):
        model.predict(table, origin="now")


@pytest.mark.parametrize("count", [0, 1, 27])
def test_too_little_history_says_how_much_is_needed(model, count):
    with pytest.raises(RanvierError, match="needs 28 steps"):
        model.predict(rows(weekly(), slice(count)))


@pytest.mark.parametrize("value", [50.0, 0.0, -1e30])
def test_a_flat_window_gives_finite_ordered_numbers(model, value):
    result = model.predict({"date": days(28), "y": np.full(28, value)})
    assert np.isfinite(result["y_upper"]).all()
    assert ((result["y_lower"] <= result["y"]) & (result["y"] <= result["y_upper"])).all()
    assert ("far outside" in result["warnings"][0]) == (value != 50)


def test_blank_history_is_refused_and_a_blank_window_is_doubted(model):
    with pytest.raises(RanvierError, match="has 0"):
        model.predict({"date": days(40), "y": [None] * 40})
    stale = {"date": days(40), "y": [50.0] + [None] * 39}
    result = model.predict(stale)
    assert np.isfinite(result["y"]).all()
    assert "28 of the last 28 steps had no target value" in result["warnings"][-1]
    with pytest.raises(RanvierError, match="doubtful"):
        model.predict(stale, strict=True)


def test_doubts_about_rows_before_the_window_are_dropped(model):
    table = weekly()
    table["y"][[3, 4]] = 1e6, np.nan
    assert not any(model.predict(table, strict=True)["warnings"])


@pytest.mark.parametrize("value", [0.0, 7.5])
def test_a_constant_series_is_forecast_as_it_is(value):
    table = {"date": days(60), "y": np.full(60, value)}
    model = train(table)
    np.testing.assert_allclose(model.predict(table)["y"], value)
    assert not model.manifest.forecast.backtest.targets[0].better


def test_the_command_line_python_and_the_server_give_the_same_dated_steps(tmp_path):
    def run(*arguments):
        done = subprocess.run([RANVIER, *arguments], capture_output=True, text=True, check=True)
        return done.stdout, done.stdout + done.stderr

    path = tmp_path / "sales.onnx"
    options = "--time date --target units --horizon 14 --effort fast --out"
    _, printed = run("train", SALES, *options.split(), path)
    for text in "steps of 1 day", "last season", "window mean", "better than the best naive":
        assert text in printed
    assert "the figures flatter it" in " ".join(run("evaluate", path, SALES)[1].split())
    expected = ranvier.load(path).predict(SALES)
    header, *lines = (line.split(",") for line in run("predict", path, SALES)[0].splitlines())
    assert header == ["date", "units", "units_lower", "units_upper", "warnings"]
    assert [line[0] for line in lines] == list(days(14, "2024-12-30").astype(str))
    np.testing.assert_allclose([float(line[1]) for line in lines], expected["units"], rtol=1e-6)
    names, *history = (line.split(",") for line in SALES.read_text().splitlines())
    with Server(path) as server:
        request = [dict(zip(names, row, strict=True)) for row in history[-50:]]
        served = ranvier.Client(server.grpc).predict("sales", request)
    assert list(served["date"]) == list(expected["date"])
    np.testing.assert_allclose(served["units_upper"], expected["units_upper"], rtol=1e-6)
