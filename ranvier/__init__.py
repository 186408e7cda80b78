"""From a table or a time series to a prediction service.

model = ranvier.train("penguins.csv", target="species")
model.save("penguins.onnx")
ranvier.Client("localhost:8001").predict("penguins", rows)
"""

import importlib
from typing import TYPE_CHECKING

from ranvier_proto import __version__
from ranvier_proto.errors import RanvierError

if TYPE_CHECKING:
    from ranvier.client import AsyncClient, Client
    from ranvier.estimators import RanvierClassifier as RanvierClassifier
    from ranvier.estimators import RanvierRegressor as RanvierRegressor
    from ranvier.model import Model, load
    from ranvier.training import train
    from ranvier.tuning import tune

# The estimators are left out, since they need the `sklearn` extra.
__all__ = ["AsyncClient", "Client", "Model", "RanvierError", "__version__", "load", "train", "tune"]

# Imported on first use, so that a client pays nothing for the trainer, nor `--help` for either.
_MODULES = {
    "AsyncClient": "client",
    "Client": "client",
    "Model": "model",
    "RanvierClassifier": "estimators",
    "RanvierRegressor": "estimators",
    "load": "model",
    "train": "training",
    "tune": "tuning",
}


def __getattr__(name: str) -> object:
    if name == "layers":
        return importlib.import_module("ranvier.layers")
    if name not in _MODULES:
        raise AttributeError(f"module 'ranvier' has no attribute {name!r}")
    return getattr(importlib.import_module(f"ranvier.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*__all__, "layers"})
