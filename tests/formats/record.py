"""Saves small models in the current format, with their answers: PYTHONPATH=tests python THIS.

Run it once for each new format version. The files of a released version never change.
"""

import hashlib
import json
from pathlib import Path

import numpy as np

import ranvier
from ranvier.layers import Perceptron, Scaling, Unscaling
from ranvier_proto.manifest import FORMAT_VERSION
from tables import mixed_table, rows_of

SMALL = {"effort": "fast", "width": 4, "epochs": 2}
TABLES = {
    "approximation": {"target": ["y", "b"], "drop": "label", "members": 2},
    "classification": {"target": "label", "drop": "y", "dropout": 0.1},
    "anomaly": {"task": "anomaly", "drop": ["y", "label", "shop"], "width": None},
    "spelled-out": {
        "target": "y",
        "drop": ["label", "shop"],
        "hidden": [3],
        "feedback": True,
        "components": 3,
        "scaling": "a=log",
        "width": None,
    },
}
SERIES = {
    "lstm": {"series": "colour", "known": "a"},
    "elman": {"series": "colour", "cell": "elman"},
    "convolution": {"series": "colour", "cell": "convolution"},
    "spelled-out-series": {
        "series": "colour",
        "layers": [Scaling(), Perceptron(3), Unscaling()],
        "width": None,
    },
}


def plain(columns):
    return {
        name: [None if cell != cell else cell for cell in np.asarray(cells).tolist()]
        for name, cells in columns.items()
    }


def weights_sha256(model):
    return hashlib.sha256(model.network.vector().tobytes()).hexdigest()


def cases():
    days = np.datetime64("2020-01-01") + np.arange(280)
    shops = np.array([f"shop {row % 70}" for row in range(280)])
    table = mixed_table(280) | {"day": days.astype(str), "shop": shops}
    rows = plain(rows_of(table, slice(4)))
    rows["colour"][:2], rows["a"][2] = ["mauve", None], None
    for name, options in TABLES.items():
        yield name, ranvier.train(table, **SMALL | options), rows

    series = {name: table[name] for name in ("a", "y")}
    series |= {"day": np.repeat(days[:140], 2).astype(str), "colour": np.tile(["red", "tan"], 140)}
    history = plain(rows_of(series, slice(-60, None)))
    history["y"][-6:] = [None] * 6
    for name, options in SERIES.items():
        given = SMALL | options | {"time": "day", "horizon": 3, "lags": 8}
        yield name, ranvier.train(series, "y", **given), history


if __name__ == "__main__":
    folder = Path(__file__).parent / f"v{FORMAT_VERSION}"
    folder.mkdir()
    for name, model, rows in cases():
        model.save(folder / f"{name}.onnx")
        record = {
            "rows": rows,
            "results": plain(model.predict(rows)),
            "scores": model.scores["metrics"],
            "weights_sha256": weights_sha256(model),
        }
        (folder / f"{name}.json").write_text(json.dumps(record) + "\n")
