"""The servers under test. Each runs on the first core, with its metrics on."""

import json
import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import grpc

from ranvier_proto.runtime.predictor import Predictor
from serving_setup import RANVIER, ROOT, wire

HERE = Path(__file__).resolve().parent
CORES = sorted(os.sched_getaffinity(0))
START_SECONDS = 60


@dataclass
class Running:
    grpc: str
    http: str
    pid: int
    start_seconds: float = 0


@contextmanager
def pinned(core):
    """This thread, and what it starts within the block, stay on this one of our cores."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {CORES[core]})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


@cache
def environment(name):
    """A peer's own environment, made from requirements/NAME.txt."""
    folder, uv = ROOT / ".envs" / name, ROOT / ".venv" / "bin" / "uv"
    subprocess.run([uv, "venv", "-q", "--allow-existing", "-p", sys.executable, folder], check=True)
    pins = ROOT / "requirements" / f"{name}.txt"
    subprocess.run([uv, "pip", "sync", "-q", "--compile-bytecode", "-p", folder, pins], check=True)
    return folder


def _ranvier(engine, path, folder, ports):
    flags = [f"--engine={engine}", f"--port={ports[0]}", f"--http-port={ports[1]}"]
    return [RANVIER, "serve", path, *flags], {}


def _mlserver(file, folder, ports):
    """At its fastest: no worker pool, and no log line for each call."""
    named = dict(zip(("grpc_port", "http_port", "metrics_port"), ports, strict=True))
    settings = {"host": "127.0.0.1", "parallel_workers": 0, "debug": False, **named}
    runtime = {"implementation": "mlserver_runtime.OnnxModel", "parameters": {"uri": str(file)}}
    (folder / "settings.json").write_text(json.dumps(settings))
    (folder / "model-settings.json").write_text(json.dumps({"name": file.stem, **runtime}))
    return [environment("mlserver") / "bin" / "mlserver", "start", "."], {"PYTHONPATH": str(HERE)}


def _triton(file, folder, ports):
    """With its Python back end: the wheel does not have the native one for onnxruntime."""
    version = sysconfig.get_python_version()
    packages = environment("triton") / "lib" / f"python{version}" / "site-packages"
    home = packages / "pytriton" / "tritonserver"
    stub = home / "python_backend_stubs" / version / "triton_python_backend_stub"
    shutil.copy(stub, home / "backends" / "python")
    model = folder / "models" / file.stem
    (model / "1").mkdir(parents=True)
    shutil.copy(file, model / "1" / "model.onnx")
    shutil.copy(HERE / "serving_triton_model.py", model / "1" / "model.py")
    session = Predictor.open(file).session
    config = ['backend: "python"', "max_batch_size: 1024", "dynamic_batching {}"]
    config += [
        f'{side} {{ name: "{tensor.name}" data_type: TYPE_FP32 dims: {tensor.shape[1:]} }}'
        for side, tensors in (("input", session.get_inputs()), ("output", session.get_outputs()))
        for tensor in tensors
    ]
    (model / "config.pbtxt").write_text("\n".join(config))
    command = [home / "bin" / "tritonserver", f"--model-repository={model.parent}"]
    command += [f"--backend-directory={home / 'backends'}", "--allow-gpu-metrics=false"]
    for kind, port in zip(("grpc", "http", "metrics"), ports, strict=True):
        command += [f"--{kind}-address=127.0.0.1", f"--{kind}-port={port}"]
    return [*command, "--disable-auto-complete-config", "--exit-timeout-secs=2"], {
        "PYTHONHOME": sys.base_prefix,
        "MODEL_PACKAGES": str(packages),
        "LD_LIBRARY_PATH": sysconfig.get_config_var("LIBDIR"),
    }


ENGINES = {"Ranvier": partial(_ranvier, "grpcio"), "Ranvier, fast": partial(_ranvier, "fast")}
SERVERS = ENGINES | {"Triton": _triton, "MLServer": _mlserver}


@contextmanager
def started(name, path, request):
    """A server that has answered `request`, a `ModelInfer` message."""
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w+") as log:
        ports = _free_ports(3)
        command, variables = SERVERS[name](path, Path(folder), ports)
        variables |= {"ORT_DISABLE_TELEMETRY": "1"}
        began = time.perf_counter()
        with pinned(0):
            process = subprocess.Popen(
                command, cwd=folder, env=os.environ | variables, stdout=log, stderr=log
            )
        try:
            server = Running(f"127.0.0.1:{ports[0]}", f"127.0.0.1:{ports[1]}", process.pid)
            while not _answers(server.grpc, request):
                if process.poll() is not None or time.perf_counter() - began > START_SECONDS:
                    sys.exit(f"{name} did not start:\n{Path(log.name).read_text()}")
                time.sleep(0.005)
            server.start_seconds = time.perf_counter() - began
            yield server
        finally:
            process.terminate()
            process.wait()


@contextmanager
def all_started(names, path, request):
    with ExitStack() as stack:
        yield {name: stack.enter_context(started(name, path, request)) for name in names}


def _free_ports(count):
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


def _answers(address, request):
    api = wire.stubs(address)
    with api.channel:
        try:
            return api.ModelInfer(request, timeout=START_SECONDS)
        except grpc.RpcError:
            return None
