"""The standard networks, each trained briefly, and raw rows to try them on."""

from functools import cache

import numpy as np

import ranvier
from forecasting.made_up import days, joined
from ranvier.layers import Bounding, Perceptron, Scaling, Unscaling
from tables import mixed_table, rows_of

EFFORTS = ("fast", "default", "best")
FLOAT64 = "approximation in float64"
LAGS, HORIZON = 14, 3
ECHOES = [f"echo {index}" for index in range(66)]


def table(rows=400, seed=0):
    """Numbers, blanks, a date, a one-hot column and an embedded one."""
    rng = np.random.default_rng(seed)
    mixed = mixed_table(rows, seed)
    return mixed | {
        "shop": np.array([f"shop {index % 70}" for index in range(rows)], object),
        "day": days(800)[rng.integers(800, size=rows)].astype(str).astype(object),
        "positive": np.exp(mixed["a"]),
        "high": np.where(mixed["y"] > 50, "yes", "no"),
        "serial": 1e9 + 10 * mixed["a"],
        "total": 1e9 + 10 * mixed["y"],
        # Tight clusters far apart, whose ramps are steep.
        "clustered": np.round(mixed["a"]) + 1e-3 * np.sin(2 * mixed["a"]),
        **{name: mixed["y"] + rng.normal(0, 3, rows) for name in ECHOES},
    }


def series(name, steps=160, seed=0):
    rng = np.random.default_rng(seed)
    offer = rng.choice(["none", "coupon", "sale"], steps).astype(object)
    heat = np.where(rng.random(steps) < 0.05, np.nan, rng.normal(20, 3, steps))
    y = 50 + 5 * np.sin(np.arange(steps) * 2 * np.pi / 7) + 4 * (offer == "sale")
    columns = {"offer": offer, "heat": heat, "y": y + rng.normal(size=steps)}
    return {"shop": np.full(steps, name, object), "date": days(steps).astype(str)} | columns


def on_table(target, columns=("a", "b", "spare", "colour", "shop", "day"), **options):
    names = [*columns, *np.atleast_1d(target or [])]
    return {name: table()[name] for name in map(str, names)}, {"target": target} | options


def on_series(**options):
    given = {"target": "y", "time": "date", "series": "shop", "lags": LAGS, "horizon": HORIZON}
    return joined(series("north"), series("south", seed=1)), given | options


def spelled_out():
    layers = [
        Scaling("minmax"),
        Perceptron(4, "tanh"),
        Perceptron(1),
        Unscaling(),
        Bounding(45, 55),
    ]
    return on_table("y", ["a", "b"], layers=layers)


NUMBERS = ["a", "b", "positive"]
# name: the training table and options
RECIPES = {
    **{
        f"{task}, {effort}": (data, options | {"effort": effort})
        for task, (data, options) in {
            "approximation": on_table("y"),
            "two classes": on_table("high"),
            "three classes": on_table("label"),
            "anomaly": on_table(None, task="anomaly"),
            "forecasting": on_series(known="offer"),
        }.items()
        for effort in EFFORTS
    },
    "approximation, numbers only": on_table("y", NUMBERS),
    "approximation, wide": on_table("y", ["clustered", "colour", *ECHOES, "spare"]),
    "approximation, categories only": on_table("y", ["colour"]),
    "approximation, two targets": on_table(["y", "positive"], bounds=["y=45:55"]),
    "approximation, logarithms": on_table(
        "y", NUMBERS, scaling={"positive": "log"}, unscaling="log"
    ),
    "approximation, plain stack": spelled_out(),
    "approximation, equilibrium": on_table("y", ["a", "colour"], hidden=[4], feedback=True),
    FLOAT64: on_table("total", ["serial", "b", "colour"]),
    "classification, components": on_table(
        "high", NUMBERS, hidden=[3], components=2, threshold=0.4
    ),
    "anomaly, small": on_table(None, ["a", "b", "colour"], task="anomaly"),
    "forecasting, plain LSTM": on_series(hidden=[2]),
    "forecasting, Elman": on_series(cell="elman", depth=2, gaps="blank"),
    "forecasting, convolution": on_series(cell="convolution", depth=2, target=["y", "heat"]),
}


@cache
def trained(name):
    data, options = RECIPES[name]
    return ranvier.train(data, epochs=3, threads=1, **options)


def new_rows(name, count):
    """Columns for `count` entries of the graph's input, with blanks and unseen categories."""
    data, options = RECIPES[name]
    if "horizon" in options:
        history = joined(*(series(f"shop {at}", LAGS + 6, 10 + at) for at in range(count)))
        history["offer"][4::9], history["y"][7 :: LAGS + 6] = "unheard of", np.nan
        if "known" in options:
            history["y"].reshape(count, -1)[:, -HORIZON:] = np.nan
        return history
    rows = rows_of(table(count + 1, seed=count), slice(count))
    rows["a"][1::5], rows["serial"][1::5], rows["b"][3::7] = np.nan, np.nan, 9
    rows["colour"][::4], rows["colour"][2::9] = "purple", None
    rows["shop"][1::6], rows["shop"][2::7], rows["day"][4::11] = "new shop", None, None
    return {column: rows[column] for column in data}
