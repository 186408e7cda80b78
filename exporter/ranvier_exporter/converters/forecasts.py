"""Converters for the layers that make a forecaster of a sequence layer."""

from functools import reduce

import numpy as np

from ranvier_exporter.graph import Graph, converter
from ranvier_trainer.layers.forecaster import Forecaster, LinearPath
from ranvier_trainer.layers.step_interval import CALM, MAX_EXPONENT, StepInterval
from ranvier_trainer.layers.steps import Flatten, StepDecoder, StepsAhead
from ranvier_trainer.layers.window import CLIP, Normalised, WindowNormalisation


def _swap(graph: Graph, x: str) -> str:
    """Between (batch, steps, features) and (batch, features, steps)."""
    return graph.Transpose(x, perm=[0, 2, 1])


def _reshape(graph: Graph, x: str, *shape: int) -> str:
    """The batch axis stays as it is."""
    return graph.Reshape(x, graph.integers([0, *shape]))


def _mean(graph: Graph, x: str) -> str:
    return graph.ReduceMean(x, axes=[2], keepdims=1)


def _history(window: WindowNormalisation, graph: Graph, x: str, features: list[int]) -> str:
    return _swap(graph, graph.take(graph.slice(x, 0, window.lags, axis=1), features))


def _coming(window: WindowNormalisation, graph: Graph, x: str) -> str:
    return graph.take(graph.slice(x, window.lags, axis=1), window.ahead)


@converter.register
def _normalise(window: WindowNormalisation, graph: Graph, x: str) -> Normalised[str]:
    y = _history(window, graph, x, window.targets)
    if window.flags:
        seen = graph.Sub(graph.constant(1), _history(window, graph, x, window.flags))
        share = graph.clip(_mean(graph, seen), 1 / window.lags, None)

    def mean(values: str) -> str:
        if not window.flags:
            return _mean(graph, values)
        return graph.Div(_mean(graph, graph.Mul(values, seen)), share)

    level = mean(y)
    own = graph.Mul(graph.Sub(y, level), seen) if window.flags else graph.Sub(y, level)
    if window.relative:
        size = mean(graph.Abs(y))
        least = graph.constant(np.c_[window.least_unit])
        unit = graph.Where(graph.Greater(size, graph.constant(0)), size, least)
    else:
        unit = graph.clip(level, 1, 1)
    floor = graph.Mul(unit, graph.constant(np.c_[window.floor]))
    return Normalised(own, level, graph.Add(mean(graph.Abs(own)), floor), unit)


@converter.register
def _linear_path(
    path: LinearPath, graph: Graph, x: str, window: WindowNormalisation, normalised: Normalised[str]
) -> str:
    own, level, spread, unit = normalised
    height = graph.Max(graph.Div(level, unit), graph.weight(path.lowest))
    level = graph.Mul(graph.Min(height, graph.weight(path.highest)), unit)
    if window.ahead:
        effects = graph.MatMul(graph.take(x, window.ahead), graph.weight(path.effects))
        effects = graph.Mul(_swap(graph, effects), unit)
        usual = _mean(graph, graph.slice(effects, 0, window.lags))
        effects = graph.Sub(effects, usual)
        own, level = graph.Sub(own, graph.slice(effects, 0, window.lags)), graph.Sub(level, usual)
    parts = [graph.slice(own, -path.own_lags), spread, level, unit]
    if path.others:
        others = _history(window, graph, x, path.others)
        recent = graph.Sub(graph.slice(others, -path.other_lags), _mean(graph, others))
        parts.append(
            graph.Mul(_reshape(graph, recent, 1, len(path.others) * path.other_lags), unit)
        )
    by_target = graph.Transpose(graph.join(parts), perm=[1, 0, 2])
    y = graph.Transpose(graph.MatMul(by_target, graph.weight(path.weight)), perm=[1, 0, 2])
    return graph.Add(y, graph.slice(effects, window.lags)) if window.ahead else y


@converter.register
def _forecaster(layer: Forecaster, graph: Graph, x: str) -> str:
    window = layer.window
    own, level, spread, unit = normalised = graph.convert(window, x)
    linear = graph.convert(layer.linear, x, window, normalised)  # type: ignore[arg-type]
    recent = graph.slice(own, -layer.reach)
    past = [graph.Div(recent, spread), graph.Div(graph.Add(recent, level), unit)]
    if others := window.past + window.known:
        past.append(graph.slice(_history(window, graph, x, others), -layer.reach))
    ahead = [_swap(graph, graph.Div(linear, spread))]
    if window.ahead:
        ahead.append(_coming(window, graph, x))
    flat = [graph.Flatten(_swap(graph, graph.join(past, 1))), graph.Flatten(graph.join(ahead))]
    correction = graph.convert(layer.correction, graph.clip(graph.join(flat), -CLIP, CLIP))
    size = graph.Mul(_swap(graph, spread), graph.constant(layer.share))
    return graph.Add(_swap(graph, graph.Add(level, linear)), graph.Mul(correction, size))


@converter.register
def _flatten(layer: Flatten, graph: Graph, x: str) -> str:
    return graph.Flatten(x)


@converter.register
def _steps_ahead(layer: StepsAhead, graph: Graph, x: str) -> str:
    return _reshape(graph, x, layer.horizon, layer.targets)


@converter.register
def _step_decoder(layer: StepDecoder, graph: Graph, x: str) -> str:
    at = -layer.horizon * layer.width
    state = graph.convert(layer.encoder, _reshape(graph, graph.slice(x, 0, at), layer.patches, -1))
    steps = graph.convert(
        layer.step, _reshape(graph, graph.slice(x, at), layer.horizon, layer.width)
    )
    context = graph.Unsqueeze(graph.convert(layer.context, state), graph.integers([1]))
    hidden = graph.Relu(graph.Add(graph.Add(steps, context), graph.weight(layer.positions)))
    direct = _reshape(
        graph, graph.convert(layer.direct, state), layer.horizon, layer.output.neurons
    )
    return graph.Add(graph.convert(layer.output, hidden), direct)


@converter.register
def _step_interval(layer: StepInterval, graph: Graph, x: str, centre: str) -> tuple[str, str]:
    own, level, spread, unit = graph.convert(layer.window, x)
    height = graph.Div(graph.Sub(_swap(graph, centre), level), spread)
    signs = [graph.Log(graph.Div(spread, unit)), graph.clip(height, -CLIP, CLIP)]
    for apart, count in layer.changes:
        changes = graph.Sub(graph.slice(own, -count), graph.slice(own, -count - apart, -apart))
        roughness = graph.Div(_mean(graph, graph.Abs(changes)), spread)
        signs.append(graph.Log(graph.Add(roughness, graph.constant(CALM))))
    weight = graph.weight(layer.weight)
    terms = [graph.Mul(sign, graph.take(weight, at, axis=0)) for at, sign in enumerate(signs)]
    if layer.window.ahead:
        coming = graph.clip(_coming(layer.window, graph, x), -CLIP, CLIP)
        terms.append(_swap(graph, graph.MatMul(coming, graph.weight(layer.effects))))
    exponent = reduce(graph.Add, terms, graph.weight(layer.bias))
    error = graph.Mul(spread, graph.Exp(graph.clip(exponent, -MAX_EXPONENT, MAX_EXPONENT)))
    below, above = (graph.Mul(error, graph.weight(side)) for side in (layer.below, layer.above))
    return _swap(graph, below), _swap(graph, above)
