"""Small seeded tables with a known truth, and the `ranvier` command."""

import csv
import subprocess

import numpy as np

from serving import RANVIER, ROOT

PENGUINS = ROOT / "examples" / "penguins.csv"


def mixed_table(rows=1500, seed=0):
    """Numbers, blanks and categories. `y` has noise of 0.3, and `label` follows it."""
    rng = np.random.default_rng(seed)
    a, b = rng.uniform(-2, 2, (2, rows))
    colour = rng.choice(["red", "green", "blue"], rows)
    y = 50 + 3 * np.sin(2 * a) + a * b + 2 * (colour == "red") + rng.normal(0, 0.3, rows)
    spare = np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows))
    label = np.where(y > 52, "high", np.where(y > 49, "middle", "low"))
    return {"a": a, "b": b, "spare": spare, "colour": colour.astype(object), "y": y, "label": label}


def rows_of(table, rows):
    return {name: cells[rows] for name, cells in table.items()}


def write_csv(path, table):
    with path.open("w", newline="") as file:
        cells = ([("" if cell != cell else cell) for cell in column] for column in table.values())
        csv.writer(file).writerows([table, *zip(*cells, strict=True)])
    return path


def metric(scores, name):
    return next(each["value"] for each in scores["metrics"] if each["name"] == name)


def names(layers):
    return [type(layer).__name__ for layer in layers]


def command(*arguments, **options):
    return subprocess.run(
        [RANVIER, *map(str, arguments)], capture_output=True, text=True, **options
    )
