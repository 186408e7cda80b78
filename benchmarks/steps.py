"""The time of one training step (forward, loss, backward, AdamW) beside PyTorch's, on one thread.

make bench-steps
"""

import json
import math
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

PEER = Path(__file__).resolve().parent.parent / ".envs" / "torch" / "bin" / "python"
# Name: the input's shape, and the hidden layers. Three axes make the one hidden layer an LSTM.
SHAPES = {
    "dense 20-64-64-1, batch 64": ((64, 20), [64, 64]),
    "dense 200-128-128-1, batch 256": ((256, 200), [128, 128]),
    "LSTM of 2, 14 steps of 7, batch 32": ((32, 14, 7), [2]),
    "LSTM of 32, 24 steps of 7, batch 64": ((64, 24, 7), [32]),
    "LSTM of 64, 48 steps of 7, batch 128": ((128, 48, 7), [64]),
}
RATE, DECAY = 0.001, 0.01
# The sides take turns, so that a slow spell of the machine hits both.
ROUNDS, SECONDS = 3, 0.25


def ranvier_steps(x, y, hidden):
    from ranvier_trainer.layers.containers import Chain
    from ranvier_trainer.layers.lstm import LSTM
    from ranvier_trainer.layers.perceptron import Perceptron
    from ranvier_trainer.losses import squared
    from ranvier_trainer.optimizers.problem import Batch, Examples, Plan, Problem
    from ranvier_trainer.optimizers.stochastic import AdamW

    layers = [LSTM(n) if x.ndim == 3 else Perceptron(n, "relu") for n in hidden]
    body, batch = Chain([*layers, Perceptron(1)]), Batch(x, y)
    body.initialize(x, np.random.default_rng(0))
    problem = Problem(body, Examples(np.arange(len(x)), lambda _: batch), squared, Plan(epochs=1))
    rule, matrices = AdamW(problem.vector), problem.vector.values[problem.vector.matrices]

    def step():
        problem.backpropagate(batch)
        np.multiply(matrices, 1 - RATE * DECAY, out=matrices)
        rule.step(RATE)

    return {"Ranvier": step}


def torch_steps(x, y, hidden):
    import torch
    from torch import nn

    class LastState(nn.LSTM):
        def forward(self, x):
            return super().forward(x)[0][:, -1]

    def step_for(**settings):
        if x.ndim == 3:
            layers = [LastState(x.shape[-1], hidden[0], batch_first=True)]
        else:
            sizes = zip([x.shape[-1], *hidden], hidden, strict=False)
            layers = [each for pair in sizes for each in (nn.Linear(*pair), nn.ReLU())]
        network = nn.Sequential(*layers, nn.Linear(hidden[-1], 1))
        rule = torch.optim.AdamW(network.parameters(), RATE, weight_decay=DECAY, **settings)
        inputs, targets = torch.from_numpy(x), torch.from_numpy(y)

        def step():
            rule.zero_grad()
            nn.functional.mse_loss(network(inputs), targets).backward()
            rule.step()

        return step

    torch.set_num_threads(1)
    return {"PyTorch": step_for(), "PyTorch, fused AdamW": step_for(fused=True)}


def median_milliseconds(step):
    times, end = [], time.perf_counter() + SECONDS
    while (start := time.perf_counter()) < end or len(times) < 20:
        step()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def measure(side):
    rng, results = np.random.default_rng(0), {}
    for name, (shape, hidden) in SHAPES.items():
        x, y = (rng.standard_normal(size, np.float32) for size in (shape, (shape[0], 1)))
        steps = {"ranvier": ranvier_steps, "torch": torch_steps}[side](x, y, hidden)
        results[name] = {label: median_milliseconds(step) for label, step in steps.items()}
    return results


def main():
    from threadpoolctl import threadpool_info

    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    runs = [
        json.loads(subprocess.check_output([python, __file__, side], env=one_thread))
        for python, side in [(sys.executable, "ranvier"), (PEER, "torch")] * ROUNDS
    ]
    print("| one training step, ms | Ranvier | PyTorch | PyTorch, fused AdamW | speed-up on each |")
    print("| --- | --- | --- | --- | --- |")
    ratios = []
    for name in SHAPES:
        own, *peers = (
            statistics.median(run[name][label] for run in runs if label in run[name])
            for label in runs[0][name] | runs[1][name]
        )
        ratios.append([peer / own for peer in peers])
        cells = " | ".join(f"{value:.3f}" for value in (own, *peers))
        print(f"| {name} | {cells} | {' / '.join(f'{each:.2f}' for each in ratios[-1])} |")
    means = (math.prod(column) ** (1 / len(column)) for column in zip(*ratios, strict=True))
    print(f"| geometric mean | | | | {' / '.join(f'{each:.2f}' for each in means)} |")
    # OPENBLAS_CORETYPE can hold NumPy to AVX2 while PyTorch uses AVX-512, so say which ran.
    print(f"\nNumPy's BLAS kernels: {threadpool_info()[0].get('architecture')}.")


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1]))) if sys.argv[1:] else main()
