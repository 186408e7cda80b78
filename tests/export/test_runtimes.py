import ctypes
import os
import re
import subprocess

import numpy as np
import onnx
import pytest

from export.callers import STRICT
from export.cases import NAMES, TOLERANCE, case
from export.networks import FLOAT64, RECIPES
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


def test_the_docs_show_what_passes():
    """UPDATE_DOCS=1 rewrites the table."""
    page = ROOT / "docs" / "export.md"
    text = page.read_text()
    marked = re.compile(r"(<!-- generated[^\n]*\n).*(<!-- end)", re.DOTALL)
    fresh, count = marked.subn(lambda found: found[1] + table_of_outcomes() + found[2], text)
    if os.environ.get("UPDATE_DOCS"):
        page.write_text(text := fresh)
    assert count == 1 and text == fresh, "run: UPDATE_DOCS=1 pytest tests/export/test_runtimes.py"


@pytest.mark.parametrize("name", [name for name in NAMES if name not in RECIPES])
def test_each_layers_c_agrees_with_onnxruntime(name, tmp_path):
    _, content, inputs, _ = case(name)
    code = compile_graph(for_one_row(onnx.load_from_string(content)))
    (tmp_path / "m.c").write_text(code + "\nvoid run(void *x, void *y) { run_graph(x, y); }\n")
    gcc = [program("gcc"), *STRICT, "-shared", "-fPIC", "m.c", "-o", "m.so", "-lm"]
    subprocess.run(gcc, cwd=tmp_path, check=True)
    (expected,) = open_session(content).run(None, {"input": inputs[-1]})
    got, run = np.zeros_like(expected), ctypes.CDLL(str(tmp_path / "m.so")).run
    for x, y in zip(inputs[-1], got, strict=True):
        run(x.ctypes, y.ctypes)
    np.testing.assert_allclose(got, expected, rtol=0, atol=TOLERANCE * expected.std())
