"""One version of a model: loaded, checked and warmed up."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from ranvier_proto.errors import RanvierError
from ranvier_proto.inference.inference_pb2 import ModelConfig
from ranvier_proto.runtime.predictor import Predictor, has_manifest
from ranvier_proto.runtime.session import open_session
from ranvier_proto.v1.manifest_pb2 import TASK_CLASSIFICATION
from ranvier_server.observe.drift import DriftSample
from ranvier_server.observe.stats import Stats
from ranvier_server.running.batcher import Batcher
from ranvier_server.running.foreign import LOOP, foreign_graph
from ranvier_server.running.graph import Arrays, Graph, blank_inputs, read_specs
from ranvier_server.settings import Settings

Reply = TypeVar("Reply", covariant=True)


@dataclass(frozen=True, slots=True, eq=False)
class Version:
    model: str
    number: str
    sha256: str
    graph: Graph
    # None for an ONNX file from elsewhere.
    predictor: Predictor | None
    batcher: Batcher
    stats: Stats
    drift: DriftSample | None
    # Why a foreign graph failed on a trial input of zeros, which it may be right to do.
    trial_failure: str
    # What codecs/infer_repeats.py has worked out for the forms of request that it has seen.
    repeats: dict[bytes, Callable[[list[bytes], str], "Work[bytes] | None"]] = field(
        default_factory=dict
    )


@dataclass(slots=True)
class Work(Generic[Reply]):
    """A valid request: what to run, and how to turn the outputs into its reply."""

    inputs: Arrays
    rows: int
    encode: Callable[[Arrays], Reply]
    # The seconds that it may wait, where only decoding could tell.
    timeout: float = 0
    # Above 0 if `encode` explains: the share that this is of the most that a call may ask for.
    explaining: float = 0
    # Whether the reply holds the graph's own tensors, and not result columns.
    answers_with_outputs: bool = False


def load_version(
    model: str,
    number: str,
    content: bytes,
    config: ModelConfig,
    folder: Path,
    settings: Settings,
    stats: Stats,
) -> Version:
    """Slow, so call it off the event loop. `folder` holds the label files that `config` names."""
    session = open_session(content, settings.threads)
    predictor = drift = None
    if has_manifest(session):
        predictor = Predictor(content, session=session)
        graph, drift = _ranvier_graph(predictor, settings), DriftSample(predictor.manifest)
    elif session.get_modelmeta().producer_name == "ranvier":
        raise RanvierError("it is cut short: Ranvier wrote it, but its manifest is missing")
    else:
        graph = foreign_graph(session, content, config, folder, model in settings.batch, settings)
    batcher = Batcher(graph, settings, stats, drift)
    # On zeros, a loop that runs until its values settle might never end.
    failure = "" if LOOP in content and not predictor else _warm_up(batcher, graph)
    if predictor and failure:
        raise RanvierError(failure)
    sha256 = predictor.sha256 if predictor else hashlib.sha256(content).hexdigest()
    return Version(model, number, sha256, graph, predictor, batcher, stats, drift, failure)


def _ranvier_graph(predictor: Predictor, settings: Settings) -> Graph:
    inputs, outputs = read_specs(predictor.session)
    if predictor.manifest.task == TASK_CLASSIFICATION:
        main, classes = next(iter(outputs.values())), predictor.manifest.targets[0].categories
        outputs[main.name] = replace(main, labels=list(classes))
    return Graph(inputs, outputs, lambda arrays: predictor.run(*arrays), settings.max_batch_rows)


def _warm_up(batcher: Batcher, graph: Graph) -> str:
    """What went wrong, if anything."""
    try:
        outputs = batcher.warm_up(blank_inputs(graph))
    except Exception as error:  # onnxruntime's exceptions share no narrower base class.
        return f"it fails on a trial row ({error})"
    has_nan = any(output.dtype.kind == "f" and np.isnan(output).any() for output in outputs)
    return "it answers a trial row with NaN" if has_nan else ""
