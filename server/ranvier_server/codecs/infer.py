"""What an Open Inference request means, whether it came over gRPC or REST."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from ranvier_proto.errors import RanvierError, suggest
from ranvier_proto.runtime.predictor import Predictor
from ranvier_server.codecs.columns import explaining_share, prepare, result_columns
from ranvier_server.codecs.guards import member
from ranvier_server.codecs.tensors import as_numbers
from ranvier_server.running.graph import DATATYPES, Arrays, Graph, Spec
from ranvier_server.running.version import Version, Work

Reply = TypeVar("Reply")
Tensors: TypeAlias = dict[str, NDArray[Any]]
# The outputs asked for, each with the number of top classes wanted in its place, or 0.
Wanted: TypeAlias = dict[str, int]


def tensor_work(
    version: Version,
    tensors: Tensors,
    wanted: Wanted,
    parameters: dict[str, Any],
    max_rows: int,
    write: Callable[[Tensors], Reply],
) -> Work[Reply]:
    graph, predictor = version.graph, version.predictor
    if predictor and not _is_packed(predictor, tensors):
        return _column_work(graph, predictor, tensors, wanted, parameters, max_rows, write)
    if predictor and parameters.get("explain"):
        raise RanvierError("`explain` needs one tensor a column, not the packed 'input'")
    _check_wanted(wanted, graph.outputs)
    if predictor:
        tensors = {"input": _packed_input(predictor, tensors["input"])}
    inputs = _ordered_inputs(graph, tensors)

    def encode(outputs: Arrays) -> Reply:
        return write(_select(graph, _named(graph, outputs), wanted))

    rows = len(inputs[0]) if graph.max_batch_rows else 1
    return Work(inputs, rows, encode, answers_with_outputs=True)


def has_infinity(array: NDArray[Any]) -> bool:
    return b"\1" in np.isinf(array).tobytes()  # On a few numbers, far quicker than `any`.


def timeout_of(parameters: dict[str, Any]) -> float:
    """Triton's `timeout`, in seconds; 0 for none."""
    microseconds = parameters.get("timeout", 0)
    if type(microseconds) is not int or not 0 <= microseconds < 2**64:
        raise RanvierError("the parameter 'timeout' must be a whole number of microseconds")
    return microseconds / 1e6


def _is_packed(predictor: Predictor, tensors: Tensors) -> bool:
    if len(tensors) != 1 or "input" not in tensors:
        return False
    if not any(column.name == "input" for column in predictor.manifest.inputs):
        return True
    return tensors["input"].ndim > 1 and tensors["input"].dtype.kind == "f"


def _packed_input(predictor: Predictor, array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype != predictor.input_dtype and array.dtype in (np.float32, np.float64):
        with np.errstate(over="ignore"):
            array = array.astype(predictor.input_dtype)
    if array.dtype.kind == "f" and has_infinity(array):
        raise RanvierError("tensor 'input' holds an infinite number; send NaN for a blank")
    return array


def _ordered_inputs(graph: Graph, tensors: Tensors) -> Arrays:
    if tensors.keys() != graph.inputs.keys():
        for name in tensors.keys() - graph.inputs.keys():
            raise RanvierError(f"the model has no input {name!r}; {suggest(name, graph.inputs)}")
        missing = next(name for name in graph.inputs if name not in tensors)
        raise RanvierError(f"tensor {missing!r} is missing")
    inputs = [_checked(spec, tensors[name]) for name, spec in graph.inputs.items()]
    if graph.max_batch_rows and len(inputs) > 1 and len(set(map(len, inputs))) > 1:
        counts = ", ".join(f"{name!r} has {len(tensors[name])}" for name in graph.inputs)
        raise RanvierError(f"the tensors need equally many rows, but {counts}")
    return inputs


def _checked(spec: Spec, array: NDArray[Any]) -> NDArray[Any]:
    datatype, shape = DATATYPES[array.dtype], array.shape
    fits = not spec.shape or (
        len(shape) == len(spec.shape)
        and all(stated in (-1, size) for size, stated in zip(shape, spec.shape, strict=True))
    )
    if not fits or datatype != spec.datatype:
        raise RanvierError(
            f"tensor {spec.name!r} must be {spec.datatype} of shape {list(spec.shape)}, "
            f"but is {datatype} of shape {list(shape)}"
        )
    return array


def _column_work(
    graph: Graph,
    predictor: Predictor,
    tensors: Tensors,
    wanted: Wanted,
    parameters: dict[str, Any],
    max_rows: int,
    write: Callable[[Tensors], Reply],
) -> Work[Reply]:
    """One tensor a column. The reply has the result columns, then the graph's own outputs."""
    for name, array in tensors.items():
        if array.shape[1:] not in ((), (1,)):
            raise RanvierError(
                f"tensor {name!r} has shape {list(array.shape)}; send a column as [rows] or "
                "[rows, 1], or all of them packed in one tensor named 'input'"
            )
    columns = {name: as_numbers(array).ravel() for name, array in tensors.items()}
    strict, origin = (
        member(parameters, "strict", bool, False),
        member(parameters, "origin", str, ""),
    )
    prepared = prepare(predictor, columns, max_rows, strict, origin)
    explain = member(parameters, "explain", bool, False)
    explaining = explaining_share(predictor, prepared) if explain else 0
    if wanted:
        _check_wanted(wanted, [*result_columns(predictor.manifest, explain), *graph.outputs])

    def encode(outputs: Arrays) -> Reply:
        results = predictor.finish(prepared, outputs, explain)
        return write(_select(graph, results | _named(graph, outputs) | results, wanted))

    return Work([prepared.input], len(prepared.input), encode, explaining=explaining)


def _named(graph: Graph, outputs: Arrays) -> Tensors:
    return dict(zip(graph.outputs, outputs, strict=True))


def _check_wanted(wanted: Wanted, names: Sequence[str] | Mapping[str, Spec]) -> None:
    for name, classes in wanted.items():
        if name not in names:
            raise RanvierError(f"the model has no output {name!r}; {suggest(name, names)}")
        if type(classes) is not int or classes < 0:
            raise RanvierError(f"`classification` of output {name!r} must be a number above 0")


def _select(graph: Graph, tensors: Tensors, wanted: Wanted) -> Tensors:
    if not wanted:
        return tensors
    return {
        name: _top_classes(graph, name, tensors[name], count) if count else tensors[name]
        for name, count in wanted.items()
    }


def _top_classes(graph: Graph, name: str, scores: NDArray[Any], count: int) -> NDArray[Any]:
    """Triton's classification extension: "value:index[:label]", best first."""
    if scores.dtype.kind in "Ob":
        raise RanvierError(f"output {name!r} holds no numbers, so it has no `classification`")
    labels = graph.outputs[name].labels if name in graph.outputs else ()
    by_row = scores.ndim > 1 or (graph.max_batch_rows > 0 and scores.ndim == 1)
    shape = (len(scores), int(np.prod(scores.shape[1:]))) if by_row else (1, scores.size)
    table = as_numbers(scores).reshape(shape)
    best = np.argsort(-table.astype(np.float64), axis=1, kind="stable")[:, : min(count, shape[1])]
    values = np.take_along_axis(table, best, axis=1)
    number = "{:f}" if table.dtype.kind == "f" else "{}"
    texts = [
        ":".join((number.format(value), str(index), *labels[index : index + 1]))
        for value, index in zip(values.ravel().tolist(), best.ravel().tolist(), strict=True)
    ]
    return np.array(texts, object).reshape(best.shape if by_row else best.size)
