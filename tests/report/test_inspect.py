"""`inspect`, and its calls as pasted into a shell."""

import json
import os
import subprocess

import numpy as np
import pytest

import ranvier
from ranvier.report.example_call import example_body
from report.hostile import TASKS, hostile_table
from report.running import run
from serving import Server, program

WAVE = 10 + np.sin(np.arange(120.0))
HOURS = np.datetime64("2024-01-01T00") + np.arange(120)
AXES = {
    "rows": ({}, {}),
    "numbers": ({"t": np.arange(120) / 4}, {"time": "t"}),
    "months": ({"t": np.datetime64("2010-01") + np.arange(120)}, {"time": "t"}),
    "business days": ({"t": np.busday_offset("2024-01-01", range(120))}, {"time": "t"}),
    "zones": ({"t": [f"{hour}:00-03:00" for hour in HOURS]}, {"time": "t"}),
    "day and hour": (
        {"d": HOURS.astype("M8[D]"), "h": np.arange(120) % 24},
        {"time": ["d", "h"]},
    ),
    "series": (
        {"t": np.tile(HOURS[:60], 2), "shop": ["x"] * 60 + ["y"] * 60},
        {"time": "t", "series": "shop"},
    ),
}
NAMES = [*TASKS, "wide", "it's 100% $x é"]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder, quick = tmp_path_factory.mktemp("inspected"), {"hidden": 2, "epochs": 1}
    for task, options in TASKS.items():
        ranvier.train(hostile_table(), out=folder / f"{task}.onnx", **options, **quick)
    (folder / f"{NAMES[-1]}.onnx").write_bytes((folder / "anomaly.onnx").read_bytes())
    values = np.random.default_rng(0).normal(size=(200, 30))
    wide = {f"{at}{'列' * 120}": each for at, each in enumerate(values)}
    ranvier.train(wide | {"y": values[0]}, "y", out=folder / "wide.onnx", **quick)
    with Server(folder) as server:
        yield server, folder


@pytest.mark.parametrize("tool", ["curl", "grpcurl"])
@pytest.mark.parametrize("name", NAMES)
def test_the_call_works_when_pasted(served, name, tool, tmp_path):
    server, folder = served
    printed = run("inspect", folder / f"{name}.onnx").stdout
    line = printed.splitlines()[-3 if tool == "curl" else -1]
    assert line.isascii() and "\x1b" not in printed
    line = line.replace("localhost:8001", server.grpc).replace("localhost:8000", server.http)
    path = os.pathsep.join([os.path.split(program(tool))[0], os.environ["PATH"]])
    environment = {"PATH": path, "HOME": str(tmp_path)}
    pasted = subprocess.run(
        ["bash"], input=line, capture_output=True, text=True, cwd=tmp_path, env=environment
    )
    reply = json.loads(pasted.stdout)
    assert reply["model"] == name and (reply.get("rows") or reply["columns"])
    assert not reply.get("warnings") and not list(tmp_path.iterdir())


@pytest.mark.parametrize("axis", AXES)
def test_a_forecaster_takes_its_example_whatever_its_time_axis(axis):
    columns, options = AXES[axis]
    model = ranvier.train(
        columns | {"y": WAVE}, "y", horizon=2, lags=4, hidden=2, epochs=1, **options
    )
    results = model.predictor.predict(example_body(model.manifest)["columns"], strict=True)
    assert len(results["y"]) == 2


def test_layers_parameters_and_inputs_are_shown(each):
    first, columns, layers, *_ = run("inspect", each.path).stdout.split("\n\n")
    count = sum(weights.value.size for weights in each.model.network.body.parameters())
    assert each.model.task in first and f"{count:,} parameters" in first
    assert {line.split()[0] for line in columns.splitlines()[2:]} == set(each.table)
    assert all(type(layer).__name__ in layers for layer in each.model.layers)
