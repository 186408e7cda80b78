"""The layers of a forecaster: the default network, or exactly the stack that was spelled out."""

import copy
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ranvier_proto.errors import RanvierError, suggest
from ranvier_proto.runtime.history import Layout
from ranvier_trainer.layers.base import Layer
from ranvier_trainer.layers.containers import Chain
from ranvier_trainer.layers.convolution import Convolution
from ranvier_trainer.layers.dropout import Dropout
from ranvier_trainer.layers.elman import Elman
from ranvier_trainer.layers.encoding import Encoding
from ranvier_trainer.layers.forecaster import Forecaster, LinearPath
from ranvier_trainer.layers.lstm import LSTM
from ranvier_trainer.layers.perceptron import Perceptron
from ranvier_trainer.layers.sequence import SequenceLayer
from ranvier_trainer.layers.steps import Flatten, StepDecoder, StepsAhead
from ranvier_trainer.layers.window import WindowNormalisation
from ranvier_trainer.options.training import TrainOptions

CELLS = ("lstm", "elman", "convolution")
# A longer window is read several steps at a time.
_MAX_PATCHES = 14
# What the linear path reads at most: lags of the target, and values of all other columns together.
_MAX_OWN_LAGS, _MAX_OTHER_VALUES = 1024, 192


class Effort(NamedTuple):
    neurons: int
    members: int
    # Training takes this many passes over the windows, within these bounds on its steps.
    epochs: int
    steps: tuple[int, int]


EFFORTS = {
    "fast": Effort(16, 1, 10, (100, 400)),
    "default": Effort(32, 2, 24, (300, 1200)),
    "best": Effort(64, 4, 60, (600, 4000)),
}


def window_for(layout: Layout, encoding: Encoding, relative: bool) -> WindowNormalisation:
    """Follows each slot through the encoding, to the features that come of it."""
    numbers, hot = encoding.numbers, encoding.one_hot[0].tolist()
    sources = [*numbers, *encoding.flagged, *hot]

    def features(slots: Sequence[int]) -> list[int]:
        return [feature for feature, slot in enumerate(sources) if slot in slots]

    targets = [numbers.index(slot) for slot in layout.targets]
    flagged = [slot for slot in layout.targets if slot in encoding.flagged]
    return WindowNormalisation(
        layout.lags,
        layout.horizon,
        targets,
        flags=[len(numbers) + encoding.flagged.index(slot) for slot in flagged],
        past=[feature for feature in features(layout.past) if feature not in targets],
        known=features(layout.known),
        calendar=features(layout.calendar),
        relative=relative,
    )


def _readers(options: TrainOptions, sizes: Sequence[int], steps: int) -> list[Layer]:
    """Sequence layers that, stacked, see all the steps and end on the last."""
    cell = options.cell or "lstm"
    if cell not in CELLS:
        raise RanvierError(f"unknown --cell {cell!r}; {suggest(cell, CELLS)}")
    if options.activation and cell != "convolution":
        raise RanvierError(f"--activation is for --cell convolution; the {cell} cell has its own")
    layers: list[Layer] = []
    for depth, size in enumerate(sizes):
        more = depth < len(sizes) - 1
        if cell == "convolution":
            width = math.ceil(steps ** (1 / len(sizes)) - 1e-9)
            activation = options.activation or "relu"
            layers.append(Convolution(size, width, width**depth, activation, sequences=more))
        else:
            layers.append((LSTM if cell == "lstm" else Elman)(size, sequences=more))
        layers += [Dropout(options.dropout)] if options.dropout else []
    return layers


def default_body(window: WindowNormalisation, options: TrainOptions, effort: Effort) -> Forecaster:
    lags, horizon, count = window.lags, window.horizon, len(window.targets)
    patch = -(-lags // _MAX_PATCHES)
    patches, neurons = lags // patch, options.width or effort.neurons
    correction = StepDecoder(
        horizon,
        width=count + len(window.ahead),
        patches=patches,
        encoder=Chain(_readers(options, [neurons] * (options.depth or 1), patches)),
        direct=Perceptron(horizon * count, gain=0),
        context=Perceptron(neurons),
        step=Perceptron(neurons),
        output=Perceptron(count, gain=0),
    )
    others = window.past + (window.targets if count > 1 else [])
    other_lags = int(np.clip(_MAX_OTHER_VALUES // max(len(others), 1), 1, lags))
    linear = LinearPath(min(lags, _MAX_OWN_LAGS), other_lags, others)
    return Forecaster(window, linear, correction, reach=patches * patch)


def plain_body(given: Sequence[Layer], options: TrainOptions, layout: Layout) -> Chain:
    """The trainable layers that were `given`, or those of `--hidden`."""
    outputs = layout.horizon * len(layout.targets)
    layers = copy.deepcopy(list(given))
    if not layers:
        sizes = [size for size in options.hidden if size]
        layers = [*_readers(options, sizes, layout.steps), Perceptron(outputs)]
    readers = [layer for layer in layers if isinstance(layer, SequenceLayer)]
    for layer in readers:
        layer.sequences = layer is not readers[-1]
    if not isinstance(last := layers[-1], Perceptron | SequenceLayer) or last.neurons != outputs:
        raise RanvierError(
            f"the last trainable layer must be a Perceptron({outputs}): a neuron for each of "
            f"{layout.horizon} steps ahead and {len(layout.targets)} targets"
        )
    start = [] if readers else [Flatten()]
    return Chain([*start, *layers, StepsAhead(layout.horizon, len(layout.targets))])
