"""Converters for the dense layers."""

import numpy as np

from ranvier_exporter.graph import Graph, converter
from ranvier_trainer.layers.dropout import Dropout
from ranvier_trainer.layers.perceptron import Perceptron

OPERATORS = {"relu": "Relu", "tanh": "Tanh", "logistic": "Sigmoid"}


def activate(graph: Graph, activation: str, z: str) -> str:
    return z if activation == "linear" else graph.node(OPERATORS[activation], [z], 1)[0]


@converter.register
def _perceptron(layer: Perceptron, graph: Graph, x: str) -> str:
    z = graph.Add(graph.MatMul(x, graph.weight(layer.weight)), graph.weight(layer.bias))
    if layer.activation == "threshold":
        return graph.cast(graph.GreaterOrEqual(z, graph.constant(layer.threshold)), np.float32)
    return activate(graph, layer.activation, z)


@converter.register
def _dropout(layer: Dropout, graph: Graph, x: str) -> str:
    return x
