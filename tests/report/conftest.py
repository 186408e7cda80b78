import numpy as np
import pytest

import ranvier
from forecasting.made_up import days, weekly
from tables import mixed_table


def table_for(kind, rows=1500, seed=0):
    if kind == "series":
        table, promo = weekly(rows, seed=seed), np.random.default_rng(7).random(rows) < 0.2
        return {"date": days(rows), "y": table["y"] + 9 * promo, "promo": promo * 1.0}
    table = mixed_table(rows, seed)
    label = table.pop("label")
    if kind == "number":
        return table
    y = table.pop("y")
    noisy = y + np.random.default_rng(seed).normal(size=rows)
    labels = {"two": np.where(noisy > 53, "yes", "no"), "three": label}
    return table | ({"y": labels[kind]} if kind in labels else {})


OPTIONS = {
    "number": {"target": "y"},
    "two": {"target": "y", "threshold": 0.3},
    "three": {"target": "y"},
    "anomaly": {"task": "anomaly"},
    "series": {"target": "y", "time": "date", "horizon": 7, "known": "promo"},
}


class Trained:
    """A model, its file, its training table and newer data, with the report on that."""

    def __init__(self, kind, folder):
        self.kind, self.options = kind, OPTIONS[kind] | {"effort": "fast"}
        self.path, self.page = folder / f"{kind}.onnx", folder / f"{kind}.html"
        self.table = table_for(kind, 400 if kind == "series" else 1500)
        self.new = table_for(kind, 600, seed=1)
        self.model = ranvier.train(self.table, out=self.path, **self.options)
        self.numbers = self.model.evaluate(self.new, report=self.page)
        self.scores = {each["name"]: each for each in self.numbers["metrics"]}
        (self.target,) = self.numbers["targets"]

    def more(self, rows, seed):
        return table_for(self.kind, rows, seed)


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reported")
    return {kind: Trained(kind, folder) for kind in OPTIONS}


@pytest.fixture(params=OPTIONS)
def each(request, trained):
    return trained[request.param]
