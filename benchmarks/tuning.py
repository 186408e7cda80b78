"""Whether tuning helps: the error of `tune` and of `train` on rows that neither one saw.

python benchmarks/tuning.py [--budget 1m] [--seed N] [NAME ...]
"""

import argparse
import os
import time
from pathlib import Path

import pandas as pd

from ranvier import train, tune

DATA = Path(os.environ.get("RANVIER_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
# The file, its separator, the target and any further options.
CASES = {
    "concrete": ("concrete.csv", ",", "strength", {}),
    "airfoil": ("airfoil_self_noise.csv", ";", "scaled_sound_pressure_level", {}),
    "titanic": ("titanic.csv", ",", "Survived", {}),
    "bank": ("bank.csv", ";", "y", {}),
    "power plant": ("ccpp.csv", ",", "EP", {}),
    "Madrid NO2": ("madridNO2forecasting.csv", ",", "NO2", {"time": "Date", "horizon": 7}),
    "temperatures": ("daily-min-temperatures.csv", ",", "Temp", {"time": "Date", "horizon": 7}),
    "airline": ("airline-passengers.csv", ",", "Passengers", {"time": "Month", "horizon": 6}),
}


def compare(name, budget, seed):
    file, separator, target, options = CASES[name]
    table = pd.read_csv(DATA / file, sep=separator)
    if "time" not in options:
        table = table.sample(frac=1, random_state=seed)
    cut = len(table) * 3 // 4
    # A forecaster is given the history too, and scored on the steps after its training.
    known, unseen = table[:cut], table if "time" in options else table[cut:]
    default = train(known, target, seed=seed, **options)
    started = time.monotonic()
    tuned = tune(known, target, budget=budget, seed=seed, **options)
    seconds = time.monotonic() - started
    before, after = (m.evaluate(unseen, details=False)["metrics"][0] for m in (default, tuned))
    trials = next((note.partition(": ")[2] for note in tuned.notes if " folds: " in note), "none")
    change = after["value"] / before["value"] - 1
    change = "default kept" if tuned.content == default.content else f"{change:+.1%}"
    errors = f"{before['name']} | {before['value']:.4g} | {after['value']:.4g} | {change}"
    print(f"| {name} | {errors} | {trials} | {seconds:.1f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(CASES))
    parser.add_argument("--budget", default="1m")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    print("| data | error | default | tuned | change | trials | seconds |\n" + "| --- " * 7 + "|")
    for name in arguments.names:
        compare(name, arguments.budget, arguments.seed)
