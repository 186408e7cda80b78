import inspect

import numpy as np
import onnx
import pytest

from layers.table import ROWS
from ranvier_exporter.graph import converter
from ranvier_exporter.layer_tree import describe
from ranvier_exporter.model_file import export, read_network
from ranvier_proto.errors import RanvierError
from ranvier_proto.manifest import METADATA_KEY, parse_manifest
from ranvier_proto.runtime.session import open_session
from ranvier_proto.v1.manifest_pb2 import Manifest
from ranvier_trainer.layers.activations import logistic
from ranvier_trainer.layers.base import Layer
from ranvier_trainer.layers.containers import Chain
from ranvier_trainer.layers.network import Interval, Network
from ranvier_trainer.layers.vector import ParameterVector

every_layer = pytest.mark.parametrize("name", ROWS)


def inputs(name, rows, seed):
    _, shape, *changes = ROWS[name]
    x = np.random.default_rng(seed).normal(size=(rows, *shape)).astype(np.float32)
    return changes[0](x) if changes else x


def build(name):
    make, rng, x = ROWS[name][0], np.random.default_rng(0), inputs(name, 12, seed=1)
    layer = make(x) if "x" in inspect.signature(make).parameters else make()
    layer.initialize(x, rng)
    values = ParameterVector(layer).values
    values += rng.normal(scale=0.3, size=len(values))  # Zeros would hide mistakes.
    if hasattr(layer, "table"):
        layer.table.value[0] = 0
    return layer, x


def exported(name):
    layer, x = build(name)
    network = Network(Chain(), layer, Chain())
    return network, export(network, Manifest(), x)


def central_differences(function, array, step=1e-6):
    slopes = np.empty(array.size)
    for index, value in enumerate(array.flat):
        array.flat[index] = value + step
        above = function()
        array.flat[index] = value - step
        slopes[index] = (above - function()) / (2 * step)
        array.flat[index] = value
    return slopes.reshape(array.shape)


@every_layer
def test_gradients_match_central_differences(name):
    layer, x = build(name)
    x, vector = x[:4].astype(np.float64), ParameterVector(layer, np.float64)
    y, backward = layer.forward(x, np.random.default_rng(2))
    dy = np.random.default_rng(3).normal(size=y.shape)
    if type(layer).forward is Layer.forward:
        with pytest.raises(RanvierError, match="cannot be trained through"):
            backward(dy, True)
        return

    def weighted_output():
        if getattr(layer, "activation", "") == "threshold":
            surrogate = logistic(x @ layer.weight.value + layer.bias.value - layer.threshold)
            return np.sum(surrogate * dy)
        return np.sum(layer.forward(x, np.random.default_rng(2))[0] * dy)

    untouched = dy.copy()
    dx, gradients = backward(dy, True).copy(), vector.gradients.copy()
    expected = central_differences(weighted_output, vector.values)
    if hasattr(layer, "table"):
        expected[: layer.width] = 0  # The unknown category's vector is never trained.
    np.testing.assert_array_equal(dy, untouched)
    np.testing.assert_allclose(gradients, expected, atol=1e-7)
    np.testing.assert_allclose(dx, central_differences(weighted_output, x), atol=1e-7)


@every_layer
def test_onnxruntime_agrees_with_the_layer(name):
    network, content = exported(name)
    session = open_session(content)
    for rows in (1, 7, 100):
        x = inputs(name, rows, seed=rows)
        np.testing.assert_allclose(
            session.run(None, {"input": x})[0], network(x), rtol=1e-5, atol=1e-5
        )


@every_layer
def test_the_layer_comes_back_whole_from_its_file(name):
    network, content = exported(name)
    metadata = {each.key: each.value for each in onnx.load_from_string(content).metadata_props}
    loaded = read_network(content, parse_manifest(metadata[METADATA_KEY]))
    x = inputs(name, 20, seed=5)
    assert describe(loaded) == describe(network)
    np.testing.assert_array_equal(loaded.vector(), network.vector())
    np.testing.assert_array_equal(loaded(x), network(x))


def test_every_layer_with_a_converter_has_a_row():
    in_table = {type(part) for name in ROWS for _, part in Chain([build(name)[0]]).walk()}
    # Intervals take two inputs; the tests of whole networks cover them.
    exportable = {
        each
        for each in converter.registry
        if issubclass(each, Layer) and not issubclass(each, Interval | Network)
    }
    assert exportable - in_table == set()
