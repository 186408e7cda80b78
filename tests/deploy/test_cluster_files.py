"""The Helm chart and KServe's runtime: valid, safe by default, and true to a real server."""

import ast
import json
import re
import socket
import ssl
import subprocess
import sys
from contextlib import contextmanager

import pytest
import yaml
from grpc_health.v1 import health_pb2

import ranvier
from ranvier.client import CallError, Client
from serving import ROOT, Server, eventually, need
from tiny_models import ROW, put
from wire import stubs

NEEDED = {"image": {"repository": "example/ranvier"}, "models": {"volume": {"emptyDir": {}}}}
TOKEN = {"token": {"secret": "tokens"}}
TLS = TOKEN | {"tls": {"secret": "certificate"}}
MUTUAL = {"tls": {"secret": "certificate", "clientCaSecret": "certificate"}}
EVERYTHING = TLS | {
    "autoscaling": {"enabled": False},
    "maxUnavailable": "25%",
    "options": {"max-rows": 1_000_000, "only": ["pricer"], "all-versions": True, "trace": False},
    "env": [{"name": "RANVIER_SERVE_THREADS", "value": "2"}],
    "podAnnotations": {"note": 'a: "b"\nc'},
    "nodeSelector": {"pool": "serving"},
    "tolerations": [{"key": "serving", "operator": "Exists"}],
}
RUNTIME = yaml.safe_load((ROOT / "deploy/kserve-runtime.yaml").read_text())


@pytest.fixture
def render(run):
    def render(values):
        text = run("helm", "template", "test", "deploy/chart", "-f-", input=json.dumps(values))
        return list(yaml.safe_load_all(text))

    return render


def pod_of(objects):
    (deployment,) = (each for each in objects if each["kind"] == "Deployment")
    return deployment["spec"]["template"]["spec"]


def test_kubernetes_schemas_accept_the_chart_and_the_runtimes_container(run, render, tmp_path):
    values = put(tmp_path / "values.json", json.dumps(NEEDED | TOKEN))
    run("helm", "lint", "--strict", "deploy/chart", "--values", values)
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "runtime"}}
    objects = [pod | {"spec": {"containers": RUNTIME["spec"]["containers"]}}]
    objects += render(NEEDED | MUTUAL) + render(NEEDED | TOKEN) + render(NEEDED | EVERYTHING)
    file = put(tmp_path / "all.yaml", yaml.safe_dump_all(objects))
    for version in ("1.27", "1.37"):
        verdicts = run("kubernetes-validate", "--strict", "--kubernetes-version", version, file)
        assert verdicts.count("passed for resource") == len(objects) == 15


def test_the_runtime_has_only_fields_that_kserve_knows():
    """By the source of KServe's SDK, which takes many seconds to import."""
    sdk = need(next(ROOT.glob(".envs/kserve/lib/*/*/kserve/models"), None), "KServe's SDK")
    spec = RUNTIME["spec"]
    parts = {
        "serving_runtime_spec": spec,
        "supported_model_format": spec["supportedModelFormats"][0],
    }
    for model, fields in parts.items():
        source = (sdk / f"v1alpha1_{model}.py").read_text()
        attributes = ast.literal_eval(re.search(r"attribute_map = (\{.*?\})", source, re.S)[1])
        assert fields.keys() <= set(attributes.values())


def test_the_charts_parts_fit_together(render):
    objects = render(NEEDED | TOKEN)
    by_kind = {each["kind"]: each["spec"] for each in objects}
    services = [each["spec"] for each in objects if each["kind"] == "Service"]
    selectors = [service["selector"] for service in services]
    selectors.append(by_kind["PodDisruptionBudget"]["selector"]["matchLabels"])
    labels = by_kind["Deployment"]["template"]["metadata"]["labels"]
    assert all(selector.items() <= labels.items() for selector in selectors)
    assert [(s.get("clusterIP"), s.get("type")) for s in services] == [(None, None), ("None", None)]
    # Or each upgrade would undo the autoscaler's choice.
    assert "replicas" not in by_kind["Deployment"]
    (container,) = (pod := pod_of(objects))["containers"]
    options = dict(argument.split("=") for argument in container["args"][1:])
    age, drain, grace = (
        int(options[f"--{n}-seconds"]) for n in ("max-connection", "drain", "grace")
    )
    assert age * 1.1 + 5 < drain < pod["terminationGracePeriodSeconds"] - grace
    assert container["image"] == f"example/ranvier:{ranvier.__version__}"
    assert RUNTIME["spec"]["containers"][0]["image"].endswith(f":{ranvier.__version__}")


@pytest.mark.parametrize(
    ("values", "named"),
    [
        (TOKEN, "set image.repository"),
        (TOKEN | {"image": NEEDED["image"]}, "set models.volume"),
        (NEEDED, "any pod could call"),
        (NEEDED | {"tls": {"secret": "certificate"}}, "any pod could call"),
        (NEEDED | {"token": {"allowAnyone": "false"}}, "allowAnyone"),
        (NEEDED | TOKEN | {"tls": {"secrets": "certificate"}}, "secrets"),
        (NEEDED | {"tls": {"clientCaSecret": "authority"}}, "needs tls.secret"),
        (NEEDED | TOKEN | {"options": {"port": 9000}}, "sets --port itself"),
        (NEEDED | TOKEN | {"replicas": 11}, "above autoscaling.maxReplicas"),
    ],
)
def test_the_chart_refuses_unsafe_or_mistaken_values(render, values, named):
    with pytest.raises(AssertionError, match=named):
        render(values)


@contextmanager
def started(arguments, variables):
    """A server with a container's arguments, but on free loopback ports and quick to stop."""
    ours = ["--port=0", "--http-port=0", "--drain-seconds=0"]
    with Server(*arguments, *ours, env=variables) as server:
        yield server


def passes(probe, server):
    """As the kubelet asks, with no token and no certificate, and trusting any."""
    if "grpc" in probe:
        return stubs(server.grpc).Check(health_pb2.HealthCheckRequest()).status == 1
    if "tcpSocket" in probe:
        with socket.socket() as connection:
            return not connection.connect_ex(("127.0.0.1", int(server.http.split(":")[2])))
    assert server.http.startswith(probe["httpGet"].get("scheme", "HTTP").lower() + ":")
    trusting = ssl._create_unverified_context()
    return server.request("GET", probe["httpGet"]["path"], context=trusting)[0] == 200


def passes_image_check(server):
    variables = {"RANVIER_SERVE_HTTP_PORT": server.http.split(":")[2]}
    return not subprocess.call([sys.executable, ROOT / "deploy/healthcheck.py"], env=variables)


@pytest.mark.parametrize("values", [TOKEN, EVERYTHING, MUTUAL], ids=["token", "TLS", "mutual TLS"])
def test_a_server_started_as_the_chart_says_is_probed_and_guarded(
    render, models, tls_secret, tmp_path, values
):
    (container,) = (pod := pod_of(render(NEEDED | values)))["containers"]
    secrets = {"tokens": put(tmp_path / "tokens/token", "hush\n").parent, "certificate": tls_secret}
    volumes = {volume["name"]: volume.get("secret") for volume in pod["volumes"]}
    for mount in container["volumeMounts"]:
        (link := tmp_path / mount["mountPath"][1:]).parent.mkdir(exist_ok=True)
        secret = volumes[mount["name"]]
        link.symlink_to(secrets[secret["secretName"]] if secret else models)
    path, *options = container["args"]
    arguments = [f"{tmp_path}{path}", *(o.replace("=/", f"={tmp_path}/") for o in options)]
    stranger = {"ca": tls_secret / "ca.crt"} if "tls" in values else {}
    identity = {"cert": tls_secret / "tls.crt", "key": tls_secret / "tls.key"}
    proof = {"token": "hush"} if "token" in values else identity
    with started(arguments, {each["name"]: each["value"] for each in container["env"]}) as server:
        assert all(
            passes(container[f"{n}Probe"], server) for n in ("startup", "liveness", "readiness")
        )
        assert passes_image_check(server)
        with Client(server.grpc, **stranger, **proof) as client:
            assert client.predict("pricer", ROW)["price"] == 102
        with Client(server.grpc, timeout=0.2, **stranger) as client, pytest.raises(CallError):
            client.predict("pricer", ROW)
    assert not passes_image_check(server)


def test_a_server_started_as_the_runtime_says_is_ready_once_it_has_a_model(models, tmp_path):
    (container,) = RUNTIME["spec"]["containers"]
    (path, *options), (token,) = container["args"], container["env"]
    assert path == "/mnt/models"
    assert f"--http-port={container['readinessProbe']['httpGet']['port']}" in options
    call = "POST", "/v1/models/pricer/predict", {"rows": [ROW]}
    with started([tmp_path, *options], {token["name"]: "hush"}) as server:
        assert not passes(container["readinessProbe"], server)
        assert not passes_image_check(server)
        put(tmp_path / "pricer/1/model.onnx", (models / "pricer.onnx").read_bytes())
        eventually(lambda: passes(container["readinessProbe"], server))
        assert server.request(*call)[0] == 401
        assert server.request(*call, {"Authorization": "Bearer hush"})[0] == 200
