"""The compose file, and Prometheus's configuration and alerts."""

import json
import os
import re
import shutil

import pytest
import yaml

from ranvier.client import CallError, Client
from serving import ROOT, Server
from tiny_models import ROW, put

PROMETHEUS = ROOT / "deploy/prometheus"
ALERT_TESTS = ROOT / "tests/deploy/alerts_test.yml"


def test_the_compose_file_keeps_to_loopback_and_needs_a_token(run, models):
    command = "docker-compose", "--file=deploy/compose.yaml", "config", "--format=json"
    with pytest.raises(AssertionError, match="set MODELS"):
        run(*command, env=os.environ | {"MODELS": ""})
    services = json.loads(run(*command, env=os.environ | {"MODELS": str(models)}))["services"]
    for service in services.values():
        assert {port["host_ip"] for port in service["ports"]} == {"127.0.0.1"}
        assert service["read_only"]
        assert [secret["target"] for secret in service["secrets"]] == ["/run/secrets/token"]
    (job,) = yaml.safe_load((PROMETHEUS / "prometheus.yml").read_text())["scrape_configs"]
    token_file = services["ranvier"]["environment"]["RANVIER_SERVE_TOKEN_FILE"]
    assert token_file == job["authorization"]["credentials_file"] == "/run/secrets/token"


def test_promtool_accepts_the_configuration(run, tmp_path):
    file = shutil.copytree(PROMETHEUS, tmp_path / "prometheus") / "prometheus.yml"
    put(file, file.read_text().replace("/run/secrets/token", str(put(tmp_path / "token", "hush"))))
    assert "rules found" in run("promtool", "check", "config", file)


def test_each_alert_fires_when_it_should(run):
    run("promtool", "test", "rules", ALERT_TESTS)
    alerts = re.findall(r"alert: (\w+)", (PROMETHEUS / "alerts.yml").read_text())
    assert set(alerts) == set(re.findall(r"alertname: (\w+)", ALERT_TESTS.read_text()))


def test_the_alerts_read_what_a_real_server_exports(run, models):
    with Server(models) as server, Client(server.grpc) as client:
        client.predict("pricer", [ROW] * 200)
        with pytest.raises(CallError):
            client.predict("pricer", {"size": 1})
        run("promtool", "check", "metrics", input=server.request("GET", "/metrics")[1].decode())
        samples = server.samples()
    labels = {sample.name: {"instance", *sample.labels} for sample in samples}
    tested = re.findall(r"'(ranvier_\w+)\{(.*?)\}'", ALERT_TESTS.read_text())
    for name, given in tested:
        assert set(re.findall(r"(\w+)=", given)) <= labels[name]
    named = re.findall(r"ranvier_\w+", (PROMETHEUS / "alerts.yml").read_text())
    assert set(named) == {name for name, _ in tested}
    values = {pair for sample in samples for pair in sample.labels.items()}
    assert {("code", "INVALID_ARGUMENT"), ("le", "0.25")} <= values
