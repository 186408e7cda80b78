"""The rows of the table of layers that read steps of time."""

from ranvier_trainer.layers.convolution import Convolution
from ranvier_trainer.layers.elman import Elman
from ranvier_trainer.layers.lstm import LSTM

ROWS = {
    "lstm": (lambda: LSTM(3), (5, 2)),
    "lstm, every step": (lambda: LSTM(3, sequences=True), (5, 2)),
    "lstm, several chunks": (lambda: LSTM(2, sequences=True), (37, 1)),
    "lstm, one step": (lambda: LSTM(1), (1, 2)),
    "elman": (lambda: Elman(3), (5, 2)),
    "elman, every step": (lambda: Elman(3, sequences=True), (5, 2)),
    "convolution": (lambda: Convolution(3, width=4, activation="tanh"), (5, 2)),
    "convolution, dilated": (lambda: Convolution(3, dilation=2, sequences=True), (6, 2)),
}
