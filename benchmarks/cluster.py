"""Members and scoring on a Dask cluster: two one-core workers against one. The target is 1.7.

python benchmarks/cluster.py [members] [scoring]

The scheduler and this process share the workers' cores. Times are of whole calls, from connecting
to the last file, in a process that has its libraries loaded.
"""

import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import ranvier
from ranvier.cli import app

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from dask_cluster import DaskCluster

TRAINING_ROWS, MEMBERS, FILES, ROWS_IN_A_FILE = 20_000, 6, 24, 100_000


def table(rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(12, rows)).astype(np.float32)
    y = np.sin(2 * x[0]) + x[1] * x[2] + np.abs(x[3]) + rng.normal(0, 0.3, rows)
    return {f"x{index}": column for index, column in enumerate(x)} | {"y": y}


def members(folder):
    data = table(TRAINING_ROWS, 0)

    def run(address, warming=False):
        ranvier.train(data, "y", members=MEMBERS, cluster=address, epochs=1 if warming else None)

    return f"`train`, {MEMBERS} members on {TRAINING_ROWS:,} rows", run


def scoring(folder):
    model = folder / "model.onnx"
    ranvier.train(table(TRAINING_ROWS, 0), "y", epochs=1, out=model)
    for name, files, rows in ("large", FILES, ROWS_IN_A_FILE), ("small", 4, 10):
        (folder / name).mkdir()
        pq.write_table(pa.table(table(rows, 1)), first := folder / name / "part-0.parquet")
        for index in range(1, files):
            shutil.copy(first, first.with_stem(f"part-{index}"))

    def run(address, warming=False):
        data, out = folder / ("small" if warming else "large"), tempfile.mkdtemp(dir=folder)
        words = ["predict", model, data, "--out", out, "--cluster", address]
        app(list(map(str, words)), standalone_mode=False)

    return f"`predict`, {FILES * ROWS_IN_A_FILE:,} rows in {FILES} files", run


def seconds(run):
    run(warming=True)
    started = time.perf_counter()
    run()
    return time.perf_counter() - started


def main(names):
    with tempfile.TemporaryDirectory() as name, DaskCluster(Path(name), workers=1) as cluster:
        jobs = dict({"members": members, "scoring": scoring}[each](Path(name)) for each in names)
        one = [seconds(partial(run, cluster.address)) for run in jobs.values()]
        cluster.add_worker()
        cluster.client.wait_for_workers(2, timeout=60)
        two = [seconds(partial(run, cluster.address)) for run in jobs.values()]
    print("| job | one worker, s | two workers, s | times as fast |\n" + "| --- " * 4 + "|")
    for job, slow, fast in zip(jobs, one, two, strict=True):
        print(f"| {job} | {slow:.2f} | {fast:.2f} | {slow / fast:.2f} |")


if __name__ == "__main__":
    main(sys.argv[1:] or ["members", "scoring"])
