"""Converters for the layers that prepare raw columns."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np

from ranvier_exporter.graph import Graph, Parts, converter
from ranvier_trainer.layers.bins import Bins
from ranvier_trainer.layers.encoding import WIDE_CLIP, Embedding, Encoding
from ranvier_trainer.layers.scaling import LOG_FLOOR, Scaling

# onnxruntime's Gather copies a last axis one value at a time, so columns are chosen by a product
# with zeros and ones, up to 16 times faster. Blocks keep its cost linear in the table's width.
_BLOCK = 32
# The most that a ramp's start times its slope may be, if the slope is to go into that product.
# Rounding then moves the ramp by about 1e-5.
_GENTLE = 200


def _blocks(graph: Graph, x: str, width: int, columns: Any) -> Iterator[tuple[str, str, int, int]]:
    """Blocks of `x`, each with its column numbers and the span of the rising `columns` in it."""
    for start in range(0, width, _BLOCK):
        stop = min(start + _BLOCK, width)
        first, last = np.searchsorted(columns, [start, stop]).tolist()
        if first < last:
            block = graph.slice(x, start, stop) if width > _BLOCK else x
            yield block, graph.integers(np.c_[start:stop]), first, last


def _ones(graph: Graph, numbers: str, wanted: str) -> str:
    """Runtimes work this matrix out when they load the model, so the file need not hold it."""
    return graph.cast(graph.Equal(numbers, wanted), np.float32)


def _choose(graph: Graph, x: str, width: int, columns: Any) -> str:
    """`x[..., columns]`, exactly, if `x` is finite."""
    return graph.join(
        [
            graph.MatMul(block, _ones(graph, numbers, graph.integers(columns[first:last])))
            for block, numbers, first, last in _blocks(graph, x, width, columns)
        ]
    )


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
    width, parts = len(layer.categories), {}
    if layer.numbers:
        numbers = _choose(graph, x, width, layer.numbers) if any(layer.categories) else x
        parts[numbers] = len(layer.numbers)
    if layer.flagged:
        flags = _choose(graph, graph.cast(blank, np.float32), width, layer.flagged)
        parts[flags] = len(layer.flagged)
    columns, indices = layer.one_hot
    if len(columns):
        hot = graph.Equal(_choose(graph, x, width, columns), graph.constant(indices))
        parts[graph.cast(hot, np.float32)] = len(columns)
    return graph.beside(parts | {graph.take(x, [column]): 1 for column in layer.embedded})


@converter.register
def _embedding(layer: Embedding, graph: Graph, x: str) -> str:
    table = graph.weight(layer.table)
    parts, unknown = list(graph.columns(x, 0, layer.plain)), graph.slice(table, 0, 1, axis=0)
    for column, size, first in zip(count(layer.plain), layer.categories, layer.first_rows):
        # With the unknown category's vector at both ends, clipping finds it for any stray index.
        own = graph.join([unknown, graph.slice(table, first, first + size, axis=0), unknown], 0)
        (index,) = graph.columns(x, column, column + 1)
        row = graph.Add(graph.Squeeze(index, graph.integers([-1])), graph.constant(1))
        parts.append(graph.Gather(own, graph.cast(graph.clip(row, 0, size + 1), np.int64), axis=0))
    return graph.join(parts)


def smooth_clip(graph: Graph, s: str) -> str:
    ninth = graph.Mul(graph.Mul(s, s), graph.constant(1 / 9))
    return graph.Div(s, graph.Sqrt(graph.Add(ninth, graph.constant(1))))


@converter.register
def _bins(layer: Bins, graph: Graph, x: str) -> str:
    if not layer.numbers:
        return graph.Identity(x)
    numbers = graph.beside(graph.columns(x, 0, layer.numbers))
    parts = _ramps(layer, graph, numbers) | {smooth_clip(graph, numbers): layer.numbers}
    return graph.beside(parts | graph.columns(x, layer.numbers, layer.numbers + layer.others))


def _ramps(layer: Bins, graph: Graph, x: str) -> Parts:
    parts = {}
    for block, numbers, first, last in _blocks(graph, x, layer.numbers, layer.columns):
        columns, starts, slopes = (
            graph.slice(graph.weight(each), first, last)
            for each in (layer.columns, layer.starts, layer.slopes)
        )
        # Unlike Sub, an Add becomes part of the product before it.
        ones, shifts = _ones(graph, numbers, columns), graph.Neg(starts)
        if np.abs(layer.starts * layer.slopes)[first:last].max() <= _GENTLE:
            ramps = graph.MatMul(block, graph.Mul(ones, slopes))
            ramps = graph.Add(ramps, graph.Mul(shifts, slopes))
        else:
            ramps = graph.Mul(graph.Add(graph.MatMul(block, ones), shifts), slopes)
        parts[graph.clip(ramps, 0, 1)] = last - first
    return parts
