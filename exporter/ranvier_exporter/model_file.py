"""A network and its manifest as the bytes of one ONNX file, and back."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ranvier_exporter.graph import Graph, needed
from ranvier_exporter.layer_tree import describe, restore
from ranvier_proto import __version__, checksum
from ranvier_proto.errors import RanvierError
from ranvier_proto.manifest import FORMAT_VERSION, METADATA_KEY, dump_manifest
from ranvier_proto.runtime.session import open_session
from ranvier_proto.v1.manifest_pb2 import Manifest
from ranvier_trainer.layers.base import Array
from ranvier_trainer.layers.network import Network

# Pinned low, because runtimes refuse versions newer than themselves.
OPSET = 17
IR_VERSION = 8


def export(network: Network, manifest: Manifest, sample: Array) -> bytes:
    """The checked file. `sample` is some real input, on which graph and network must agree."""
    manifest.format_version = FORMAT_VERSION
    manifest.network.CopyFrom(describe(network))
    expected = network.outputs(sample)
    if not all(np.isfinite(values).all() for values in expected.values()):
        raise RanvierError(
            "the trained network gives values that are not finite; look for huge numbers in the "
            "data, or lower the learning rate"
        )
    graph = Graph(network)
    for name, value in graph.convert(network, "input").items():
        graph.rename(value, name)
    model = helper.make_model(
        helper.make_graph(
            needed(graph.nodes, expected),
            "ranvier",
            [_batched("input", sample)],
            [_batched(name, values) for name, values in expected.items()],
            list(graph.initializers.values()),
        ),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="ranvier",
        producer_version=__version__,
    )
    helper.set_model_props(model, {METADATA_KEY: dump_manifest(manifest)})
    onnx.checker.check_model(model, full_check=True)
    content = checksum.seal(model.SerializeToString())
    _compare(content, sample, expected)
    return content


def read_network(content: bytes, manifest: Manifest) -> Network:
    initializers = onnx.load_model_from_string(content).graph.initializer
    network = restore(
        manifest.network, {each.name: numpy_helper.to_array(each) for each in initializers}
    )
    if not isinstance(network, Network):
        raise RanvierError("its manifest holds no network")
    return network


def _batched(name: str, like: Array) -> onnx.ValueInfoProto:
    element = helper.np_dtype_to_tensor_dtype(like.dtype)
    return helper.make_tensor_value_info(name, element, ["batch", *like.shape[1:]])


def _compare(content: bytes, sample: Array, expected: dict[str, Array]) -> None:
    actual = open_session(content).run(list(expected), {"input": sample})
    for (name, wanted), got in zip(expected.items(), actual, strict=True):
        spread = 1.0 if name == "probabilities" else np.ptp(wanted, axis=0)
        tolerance = 1e-4 * spread + 100 * np.spacing(np.abs(wanted).max(axis=0)) + 1e-6
        # A threshold neuron that sits on its edge may round either way, so allow a stray row.
        if not np.isfinite(got).all() or np.mean(np.abs(got - wanted) > tolerance) > 0.01:
            raise RuntimeError(
                f"onnxruntime's {name!r} differs from the trainer's by up to "
                f"{np.abs(got - wanted).max():.3g}; the model was not written"
            )
