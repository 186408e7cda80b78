"""What every format starts from: the graph, and how raw columns and results map onto it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from ranvier_exporter.graph import needed
from ranvier_exporter.model_file import OPSET
from ranvier_proto.runtime.blanks import MARKERS
from ranvier_proto.runtime.categories import UNSEEN, CategoryReader
from ranvier_proto.runtime.encoder import Slot, slots
from ranvier_proto.runtime.numerals import NumberReader
from ranvier_proto.runtime.results import result_names
from ranvier_proto.v1.column_pb2 import COLUMN_KIND_NUMBER, Spelling
from ranvier_proto.v1.manifest_pb2 import TASK_ANOMALY, TASK_CLASSIFICATION, Manifest
from ranvier_trainer.layers.base import Array


@dataclass(frozen=True)
class Export:
    # By path within the destination; "" is the destination itself.
    files: Mapping[str, bytes]
    # What a caller must do in this format, besides what it must in all.
    duties: list[str] = field(default_factory=list)


class Result(NamedTuple):
    """A numeric result column, and where on an output's last axis it lies."""

    name: str
    output: str
    position: int


class Source:
    def __init__(self, content: bytes, manifest: Manifest) -> None:
        self.manifest, self.slots = manifest, slots(manifest.inputs)
        self.model = onnx.load_model_from_string(content)
        # The copies are not Ranvier models, and must not pass for them.
        del self.model.metadata_props[:]
        self.outputs = [output.name for output in self.model.graph.output]
        self.dtype, self.shape = _type_of(self.model.graph.input[0])
        self.output_dtype, self.output_shape = _type_of(self.model.graph.output[0])
        self.classes = list(manifest.targets[0].categories) if manifest.targets else []
        self.results, self.decision = self._results()
        self._blank_missing_numbers()

    def _results(self) -> tuple[list[Result], str]:
        """The numeric result columns, and the name of the one that is decided from them."""
        names, decision = result_names(self.manifest), ""
        if self.manifest.task in (TASK_CLASSIFICATION, TASK_ANOMALY):
            decision = names.pop(0 if self.manifest.task == TASK_CLASSIFICATION else 1)
        places = [(output, at) for at in range(self.output_shape[-1]) for output in self.outputs]
        return [Result(name, *place) for name, place in zip(names, places, strict=True)], decision

    def _blank_missing_numbers(self) -> None:
        """Where training took a number such as -200 for a blank, so does the graph."""
        graph, value = self.model.graph, "input"
        numeric = [slot.column.kind == COLUMN_KIND_NUMBER for slot in self.slots]
        spelling = self.manifest.spelling
        reader = NumberReader(Spelling(decimal=spelling.decimal, thousands=spelling.thousands))
        markers = [reader.one(marker) for marker in spelling.missing]
        nodes = []
        for index, marker in enumerate(filter(np.isfinite, markers)):
            name = f"missing_{index}"
            constants = {"marker": np.where(numeric, marker, np.nan), "blank": np.array(np.nan)}
            for key, array in constants.items():
                tensor = numpy_helper.from_array(array.astype(self.dtype), f"{name}/{key}")
                graph.initializer.append(tensor)
            nodes += [
                helper.make_node("Equal", [value, f"{name}/marker"], [f"{name}/found"]),
                helper.make_node("Where", [f"{name}/found", f"{name}/blank", value], [name]),
            ]
            value = name
        for node in graph.node:
            node.input[:] = [value if each == "input" else each for each in node.input]
        for node in reversed(nodes):
            graph.node.insert(0, node)

    def codes(self, slot: Slot) -> dict[str, float]:
        """The usual spellings of a column's categories and of a blank, as the server reads them."""
        spelling = self.manifest.spelling
        reader = CategoryReader(slot.column.categories, spelling)
        texts = [*slot.column.categories, *spelling.missing, "true", "false", "0", "1"]
        forms = (str, str.lower, str.upper, str.title, str.capitalize)
        spellings = sorted(MARKERS.union(form(text) for text in texts for form in forms))
        return {text: code for text in spellings if (code := reader.one(text)) != UNSEEN}


def for_one_row(whole: onnx.ModelProto) -> onnx.ModelProto:
    """The graph for a batch of 1, with all that does not depend on the input worked out."""
    graph, nodes = whole.graph, []
    constants = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
    for node in graph.node:
        if all(name in constants for name in node.input):
            constants.update(zip(node.output, run_node(node, constants), strict=True))
        else:
            nodes.append(node)
    nodes = needed(nodes, [output.name for output in graph.output])
    used = dict.fromkeys(name for node in nodes for name in node.input if name in constants)
    weights = [numpy_helper.from_array(np.asarray(constants[name]), name) for name in used]
    model = helper.make_model(
        helper.make_graph(nodes, graph.name, graph.input, graph.output, weights),
        opset_imports=whole.opset_import,
        ir_version=whole.ir_version,
    )
    for value in (*model.graph.input, *model.graph.output):
        value.type.tensor_type.shape.dim[0].dim_value = 1
    return model


def run_node(node: onnx.NodeProto, values: Mapping[str, Array]) -> list[Array]:
    feed = {name: values[name] for name in node.input}
    return cast(list[Array], ReferenceEvaluator(node, opsets={"": OPSET}).run(None, feed))


def distinct_name(name: str, taken: set[str]) -> str:
    """`name`, or it with the lowest number that makes it new. Adds it to `taken`."""
    chosen, number = name, 1
    while chosen in taken:
        number += 1
        chosen = f"{name}_{number}"
    taken.add(chosen)
    return chosen


def _type_of(value: onnx.ValueInfoProto) -> tuple[np.dtype[Any], list[int]]:
    """The element type, and the shape without the batch."""
    tensor = value.type.tensor_type
    shape = [dimension.dim_value for dimension in tensor.shape.dim[1:]]
    return helper.tensor_dtype_to_np_dtype(tensor.elem_type), shape
