"""The models of the serving benchmark, trained when first needed, and inputs for them."""

from functools import cached_property

import numpy as np

from ranvier_proto.runtime.predictor import Predictor
from serving_setup import table, train, train_on, wire

NUMBERS, LAGS = 15, 25
SMALL = ("--hidden=64", "--hidden=64", "--activation=relu", "--interval=0")
WINDOWS = ("--time=day", "--series=shop", "--horizon=7", f"--lags={LAGS}")


def history(shops, days):
    """Daily sales `y`, with a weekly cycle."""
    shop, day = np.divmod(np.arange(shops * days), days)
    noise = np.random.default_rng(days).normal(size=len(day))
    return {
        "shop": np.array([f"shop {index}" for index in shop], object),
        "day": (np.datetime64("2024-01-01") + day).astype(str).astype(object),
        "y": (50 + shop % 8 + 5 * np.sin(day * 2 * np.pi / 7) + noise).round(2),
    }


def rows_of(columns):
    lines = zip(*(cells.tolist() for cells in columns.values()), strict=True)
    return [dict(zip(columns, line, strict=True)) for line in lines]


class Model:
    def __init__(self, file, make, inputs):
        """`inputs(count)` gives that many rows, or series, which it was not trained on."""
        self.file, self.name, self.inputs = file, file.stem, inputs
        self.predictor = Predictor.open(file if file.exists() else make(file))

    def tensors(self, count, name=None):
        """A `ModelInfer` request with the packed input, and the right answer to it."""
        packed = self.predictor.prepare(self.inputs(count)).input
        return wire.infer_request(name or self.name, input=packed), self.predictor.run(packed)[0]


class Models:
    def __init__(self, folder):
        self.folder = folder

    @cached_property
    def small(self):
        """16 columns, and two layers of 64: a call costs far more than its run."""
        return self._of_table("small", SMALL)

    @cached_property
    def default(self):
        return self._of_table("default", ())

    @cached_property
    def forecaster(self):
        return Model(
            self.folder / "forecaster.onnx",
            lambda file: train_on(history(8, 150), file, WINDOWS),
            lambda count: history(count, LAGS),
        )

    def _of_table(self, name, options):
        return Model(
            self.folder / f"{name}.onnx",
            lambda file: train(file, NUMBERS, options=options),
            lambda count: table(count, NUMBERS, seed=1),
        )
