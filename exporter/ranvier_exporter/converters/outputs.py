"""Converters for the layers that end a network."""

import numpy as np

from ranvier_exporter.converters.inputs import smooth_clip
from ranvier_exporter.graph import Graph, converter
from ranvier_trainer.layers.outputs import Bounding, Probabilistic
from ranvier_trainer.layers.scaling import EXP_CEILING, Unscaling
from ranvier_trainer.layers.spread import MAX_LOG_WIDTH, Spread

_MANY_NUMBERS = 32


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
    if layer.scores == 1:
        both_ways = graph.constant(np.array([[-1, 1]]) / layer.temperature)
        return graph.Sigmoid(graph.MatMul(z, both_ways))
    if layer.temperature != 1:
        z = graph.Div(z, graph.constant(layer.temperature))
    return graph.Softmax(z, axis=-1)


@converter.register
def _spread(layer: Spread, graph: Graph, features: str, centre: str) -> tuple[str, str] | str:
    """The reach below and above or, for one target, the centre and both ends side by side."""
    below, above = graph.weight(layer.below), graph.weight(layer.above)
    if layer.log_width is None:
        return below, above
    parts = graph.columns(features, 0, layer.features) | {centre: layer.below.size}
    first, *rest = parts
    # Bins has clipped the numbers already. Many are worth clipping apart, for runtimes to share.
    groups = [[first], rest] if rest and parts[first] > _MANY_NUMBERS else [list(parts)]
    clipped = graph.join([smooth_clip(graph, graph.join(group)) for group in groups])
    log_width = graph.convert(layer.log_width, clipped)
    width = graph.Exp(graph.clip(log_width, -MAX_LOG_WIDTH, MAX_LOG_WIDTH))
    if layer.below.size > 1:
        return graph.Mul(width, below), graph.Mul(width, above)
    reach = graph.join([graph.constant([0]), graph.Neg(below), above])
    return graph.Add(graph.MatMul(width, graph.Unsqueeze(reach, graph.integers([0]))), centre)
