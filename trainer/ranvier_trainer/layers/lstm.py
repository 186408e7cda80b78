"""Long short-term memory (Hochreiter and Schmidhuber, 1997; forget gate by Gers et al., 2000)."""

from dataclasses import dataclass

import numpy as np
from numpy import add, dot, multiply, subtract, tanh
from numpy.random import Generator

from ranvier_trainer.layers.base import UNWANTED, Array, Backward, Parameter, uniform
from ranvier_trainer.layers.sequence import Recurrent

# The backward pass takes as many steps at once as have this many cells, and so stay in the cache.
_CHUNK_CELLS = 8192
_MAX_CHUNK_STEPS = 32
# Below this a gradient changes nothing, and soon becomes subnormal, which is slow.
_VANISHED = 1e-20


@dataclass(eq=False)
class LSTM(Recurrent):
    """c = f * c + i * g and h = o * tanh(c), from states of zero.

    Weights hold the gates in ONNX's order: input i, output o, forget f, state g.
    """

    def initialize(self, x: Array, rng: Generator) -> None:
        features, n = self.features_of(x), self.neurons
        self.weight = uniform(rng, (4 * n, features), features)
        self.feedback = uniform(rng, (4 * n, n), n, gain=0.6)
        # An open forget gate lets early training reach far back.
        self.bias = Parameter(np.repeat([0, 0, 1, 0], n))

    def forward(self, x: Array, rng: Generator | None = None) -> tuple[Array, Backward]:
        tape = self.tape_for(x)
        weights = _swap_first_gates(self.joined_weights())
        record = _run(weights, tape, self.neurons)

        def backward(dy: Array, wanted: bool) -> Array:
            gradient, dx = _run_back(weights, tape, record, *self.arriving(dy), wanted)
            self.set_gradients(_swap_first_gates(gradient))
            return dx

        return self.output_from(tape), backward


def _swap_first_gates(rows: Array) -> Array:
    """Between ONNX's order and o, i, f, g, in which gates that are treated alike lie together."""
    return rows.reshape(4, -1).take([1, 0, 2, 3], 0).reshape(rows.shape)


def _run(weights: Array, tape: Array, n: int) -> Array:
    """Write each h to the tape. Returns, for each step: o, i, f, g, the previous c, and tanh(c)."""
    steps, batch = len(tape) - 1, tape.shape[-1]
    record = np.empty((steps + 1, 6 * n, batch), tape.dtype)
    record[0, 4 * n : 5 * n] = 0
    # logistic(z) = (tanh(z / 2) + 1) / 2, so one tanh serves all four gates.
    halved = weights.astype(tape.dtype)
    halved[: 3 * n] *= 0.5
    half = np.array(0.5, tape.dtype)
    products = np.empty((2 * n, batch), tape.dtype)
    written, kept = products[:n], products[n:]
    for inputs, gates, logistic, o, i_f, g_c, c, tanh_c, h in zip(
        tape,
        record[:, : 4 * n],
        record[:, : 3 * n],
        record[:, :n],
        record[:, n : 3 * n],
        record[:, 3 * n : 5 * n],
        record[1:, 4 * n : 5 * n],
        record[:, 5 * n :],
        tape[1:, :n],
        strict=False,
    ):
        dot(halved, inputs, gates)
        tanh(gates, gates)
        multiply(logistic, half, logistic)
        add(logistic, half, logistic)
        multiply(i_f, g_c, products)
        add(written, kept, c)
        tanh(c, tanh_c)
        multiply(o, tanh_c, h)
    return record[:-1]


def _slopes(record: Array, out: Array) -> None:
    """Per step, (5, n, batch): h by c, h by o's combination, and c by those of i, f and g."""
    o, i, _, g, _, tanh_c = record.swapaxes(0, 1)
    logistic, of_logistic = record[:, :3], out[:, 1:4]
    subtract(1, logistic, of_logistic)
    of_logistic *= logistic
    out[:, 1] *= tanh_c
    out[:, 2:4] *= record[:, 3:5]
    for slope, value, gate in (out[:, 0], tanh_c, o), (out[:, 4], g, i):
        multiply(value, value, slope)
        subtract(1, slope, slope)
        slope *= gate


def _run_back(
    weights: Array, tape: Array, record: Array, dh: Array, dy: Array | None, wanted: bool
) -> tuple[Array, Array]:
    """The gradients of the joined weights and of the input."""
    steps, (n, batch) = len(record), dh.shape
    record = record.reshape(steps, 6, n, batch)
    feedback = np.ascontiguousarray(weights[:, :n].T)
    chunk = min(max(_CHUNK_CELLS // dh.size, 1), _MAX_CHUNK_STEPS, steps)
    work = np.empty((chunk, 5, n, batch), dh.dtype)
    combinations = work.reshape(chunk, 5 * n, batch)[:, n:]
    views = [(w[:2], w[0], w[2:], dz) for w, dz in zip(work, combinations, strict=True)]
    gradient, dc = np.zeros_like(weights), np.zeros_like(dh)
    dx = np.zeros((steps, weights.shape[1] - n - 1, batch), dh.dtype) if wanted else UNWANTED
    forget = record[:, 2]
    for stop in range(steps, 0, -chunk):
        start = max(stop - chunk, 0)
        _slopes(record[start:stop], work[: stop - start])
        for t in range(stop - 1, start - 1, -1):
            from_h, to_c, from_c, dz = views[t - start]
            multiply(from_h, dh, from_h)
            add(dc, to_c, dc)
            multiply(from_c, dc, from_c)
            multiply(dc, forget[t], dc)
            dot(feedback, dz, dh)
            if dy is not None and t:
                add(dh, dy[t - 1], dh)
        dz = combinations[: stop - start]
        shares = dz @ np.ascontiguousarray(tape[start:stop].swapaxes(1, 2))
        gradient += shares.sum(0) if chunk > 1 else shares[0]
        if wanted:
            np.matmul(weights[:, n:-1].T, dz, out=dx[start:stop])
        if dy is None and steps - start >= _MAX_CHUNK_STEPS and abs(dc).max() < _VANISHED:
            break
    return gradient, dx.transpose(2, 0, 1) if wanted else UNWANTED
