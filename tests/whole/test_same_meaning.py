"""A cell means the same in every interface, beside any other rows, and in the next version."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import ranvier
from ranvier import RanvierError
from ranvier_server.repository.changes import manifest_change
from serving import Server
from tables import command, write_csv

rng = np.random.default_rng(0)
DAYS = pd.date_range("2021-01-01", periods=300)
TABLE = {
    "x": rng.uniform(0, 2000, 300).round(1),
    "day": list(DAYS.strftime("%d/%m/%Y")),
    "wait": rng.integers(0, 72, 300).astype("timedelta64[h]"),
    "dose": rng.choice([0.1, 0.2], 300),
}
TABLE["y"] = TABLE["x"] / 100 + DAYS.month + TABLE["wait"].astype(int) + 50 * TABLE["dose"]
ROW = {"x": 5.0, "day": "03/04/2021", "wait": 7200, "dose": 0.1}


@pytest.fixture(scope="module")
def model():
    return ranvier.train(TABLE, "y", effort="fast", categorical="dose")


@pytest.fixture(scope="module", params=["local", "client"])
def predict(request, model, tmp_path_factory):
    if request.param == "local":
        yield model.predict
        return
    model.save(file := tmp_path_factory.mktemp("models") / "m.onnx")
    with Server(file) as server, ranvier.Client(server.grpc) as client:
        yield lambda rows: client.predict("m", rows)


def test_a_neighbour_does_not_change_how_a_number_or_a_date_is_read(predict):
    together = predict([ROW | {"x": "1,250"}, ROW | {"x": "1,5"}])["y"]
    assert together[0] == pytest.approx(predict([ROW | {"x": 1250}])["y"][0])
    with pytest.raises(RanvierError, match="order dmy, but row 2 holds '04/13/2021'"):
        predict([ROW, ROW | {"day": "04/13/2021"}])


def test_a_row_may_lack_only_what_the_model_does_not_read(predict):
    assert len(predict([ROW, ROW | {"note": "hello"}])["y"]) == 2
    with pytest.raises(RanvierError, match="'x'"):
        predict([ROW, {name: cell for name, cell in ROW.items() if name != "x"}])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, dict])
@pytest.mark.parametrize("unit", ["ms", "ns"])
def test_a_duration_is_its_seconds(predict, frame, unit):
    columns = {name: [cell] for name, cell in ROW.items()}
    columns["wait"] = np.array([2], "timedelta64[h]").astype(f"timedelta64[{unit}]")
    assert predict(frame(columns))["y"] == pytest.approx(predict([ROW])["y"])


@pytest.mark.parametrize("rows", [1, 20])
def test_a_float32_category_is_found(predict, rows):
    columns = {name: [cell] * rows for name, cell in ROW.items()}
    assert not any(predict(columns | {"dose": np.full(rows, 0.1, np.float32)})["warnings"])


@pytest.mark.parametrize("marker", ["-200", -200, ["-200"]])
def test_one_marker_will_do_for_a_list_when_predicting(model, marker):
    warnings = model.predict([ROW | {"x": 2}, ROW | {"x": -200}], missing=marker)["warnings"]
    assert not warnings[0] and "blank" in warnings[1]


def test_a_version_that_reads_text_otherwise_counts_as_changed(model):
    def change(**columns):
        new = ranvier.train(TABLE | columns, like=model)
        return manifest_change(model.manifest, new.manifest)

    assert change(day=list(DAYS.strftime("%Y-%m-%d"))) == ""
    assert "order dmy" in change(day=list(DAYS.strftime("%m/%d/%Y")))
    assert "1,250" in change(x=[str(x).replace(".", ",") for x in TABLE["x"]])


def test_like_does_not_drop_the_last_row_of_a_clean_file(tmp_path):
    file = write_csv(tmp_path / "t.csv", {name: TABLE[name] for name in "xy"})
    old = ranvier.train(file, "y", effort="fast", skip_footer=1)
    assert ranvier.train(file, like=old).manifest.training.rows == 300


def test_a_model_never_replaces_another_kind_of_file(tmp_path, model):
    file = write_csv(tmp_path / "t.csv", {name: TABLE[name] for name in "xy"})
    (other := tmp_path / "other.csv").write_text("a,b\n")
    result = command("train", file, "--target", "y", "--out", other)
    assert (result.returncode, other.read_text()) == (2, "a,b\n") and "no model" in result.stderr
    model.save(other)
    ranvier.train(file, "y", effort="fast", out=other)
    assert len(ranvier.load(other).manifest.inputs) == 1
