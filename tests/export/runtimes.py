"""Every case in every runtime."""

import json
import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from export.cases import NAMES, TOLERANCE, case
from export.networks import RECIPES
from serving import ROOT, need, program

HERE = Path(__file__).parent
# title: the environment in .envs/, and the module that runner.py imports there
PYTHON_RUNTIMES = {
    "onnxruntime": (None, "onnxruntime"),
    "oldest onnxruntime": ("oldest-onnxruntime", "onnxruntime"),
    "ONNX reference": (None, "onnx"),
    "OpenVINO": ("runtimes", "openvino"),
    "tract": ("runtimes", "tract"),
    "OpenCV": ("runtimes", "cv2"),
}
WEB = "onnxruntime-web"
RUNTIMES = [*PYTHON_RUNTIMES, WEB]
# OpenVINO's telemetry is a package of its own, which its environment leaves out.
QUIET = {"ORT_DISABLE_TELEMETRY": "1", "OPENBLAS_NUM_THREADS": "1"}


def command_for(runtime):
    if runtime == WEB:
        need((ROOT / "examples" / "browser" / "node_modules" / WEB).is_dir(), WEB)
        return [program("node"), HERE / "runner.mjs"]
    environment, module = PYTHON_RUNTIMES[runtime]
    python = ROOT / ".envs" / environment / "bin" / "python" if environment else sys.executable
    need(Path(python).exists(), runtime)
    return [python, "-P", HERE / "runner.py", module]


def write_cases(folder):
    for index, name in enumerate(NAMES):
        network, content, inputs, _ = case(name)
        tensors = [
            {"shape": x.shape, "values": np.where(np.isnan(x), None, x).ravel().tolist()}
            for x in inputs
        ]
        about = {"type": inputs[0].dtype.name, "outputs": list(network.outputs(inputs[0]))}
        (folder / f"{index}.json").write_text(json.dumps(about | {"inputs": tensors}))
        (folder / f"{index}.onnx").write_bytes(content)


def fault(name, answer):
    """What is wrong with a runtime's answer, or None."""
    if isinstance(answer, str):
        return answer
    try:
        worst = np.max(
            [
                case(name).difference(
                    x, [np.array(each["values"], float).reshape(each["shape"]) for each in outputs]
                )
                for x, outputs in zip(case(name).inputs, answer, strict=True)
            ]
        )
    except AssertionError as error:
        return str(error)
    return None if worst <= TOLERANCE else f"off by {worst:.2g} of the spread"


@cache
def outcome(runtime):
    """The runtime's version, and its fault for each case that it fails."""
    command = command_for(runtime)
    with tempfile.TemporaryDirectory() as folder:
        write_cases(Path(folder))
        run = subprocess.run(
            [*command, folder], env=os.environ | QUIET, capture_output=True, text=True
        )
    assert run.returncode == 0, run.stdout[-200:] + run.stderr[-2000:]
    version, *lines = map(json.loads, run.stdout.splitlines())
    answers = {index: answer for line in lines for index, answer in line.items()}
    faults = {name: fault(name, answers[str(index)]) for index, name in enumerate(NAMES)}
    return version, {name: why for name, why in faults.items() if why}


def table_of_outcomes():
    groups = {}
    for name in NAMES:
        group, _, variant = name.partition(", ")
        group = group if name in RECIPES else "each layer type alone"
        groups.setdefault(group, {})[name] = variant
    rows = [["", *RUNTIMES], ["---"] * (1 + len(RUNTIMES))]
    rows.append(["version", *(outcome(each)[0].partition("-")[0] for each in RUNTIMES)])
    for group, cases in groups.items():
        variants = ", ".join(cases.values()) if cases.keys() <= RECIPES.keys() else ""
        fails = [cases.keys() & outcome(each)[1].keys() for each in RUNTIMES]
        rows.append(
            [group + (variants and f": {variants}"), *("**no**" if f else "yes" for f in fails)]
        )
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)
