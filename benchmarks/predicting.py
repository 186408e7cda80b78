"""CSV to CSV: `ranvier predict` beside pandas and a scikit-learn pipeline with the same network.

Each runs as a process of its own, start-up included. Usage: predicting.py [ROWS]
"""

import os
import pickle
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

NUMBERS = [f"x{index}" for index in range(8)]
CATEGORIES = ["colour", "shop"]
HIDDEN = (64, 64)
RANVIER = [sys.executable, "-m", "ranvier"]


def make_rows(rows, seed):
    import numpy as np
    import pandas as pd

    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(50, 10, (rows, len(NUMBERS))).round(3), columns=NUMBERS)
    table["x7"] = table["x7"].mask(random.random(rows) < 0.02)
    table["colour"] = pd.Categorical.from_codes(
        random.integers(3, size=rows), ["red", "tan", "sky"]
    )
    shops = [f"shop {index}" for index in range(12)]
    table["shop"] = pd.Categorical.from_codes(random.integers(12, size=rows), shops)
    return table


def prepare(rows):
    import pyarrow as pa
    import pyarrow.csv
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.neural_network import MLPRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    import ranvier

    table = make_rows(5000, seed=0)
    target = table["x0"] * table["x1"] / 100 + 5 * (table["colour"] == "red")
    ranvier.train(
        table.assign(y=target), target="y", hidden=HIDDEN, activation="relu", interval=0, epochs=5
    ).save("model.onnx")
    pipeline = make_pipeline(
        make_column_transformer(
            (make_pipeline(SimpleImputer(), StandardScaler()), NUMBERS),
            (OneHotEncoder(handle_unknown="ignore", sparse_output=False), CATEGORIES),
        ),
        MLPRegressor(hidden_layer_sizes=HIDDEN, max_iter=5),
    )
    with warnings.catch_warnings(action="ignore"):  # Five epochs do not converge, and need not.
        Path("pipeline.pickle").write_bytes(pickle.dumps(pipeline.fit(table, target)))
    with Path("rows.csv").open("wb") as file:
        file.write(",".join(table).encode() + b"\n")
        options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
        for start in range(0, rows, 500_000):
            part = make_rows(min(500_000, rows - start), seed=start + 1)
            pyarrow.csv.write_csv(pa.Table.from_pandas(part), file, options)


def predict_with_pandas():
    """In chunks, which is both quicker and smaller than the whole file at once."""
    import pandas as pd

    pipeline = pickle.loads(Path("pipeline.pickle").read_bytes())
    with Path("out.csv").open("w") as out:
        for index, chunk in enumerate(pd.read_csv("rows.csv", chunksize=50_000)):
            pd.DataFrame({"y": pipeline.predict(chunk)}).to_csv(out, header=not index, index=False)


def measure(command, folder, rows):
    """Seconds, CPU seconds and peak megabytes."""
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder).pid, 0)
    seconds = time.perf_counter() - start
    with Path(folder, "out.csv").open("rb") as out:
        if status or sum(1 for _ in out) != rows + 1:
            raise SystemExit(f"{command} did not answer every row")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return seconds, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6


def main(rows):
    this = [sys.executable, str(Path(__file__).resolve())]
    commands = {
        "ranvier predict": [*RANVIER, "predict", "model.onnx", "rows.csv", "--out", "out.csv"],
        "pandas and scikit-learn": [*this, "pandas"],
    }
    with tempfile.TemporaryDirectory() as folder:
        # Not in this process, whose peak memory its children would inherit.
        subprocess.run([*this, "prepare", str(rows)], cwd=folder, check=True)
        print(f"| {rows:,} rows | seconds | CPU seconds | rows a second | peak MB |")
        print("| --- | ---: | ---: | ---: | ---: |")
        for name, command in commands.items():
            seconds, cpu, peak = measure(command, folder, rows)
            print(f"| {name} | {seconds:.1f} | {cpu:.1f} | {rows / seconds:,.0f} | {peak:.0f} |")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["prepare", rows]:
            prepare(int(rows))
        case ["pandas"]:
            predict_with_pandas()
        case arguments:
            main(int(arguments[0]) if arguments else 10_000_000)
