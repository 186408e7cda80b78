import subprocess
import sys

import numpy as np
import onnx
import pytest

import ranvier
from export import callers
from export.networks import trained
from ranvier_proto.errors import RanvierError
from serving import program
from tables import command


@pytest.fixture
def small():
    return trained("approximation, plain stack")


def test_the_command_writes_the_file_and_lists_the_callers_duties(tmp_path):
    trained("forecasting, fast").save(tmp_path / "m.onnx")
    run = command("export", "m.onnx", "--to", "onnx-named", "--out", "n.onnx", cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    for duty in (
        "lower, upper or title case",
        "last 14 steps",
        "absent step and blank cell with the last value",
        "'date.week_sin' = sin(2 * pi * week)",
        "'offer'",
        "'y_forecast'",
    ):
        assert duty in run.stdout and duty in onnx.load(tmp_path / "n.onnx").doc_string


def test_an_export_to_standard_output_holds_nothing_else(small, tmp_path):
    small.save(tmp_path / "m.onnx")
    small.export("formula", tmp_path / "m.txt")
    run = command("export", "m.onnx", "--to", "formula", "--out", "/dev/stdout", cwd=tmp_path)
    assert run.stdout == (tmp_path / "m.txt").read_text() and "must still do" in run.stderr


@pytest.mark.parametrize(("to", "out"), [("onnx-named", "m/1/model.onnx"), ("triton", "m")])
def test_a_model_is_never_overwritten_by_an_export(small, tmp_path, to, out):
    (tmp_path / "m/1").mkdir(parents=True)
    small.save(tmp_path / "m/1/model.onnx")
    with pytest.raises(RanvierError, match="is a Ranvier model"):
        small.export(to, tmp_path / out)
    assert (tmp_path / "m/1/model.onnx").read_bytes() == small.content
    assert not (tmp_path / "m/config.pbtxt").exists()


@pytest.mark.parametrize("to", ["onnx-named", "c", "formula"])
def test_exporting_again_gives_the_same_bytes(small, tmp_path, to):
    small.export(to, tmp_path / "out")
    first = (tmp_path / "out").read_bytes()
    small.export(to, tmp_path / "out")
    assert (tmp_path / "out").read_bytes() == first


@pytest.mark.parametrize(
    ("name", "to", "out", "message"),
    [
        ("anomaly, small", "tritn", "out", "did you mean 'triton'"),
        ("anomaly, small", "onnx-named", "absent/out", "cannot write"),
        ("anomaly, small", "onnx-named", ".", "cannot write"),
        ("anomaly, small", "triton", "file", "cannot write"),
        ("forecasting, fast", "formula", "out", "a forecaster has no formula"),
        ("approximation, fast", "formula", "out", "'shop' has 70 categories"),
        ("anomaly, best", "formula", "out", "25,000 parameters at most"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(tmp_path, name, to, out, message):
    (tmp_path / "file").write_text("kept")
    with pytest.raises(RanvierError, match=message):
        trained(name).export(to, tmp_path / out)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"]


def test_c_without_its_extra_says_what_to_install(small, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "emx_onnx_cgen.compiler", None)
    with pytest.raises(RanvierError, match=r"ranvier\[c\]"):
        small.export("c", tmp_path / "model.c")


def test_two_c_models_share_a_program_and_refuse_fast_math(small, tmp_path):
    small.export("c", tmp_path / "one.c")
    trained("anomaly, small").export("c", tmp_path / "two.c")
    (tmp_path / "main.c").write_text(
        '#define ONE_HEADER_ONLY\n#include "one.c"\n#include "two.c"\n'
        "int main(void) { one_input x[ONE_INPUTS] = {0}; one_result y[ONE_RESULTS];\n"
        "  one_predict(x, y); return !(y[0] >= 45 && y[0] <= 55); }\n"
    )
    gcc = [program("gcc"), *callers.STRICT, "main.c", "one.c", "-lm"]
    subprocess.run(gcc, cwd=tmp_path, check=True)
    subprocess.run([tmp_path / "a.out"], check=True)
    fast = subprocess.run([*gcc, "-ffast-math"], cwd=tmp_path, capture_output=True, text=True)
    assert "without -ffast-math" in fast.stderr


def test_an_input_may_share_a_results_name(tmp_path):
    x = np.random.default_rng(0).normal(size=(2, 200))
    model = ranvier.train({"y_lower": x[0], "y": x[0] + x[1]}, target="y", hidden=[2], epochs=1)
    duties = model.export("onnx-named", tmp_path / "n.onnx")
    got = callers.call_named(tmp_path / "n.onnx", {"y_lower": x[0][:, None]}, duties)
    assert "Use the tensor 'y_lower_2' for the result 'y_lower'." in duties
    np.testing.assert_allclose(got["y_lower_2"], model.predict({"y_lower": x[0]})["y_lower"])
