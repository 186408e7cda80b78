import re
import subprocess

import numpy as np
import pytest
from google.protobuf import text_format
from tritonclient.grpc import model_config_pb2

from export import callers
from export.cases import TOLERANCE
from export.networks import RECIPES
from ranvier_proto.runtime.results import result_names
from ranvier_proto.runtime.session import open_session
from serving import Server, program

EVERY = [*RECIPES, "hostile"]
DENSE = [
    "approximation, numbers only",
    "approximation, categories only",
    "approximation, logarithms",
    "approximation, plain stack",
    "approximation, equilibrium",
    "approximation in float64",
    "classification, components",
    "anomaly, small",
    "hostile",
]
# Other efforts only repeat the same layers, and would take the compiler a while.
QUICK = [name for name in EVERY if not name.endswith(("fast", "best"))]


def check(call, to, path, model, rows, answers, within=""):
    duties = model.export(to, path)
    results = call(path / within, callers.cells_by_input(model.manifest, rows), duties)
    names = result_names(model.manifest)
    assert len(results) == len(names)
    deviations = [target.statistics.deviation for target in model.manifest.targets]
    for name in names:
        got = results[callers.tensor_name("result", name, results, duties)]
        if answers[name].dtype.kind == "f":
            tolerance = TOLERANCE * (min(deviations, default=0) or 1)
            np.testing.assert_allclose(got, answers[name], rtol=0, atol=tolerance)
        else:
            assert got.tolist() == answers[name].tolist()


@pytest.mark.parametrize("name", EVERY)
def test_named_onnx_answers_as_the_server_does(name, served, tmp_path):
    check(callers.call_named, "onnx-named", tmp_path / "model.onnx", *served[name])


@pytest.mark.parametrize("name", QUICK)
def test_c_answers_as_the_server_does(name, served, tmp_path):
    check(callers.call_c, "c", tmp_path / "model.c", *served[name])


@pytest.mark.parametrize("name", DENSE)
def test_the_formula_answers_as_the_server_does(name, served, tmp_path):
    model, rows, answers = served[name]
    if name == "hostile":
        # The one duty that is the formula's own: exact spelling, and None for a blank.
        rows = rows | {"Sex": ["Male", "Female", None, None, None, "other", None, *rows["Sex"][7:]]}
    check(callers.call_formula, "formula", tmp_path / "model.txt", model, rows, answers)


@pytest.mark.parametrize(
    "name", ["hostile", "anomaly, fast", "approximation in float64", "forecasting, default"]
)
def test_tritons_configuration_describes_its_model(name, served, tmp_path):
    check(callers.call_named, "triton", tmp_path / "new" / "m", *served[name], "1/model.onnx")
    text = (tmp_path / "new/m/config.pbtxt").read_text("ascii")
    config = text_format.Parse(text, model_config_pb2.ModelConfig())
    session = open_session((tmp_path / "new/m/1/model.onnx").read_bytes())
    types = {"STRING": "string", "FP32": "float", "FP64": "double", "BOOL": "bool"}

    def described(tensor):
        kind = model_config_pb2.DataType.Name(tensor.data_type).removeprefix("TYPE_")
        return tensor.name, f"tensor({types[kind]})", ["batch", *tensor.dims]

    assert config.backend == "onnxruntime" and config.max_batch_size > 1
    for ours, real in (config.input, session.get_inputs()), (config.output, session.get_outputs()):
        assert [*map(described, ours)] == [(each.name, each.type, each.shape) for each in real]


def test_c_needs_no_heap_and_shows_only_its_interface(served, tmp_path):
    served["forecasting, default"][0].export("c", tmp_path / "9 lives!.c")
    compile_ = [program("gcc"), *callers.STRICT, "-O2", "-fstack-usage", "-c", "9 lives!.c"]
    subprocess.run([*compile_, "-o", "m.o"], cwd=tmp_path, check=True)
    listing = subprocess.check_output([program("nm"), "-g", "m.o"], cwd=tmp_path, text=True)
    symbols = [line.split()[-2:] for line in listing.splitlines()]
    allowed = r"mem(cpy|set)|strcmp|(exp|log|tanh|sqrt|fmax|fmin)f?|__stack_chk_fail|_GLOBAL_.*"
    assert all(
        re.fullmatch(allowed if kind == "U" else "model_9_lives_.*", s) for kind, s in symbols
    )
    promised = int(re.search(r"up to ([\d,]+) KB", (tmp_path / "9 lives!.c").read_text())[1])
    frames = [int(line.split("\t")[1]) for line in (tmp_path / "m.su").read_text().splitlines()]
    assert sum(frames) <= 1024 * promised


def test_an_export_can_be_served_like_any_onnx_file(served, tmp_path):
    model = served["approximation, numbers only"][0]
    model.export("triton", tmp_path / "folder")
    model.export("onnx-named", tmp_path / "file.onnx")
    with Server(tmp_path) as server:
        for name in ("folder", "file"):
            assert server.request("GET", f"/v2/models/{name}/ready")[0] == 200
