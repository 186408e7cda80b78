"""`predict` over a folder, on this machine."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import ranvier
from ranvier import RanvierError
from ranvier.commands.predict import predict
from tables import command


def run(model, folder, out, **options):
    """The command, without the time that a process takes to start."""
    flags = {name: p.default for name, p in predict.__signature__.parameters.items()}
    predict(**flags | {"model": model, "data": str(folder), "out": str(out)} | options)


def test_a_folder_becomes_one_table_in_the_order_of_its_files(model, parts):
    folder, table = parts(12, 50)
    (folder / "_SUCCESS").touch()
    (folder / "notes.txt").write_text("about")
    done = command("predict", model, folder, "--keep", "id")
    results = pd.read_csv(io.StringIO(done.stdout))
    assert results["id"].tolist() == list(range(600))
    assert np.allclose(results["y"], ranvier.load(model).predict(table)["y"])
    assert "'notes.txt'" in done.stderr and "_SUCCESS" not in done.stderr


def test_a_folder_of_results_mirrors_the_data(model, parts, tmp_path):
    folder, _ = parts(3, 20)
    (folder / "year=2026").mkdir()
    (folder / "part-2.parquet").rename(folder / "year=2026" / "000000_0")
    pq.write_table(pq.read_table(folder / "part-0.parquet")[:0], folder / "empty.parquet")
    out = tmp_path / "results"
    run(model, folder, out, keep=["id"])
    files = {str(p.relative_to(out)): p for p in out.rglob("*") if p.is_file()}
    assert {name: pq.read_table(path)["id"].to_pylist() for name, path in files.items()} == {
        "empty.parquet": [],
        "part-0.parquet": list(range(20)),
        "part-1.parquet": list(range(20, 40)),
        "year=2026/000000_0": list(range(40, 60)),
    }


def test_a_bad_file_is_named_and_leaves_no_results(model, parts, tmp_path):
    folder, _ = parts(4, 20)
    path = folder / "part-2.parquet"
    pq.write_table(pq.read_table(path).drop_columns("colour"), path)
    with pytest.raises(RanvierError, match=r"part-2\.parquet.*colour"):
        run(model, folder, tmp_path / "results")
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(RanvierError, match=r"part-2\.parquet.*damaged"):
        run(model, folder, tmp_path / "results.csv")
    assert list(tmp_path.iterdir()) == [folder]


def test_a_kept_column_changes_type_only_if_no_value_does(model, parts, tmp_path):
    folder, _ = parts(2, 2)
    path, out = folder / "part-1.parquet", tmp_path / "all.parquet"
    rest = pq.read_table(path).drop_columns("id")
    pq.write_table(rest.append_column("id", pa.array([2, None], pa.int8())), path)
    run(model, folder, out, keep=["id"])
    assert pq.read_table(out)["id"].to_pylist() == [0, 1, 2, None]
    pq.write_table(rest.append_column("id", pa.array(["2", "003"])), path)
    with pytest.raises(RanvierError, match="'id' holds int64 in the first rows and string"):
        run(model, folder, out, keep=["id"])


def test_results_never_mix_with_data_or_with_older_results(model, parts, tmp_path):
    folder, _ = parts(1, 5)
    for out in folder, folder / "results", folder / "part-0.parquet":
        with pytest.raises(RanvierError, match="among the data"):
            run(model, folder, out)
    (out := tmp_path / "results").mkdir()
    with pytest.raises(RanvierError, match="no Parquet files"):
        run(model, out, tmp_path / "more")
    run(model, folder, out)
    with pytest.raises(RanvierError, match="is there already"):
        run(model, folder, out)
    (folder / "again").symlink_to(folder)
    with pytest.raises(RanvierError, match="link to a folder above"):
        run(model, folder, tmp_path / "more")
