"""One short converter a layer. Importing this package registers them all."""

from ranvier_exporter.converters import containers, dense, forecasts, inputs, outputs, sequences

__all__ = ["containers", "dense", "forecasts", "inputs", "outputs", "sequences"]
