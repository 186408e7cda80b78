"""An ONNX file from elsewhere, served as its Triton `config.pbtxt` says, if it has one."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ranvier_proto.errors import RanvierError, suggest
from ranvier_proto.inference.inference_pb2 import ModelConfig, ModelInput, ModelOutput
from ranvier_server.running.graph import Arrays, Graph, Spec, foreign_runner, read_specs
from ranvier_server.settings import Settings

# How an operator's type stands in the file. These take as long as their inputs' values say.
LOOP = b"\x22\x04Loop"
_VALUE_DRIVEN = (LOOP, b"\x22\x02If", b"\x22\x05Range", b"\x22\x04Tile")


def foreign_graph(
    session: Any, content: bytes, config: ModelConfig, folder: Path, batch: bool, settings: Settings
) -> Graph:
    inputs, outputs = read_specs(session)
    batch_axis = (-1,) if config.max_batch_size > 0 else ()
    inputs |= _configured(inputs, config.input, batch_axis, folder)
    outputs = _configured(outputs, config.output, batch_axis, folder) or outputs
    run = foreign_runner(session, inputs, outputs)
    predictable = not any(operator in content for operator in _VALUE_DRIVEN)
    if not batch_axis and not batch:
        return Graph(inputs, outputs, run, 0, predictable)
    for spec in (*inputs.values(), *outputs.values()):
        if spec.shape[:1] != (-1,) or not inputs:
            raise RanvierError(
                f"it cannot be batched: the first axis of {spec.name!r}, {list(spec.shape)}, is "
                "not free; leave out `max_batch_size` and --batch"
            )
    max_rows = config.max_batch_size if batch_axis else settings.max_batch_rows

    def run_in_parts(arrays: Arrays) -> Arrays:
        if len(arrays[0]) <= max_rows:
            return run(arrays)
        starts = range(0, len(arrays[0]), max_rows)
        parts = [run([array[start : start + max_rows] for array in arrays]) for start in starts]
        try:
            return [np.concatenate(pieces) for pieces in zip(*parts, strict=True)]
        except ValueError as error:
            raise RanvierError(f"send this model at most {max_rows} rows a call") from error

    return Graph(inputs, outputs, run_in_parts, max_rows, predictable)


def _configured(
    specs: dict[str, Spec],
    tensors: Iterable[ModelInput | ModelOutput],
    batch_axis: tuple[int, ...],
    folder: Path,
) -> dict[str, Spec]:
    configured = {}
    for tensor in tensors:
        if tensor.name not in specs:
            raise RanvierError(
                f"config.pbtxt names the tensor {tensor.name!r}, which the graph does not have; "
                + suggest(tensor.name, specs)
            )
        spec, shape = specs[tensor.name], (*batch_axis, *tensor.dims)
        inside = (*batch_axis, *tensor.reshape.shape) if tensor.HasField("reshape") else shape
        if tensor.dims:
            if not _agree(spec.shape, inside, bool(batch_axis)):
                raise RanvierError(
                    f"config.pbtxt gives {spec.name!r} the shape {list(inside)}, but in the graph "
                    f"it is {list(spec.shape)}"
                )
            spec = replace(spec, shape=shape, graph_shape=None if inside == shape else inside)
        if isinstance(tensor, ModelOutput) and tensor.label_filename:
            labels = (folder / Path(tensor.label_filename).name).read_text("utf-8-sig", "replace")
            spec = replace(spec, labels=labels.splitlines())
        configured[spec.name] = spec
    return configured


def _agree(graph: tuple[int, ...], stated: tuple[int, ...], batched: bool) -> bool:
    if not graph:
        return True
    if len(graph) != len(stated) or (batched and graph[0] != -1):
        return False
    return all(-1 in sizes or sizes[0] == sizes[1] for sizes in zip(graph, stated, strict=True))
