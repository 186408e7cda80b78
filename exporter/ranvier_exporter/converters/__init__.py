"""One short converter a layer. Importing this package registers them all."""

from ranvier_exporter.converters import containers, dense, inputs, outputs

__all__ = ["containers", "dense", "inputs", "outputs"]
