"""Tokens, TLS, size limits, and files that reach for other files."""

import gzip
import ssl
import subprocess
import urllib.error

import grpc
import numpy as np
import onnx
import pytest
from grpc_health.v1 import health_pb2
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from ranvier.client import Client
from ranvier_proto.errors import RanvierError
from ranvier_proto.inference import inference_pb2
from ranvier_proto.runtime.session import open_session
from ranvier_server.security.tokens import Tokens
from serving import Server, eventually, program
from tiny_models import ROW, node, onnx_model, pricer, put, tensor
from wire import failure, infer_request, rows_request, stubs

PREDICT = ("POST", "/v1/models/pricer/predict", {"rows": [ROW]})
HEALTH = {"Check", "Watch", "ServerLive", "ServerReady", "channel"}


@pytest.fixture
def model(tmp_path):
    return put(tmp_path / "pricer.onnx", pricer())


def test_every_call_but_health_needs_a_token(model, tmp_path, engine):
    file = put(tmp_path / "tokens", "\ufeff# one a line\r\nfirst\r\n")
    options = ("--engine", engine, "--token-file", file)
    with Server(model, *options, env={"RANVIER_SERVE_TOKEN": "other"}) as server:
        api = stubs(server.grpc)
        for metadata in ([], [("authorization", "Bearer wrong")], [("authorization", "Bearer")]):
            for name in vars(api).keys() - HEALTH:
                method = getattr(api, name)
                if "Stream" in name:
                    code, _ = failure(list, method(iter([b""]), metadata=metadata))
                else:
                    code, _ = failure(method, b"", metadata=metadata)
                assert code == "UNAUTHENTICATED", name
        reflection = ProtoReflectionDescriptorDatabase(api.channel)
        assert failure(reflection.get_services)[0] == "UNAUTHENTICATED"
        assert api.ServerLive(b"").live
        assert api.Check(health_pb2.HealthCheckRequest()).status == 1
        for path in ("/metrics", "/openapi.json", "/v2", "/v1/models", "/v2/models/pricer/ready"):
            assert server.request("GET", path)[0] == 401
        assert server.request("GET", "/v2/health/ready")[0] == 200

        def status(token):
            return server.request(*PREDICT, {"Authorization": f"Bearer {token}"})[0]

        assert [status(token) for token in ("first", "other", "# one a line")] == [200, 200, 401]
        put(file, "second")
        eventually(lambda: (status("first"), status("second")) == (401, 200))
        with Client(server.grpc, token="second") as client:
            assert client.predict("pricer", ROW)["price"] == 102
        signed = [("authorization", "Bearer second")]
        assert next(api.PredictStream(iter([rows_request("pricer", ROW)]), metadata=signed)).rows


def test_an_empty_token_never_means_an_open_server(monkeypatch, tmp_path):
    with pytest.raises(RanvierError, match="holds no token"):
        Tokens(str(put(tmp_path / "tokens", "\n")))
    monkeypatch.setenv("RANVIER_SERVE_TOKEN", "")
    with pytest.raises(RanvierError, match="holds no token"):
        Tokens(None)


def certificate(folder, name, is_authority=False):
    """A self-signed certificate for loopback, and its key."""
    files = folder / f"{name}.pem", folder / f"{name}.key"
    options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2".split()  # noqa: SIM905
    names = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
    names += ["-addext", f"basicConstraints=critical,CA:{str(is_authority).upper()}"]
    command = [program("openssl"), *options, *names, "-out", files[0], "-keyout", files[1]]
    subprocess.run(command, check=True, capture_output=True)
    return files


def connects(server, authority, identity=None):
    """Whether a new connection is answered, over gRPC and over HTTP."""
    context = ssl.create_default_context(cafile=authority)
    if identity:
        context.load_cert_chain(*identity)
    pems = [file.read_bytes() for file in (authority, *reversed(identity or ()))]
    api = stubs(server.grpc, grpc.ssl_channel_credentials(*pems))
    over_grpc = not api.Predict.future(rows_request("pricer", ROW)).exception()
    try:
        return over_grpc, server.request(*PREDICT, context=context)[0] == 200
    except (urllib.error.URLError, ssl.SSLError, ConnectionError):
        return over_grpc, False


BOTH, NEITHER = (True, True), (False, False)


def test_tls_certificates_are_reloaded_once_they_fit_together(model, tmp_path, engine):
    old, new = certificate(tmp_path, "old"), certificate(tmp_path, "new")
    live = [put(tmp_path / f"live{file.suffix}", file.read_bytes()) for file in old]
    with Server(model, "--engine", engine, "--tls-cert", live[0], "--tls-key", live[1]) as server:
        assert (connects(server, old[0]), connects(server, new[0])) == (BOTH, NEITHER)
        assert failure(stubs(server.grpc).ServerLive, b"")[0] == "UNAVAILABLE"
        put(live[0], new[0].read_bytes())
        eventually(lambda: server.logged("cannot use"))
        assert connects(server, old[0]) == BOTH
        put(live[1], new[1].read_bytes())
        eventually(lambda: server.logged("new TLS certificates"))
        eventually(lambda: connects(server, old[0]) == NEITHER)
        assert connects(server, new[0]) == BOTH


def test_mutual_tls_admits_only_the_current_authoritys_clients(model, tmp_path, engine):
    own, old, new = (certificate(tmp_path, name) for name in ("own", "old", "new"))
    authority = put(tmp_path / "clients.pem", old[0].read_bytes())
    options = ("--tls-cert", own[0], "--tls-key", own[1], "--tls-client-ca", authority)
    with Server(model, "--engine", engine, *options) as server:
        assert [connects(server, own[0], who) for who in (old, new, None)] == [
            BOTH,
            NEITHER,
            NEITHER,
        ]
        put(authority, new[0].read_bytes())
        eventually(lambda: server.logged("new TLS certificates"))
        eventually(lambda: connects(server, own[0], old) == NEITHER)
        assert [connects(server, own[0], who) for who in (new, None)] == [BOTH, NEITHER]
        with Client(server.grpc, ca=own[0], cert=new[0], key=new[1]) as client:
            assert client.predict("pricer", ROW)["price"] == 102


def test_a_client_may_show_a_certificate_that_is_an_authority(
    model, tmp_path, engine, fails_on_fast
):
    fails_on_fast("h2corn takes only a certificate with CA:FALSE for a client's own")
    both = certificate(tmp_path, "both", is_authority=True)
    options = ("--tls-cert", both[0], "--tls-key", both[1], "--tls-client-ca", both[0])
    with Server(model, "--engine", engine, *options) as server:
        assert connects(server, both[0], both) == BOTH


def test_the_size_limit_holds_after_decompression(server, api):
    request = infer_request("FP32", x=np.zeros((2**20, 2), np.float32))
    for compression in (grpc.Compression.NoCompression, grpc.Compression.Gzip):
        assert failure(api.ModelInfer, request, compression=compression)[0] == "RESOURCE_EXHAUSTED"
    path = "/v2/models/FP32/infer"
    packed = gzip.compress(bytes(5 * 2**20))
    assert server.request("POST", path, packed, {"Content-Encoding": "gzip"})[0] == 413
    assert server.request("POST", path, b"", {"Content-Length": str(2**30)})[0] == 413
    assert api.ServerLive(inference_pb2.ServerLiveRequest()).live


@pytest.mark.parametrize("place", ["initializer", "constant", "subgraph"])
def test_external_data_is_refused_wherever_it_hides(place, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    put(tmp_path / "weights.bin", bytes(4))
    outside = onnx.TensorProto(name="w", data_type=1, dims=[1], data_location="EXTERNAL")
    outside.external_data.add(key="location", value="weights.bin")
    model = onnx_model([node("Identity", ["w"], ["y"])], [], [tensor("y", [1])])
    if place == "constant":
        model.graph.node.insert(0, node("Constant", [], ["w"], value=outside))
    else:
        model.graph.initializer.append(outside)
    if place == "subgraph":
        choice = node("If", ["yes"], ["z"], then_branch=model.graph, else_branch=model.graph)
        model = onnx_model([choice], [], [tensor("z", [1])], yes=True)
    with pytest.raises(RanvierError, match="external data"):
        open_session(model.SerializeToString())
