"""`ranvier predict`: the manifest decides what a new file means, and text stays text."""

import csv
import gzip
import io
import json
import subprocess
import sys

import numpy as np
import pyarrow.parquet
import pytest
from typer.testing import CliRunner

import ranvier
from ranvier.cli import app
from ranvier_proto.errors import RanvierError

QUICK = {"hidden": [4], "epochs": 3}
CLEAN = "size,zip,day\n1.125,00701,2020-04-03\n2.5,10001,2020-04-25\n,00701,2020-05-06\n"


def train(folder, content, target="y"):
    (folder / "train.csv").write_text(content)
    ranvier.train(folder / "train.csv", target=target, **QUICK).save(folder / "model.onnx")
    return folder / "model.onnx"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    rows = (
        f"{'' if n == 5 else n / 20},{['00701', '10001'][n % 2]},"
        f"{n % 28 + 1}/{n % 12 + 1}/2020,{n % 17}.5\n"
        for n in range(80)
    )
    return train(tmp_path_factory.mktemp("model"), "size,zip,day,y\n" + "".join(rows))


@pytest.fixture
def predict(save, model):
    def run(content, *options, model=model):
        arguments = ["predict", str(model), str(save(content)), *map(str, options)]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        return list(csv.DictReader(io.StringIO(result.stdout)))

    return run


def answers(rows, name="y"):
    return pytest.approx([float(row[name]) for row in rows], rel=1e-5)


@pytest.mark.parametrize(
    "content",
    [
        "Day;x; SIZE ;zip;y\n3/4/2020;a;1,125;701;?\n25/4/2020;b;2,5;10001;x\n6/5/2020;c;NA;701;\n",
        "size,zip,day\n1.125,00701,04/03/2020\n2.5,10001,04/25/2020\n ,00701,05/06/2020\n",
        "Sales\n\n" + CLEAN + ",,\n,,\n",
        '{"size": 1.125, "zip": 701, "day": "2020-04-03"}\n'
        '{"size": "2.5", "zip": 10001.0, "day": "2020-04-25"}\n'
        '{"zip": "00701", "day": "2020-05-06"}\n',
    ],
)
def test_a_file_written_otherwise_gets_the_same_answers(predict, save, model, content):
    expected = answers(predict(CLEAN))
    rows = predict(content)
    assert [float(row["y"]) for row in rows] == expected
    assert [row["warnings"] for row in rows] == [""] * 3
    assert ranvier.load(model).predict(save(content))["y"].tolist() == expected


def test_one_row_is_read_as_the_training_file_was(predict):
    clean = predict(CLEAN)
    assert [float(predict("size,zip,day\n1.125,701,3/4/2020\n")[0]["y"])] == answers(clean[:1])
    assert [float(predict("size,zip,day\n,701,6/5/2020\n")[0]["y"])] == answers(clean[2:])


def test_a_model_trained_on_decimal_commas_reads_points(predict, tmp_path):
    model = train(tmp_path, "x;y\n" + "".join(f"{n},5;{n},25\n" for n in range(30)))
    expected = ranvier.load(model).predict({"x": [1.125]})["y"].tolist()
    for content in "x\n1.125\n", "x\n1,125\n", "x,z\n1.125,a\n", "x;z\n1,125;a\n":
        assert answers(predict(content, model=model)) == expected


def test_a_file_without_a_header_may_lack_the_target(predict, tmp_path):
    content = "".join(f"{n}.5,{n % 7},{n % 5},same\n" for n in range(30))
    model = train(tmp_path, content, "column1")
    expected = ranvier.load(model).predict({"column2": [3], "column3": [1]})["column1"].tolist()
    for content in "9,3,1,same\n", "3,1,same\n", "3,1\n", "column3,column2\n1,3\n":
        assert answers(predict(content, model=model), "column1") == expected
    with pytest.raises(RanvierError, match="has 5 columns and no header"):
        predict("1,2,3,4,5\n", model=model)


def test_each_row_gets_one_line_in_order_across_chunks(predict, small_blocks):
    lines = [f"{n:04},{n / 100},00701,2020-04-03\n" for n in range(200)]
    lines[70] = ",,,\n"
    content = "id,size,zip,day\n" + "".join(lines)
    rows = predict(content, "--keep", "ID")
    assert [row["id"] for row in rows] == [line.split(",")[0] for line in lines]
    assert [n for n, row in enumerate(rows) if row["warnings"]] == [70]
    with pytest.raises(RanvierError, match="row 71 is doubtful"):
        predict(content, "--strict")
    with pytest.raises(RanvierError, match="'size' expects finite numbers, but row 201 holds 'x'"):
        predict(content + "1,x,00701,2020-04-03\n")


def test_wide_results_come_in_smaller_chunks(predict, monkeypatch):
    expected = answers(predict(CLEAN))
    monkeypatch.setattr("ranvier_trainer.data.for_model._RESULT_CELLS", 12)
    rows = predict(CLEAN, "--keep", "zip")
    assert [float(row["y"]) for row in rows] == expected
    assert [row["zip"] for row in rows] == ["00701", "10001", "00701"]


def test_a_date_order_that_changes_midway_is_refused(predict, small_blocks):
    content = "size,zip,day\n" + "1,00701,04/03/2020\n" * 90 + "1,00701,04/25/2020\n"
    with pytest.raises(RanvierError, match="--date-order mdy"):
        predict(content)
    assert len(predict(content, "--date-order", "mdy")) == 91


def test_a_missing_column_is_named_and_no_rows_give_only_the_header(predict, tmp_path):
    with pytest.raises(RanvierError, match="column 'zip' is missing"):
        predict("size,day\n1,2020-04-03\n")
    predict("size,zip,day\n", "--out", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "y,y_lower,y_upper,warnings\n"


def test_all_formats_hold_the_same_results(predict, tmp_path):
    content = 'note,size,zip,day\n"=1+1, ""é""",1,99999,2020-04-03\n007,2,00701,2020-04-03\n'
    expected = predict(content)
    for name in "out.jsonl", "out.parquet":
        assert predict(content, "--keep", "note", "--out", tmp_path / name) == []
    lines = (tmp_path / "out.jsonl").read_text("utf-8").splitlines()
    table = pyarrow.parquet.read_table(tmp_path / "out.parquet")
    for rows in [json.loads(line) for line in lines], table.to_pylist():
        assert [row["note"] for row in rows] == ['=1+1, "é"', "007"]
        assert [row["y"] for row in rows] == answers(expected)
        assert [row["warnings"] for row in rows] == [row["warnings"] for row in expected]


def test_a_spreadsheet_finds_no_formula(predict):
    notes = ["=1+1", "@SUM(A1)", "-2+3+cmd|x", "+A1", " \t=1", "-5.5", "+", "a=b"]
    content = "=name,size,zip,day\n" + "".join(f'"{note}",1,00701,2020-04-03\n' for note in notes)
    written = [row["'=name"] for row in predict(content, "--keep", "=name")]
    assert written == ["'" + note for note in notes[:5]] + notes[5:]


def test_a_failed_run_leaves_the_old_results_and_the_input(predict, tmp_path):
    out = tmp_path / "out.csv"
    out.write_text("old")
    with pytest.raises(RanvierError, match="row 4"):
        predict(CLEAN + "x,00701,2020-04-03\n", "--out", out)
    with pytest.raises(RanvierError, match="would overwrite"):
        predict(CLEAN, "--out", tmp_path / "table.csv")
    assert (out.read_text(), (tmp_path / "table.csv").read_text()) == ("old", CLEAN)


def test_packed_standard_input_is_read(predict, model):
    command = [sys.executable, "-m", "ranvier", "predict", model, "-"]
    run = subprocess.run(command, input=gzip.compress(CLEAN.encode()), capture_output=True)
    assert list(csv.DictReader(io.StringIO(run.stdout.decode()))) == predict(CLEAN)


def test_an_array_gives_the_inputs_in_order(model):
    loaded = ranvier.load(model)
    by_name = loaded.predict({"size": 2.5, "zip": "10001", "day": "2020-04-25"})
    by_position = loaded.predict(np.array([[2.5, 10001, "2020-04-25"]], object))
    assert by_position["y"] == by_name["y"]
