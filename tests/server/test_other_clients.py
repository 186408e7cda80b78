"""Clients in other languages and environments, which .ci/install-clients provides."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from serving import ROOT, need, program
from tiny_models import ROW

ANSWER = {"price": 102, "warnings": ""}


def output(*command):
    ended = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


def test_grpcurl_finds_and_calls_every_service_by_reflection(server):
    def grpcurl(target, message):
        command = (program("grpcurl"), "-plaintext", "-d", json.dumps(message), server.grpc, target)
        return json.loads(output(*command))

    assert len(output(program("grpcurl"), "-plaintext", server.grpc, "list").split()) == 4
    reply = grpcurl("ranvier.v1.PredictionService/Predict", {"model": "pricer", "rows": [ROW]})
    assert reply["rows"] == [ANSWER]
    tensor = {"name": "input", "datatype": "FP32", "shape": [1, 2]}
    inputs = [tensor | {"contents": {"fp32_contents": [2, 1]}}]
    reply = grpcurl(
        "inference.GRPCInferenceService/ModelInfer", {"model_name": "pricer", "inputs": inputs}
    )
    assert list(reply["outputs"][0]["contents"].values()) == [[102]]
    assert grpcurl("grpc.health.v1.Health/Check", {}) == {"status": "SERVING"}


def test_the_node_example(server):
    example = ROOT / "examples" / "node"
    need((example / "node_modules").is_dir(), "the Node example's packages")
    printed = output(
        program("node"), example / "predict.js", server.grpc, "pricer", json.dumps(ROW)
    )
    assert json.loads(printed) == ANSWER


def test_the_go_example(server, tmp_path):
    need(Path("/usr/share/gocode/src/google.golang.org/grpc").is_dir(), "Debian's gRPC for Go")
    output(ROOT / "examples" / "go" / "build.sh", tmp_path / "predict")
    assert (
        json.loads(output(tmp_path / "predict", server.grpc, "pricer", json.dumps(ROW))) == ANSWER
    )


def test_kserves_grpc_and_rest_clients(server):
    python = ROOT / ".envs" / "kserve" / "bin" / "python"
    need(python.exists(), "kserve")
    printed = output(python, Path(__file__).with_name("kserve_calls.py"), server.grpc, server.http)
    assert json.loads(printed.splitlines()[-1]) == {"health": [True] * 6, "prices": [102] * 6}


def test_buf_notices_a_renumbered_field(tmp_path, monkeypatch):
    buf = program("buf")
    shutil.copytree(ROOT / "proto", tmp_path / "proto")
    shutil.copy(ROOT / "buf.yaml", tmp_path)
    monkeypatch.chdir(tmp_path)
    file = Path("proto/ranvier_proto/v1/prediction.proto")
    file.write_text(file.read_text().replace("strict = 6", "strict = 60"))
    with pytest.raises(subprocess.CalledProcessError) as caught:
        subprocess.check_output([buf, "breaking", "--against", "proto/baseline.binpb"], text=True)
    assert '"strict"' in caught.value.output
