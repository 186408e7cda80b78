"""Model files whose answers are known by heart, for the server's tests."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from ranvier_proto.checksum import seal
from ranvier_proto.manifest import METADATA_KEY, dump_manifest
from ranvier_proto.v1 import column_pb2, manifest_pb2

COLOURS = ("red", "green")
ROW = {"size": 2.0, "colour": "green"}
node = helper.make_node


def tensor(name, shape, kind=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, kind, shape)


def onnx_model(nodes, inputs, outputs, **constants):
    weights = [numpy_helper.from_array(np.asarray(v), name) for name, v in constants.items()]
    graph = helper.make_graph(nodes, "test", inputs, outputs, weights)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8)


def _ranvier_model(head, output, task, target, colours, **constants):
    """Inputs `size`, which was even over 0 to 10, and `colour`. Blanks count as 0."""
    size = column_pb2.Statistics(
        count=100, mean=5, deviation=3, maximum=10, edges=range(1, 10), counts=[10] * 10
    )
    colour = column_pb2.Statistics(count=100, counts=[50] * len(colours))
    manifest = manifest_pb2.Manifest(format_version=1, task=task, targets=[target])
    manifest.inputs.add(name="size", kind="COLUMN_KIND_NUMBER", statistics=size)
    manifest.inputs.add(
        name="colour", kind="COLUMN_KIND_CATEGORY", categories=colours, statistics=colour
    )
    nodes = [
        node("IsNaN", ["input"], ["blank"]),
        node("Where", ["blank", "zero", "input"], ["filled"]),
        *head,
    ]
    inputs = [tensor("input", ["batch", 2])]
    model = onnx_model(nodes, inputs, [output], zero=np.float32(0), **constants)
    model.producer_name = "ranvier"
    helper.set_model_props(model, {METADATA_KEY: dump_manifest(manifest)})
    return seal(model.SerializeToString())


def pricer(factor=1.0, colours=COLOURS):
    """price = factor * size + 100 * the colour's index."""
    target = {"name": "price", "kind": "COLUMN_KIND_NUMBER", "statistics": {"deviation": 1}}
    head = [node("MatMul", ["filled", "weights"], ["prediction"])]
    output, weights = tensor("prediction", ["batch", 1]), np.float32([[factor], [100]])
    return _ranvier_model(head, output, "TASK_APPROXIMATION", target, colours, weights=weights)


def sorter(border=5):
    """`kind` is "big" for a size above the border, and "small" below."""
    target = {"name": "kind", "kind": "COLUMN_KIND_CATEGORY", "categories": ["small", "big"]}
    head = [
        node("Gemm", ["filled", "weights", "bias"], ["logits"]),
        node("Softmax", ["logits"], ["probabilities"]),
    ]
    output = tensor("probabilities", ["batch", 2])
    layer = {"weights": np.float32([[0, 1], [0, 0]]), "bias": np.float32([border, 0])}
    return _ranvier_model(head, output, "TASK_CLASSIFICATION", target, COLOURS, **layer)


def identity(kind=TensorProto.FLOAT, shape=("batch", 2)):
    nodes = [node("Identity", ["x"], ["y"])]
    model = onnx_model(nodes, [tensor("x", shape, kind)], [tensor("y", shape, kind)])
    return model.SerializeToString()


def centring():
    """Subtracts the mean of the rows, so joining calls would change their answers."""
    nodes = [node("ReduceMean", ["x"], ["mean"], axes=[0]), node("Sub", ["x", "mean"], ["y"])]
    model = onnx_model(nodes, [tensor("x", ["batch", 2])], [tensor("y", ["batch", 2])])
    return model.SerializeToString()


def lookup(step=10):
    """y = step * x for an x of 0 to 2; onnxruntime fails on any other."""
    inputs = [tensor("x", ["batch"], TensorProto.INT64)]
    nodes, table = [node("Gather", ["table", "x"], ["y"])], np.float32([0, 1, 2]) * step
    return onnx_model(nodes, inputs, [tensor("y", ["batch"])], table=table).SerializeToString()


def spinner():
    """Works for as many turns as its input `turns` says; SECOND of them take about a second."""
    state = [tensor("go", [], TensorProto.BOOL), tensor("before", [64, 64])]
    body = helper.make_graph(
        [node("Identity", ["go"], ["again"]), node("Cos", ["before"], ["after"])],
        "turn",
        [tensor("turn", [], TensorProto.INT64), *state],
        [tensor("again", [], TensorProto.BOOL), tensor("after", [64, 64])],
    )
    nodes = [
        node("ReduceMax", ["turns"], ["most"], keepdims=0),
        node("Loop", ["most", "true", "start"], ["end"], body=body),
        node("ReduceMax", ["end"], ["y"], keepdims=0),
    ]
    inputs = [tensor("turns", [1], TensorProto.INT64)]
    constants = {"true": True, "start": np.ones((64, 64), np.float32)}
    return onnx_model(nodes, inputs, [tensor("y", [])], **constants).SerializeToString()


SECOND = 110_000


def put(path, content):
    """Write a file atomically, with its folders."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}")
    draft.write_bytes(content.encode() if isinstance(content, str) else content)
    draft.replace(path)
    return path
