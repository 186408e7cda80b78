import ctypes
import os
import re
import subprocess

import numpy as np
import onnx
import pytest

from export.callers import STRICT
from export.cases import NAMES, TOLERANCE, case
from export.networks import FLOAT64, RECIPES, trained
from export.runtimes import RUNTIMES, outcome, table_of_outcomes
from ranvier_exporter.formats.c import compile_graph
from ranvier_exporter.formats.source import for_one_row
from ranvier_proto.runtime.session import open_session
from serving import ROOT, program


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_every_layer_and_network_gives_the_trainers_answers(runtime):
    _, faults = outcome(runtime)
    # OpenVINO computes float64 in float32.
    exempt = [FLOAT64] if runtime == "OpenVINO" else []
    assert list(faults) == exempt, faults


def test_training_says_which_models_openvino_would_round():
    assert [name for name in RECIPES if "OpenVINO" in " ".join(trained(name).notes)] == [FLOAT64]


def test_the_docs_show_what_passes():
    """UPDATE_DOCS=1 rewrites the table."""
    page = ROOT / "docs" / "export.md"
    text = page.read_text()
    marked = re.compile(r"(<!-- generated[^\n]*\n).*(<!-- end)", re.DOTALL)
    fresh, count = marked.subn(lambda found: found[1] + table_of_outcomes() + found[2], text)
    if os.environ.get("UPDATE_DOCS"):
        page.write_text(text := fresh)
    assert count == 1 and text == fresh, "run: UPDATE_DOCS=1 pytest tests/export/test_runtimes.py"


def test_each_layers_c_agrees_with_onnxruntime(tmp_path):
    """All side by side in one graph, because each start of the generator takes a while."""
    cases = {name: case(name) for name in NAMES if name not in RECIPES}
    models = [
        onnx.compose.add_prefix(for_one_row(onnx.load_from_string(each.content)), f"m{index}_")
        for index, each in enumerate(cases.values())
    ]
    for model in models[1:]:
        models[0].graph.MergeFrom(model.graph)
    arguments = ", ".join(f"tensors[{index}]" for index in range(2 * len(cases)))
    caller = f"\nvoid run(void **tensors) {{ run_graph({arguments}); }}\n"
    (tmp_path / "m.c").write_text(compile_graph(models[0]) + caller)
    gcc = [program("gcc"), *STRICT, "-shared", "-fPIC", "m.c", "-o", "m.so", "-lm"]
    subprocess.run(gcc, cwd=tmp_path, check=True)
    inputs = [each.inputs[-1] for each in cases.values()]
    expected = [
        open_session(each.content).run(None, {"input": each.inputs[-1]})[0]
        for each in cases.values()
    ]
    got, run = [np.zeros_like(y) for y in expected], ctypes.CDLL(str(tmp_path / "m.so")).run
    for rows in zip(*inputs, *got, strict=True):
        run((ctypes.c_void_p * len(rows))(*(row.ctypes.data for row in rows)))
    for name, y, wanted in zip(cases, got, expected, strict=True):
        np.testing.assert_allclose(y, wanted, rtol=0, atol=TOLERANCE * wanted.std(), err_msg=name)
