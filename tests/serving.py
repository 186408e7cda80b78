"""A real `ranvier serve` process on free loopback ports.

with Server(path, "--workers", "2") as server:
    ranvier.Client(server.grpc).predict(...)
    status, body = server.request("POST", "/v1/models/NAME/predict", {"rows": [...]})
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

ROOT = Path(__file__).resolve().parent.parent
RANVIER = Path(sys.executable).with_name("ranvier")
PATIENCE_SECONDS = 60


def eventually(check, seconds=PATIENCE_SECONDS):
    """The first true result of `check()`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return result


def need(present, what):
    """Skip without something that .ci/install-clients provides, but fail in CI."""
    if not present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{what} is not installed")
    return present


def program(name):
    """The path of a program such as grpcurl."""
    path = os.pathsep.join([str(ROOT / ".envs" / "tools" / "bin"), os.environ["PATH"]])
    return need(shutil.which(name, path=path), name)


def ranvier_after(statements, folder):
    """A `ranvier` command that first runs this Python."""
    script = folder / "ranvier-command"
    script.write_text(f"#!{sys.executable}\n{statements}\n{RANVIER.read_text()}")
    script.chmod(0o755)
    return script


class Server:
    """`grpc` is HOST:PORT, `http` a URL, and `logs` the JSON lines so far."""

    def __init__(self, path, *options, env=None, ranvier=RANVIER, cwd=None):
        defaults = {"PORT": "0", "HTTP_PORT": "0", "POLL_SECONDS": "0.05", "LOG_FORMAT": "json"}
        variables = {f"RANVIER_SERVE_{name}": value for name, value in defaults.items()}
        self.logs = []
        self.process = subprocess.Popen(
            [ranvier, "serve", path, *map(str, options)],
            env=os.environ | variables | (env or {}),
            stderr=subprocess.PIPE,
            text=True,
            cwd=cwd,
        )
        self._reader = threading.Thread(target=self._read_logs, daemon=True)
        self._reader.start()
        try:
            eventually(lambda: self.logged("listening") or not self._reader.is_alive())
            assert self.logged("listening"), f"the server did not start: {self.logs}"
        except BaseException:
            self.process.kill()
            raise
        listening = self.logged("listening")[0]
        self.grpc, self.http = listening["grpc"], listening["http"]

    def _read_logs(self):
        with self.process.stderr as lines:
            for line in lines:
                is_json = line.startswith("{")
                self.logs.append(json.loads(line) if is_json else {"message": line, "level": "raw"})

    def logged(self, text):
        return [line for line in self.logs if text in line["message"]]

    def request(self, method, path, body=None, headers=None, context=None):
        """The status, and the body: parsed if it is JSON."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        request = urllib.request.Request(self.http + path, data, headers or {}, method=method)
        handlers = [urllib.request.ProxyHandler({})]
        handlers += [urllib.request.HTTPSHandler(context=context)] if context else []
        try:
            response = urllib.request.build_opener(*handlers).open(
                request, timeout=PATIENCE_SECONDS
            )
        except urllib.error.HTTPError as error:
            response = error
        with response:
            is_json = response.headers["content-type"] == "application/json"
            return response.status, json.load(response) if is_json else response.read()

    def samples(self):
        text = self.request("GET", "/metrics")[1].decode()
        return [s for family in text_string_to_metric_families(text) for s in family.samples]

    def metric(self, name, **labels):
        """The sum of the samples of `ranvier_NAME` that have these labels."""
        return sum(
            sample.value
            for sample in self.samples()
            if sample.name == f"ranvier_{name}" and labels.items() <= sample.labels.items()
        )

    def stop(self):
        """Send SIGTERM, and return the exit status."""
        self.process.send_signal(signal.SIGTERM)
        try:
            return self.process.wait(PATIENCE_SECONDS)
        finally:
            self.process.kill()
            self._reader.join(PATIENCE_SECONDS)

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        status = self.stop()
        faults = [line for line in self.logs if "traceback" in line or line["level"] == "raw"]
        if kind is None:
            assert (status, faults) == (0, []), (status, faults[:5])
        elif faults:
            print(*faults, sep="\n")
