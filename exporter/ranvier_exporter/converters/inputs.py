"""Converters for the layers that prepare raw columns."""

import numpy as np

from ranvier_exporter.graph import Graph, converter
from ranvier_trainer.layers.bins import Bins
from ranvier_trainer.layers.encoding import WIDE_CLIP, Embedding, Encoding
from ranvier_trainer.layers.scaling import LOG_FLOOR, Scaling


@converter.register
def _scaling(layer: Scaling, graph: Graph, x: str) -> str:
    dtype = layer.offset.dtype
    s = graph.Div(graph.Sub(x, graph.weight(layer.offset)), graph.weight(layer.scale))
    if dtype != np.float32:
        s = graph.cast(s, np.float32)
    if "log" in layer.method:
        # Unlike Max, a comparison keeps a blank as NaN in every runtime.
        floor = graph.constant(LOG_FLOOR)
        logarithm = graph.Log(graph.Where(graph.Less(s, floor), floor, s))
        s = graph.Where(graph.constant(layer.logarithmic, bool), logarithm, s)
    return s


@converter.register
def _encoding(layer: Encoding, graph: Graph, x: str) -> str:
    blank = graph.IsNaN(x)
    x = graph.clip(graph.Where(blank, graph.weight(layer.fill), x), -WIDE_CLIP, WIDE_CLIP)
    parts = []
    if layer.numbers:
        parts.append(graph.take(x, layer.numbers) if any(layer.categories) else x)
    if layer.flagged:
        parts.append(graph.take(graph.cast(blank, np.float32), layer.flagged))
    columns, indices = layer.one_hot
    if len(columns):
        hot = graph.Equal(graph.take(x, columns), graph.constant(indices))
        parts.append(graph.cast(hot, np.float32))
    if layer.embedded:
        parts.append(graph.take(x, layer.embedded))
    return graph.join(parts)


@converter.register
def _embedding(layer: Embedding, graph: Graph, x: str) -> str:
    count = len(layer.categories)
    parts = [graph.slice(x, 0, -count)] if layer.plain else []
    for column, (size, first_row) in enumerate(
        zip(layer.categories, layer.first_rows, strict=True)
    ):
        index = graph.take(x, column - count)
        known = graph.And(
            graph.GreaterOrEqual(index, graph.constant(0)), graph.Less(index, graph.constant(size))
        )
        row = graph.Where(known, graph.Add(index, graph.constant(first_row)), graph.constant(0))
        parts.append(graph.Gather(graph.weight(layer.table), graph.cast(row, np.int64), axis=0))
    return graph.join(parts)


def smooth_clip(graph: Graph, s: str) -> str:
    ninth = graph.Mul(graph.Mul(s, s), graph.constant(1 / 9))
    return graph.Div(s, graph.Sqrt(graph.Add(ninth, graph.constant(1))))


@converter.register
def _bins(layer: Bins, graph: Graph, x: str) -> str:
    parts = []
    if len(layer.columns):
        ramps = graph.Gather(x, graph.weight(layer.columns), axis=1)
        ramps = graph.Mul(graph.Sub(ramps, graph.weight(layer.starts)), graph.weight(layer.slopes))
        parts.append(graph.clip(ramps, 0, 1))
    if layer.numbers:
        parts.append(smooth_clip(graph, graph.slice(x, 0, layer.numbers) if layer.others else x))
    if layer.others:
        parts.append(graph.slice(x, layer.numbers))
    return graph.join(parts)
