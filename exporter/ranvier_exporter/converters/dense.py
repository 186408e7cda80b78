"""Converters for the dense layers."""

import numpy as np

from ranvier_exporter.graph import Graph, converter
from ranvier_trainer.layers.components import PrincipalComponents
from ranvier_trainer.layers.dropout import Dropout
from ranvier_trainer.layers.equilibrium import CONTRACTION, Equilibrium
from ranvier_trainer.layers.perceptron import Perceptron
from ranvier_trainer.layers.trend import Trend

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
    return graph.Identity(x)


@converter.register
def _equilibrium(layer: Equilibrium, graph: Graph, x: str) -> str:
    raw = graph.weight(layer.feedback)
    norm = graph.Add(graph.ReduceSum(graph.Abs(raw), graph.integers([0])), graph.constant(1))
    feedback = graph.Mul(raw, graph.Div(graph.constant(CONTRACTION), norm))
    drive = graph.Add(graph.MatMul(x, graph.weight(layer.weight)), graph.weight(layer.bias))
    state = activate(graph, layer.activation, drive)
    for _ in range(layer.steps):
        state = activate(graph, layer.activation, graph.Add(graph.MatMul(state, feedback), drive))
    return state


@converter.register
def _components(layer: PrincipalComponents, graph: Graph, x: str) -> str:
    return graph.MatMul(graph.Sub(x, graph.weight(layer.mean)), graph.weight(layer.directions))


@converter.register
def _trend(layer: Trend, graph: Graph, x: str) -> str:
    within = graph.Min(graph.Max(x, graph.weight(layer.low)), graph.weight(layer.high))
    return graph.MatMul(within, graph.weight(layer.weight))
