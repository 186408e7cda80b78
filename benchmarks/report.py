"""`ranvier evaluate --report` on a large CSV file, for each task, as a process of its own.

Usage: report.py [ROWS]. The models are default networks, trained on other rows.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

import ranvier

TRAINING_ROWS = 5000
MAX_SECONDS, MAX_MEGABYTES = 15, 3


def table(rows, seed, numbers=18, classes=None):
    """Two columns of categories and some of numbers. A seed above 0 shifts those, as drift."""
    random = np.random.default_rng(seed)
    x = random.normal(seed / 2, 1, (numbers, rows)).round(4)
    shop, colour = random.integers(40, size=rows), random.integers(3, size=rows)
    y = np.sin(2 * x[0]) + x[1] * x[2] / 2 + x[3] + shop / 20 + random.normal(0, 0.3, rows)
    if classes:
        y = np.char.add("class ", (y.argsort().argsort() * classes // rows).astype(str))
    named = {"shop": np.char.add("shop ", shop.astype(str)), "colour": np.array([*"rgb"])[colour]}
    return {f"x{at}": each for at, each in enumerate(x)} | named | {"y": y}


def series(rows, seed):
    """Hourly, with a known input. A seed above 0 starts after the training rows."""
    random, hours = np.random.default_rng(seed), np.arange(rows) + seed * TRAINING_ROWS
    offer = (random.random(rows) < 0.1).astype(int)
    y = 50 + 9 * np.sin(hours * np.pi / 12) + 4 * np.sin(hours * np.pi / 84) + 6 * offer
    times = (np.datetime64("2010-01-01T00") + hours).astype("datetime64[s]")
    return {"time": times, "offer": offer, "y": y + random.normal(size=rows)}


CASES = {
    "approximation, 20 columns": (table, {}, {"target": "y"}),
    "approximation, 200 columns": (table, {"numbers": 198}, {"target": "y"}),
    "classification, 2 classes": (table, {"classes": 2}, {"target": "y"}),
    "classification, 50 classes": (table, {"classes": 50}, {"target": "y"}),
    "forecasting, 24 steps ahead": (
        series,
        {},
        {"target": "y", "time": "time", "horizon": 24, "known": "offer"},
    ),
    "anomaly, 21 columns": (table, {}, {"task": "anomaly"}),
}


def main(rows):
    print(f"| {rows:,} rows | seconds (target {MAX_SECONDS}) | MB (target {MAX_MEGABYTES}) |")
    print("| --- | ---: | ---: |")
    command = [sys.executable, "-m", "ranvier", "evaluate", "model.onnx", "rows.csv"]
    for name, (make, shape, options) in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            ranvier.train(make(TRAINING_ROWS, 0, **shape), out=f"{folder}/model.onnx", **options)
            pyarrow.csv.write_csv(pa.table(make(rows, 1, **shape)), f"{folder}/rows.csv")
            start = time.perf_counter()
            subprocess.run(
                [*command, "--report", "page.html"], cwd=folder, check=True, capture_output=True
            )
            seconds = time.perf_counter() - start
            megabytes = Path(folder, "page.html").stat().st_size / 1e6
        print(f"| {name} | {seconds:.1f} | {megabytes:.2f} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
