"""A recorder of ONNX nodes, so that a converter reads like the forward pass it mirrors."""

from collections.abc import Callable, Iterable, Sequence
from functools import singledispatch
from typing import Any, TypeAlias

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from ranvier_proto.errors import RanvierError
from ranvier_trainer.layers.base import Array, Layer, Parameter

# Values that lie side by side on the last axis, with their widths.
Parts: TypeAlias = dict[str, int]
# Beyond the end of any axis.
_END = 2**31 - 1


@singledispatch
def converter(layer: Layer, graph: "Graph", *inputs: str) -> Any:
    """Record `layer` and return the name of its output. Add one with `@converter.register`."""
    raise RanvierError(f"the layer {type(layer).__name__} has no ONNX form")


class Graph:
    """Values are their names. Nodes and weights are named by their layer's path below `root`."""

    def __init__(self, root: Layer) -> None:
        self.nodes: list[NodeProto] = []
        self.initializers: dict[str, TensorProto] = {}
        self._paths = {
            id(part): path
            for path, part in root.walk()
            if isinstance(part, Layer | Parameter | np.ndarray)
        }
        self._scope = "network"
        self._parts: dict[str, Parts] = {}
        # What the last layers compute in; an Unscaling in float64 changes it.
        self.output_dtype: Any = np.float32

    def convert(self, layer: Layer, *inputs: str) -> Any:
        outer, self._scope = self._scope, self._paths.get(id(layer), self._scope)
        outputs = converter(layer, self, *inputs)
        self._scope = outer
        return outputs

    def weight(self, field: Parameter | Array) -> str:
        """One of a layer's own arrays, stored under the name that loading looks for."""
        name = self._paths[id(field)]
        array = field.value if isinstance(field, Parameter) else field
        self.initializers[name] = numpy_helper.from_array(array, name)
        return name

    def constant(self, value: Any, dtype: Any = np.float32) -> str:
        name = f"{self._scope}/constant_{len(self.initializers)}"
        self.initializers[name] = numpy_helper.from_array(np.asarray(value, dtype), name)
        return name

    def integers(self, value: Any) -> str:
        return self.constant(value, np.int64)

    def node(self, operator: str, inputs: Sequence[str], outputs: int, **attrs: Any) -> list[str]:
        name = f"{self._scope}/{operator}_{len(self.nodes)}"
        names = [f"{name}:{index}" if index else name for index in range(outputs)]
        self.nodes.append(helper.make_node(operator, inputs, names, name, **attrs))
        return names

    def __getattr__(self, operator: str) -> Callable[..., str]:
        """`graph.Add(a, b)` records an operator that has one output."""
        return lambda *inputs, **attributes: self.node(operator, inputs, 1, **attributes)[0]

    def cast(self, x: str, dtype: Any) -> str:
        return self.Cast(x, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def take(self, x: str, indices: Any, axis: int = -1) -> str:
        return self.Gather(x, self.integers(indices), axis=axis)

    def split(self, x: str, *sizes: int) -> list[str]:
        return self.node("Split", [x, self.integers(sizes)], len(sizes), axis=-1)

    def slice(self, x: str, start: int, stop: int | None = None, axis: int = -1) -> str:
        end = _END if stop is None else stop
        return self.Slice(x, self.integers([start]), self.integers([end]), self.integers([axis]))

    def join(self, parts: Sequence[str], axis: int = -1) -> str:
        return self.Concat(*parts, axis=axis) if len(parts) > 1 else parts[0]

    def beside(self, parts: Parts) -> str:
        """Joins on the last axis, and remembers the parts for `columns`."""
        joined = self.join(list(parts))
        self._parts[joined] = parts
        return joined

    def columns(self, x: str, start: int, stop: int) -> Parts:
        """`x[..., start:stop]`, from the parts that made `x`, which then need never be joined."""
        pieces = {}
        for part, size in self._parts.get(x, {x: _END}).items():
            low, high = max(start, 0), min(stop, size)
            if low < high:
                pieces[part if high - low == size else self.slice(part, low, high)] = high - low
            start, stop = start - size, stop - size
        return pieces

    def clip(self, x: str, low: float | None, high: float | None, dtype: Any = np.float32) -> str:
        limit = float(np.finfo(dtype).max)
        low, high = -limit if low is None else low, limit if high is None else high
        return self.Clip(x, self.constant(low, dtype), self.constant(high, dtype))

    def rename(self, value: str, name: str) -> None:
        for node in self.nodes:
            node.input[:] = [name if each == value else each for each in node.input]
            node.output[:] = [name if each == value else each for each in node.output]


def needed(nodes: Sequence[NodeProto], outputs: Iterable[str]) -> list[NodeProto]:
    """The nodes on which these outputs depend."""
    wanted, kept = set(outputs), []
    for node in reversed(nodes):
        if wanted.intersection(node.output):
            wanted.update(node.input)
            kept.append(node)
    return kept[::-1]
