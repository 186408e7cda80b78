"""Forecast errors beside naive forecasts, ridge regression and neuralforecast's default LSTM.

    make bench-series [ARGS="PART ... --only SERIES"]

The parts are five, peer, ett, coverage and memory; all run by default. RANVIER_TEST_DATA names the
folder of public data.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

import ranvier

HERE = Path(__file__).resolve().parent
DATA = Path(os.environ.get("RANVIER_TEST_DATA", HERE.parent.parent / "shared" / "data"))
PEER = HERE.parent / ".envs" / "torch" / "bin" / "python"
# Name: file, time column, target, horizon, lags.
FIVE = {
    "madrid": ("madridNO2forecasting.csv", "Date", "NO2", 1, 28),
    "airline": ("airline-passengers.csv", "Month", "Passengers", 12, 24),
    "temperatures": ("daily-min-temperatures.csv", "Date", "Temp", 7, 28),
    "etth1": ("ETTh1.csv", "date", "OT", 24, 168),
    "exchange": ("exchange_rate.csv", None, "0", 7, 28),
}


def show(*rows):
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in rows]
    print("\n".join([lines[0], "| --- " * len(rows[0]) + "|", *lines[1:], ""]), flush=True)


def timed_training(data, **options):
    start = time.perf_counter()
    model = ranvier.train(data, **options)
    return model, time.perf_counter() - start


def backtest(model, data):
    from ranvier.evaluation import evaluate
    from ranvier_trainer.options.data import ReadOptions

    return evaluate(model, data, ReadOptions()).backtest.targets


def geometric_mean(ratios):
    return f"{np.exp(np.log(ratios).mean()):.3f}"


@cache
def run_one(name):
    """Train on the first 80% of the rows, and forecast from every later origin."""
    file, when, target, horizon, lags = FIVE[name]
    frame = pd.read_csv(DATA / file)
    cut = int(0.8 * len(frame))
    model, seconds = timed_training(
        frame[:cut], target=target, time=when, horizon=horizon, lags=lags
    )
    (result,) = backtest(model, frame if when else frame[cut - lags :])
    return result, seconds, frame[target].ffill().to_numpy(float), cut


def ridge_error(values, cut, horizon, lags):
    from sklearn.linear_model import Ridge

    windows = sliding_window_view(values / values[:cut].std(), lags + horizon)
    x, y = np.split(windows - windows[:, :lags].mean(axis=1, keepdims=True), [lags], axis=1)
    early, late = slice(cut - lags - horizon + 1), slice(cut - lags, None)
    predicted = Ridge().fit(x[early], y[early]).predict(x[late]).reshape(y[late].shape)
    return np.abs(predicted - y[late]).mean() * values[:cut].std()


def five(names):
    rows, ratios, covered = [], [], []
    for name in names:
        result, seconds, values, cut = run_one(name)
        own, naive = result.model.mae, min(each.mae for each in result.naive)
        ridge = ridge_error(values, cut, *FIVE[name][3:])
        ratios.append(own / ridge)
        covered.append(result.coverage)
        errors = (f"{each:.4g}" for each in (own, naive, ridge))
        shares = (f"{each:.3f}" for each in (own / naive, own / ridge, result.coverage))
        rows.append([name, *errors, *shares, f"{seconds:.1f}"])
    mean = ["geometric mean", *[""] * 4, geometric_mean(ratios), "", ""]
    heading = "series,MAE,best naive,ridge,to naive,to ridge,90% interval covers,seconds"
    show(heading.split(","), *rows, mean, ["mean", *[""] * 5, f"{np.mean(covered):.3f}", ""])


def ett(_):
    """The literature's split: rows to 11,520 to train and validate, and to 14,400 to test."""
    frame = pd.read_csv(DATA / "ETTh1.csv")[:14_400]
    targets, rows = list(frame.columns[1:]), []
    model, seconds = timed_training(frame[:11_520], target=targets, time="date", horizon=96)
    deviations = frame[targets][:8640].std(ddof=0)
    results = backtest(model, frame)
    for label, pick in ("Ranvier", lambda r: r.model), ("last value", lambda r: r.naive[0]):
        error = np.mean([(pick(each).rmse / deviations[each.target]) ** 2 for each in results])
        rows.append([label, f"{error:.3f}", f"{seconds:.0f}" if label == "Ranvier" else ""])
    show(["ETTh1, seven columns, horizon 96", "MSE", "seconds"], *rows)


def coverage(_):
    frame = pd.read_csv(DATA / "tourism_long.csv").iloc[:, 1:]
    early = frame[frame.Quarter <= np.quantile(frame.Quarter.unique(), 0.8, method="lower")]
    keys = ["Region", "State", "Purpose"]
    model = ranvier.train(early, target="Trips", time="Quarter", series=keys, horizon=8)
    (result,) = backtest(model, frame)
    show(
        ["308 tourism series, horizon 8", "MAE", "90% interval covers"],
        ["Ranvier", f"{result.model.mae:.2f}", f"{result.coverage:.3f}"],
        *([each.name, f"{each.mae:.2f}", ""] for each in result.naive),
    )
    frame = pd.read_csv(DATA / "AirQualityUCI.csv", sep=";", decimal=",", na_values=[-200])
    frame = frame.dropna(axis=1, how="all").dropna(subset="Date")
    cut, rows = int(0.8 * len(frame)), []
    for horizon in 1, 24:
        model = ranvier.train(frame[:cut], target="NO2(GT)", time=["Date", "Time"], horizon=horizon)
        origins, lags = np.arange(cut, len(frame) - horizon + 1), model.manifest.forecast.lags
        inside = np.empty((len(origins), horizon))
        actual = frame["NO2(GT)"].to_numpy()[origins[:, None] + np.arange(horizon)]
        columns = {name: frame[name].to_numpy() for name in frame}
        for index, origin in enumerate(origins):
            history = {name: cells[origin - 3 * lags : origin] for name, cells in columns.items()}
            answer = model.predictor.predict(history)
            low, high = answer["NO2(GT)_lower"], answer["NO2(GT)_upper"]
            inside[index] = (low <= actual[index]) & (actual[index] <= high)
        hours = frame.Time.to_numpy()[origins[:, None] + np.arange(horizon)]
        seen = ~np.isnan(actual)
        by_hour = pd.Series(inside[seen]).groupby(hours[seen]).mean()
        rows.append([horizon, *(f"{each:.3f}" for each in (inside[seen].mean(), by_hour.min()))])
    show(["AirQualityUCI NO2, horizon", "90% interval covers", "at the worst hour"], *rows)


def memory(_):
    """In a process of its own, so that the peak is this training's."""
    subprocess.run([sys.executable, __file__, "million"], check=True)


def million(_):
    steps = np.arange(1_000_000)
    values = np.sin(steps * (2 * np.pi / 24)) + np.random.default_rng(0).normal(0, 0.3, len(steps))
    data = {"time": np.datetime64("1920-01-01T00") + steps, "value": values}
    _, seconds = timed_training(data, target="value", time="time", horizon=24, lags=336)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    show(
        ["1 million steps, 336 lags", "peak MB", "seconds"],
        ["Ranvier", f"{peak:.0f}", f"{seconds:.0f}"],
    )


def peer(names):
    """The peer's defaults read the target alone, over three horizons."""
    rows, ratios = [], []
    for name in names:
        result, seconds, values, cut = run_one(name)
        with tempfile.TemporaryDirectory() as folder:
            np.save(Path(folder, "values.npy"), values)
            command = [PEER, HERE / "series_peer.py", "values.npy", str(cut), str(FIVE[name][3])]
            output = subprocess.check_output(command, cwd=folder, text=True)
        error, peer_seconds = map(float, output.splitlines()[-1].split())
        ratios.append((result.model.mae / error, seconds / peer_seconds))
        errors = f"{result.model.mae:.4g}", f"{error:.4g}", f"{ratios[-1][0]:.3f}"
        times = f"{seconds:.1f}", f"{peer_seconds:.1f}", f"{ratios[-1][1]:.3f}"
        rows.append([name, *errors, *times])
    of_errors, of_times = map(geometric_mean, zip(*ratios, strict=True))
    heading = "series,MAE,neuralforecast's,ratio,training seconds,neuralforecast's,ratio"
    show(heading.split(","), *rows, ["geometric mean", "", "", of_errors, "", "", of_times])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (five, ett, coverage, memory, million, peer)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["five", "peer", "ett", "coverage", "memory"])
    parser.add_argument("--only", action="append", choices=FIVE)
    arguments = parser.parse_args()
    # Imports are not timed, on either side.
    ranvier.train({"y": np.arange(30.0)}, "y", horizon=1, epochs=1)
    for part in arguments.parts:
        parts[part](arguments.only or FIVE)
