"""Fitting what stands around the default network's members: ramps, trend and whitening."""

import numpy as np
from numpy.random import Generator

from ranvier_proto.v1.manifest_pb2 import TASK_CLASSIFICATION
from ranvier_trainer.data.dataset import Dataset
from ranvier_trainer.layers.base import Array
from ranvier_trainer.layers.bins import Bins
from ranvier_trainer.layers.encoding import Encoding
from ranvier_trainer.layers.network import Network
from ranvier_trainer.layers.trend import Trend
from ranvier_trainer.tables import recipe
from ranvier_trainer.tables.screening import clearly_related, voices
from ranvier_trainer.tables.setup import sample_of
from ranvier_trainer.tables.splits import Splits
from ranvier_trainer.tables.whitening import Whitening

_RAMP_SCALE = 0.5
_WHITENING_ROWS = 3000


def fit_expansion(
    network: Network,
    data: Dataset,
    targets: Array,
    weights: Array | None,
    splits: Splits,
    effort: recipe.Effort,
    rng: Generator,
) -> Whitening:
    """`targets` are scaled. Only rows that no member validates on show their targets here."""
    encoding, bins = network.front.layers[-1], network.expansion
    assert isinstance(encoding, Encoding) and isinstance(bins, Bins)
    rows = sample_of(splits.common, encoding.width, rng)
    features = network.front(data.inputs[rows])
    are_classes = data.manifest.task == TASK_CLASSIFICATION
    related = clearly_related(features[:, : bins.numbers], targets[rows], are_classes)
    if isinstance(network.shortcut, Trend):
        network.shortcut.solve(
            features, targets[rows], related, None if weights is None else weights[rows]
        )

    features = network.front(data.inputs[sample_of(splits.trained, encoding.width, rng)])
    bins.count = recipe.ramps_for(effort, len(data.inputs), int(related.sum()))
    bins.place(features, related)
    flags = bins.others - len(encoding.embedded)
    scale = np.concatenate(
        [np.full(len(bins.columns), _RAMP_SCALE), voices(related), np.ones(flags)]
    )
    return Whitening(bins(features[rng.permutation(len(features))[:_WHITENING_ROWS]]), scale)
