import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import ranvier
from dask_cluster import DaskCluster
from tables import mixed_table, rows_of


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with DaskCluster(tmp_path_factory.mktemp("dask")) as running:
        yield running


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.onnx"
    ranvier.train(mixed_table(400), "y", drop="label", effort="fast", out=path)
    return path


@pytest.fixture
def parts(tmp_path):
    """Writes a folder of Parquet files, and gives it with the whole table."""

    def write(files, rows_each):
        table = mixed_table(files * rows_each, seed=1) | {"id": np.arange(files * rows_each)}
        (folder := tmp_path / "parts").mkdir()
        for index in range(files):
            part = rows_of(table, slice(index * rows_each, (index + 1) * rows_each))
            pq.write_table(pa.table(part), folder / f"part-{index}.parquet")
        return folder, table

    return write
