"""The rows of the table of layers that read steps of time."""

import numpy as np

from ranvier_trainer.forecasting.stacks import EFFORTS, default_body
from ranvier_trainer.layers.convolution import Convolution
from ranvier_trainer.layers.elman import Elman
from ranvier_trainer.layers.lstm import LSTM
from ranvier_trainer.layers.perceptron import Perceptron
from ranvier_trainer.layers.steps import Flatten, StepDecoder, StepsAhead
from ranvier_trainer.layers.window import WindowNormalisation
from ranvier_trainer.options.training import TrainOptions


def decoder():
    heads = [Perceptron(neurons) for neurons in (6, 4, 4, 2)]
    return StepDecoder(3, 2, 4, LSTM(3), *heads)


def forecaster(x, **roles):
    layer = default_body(WindowNormalisation(6, 2, **roles), TrainOptions(), EFFORTS["fast"])
    layer.initialize(x, np.random.default_rng(0))
    layer.correction.initialize(layer.prepare(x)[0], np.random.default_rng(0))
    return layer


def with_flags(x):
    x[..., -2:] = x[..., -2:] > 0.5
    x[0, :, -1] = 1
    x[-1, :, 0] = 0
    return x


EVERY_ROLE = {
    "targets": [0, 2],
    "flags": [5, 6],
    "past": [1, 5, 6],
    "known": [3],
    "calendar": [4],
    "relative": True,
}

ROWS = {
    "lstm": (lambda: LSTM(3), (5, 2)),
    "lstm, every step": (lambda: LSTM(3, sequences=True), (5, 2)),
    "lstm, several chunks": (lambda: LSTM(2, sequences=True), (37, 1)),
    "lstm, one step": (lambda: LSTM(1), (1, 2)),
    "elman": (lambda: Elman(3), (5, 2)),
    "elman, every step": (lambda: Elman(3, sequences=True), (5, 2)),
    "convolution": (lambda: Convolution(3, width=4, activation="tanh"), (5, 2)),
    "convolution, dilated": (lambda: Convolution(3, dilation=2, sequences=True), (6, 2)),
    "flatten": (Flatten, (3, 2)),
    "steps ahead": (lambda: StepsAhead(3, 2), (6,)),
    "step decoder": (decoder, (14,)),
    "forecaster, one column": (lambda x: forecaster(x, targets=[0]), (6, 1)),
    "forecaster, every role": (lambda x: forecaster(x, **EVERY_ROLE), (8, 7), with_flags),
}
