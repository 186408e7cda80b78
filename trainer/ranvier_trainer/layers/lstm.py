"""Long short-term memory (Hochreiter and Schmidhuber, 1997; forget gate by Gers et al., 2000)."""

from dataclasses import dataclass

import numpy as np
from numpy import add, dot, multiply, subtract, tanh
from numpy.random import Generator

from ranvier_trainer.layers.base import UNWANTED, Array, Backward, Parameter, uniform
from ranvier_trainer.layers.sequence import Recurrent

# The backward pass takes as many steps at once as have this many cells, and so stay in the cache.
_CHUNK_CELLS = 16_384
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
        weights, n = _reorder(self.joined_weights(), [3, 1, 0, 2]), self.neurons
        # Step t leaves, in record[t + 1]: tanh(c), g, o, i, f; the next step's tape, which ends in
        # h; i * g; and f * c. In that order, values that are treated alike lie together.
        record = np.empty((x.shape[1] + 1, 7 * n + weights.shape[1], len(x)), x.dtype)
        tape = self.start_tape(record[:, 5 * n : -2 * n], x)
        _run(weights, tape, record[1:], n)

        def backward(dy: Array, wanted: bool) -> Array:
            gradient, dx = _run_back(weights, tape, record[1:], *self.arriving(dy), wanted)
            self.set_gradients(_reorder(gradient, [2, 1, 3, 0]))
            return dx

        return self.output_from(tape), backward


def _reorder(rows: Array, gates: list[int]) -> Array:
    return rows.reshape(4, -1).take(gates, 0).reshape(rows.shape)


def _run(weights: Array, tape: Array, record: Array, n: int) -> None:
    # logistic(z) = (tanh(z / 2) + 1) / 2, so one tanh serves all four gates.
    halved, half = weights.astype(tape.dtype), np.array(0.5, tape.dtype)
    halved[n:] *= half
    c = np.zeros_like(record[0, :n])
    blocks = [record[:, at * n : (at + 1) * n or None] for at in (0, 1, 2, 3, 4, -3, -2, -1)]
    for inputs, gates, logistic, tanh_c, g, o, i, f, h, written, kept in zip(
        tape, record[:, n : 5 * n], record[:, 2 * n : 5 * n], *blocks, strict=False
    ):
        dot(halved, inputs, gates)
        tanh(gates, gates)
        multiply(logistic, half, logistic)
        add(logistic, half, logistic)
        multiply(i, g, written)
        multiply(f, c, kept)
        add(written, kept, c)
        tanh(c, tanh_c)
        multiply(o, tanh_c, h)


def _slopes(record: Array, out: Array, n: int) -> None:
    """For each step: h by c, c by g's combination, h by o's, and c by those of i and f."""
    of_tanh, of_logistic = out[:, : 2 * n], out[:, 2 * n :]
    # o * (1 - tanh(c)²) is o - h * tanh(c), and likewise for i * (1 - g²).
    multiply(record[:, -3 * n : -n], record[:, : 2 * n], of_tanh)
    subtract(record[:, 2 * n : 4 * n], of_tanh, of_tanh)
    # tanh(c) * o * (1 - o) is h * (1 - o), and likewise for i and f.
    subtract(1, record[:, 2 * n : 5 * n], of_logistic)
    multiply(record[:, -3 * n :], of_logistic, of_logistic)


def _run_back(
    weights: Array, tape: Array, record: Array, dh: Array, dy: Array | None, wanted: bool
) -> tuple[Array, Array]:
    """The gradients of the joined weights and of the input."""
    steps, (n, batch), features = len(record), dh.shape, weights.shape[1] - len(dh) - 1
    feedback, forget = np.ascontiguousarray(weights[:, -n:].T), record[:, 4 * n : 5 * n]
    chunk = min(max(_CHUNK_CELLS // dh.size, 1), _MAX_CHUNK_STEPS, steps)
    work = np.empty((chunk, 5 * n, batch), dh.dtype)
    views = list(zip(work[:, n:], *work.reshape(chunk, 5, n, batch).swapaxes(0, 1), strict=True))
    gradients, dc = np.zeros((chunk, *weights.shape), dh.dtype), np.zeros_like(dh)
    dx = np.zeros((steps, features, batch), dh.dtype) if wanted else UNWANTED
    for stop in range(steps, 0, -chunk):
        start = max(stop - chunk, 0)
        _slopes(record[start:stop], work[: stop - start], n)
        for t in range(stop - 1, start - 1, -1):
            dz, to_c, dg, do, di, df = views[t - start]
            multiply(do, dh, do)
            multiply(to_c, dh, to_c)
            add(dc, to_c, dc)
            multiply(dg, dc, dg)
            multiply(di, dc, di)
            multiply(df, dc, df)
            if t:
                multiply(dc, forget[t], dc)
                dot(feedback, dz, dh)
                if dy is not None:
                    add(dh, dy[t - 1], dh)
        dz = work[: stop - start, n:]
        gradients[: stop - start] += dz @ tape[start:stop].swapaxes(1, 2)
        if wanted:
            np.matmul(weights[:, :features].T, dz, out=dx[start:stop])
        if (
            dy is None
            and start
            and start % _MAX_CHUNK_STEPS < chunk
            and max(abs(dc).max(), abs(dh).max()) < _VANISHED
        ):
            break
    return gradients.sum(0), dx.transpose(2, 0, 1) if wanted else UNWANTED
