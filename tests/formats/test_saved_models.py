"""A model that a release saved opens whole, answers as it did, and can be served."""

import json
from pathlib import Path

import numpy as np
import pytest
from google.protobuf import json_format

import ranvier
from formats.record import weights_sha256
from ranvier_exporter.graph import converter
from ranvier_proto.manifest import FORMAT_VERSION, METADATA_KEY
from ranvier_proto.v1.manifest_pb2 import Manifest
from ranvier_trainer.layers.containers import Sum
from ranvier_trainer.layers.network import Network
from serving import Server

FOLDER = Path(__file__).parent
each_file = pytest.mark.parametrize(
    "file", sorted(FOLDER.glob("v*/*.onnx")), ids=lambda file: f"{file.parent.name}/{file.stem}"
)


def recorded(file):
    return json.loads(file.with_suffix(".json").read_text())


def assert_same_answers(results, file):
    for name, expected in recorded(file)["results"].items():
        if isinstance(expected[0], float):
            np.testing.assert_allclose(results[name], expected, rtol=1e-4, atol=1e-5)
        elif name == "warnings":  # Their wording is free to improve.
            assert list(map(bool, results[name])) == list(map(bool, expected))
        else:
            assert list(results[name]) == expected


@each_file
def test_it_answers_as_it_did(file):
    assert_same_answers(ranvier.load(file).predict(recorded(file)["rows"]), file)


@each_file
def test_nothing_in_its_manifest_is_lost(file):
    model = ranvier.load(file)
    text = model.predictor.session.get_modelmeta().custom_metadata_map[METADATA_KEY]
    assert json_format.Parse(text, Manifest()) == model.manifest
    for now, then in zip(model.scores["metrics"], recorded(file)["scores"], strict=True):
        assert then.items() <= now.items()


@each_file
def test_its_layers_come_back_and_compute_what_its_graph_does(file):
    model = ranvier.load(file)
    assert weights_sha256(model) == recorded(file)["weights_sha256"]
    packed = model.predictor.prepare(recorded(file)["rows"]).input
    from_layers = model.network.outputs(packed).values()
    for actual, expected in zip(from_layers, model.predictor.run(packed), strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_every_version_has_files_and_they_are_served(version):
    files = list(FOLDER.glob(f"v{version}/*.onnx"))
    assert files, "run tests/formats/record.py"
    with Server(files[0].parent) as server, ranvier.Client(server.grpc) as client:
        for file in files:
            assert_same_answers(client.predict(file.stem, recorded(file)["rows"]), file)


def test_the_files_hold_every_kind_of_layer():
    networks = (ranvier.load(file).network for file in FOLDER.glob("v*/*.onnx"))
    held = {type(part) for network in networks for _, part in network.walk()}
    # A Sum only ever presents a network's shortcut, and is not saved.
    assert set(converter.registry) - held == {object, Network, Sum}
