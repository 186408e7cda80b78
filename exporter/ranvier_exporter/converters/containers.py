"""Converters for layers made of other layers."""

from functools import reduce

from ranvier_exporter.graph import Graph, converter
from ranvier_trainer.layers.containers import Chain, Members, Sum
from ranvier_trainer.layers.network import Network
from ranvier_trainer.layers.reconstruction import Reconstruction


@converter.register
def _chain(chain: Chain, graph: Graph, x: str) -> str:
    for layer in chain.layers:
        x = graph.convert(layer, x)
    return x


@converter.register
def _sum(layer: Sum, graph: Graph, x: str) -> str:
    return str(reduce(graph.Add, [graph.convert(branch, x) for branch in layer.branches]))


@converter.register
def _members(layer: Members, graph: Graph, x: str) -> str:
    return graph.Mean(*(graph.convert(member, x) for member in layer.members))


@converter.register
def _reconstruction(layer: Reconstruction, graph: Graph, x: str) -> str:
    error = graph.Sub(graph.convert(layer.stack, x), x)
    return graph.ReduceMean(graph.Mul(error, error), axes=[1])


@converter.register
def _network(network: Network, graph: Graph, x: str) -> dict[str, str]:
    features = graph.convert(network.front, x)
    expanded = graph.convert(network.expansion, features) if network.expansion else features
    centre = graph.convert(network.body, expanded)
    if network.shortcut:
        centre = graph.Add(centre, graph.convert(network.shortcut, features))
    if not network.interval:
        return {network.output: graph.convert(network.back, centre)}
    reach = graph.convert(network.interval, features, centre)
    if isinstance(reach, str):
        # One pass finishes all three, and onnxruntime is slow on a last axis of length 1.
        ends = graph.split(graph.convert(network.back, reach), 1, 1, 1)
    else:
        scaled = centre, graph.Sub(centre, reach[0]), graph.Add(centre, reach[1])
        ends = [graph.convert(network.back, each) for each in scaled]
    return dict(zip((network.output, "lower", "upper"), ends, strict=True))
