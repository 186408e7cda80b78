"""Converters for the layers that read steps of time."""

import numpy as np
from onnx import numpy_helper

from ranvier_exporter.converters.dense import activate
from ranvier_exporter.graph import Graph, converter
from ranvier_trainer.layers.convolution import Convolution
from ranvier_trainer.layers.elman import Elman
from ranvier_trainer.layers.lstm import LSTM
from ranvier_trainer.layers.sequence import Recurrent


def _recurrent(layer: Recurrent, graph: Graph, x: str, operator: str, states: int) -> str:
    first = graph.integers([0])
    # ONNX adds a second bias, to the feedback.
    biases = graph.join([graph.weight(layer.bias), graph.constant(0 * layer.bias.value)], axis=0)
    weights = [graph.weight(layer.weight), graph.weight(layer.feedback), biases]
    # tract needs the starting states spelled out, and OpenVINO needs time on the first axis.
    batch = graph.slice(graph.Shape(x), 0, 1, axis=0)
    zeros = graph.ConstantOfShape(
        graph.join([graph.integers([1]), batch, graph.integers([layer.neurons])], axis=0),
        value=numpy_helper.from_array(np.zeros(1, np.float32)),  # tract's default is float64.
    )
    inputs = [graph.Transpose(x, perm=[1, 0, 2]), *(graph.Unsqueeze(w, first) for w in weights)]
    # tract can mistake the axes of the operator's second output, the last state, so it is not used.
    (every,) = graph.node(operator, [*inputs, "", *[zeros] * states], 1, hidden_size=layer.neurons)
    every = graph.Squeeze(every, graph.integers([1]))
    if layer.sequences:
        return graph.Transpose(every, perm=[1, 0, 2])
    return graph.take(every, -1, axis=0)


@converter.register
def _lstm(layer: LSTM, graph: Graph, x: str) -> str:
    return _recurrent(layer, graph, x, "LSTM", states=2)


@converter.register
def _elman(layer: Elman, graph: Graph, x: str) -> str:
    return _recurrent(layer, graph, x, "RNN", states=1)


@converter.register
def _convolution(layer: Convolution, graph: Graph, x: str) -> str:
    z = graph.Conv(
        graph.Transpose(x, perm=[0, 2, 1]),
        graph.weight(layer.weight),
        graph.weight(layer.bias),
        kernel_shape=[layer.width],
        dilations=[layer.dilation],
        pads=[layer.padding, 0],
    )
    z = graph.Transpose(z, perm=[0, 2, 1]) if layer.sequences else graph.take(z, -1, 2)
    return activate(graph, layer.activation, z)
