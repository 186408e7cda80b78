"""`onnx-named`: an ONNX file with one input a column and one output a result column."""

import re
from typing import Any

import numpy as np
import onnx
from onnx import helper

from ranvier_exporter.formats.duties import CASE, common_duties
from ranvier_exporter.formats.source import Export, Source, distinct_name
from ranvier_exporter.graph import Graph
from ranvier_exporter.model_file import IR_VERSION
from ranvier_proto.runtime.categories import UNSEEN
from ranvier_proto.runtime.encoder import Slot
from ranvier_trainer.layers.containers import Chain

_ML_DOMAIN, _ML_OPSET = "ai.onnx.ml", 2
_INNER = "model/"
# What C APIs and JavaScript objects cannot hold in a name, and the graph's own names.
_UNUSABLE = re.compile(r"[\x00-\x1f]|^(?=model/|network/|__proto__$|$)")


class Named:
    """Tensors are `[batch, 1]` for a table, and `[batch, steps]` for a forecaster."""

    def __init__(self, source: Source) -> None:
        self._source, self._graph = source, Graph(Chain())
        self._forecasts = source.manifest.HasField("forecast")
        self._taken: set[str] = set()
        self.inputs: list[onnx.ValueInfoProto] = []
        self.outputs: list[onnx.ValueInfoProto] = []
        self.duties = [CASE] if any(slot.categories for slot in source.slots) else []
        self.model = self._assemble()

    def _assemble(self) -> onnx.ModelProto:
        source, graph = self._source, self._graph
        inner = onnx.compose.add_prefix(source.model, _INNER)
        self._call(graph.join([self._read(slot) for slot in source.slots]), _INNER + "input")
        graph.nodes += inner.graph.node
        if source.classes:
            self._answer(source.decision, self._label(), object)
        for name, output, position in source.results:
            column = graph.take(_INNER + output, position if self._forecasts else [position])
            self._answer(name, column, None)
        if source.decision and not source.classes:
            threshold = graph.constant(source.manifest.anomaly_threshold)
            self._answer(source.decision, graph.Greater(_INNER + "anomaly_score", threshold), bool)
        weights = [*graph.initializers.values(), *inner.graph.initializer]
        model = helper.make_model(
            helper.make_graph(graph.nodes, "ranvier", self.inputs, self.outputs, weights),
            opset_imports=[*inner.opset_import, helper.make_opsetid(_ML_DOMAIN, _ML_OPSET)],
            ir_version=IR_VERSION,
            producer_name="ranvier export",  # The server expects a manifest of "ranvier".
            producer_version=inner.producer_version,
            doc_string="\n".join(self.duties + common_duties(source)),
        )
        onnx.checker.check_model(model, full_check=True)
        return model

    def _read(self, slot: Slot) -> str:
        """Declares the slot's input, and gives its part of the packed input."""
        source, graph, forecast = self._source, self._graph, self._source.manifest.forecast
        steps = given = source.shape[0] if self._forecasts else 1
        if self._forecasts and not slot.column.calendar and slot.name not in forecast.known:
            given = forecast.lags
        dtype = object if slot.categories else source.dtype
        self.inputs.append(self._tensor("input", slot.name, dtype, given))
        x = self.inputs[-1].name
        if slot.categories:
            codes = source.codes(slot)
            x = graph.LabelEncoder(
                x,
                domain=_ML_DOMAIN,
                keys_strings=list(codes),
                values_floats=list(codes.values()),
                default_float=UNSEEN,
            )
            x = graph.cast(x, source.dtype)
        if given < steps:
            blank = graph.constant(np.nan, source.dtype)
            x = graph.Pad(x, graph.integers([0, 0, 0, steps - given]), blank)
        return graph.Unsqueeze(x, graph.integers([2])) if self._forecasts else x

    def _label(self) -> str:
        graph, probabilities = self._graph, _INNER + "probabilities"
        if threshold := self._source.manifest.decision_threshold:
            second = graph.GreaterOrEqual(graph.take(probabilities, [1]), graph.constant(threshold))
            chosen = graph.cast(second, np.int64)
        else:
            chosen = graph.ArgMax(probabilities, axis=1)
        return graph.Gather(graph.constant(self._source.classes, object), chosen)

    def _answer(self, name: str, value: str, dtype: Any) -> None:
        steps = self._source.output_shape[0] if self._forecasts else 1
        self.outputs.append(self._tensor("result", name, dtype or self._source.output_dtype, steps))
        self._call(value, self.outputs[-1].name)

    def _call(self, value: str, name: str) -> None:
        self._graph.Identity(value)
        self._graph.nodes[-1].output[0] = name

    def _tensor(self, role: str, wanted: str, dtype: Any, steps: int) -> onnx.ValueInfoProto:
        name = _UNUSABLE.sub("_", wanted)
        if role == "result" and self._forecasts and name in self._taken:
            name += "_forecast"
        name = distinct_name(name, self._taken)
        if name != wanted:
            self.duties.append(f"Use the tensor {name!r} for the {role} {wanted!r}.")
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return helper.make_tensor_value_info(name, element, ["batch", steps])


def to_named(source: Source, name: str) -> Export:
    named = Named(source)
    return Export({"": named.model.SerializeToString()}, named.duties)
