"""What the serving benchmark and the soak share: a trained model, and the tests' helpers."""

import subprocess
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

import fuzzing
import tiny_models
import wire
from serving import RANVIER, ROOT, Server, eventually

__all__ = ["RANVIER", "ROOT", "Server", "eventually", "fuzzing", "tiny_models", "wire"]

COLOURS = np.array(["red", "green", "blue"], object)


def table(rows, numbers, seed=0):
    """Numeric columns x0, x1, ... and the category `colour`."""
    random = np.random.default_rng(seed)
    columns = {f"x{index}": random.normal(size=rows).round(4) for index in range(numbers)}
    return columns | {"colour": random.choice(COLOURS, rows)}


def train(file, numbers, classes=False, options=()):
    """A model on `table`, for the target `y`: of default effort, unless `options` say more."""
    columns = table(1000, numbers)
    y = np.sin(columns["x0"]) + columns["x1"] * (columns["colour"] == "red")
    columns["y"] = np.where(y > 0, "up", "down") if classes else y
    return train_on(columns, file, options)


def train_on(columns, file, options):
    file.parent.mkdir(parents=True, exist_ok=True)
    data = write_csv(columns, file.with_suffix(".csv"))
    command = [RANVIER, "train", data, "--target", "y", "--out", file, *options]
    subprocess.run(command, check=True, capture_output=True)
    data.unlink()
    return file


def write_csv(columns, file):
    lines = [columns, *zip(*columns.values(), strict=True)]
    file.write_text("\n".join(",".join(map(str, line)) for line in lines))
    return file


def print_table(header, rows):
    for line in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, line))} |")
    print(flush=True)
