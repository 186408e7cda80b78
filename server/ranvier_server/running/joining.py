"""Running several calls as one. Safe on any thread."""

from itertools import accumulate, pairwise, starmap

import numpy as np

from ranvier_server.running.graph import Arrays, Graph

Outcome = Arrays | Exception


def join(calls: list[Arrays]) -> Arrays:
    return calls[0] if len(calls) == 1 else list(map(np.concatenate, zip(*calls, strict=True)))


def run_joined(graph: Graph, calls: list[Arrays], joined: Arrays) -> list[Outcome]:
    """Each call's outputs. If the joined run fails, each is run alone, so a bad one fails alone."""
    outputs = _run(graph, joined)
    if len(calls) == 1:
        return [outputs]
    rows = joined[0].shape[:1]
    if isinstance(outputs, Exception) or any(array.shape[:1] != rows for array in outputs):
        return [_run(graph, inputs) for inputs in calls]
    ends = accumulate([len(inputs[0]) for inputs in calls], initial=0)
    parts = list(starmap(slice, pairwise(ends)))
    return list(zip(*[map(array.__getitem__, parts) for array in outputs], strict=True))


def _run(graph: Graph, inputs: Arrays) -> Outcome:
    try:
        return graph.run(inputs)
    except Exception as error:
        return error


def same_shapes(first: Arrays, other: Arrays) -> bool:
    return all(a.shape[1:] == b.shape[1:] for a, b in zip(first, other, strict=True))
