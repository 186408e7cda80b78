"""Converters for the layers that end a network."""

import numpy as np

from ranvier_exporter.converters.inputs import smooth_clip
from ranvier_exporter.graph import Graph, converter
from ranvier_trainer.layers.outputs import Bounding, Probabilistic
from ranvier_trainer.layers.scaling import EXP_CEILING, Unscaling
from ranvier_trainer.layers.spread import MAX_LOG_WIDTH, Spread


@converter.register
def _unscaling(layer: Unscaling, graph: Graph, s: str) -> str:
    if "log" in layer.method:
        exponential = graph.Exp(graph.clip(s, None, EXP_CEILING))
        s = graph.Where(graph.constant(layer.logarithmic, bool), exponential, s)
    if layer.scale.dtype != np.float32:
        s = graph.cast(s, layer.scale.dtype)
        graph.output_dtype = layer.scale.dtype
    return graph.Add(graph.Mul(s, graph.weight(layer.scale)), graph.weight(layer.offset))


@converter.register
def _bounding(layer: Bounding, graph: Graph, y: str) -> str:
    limits = layer.limits()
    if len(set(limits)) == 1:
        return graph.clip(y, *limits[0], graph.output_dtype)
    # Clip takes only scalar bounds.
    return graph.join(
        [
            graph.clip(graph.slice(y, target, target + 1), low, high, graph.output_dtype)
            for target, (low, high) in enumerate(limits)
        ]
    )


@converter.register
def _probabilistic(layer: Probabilistic, graph: Graph, z: str) -> str:
    if layer.temperature != 1:
        z = graph.Div(z, graph.constant(layer.temperature))
    if layer.scores > 1:
        return graph.Softmax(z, axis=-1)
    return graph.Sigmoid(graph.Mul(z, graph.constant([-1, 1])))


@converter.register
def _spread(layer: Spread, graph: Graph, features: str, centre: str) -> tuple[str, str]:
    below, above = graph.weight(layer.below), graph.weight(layer.above)
    if layer.log_width is None:
        return below, above
    plain = [graph.slice(features, 0, layer.features)] if layer.features else []
    log_width = graph.convert(layer.log_width, smooth_clip(graph, graph.join([*plain, centre])))
    width = graph.Exp(graph.clip(log_width, -MAX_LOG_WIDTH, MAX_LOG_WIDTH))
    return graph.Mul(width, below), graph.Mul(width, above)
