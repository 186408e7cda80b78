"""What every task's training takes and gives."""

from collections.abc import Callable
from dataclasses import dataclass

from ranvier_proto.v1.manifest_pb2 import Manifest
from ranvier_trainer.layers.base import Array
from ranvier_trainer.layers.network import Network
from ranvier_trainer.options.training import TrainOptions
from ranvier_trainer.workers import Progress


@dataclass(frozen=True)
class Job:
    options: TrainOptions
    # Takes a line of plain text about a decision, for the user.
    note: Callable[[str], None] = lambda line: None
    progress: Progress = lambda share: None
    # An earlier model whose columns, and their category indices, are to be kept.
    like: Manifest | None = None
    # That model's network, if training is to go on from its weights.
    start: Network | None = None


@dataclass(frozen=True)
class HeldOut:
    """What the scores were taken from: rows, and the network as it was before it saw them."""

    network: Network
    inputs: Array
    targets: Array
    weights: Array | None
    # Where these rows stand in the table, from 0.
    rows: Array
    groups: Array | None


@dataclass(frozen=True)
class Trained:
    network: Network
    # With columns, scores and learning curves; the exporter adds the layers.
    manifest: Manifest
    # A few hundred inputs of the graph, on which the export is checked.
    sample: Array
    held_out: HeldOut | None = None
