"""An ONNX graph as callers see it: named tensors in, named tensors out."""

import ctypes
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ranvier_proto.errors import RanvierError
from ranvier_proto.runtime.session import OrtValue

Arrays: TypeAlias = Sequence[NDArray[Any]]

# NumPy has no bfloat16, so its bits travel in a record, which nothing mistakes for a number.
BFLOAT16 = np.dtype([("bfloat16", "<u2")])
_ONNX_BFLOAT16 = 16
# The protocol's name for each type, with onnxruntime's and NumPy's.
_TYPES: dict[str, tuple[str, Any]] = {
    "BOOL": ("bool", "?"),
    **{f"INT{bits}": (f"int{bits}", f"<i{bits // 8}") for bits in (8, 16, 32, 64)},
    **{f"UINT{bits}": (f"uint{bits}", f"<u{bits // 8}") for bits in (8, 16, 32, 64)},
    "FP16": ("float16", "<f2"),
    "FP32": ("float", "<f4"),
    "FP64": ("double", "<f8"),
    "BF16": ("bfloat16", BFLOAT16),
    "BYTES": ("string", object),
}
DTYPES = {datatype: np.dtype(dtype) for datatype, (_, dtype) in _TYPES.items()}
DATATYPES = {dtype: datatype for datatype, dtype in DTYPES.items()}
_ONNX_DATATYPES = {f"tensor({name})": datatype for datatype, (name, _) in _TYPES.items()}
# scikit-learn's converter gives class probabilities as one map a row.
_CLASS_MAPS = ("seq(map(int64,tensor(float)))", "seq(map(string,tensor(float)))")


@dataclass(frozen=True, slots=True)
class Spec:
    name: str
    datatype: str
    # -1 for any size. Empty for a scalar, and for a tensor whose rank the file does not state.
    shape: tuple[int, ...]
    # The shape inside the graph, where a config.pbtxt makes the two differ.
    graph_shape: tuple[int, ...] | None = None
    # For an output: what each index of its last axis stands for.
    labels: Sequence[str] = ()


@dataclass(frozen=True)
class Graph:
    inputs: dict[str, Spec]
    outputs: dict[str, Spec]
    # Arrays in the order of `inputs` to arrays in the order of `outputs`. Safe on any thread.
    run: Callable[[Arrays], Arrays]
    # The rows up to which calls may be joined; 0 where rows are not known to be independent.
    max_batch_rows: int
    # False where the values, and not only the size, of an input decide how long a run takes.
    predictable: bool = True


def read_specs(session: Any) -> tuple[dict[str, Spec], dict[str, Spec]]:
    """The inputs, and those outputs that the protocol can carry."""
    for tensor in session.get_inputs():
        if tensor.type not in _ONNX_DATATYPES:
            raise RanvierError(f"its input {tensor.name!r} is a {tensor.type}, not a plain tensor")
    inputs, outputs = (
        {
            tensor.name: _spec(tensor)
            for tensor in tensors
            if tensor.type in _ONNX_DATATYPES or tensor.type in _CLASS_MAPS
        }
        for tensors in (session.get_inputs(), session.get_outputs())
    )
    if not outputs:
        raise RanvierError("none of its outputs is a plain tensor")
    return inputs, outputs


def _spec(tensor: Any) -> Spec:
    if tensor.type in _CLASS_MAPS:
        return Spec(tensor.name, "FP32", (-1, -1))
    shape = tuple(size if isinstance(size, int) else -1 for size in tensor.shape)
    return Spec(tensor.name, _ONNX_DATATYPES[tensor.type], shape)


def foreign_runner(
    session: Any, inputs: dict[str, Spec], outputs: dict[str, Spec]
) -> Callable[[Arrays], Arrays]:
    output_names = list(outputs)
    specs = [*inputs.values(), *outputs.values()]
    run_session = _run_bfloat16 if any(spec.datatype == "BF16" for spec in specs) else _run

    def run(arrays: Arrays) -> Arrays:
        try:
            feeds = {
                spec.name: _reshape(array, spec.shape, spec.graph_shape)
                for spec, array in zip(inputs.values(), arrays, strict=True)
            }
            results = run_session(session, output_names, feeds)
            return [
                _reshape(result, spec.graph_shape, spec.shape)
                for spec, result in zip(outputs.values(), results, strict=True)
            ]
        except Exception as error:  # onnxruntime's exceptions share no narrower base class.
            names = ", ".join(map(repr, inputs))
            raise RanvierError(f"the model cannot run on this {names}: {error}") from error

    return run


def _run(session: Any, names: list[str], feeds: dict[str, Any]) -> Arrays:
    return [
        np.array([list(row.values()) for row in result], np.float32, ndmin=2)
        if isinstance(result, list)
        else result
        for result in session.run(names, feeds)
    ]


def _run_bfloat16(session: Any, names: list[str], feeds: dict[str, Any]) -> Arrays:
    values = {
        name: OrtValue.ortvalue_from_numpy_with_onnx_type(array.view("<u2"), _ONNX_BFLOAT16)
        if array.dtype == BFLOAT16
        else OrtValue.ortvalue_from_numpy(array)
        for name, array in feeds.items()
    }
    return [
        np.frombuffer(
            ctypes.string_at(result.data_ptr(), result.tensor_size_in_bytes()), BFLOAT16
        ).reshape(result.shape())
        if result.data_type() == "tensor(bfloat16)"
        else result.numpy()
        for result in session.run_with_ort_values(names, values)
    ]


def _reshape(
    array: NDArray[Any], old: tuple[int, ...] | None, new: tuple[int, ...] | None
) -> NDArray[Any]:
    """As Triton does it: the free sizes of `old` fill those of `new`, in order."""
    if old is None or new is None:
        return array
    free = iter([size for size, stated in zip(array.shape, old, strict=True) if stated == -1])
    return array.reshape([next(free) if size == -1 else size for size in new])


def blank_inputs(graph: Graph, rows: int = 1) -> Arrays:
    """Zeros, or empty text, to warm the graph up with."""
    shapes = (
        [size if size >= 0 else 1 if axis else rows for axis, size in enumerate(spec.shape)]
        for spec in graph.inputs.values()
    )
    return [
        np.full(shape, "", object)
        if spec.datatype == "BYTES"
        else np.zeros(shape, DTYPES[spec.datatype])
        for spec, shape in zip(graph.inputs.values(), shapes, strict=True)
    ]
