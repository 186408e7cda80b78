"""Train on the examples, serve both models, and call them over gRPC. Run by `make demo`."""

import csv
import json
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import ranvier

EXAMPLES = Path(__file__).resolve().parent
PENGUINS = {
    "island": ["Torgersen", "Biscoe", "Atlantis"],
    "bill_length_mm": [39.1, 48.7, 50.2],
    "bill_depth_mm": [18.7, 14.1, 18.8],
    "flipper_length_mm": [181, 216, 198],
    "body_mass_g": [3750, 5100, None],
    "sex": ["male", "female", "male"],
    "year": [2007, 2008, 2009],
}


@contextmanager
def serving(folder):
    """Runs `ranvier serve` on free ports, and gives its gRPC address."""
    command = [sys.executable, "-m", "ranvier", "serve", folder, "--port", "0", "--http-port", "0"]
    with subprocess.Popen([*command, "--log-format", "json"], stderr=subprocess.PIPE) as server:
        try:
            yield next(line["grpc"] for line in map(json.loads, server.stderr) if "grpc" in line)
        finally:
            server.terminate()


def show(results):
    columns = [
        [name, *(cell if isinstance(cell, str) else f"{cell:.3f}" for cell in cells)]
        for name, cells in results.items()
    ]
    for row in zip(*columns, strict=True):
        cells = (
            cell.ljust(max(map(len, column))) for cell, column in zip(row, columns, strict=True)
        )
        print("  ".join(cells).rstrip())


def main():
    with (EXAMPLES / "sales.csv").open() as file:
        history = list(csv.DictReader(file))
    with tempfile.TemporaryDirectory() as folder:
        print("Training a classifier on penguins.csv")
        ranvier.train(
            EXAMPLES / "penguins.csv", "species", out=f"{folder}/penguins.onnx", verbose=True
        )
        print("\nTraining a forecaster on sales.csv")
        ranvier.train(
            history, "units", time="date", horizon=7, out=f"{folder}/sales.onnx", verbose=True
        )
        with serving(folder) as address, ranvier.Client(address) as client:
            print(f"\nThree penguins, over gRPC from {address}")
            show(client.predict("penguins", PENGUINS))
            print("\nThe next seven days of sales")
            show(client.predict("sales", history))


if __name__ == "__main__":
    main()
