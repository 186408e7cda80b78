"""The trainer, the file in onnxruntime, `Predict` and tritonclient give the same answers."""

import json
import shlex
import subprocess

import numpy as np
import pytest
import tritonclient.grpc as triton
from threadpoolctl import threadpool_limits

import ranvier
from ranvier_proto.runtime.session import open_session
from ranvier_trainer.data.dataset import build_dataset
from ranvier_trainer.data.table import read_table
from ranvier_trainer.networks.job import Job
from ranvier_trainer.options.training import TrainOptions
from ranvier_trainer.tables.train import train_on_table
from serving import Server, program
from tables import PENGUINS, command, mixed_table

MODELS = {
    "number": {"target": "y", "drop": "label"},
    "class": {"target": "label", "drop": "y"},
    "anomaly": {"task": "anomaly", "drop": ["y", "label"], "effort": "fast"},
    "spelled": {
        "target": "y",
        "drop": "label",
        "hidden": [6, 4],
        "feedback": True,
        "components": 5,
        "scaling": "a=log",
        "unscaling": "minmax",
        "epochs": 10,
    },
}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """The server, its folder, and each network as the trainer left it, before any export."""
    folder, networks = tmp_path_factory.mktemp("models"), {}
    for name, given in MODELS.items():
        ranvier.train(mixed_table(500), out=folder / f"{name}.onnx", **given)
        options = TrainOptions(**given)
        dataset = build_dataset(read_table(mixed_table(500), options), options)
        with threadpool_limits(1, "blas"):  # As `train` does: more threads round differently.
            networks[name] = train_on_table(dataset, Job(options)).network
    ranvier.train(PENGUINS, "species", out=folder / "penguins.onnx")
    with Server(folder) as server:
        yield server, folder, networks


@pytest.mark.parametrize("rows", [1, 7, 1000])
@pytest.mark.parametrize("name", MODELS)
def test_every_way_in_gives_the_same_answer(served, name, rows):
    server, folder, networks = served
    model, table = ranvier.load(folder / f"{name}.onnx"), mixed_table(rows, seed=rows)
    table["colour"][::3], table["colour"][1::5], table["b"][::4] = "mauve", None, np.nan
    indices = {None: np.nan, "mauve": -1} | {
        category: index for index, category in enumerate(model.manifest.inputs[3].categories)
    }
    codes = [indices[colour] for colour in table["colour"]]
    packed = np.column_stack([table["a"], table["b"], table["spare"], codes]).astype(np.float32)
    trainer = networks[name].outputs(packed)
    main = next(iter(trainer))
    spread = mixed_table()["y"].std() if main == "prediction" else max(trainer[main].max(), 1)

    tensor = triton.InferInput("input", list(packed.shape), "FP32").set_data_from_numpy(packed)
    with triton.InferenceServerClient(server.grpc) as client:
        inferred = client.infer(name, [tensor])
    from_file = open_session(model.content).run(list(trainer), {"input": packed})
    for (output, expected), in_file in zip(trainer.items(), from_file, strict=True):
        for actual in (in_file, inferred.as_numpy(output), model.network.outputs(packed)[output]):
            np.testing.assert_allclose(actual, expected, atol=1e-5 * spread, rtol=0)

    with ranvier.Client(server.grpc) as client:
        remote, local = client.predict(name, table), model.predict(table)
    for results in (remote, local):
        numbers = np.column_stack([each for each in results.values() if each.dtype.kind == "f"])
        np.testing.assert_allclose(
            numbers, np.hstack(list(trainer.values())), atol=1e-5 * spread, rtol=0
        )
        assert "mauve" in results["warnings"][0]
    assert list(remote) == list(local) and list(remote["warnings"]) == list(local["warnings"])


def test_the_call_that_inspect_prints_works_in_grpcurl(served):
    server, folder, _ = served
    line = command("inspect", folder / "penguins.onnx").stdout.splitlines()[-1]
    arguments = shlex.split(line.replace("localhost:8001", server.grpc))[1:]
    reply = subprocess.run([program("grpcurl"), *arguments], capture_output=True, check=True)
    assert "species_proba_Gentoo" in json.dumps(json.loads(reply.stdout))
