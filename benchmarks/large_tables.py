"""Time, peak memory and file size of `ranvier train` on large generated tables.

.venv/bin/python benchmarks/large_tables.py [CASE ...]
"""

import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RANVIER = Path(sys.executable).with_name("ranvier")
# rows, numeric columns, categories in one more column
CASES = {
    "1M-rows": (1_000_000, 50, 0),
    "100k-categories": (500_000, 5, 100_000),
    "2000-columns": (20_000, 2000, 0),
    "10M-rows": (10_000_000, 50, 0),
}


def write(path, rows, columns, categories):
    """The target has noise of 0.1, which is the least RMSE possible."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

    rng = np.random.default_rng(0)
    x = rng.standard_normal((columns, rows), np.float32)
    y = np.sin(2 * x[0]) + x[1] * x[2] + np.abs(x[3]) + x[4] + rng.normal(0, 0.1, rows)
    table = {f"x{index}": column for index, column in enumerate(x)}
    if categories:
        code = rng.integers(0, categories, rows)
        table["code"] = pa.array([f"c{index}" for index in range(categories)]).take(code)
    pq.write_table(pa.table(table | {"y": y}), path, row_group_size=100_000, use_dictionary=False)


def measure(case, folder):
    data, model = folder / "data.parquet", folder / "model.onnx"
    # In its own process, since a child's peak memory starts from its parent's.
    writer = multiprocessing.Process(target=write, args=(data, *CASES[case]))
    writer.start()
    writer.join()
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    run = subprocess.Popen([RANVIER, "train", data, "--target", "y", "--out", model], **quiet)
    _, status, usage = os.wait4(run.pid, 0)
    seconds = time.perf_counter() - start
    assert status == 0, f"training failed on {case}"
    rmse = json.loads(subprocess.check_output([RANVIER, "inspect", model, "--json"]))["scores"][
        "metrics"
    ][0]
    print(
        f"| {case} | {seconds:.0f} | {usage.ru_maxrss / 1024:,.0f} "
        f"| {model.stat().st_size / 1e6:.2f} "
        f"| {rmse['value']:.3f} ({rmse['baseline']:.2f}) |",
        flush=True,
    )


if __name__ == "__main__":
    print("| table | seconds | peak MB | file MB | RMSE (of the mean) |\n" + "| --- " * 5 + "|")
    for case in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as folder:
            measure(case, Path(folder))
