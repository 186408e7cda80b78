"""`ModelInfer` calls a second on one core: Ranvier beside MLServer, on the same trained model.

Needs Linux, two cores, and h2load (Debian's nghttp2-client), which sends the load from the second.
"""

import argparse
import json
import os
import re
import socket
import statistics
import struct
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from ranvier_proto.runtime.predictor import Predictor
from serving_setup import ROOT, Server, eventually, print_table, table, train, wire

# Rows a call, connections, and calls in flight on each.
CASES = {"1 in flight": (1, 1, 1), "64 in flight": (1, 8, 8), "1,024 rows a call": (1024, 4, 1)}
NUMBERS = 15


@contextmanager
def pinned(core):
    """Processes started within the block stay on this one of the cores that we may use."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {sorted(cores)[core]})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def environment(name):
    """The bin folder of a peer's own environment, made from requirements/NAME.txt."""
    folder, uv = ROOT / ".envs" / name, ROOT / ".venv" / "bin" / "uv"
    subprocess.run([uv, "venv", "-q", "--allow-existing", "-p", "3.11", folder], check=True)
    pins = ROOT / "requirements" / f"{name}.txt"
    subprocess.run([uv, "pip", "sync", "-q", "-p", folder, pins], check=True)
    return folder / "bin"


def free_ports(count):
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


@contextmanager
def ranvier(file):
    with Server(file, "--poll-seconds", 1) as server:
        yield server.grpc


@contextmanager
def mlserver(file):
    """At its fastest: no worker pool, and no log line for each call."""
    ports = dict(zip(("grpc_port", "http_port", "metrics_port"), free_ports(3), strict=True))
    settings = {"host": "127.0.0.1", "parallel_workers": 0, "debug": False, **ports}
    runtime = {"implementation": "mlserver_runtime.OnnxModel", "parameters": {"uri": str(file)}}
    (file.parent / "settings.json").write_text(json.dumps(settings))
    (file.parent / "model-settings.json").write_text(json.dumps({"name": file.stem, **runtime}))
    variables = {"PYTHONPATH": str(Path(__file__).resolve().parent), "ORT_DISABLE_TELEMETRY": "1"}
    command = [environment("mlserver") / "mlserver", "start", "."]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=file.parent, env=os.environ | variables, **quiet) as process:
        try:
            yield f"127.0.0.1:{ports['grpc_port']}"
        finally:
            process.terminate()


SERVERS = {"Ranvier": ranvier, "MLServer": mlserver}


def calls_a_second(address, request, connections, streams, seconds, folder):
    """With the median and 99th percentile of latency, in milliseconds."""
    message, body, log = request.SerializeToString(), folder / "body", folder / "log"
    body.write_bytes(struct.pack(">BI", 0, len(message)) + message)
    log.unlink(missing_ok=True)
    command = ["h2load", f"-c{connections}", f"-m{streams}", f"-D{round(seconds * 1000)}ms"]
    command += ["--warm-up-time=300ms", "-d", body, f"--log-file={log}"]
    command += ["-H", "content-type: application/grpc", "-H", "te: trailers"]
    url = f"http://{address}/inference.GRPCInferenceService/ModelInfer"
    with pinned(1):
        report = subprocess.check_output([*command, url], text=True)
    latencies = np.loadtxt(log, usecols=2) / 1000
    # h2load counts a gRPC error as a success, but an error has no body.
    body_bytes = int(re.search(r"\((\d+)\) data", report)[1])
    assert body_bytes >= 0.95 * len(latencies) * 4 * request.inputs[0].shape[0], report
    return len(latencies) / seconds, *np.percentile(latencies, [50, 99])


def check_answers(address, request, expected):
    def answer():
        call = wire.stubs(address).ModelInfer.future(request)
        return None if call.exception() else call.result()

    np.testing.assert_allclose(wire.first_output(eventually(answer)), expected, atol=1e-5)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=2, help="of each measurement")
    parser.add_argument("--rounds", type=int, default=3, help="the median one is reported")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        predictor = Predictor.open(file := train(folder / "table.onnx", NUMBERS))
        with pinned(0):
            addresses = {name: stack.enter_context(start(file)) for name, start in SERVERS.items()}
        for address in addresses.values():  # None may still be starting while another is timed.
            eventually(lambda at=address: not wire.stubs(at).ServerLive.future(b"").exception())
        lines = []
        for case, (rows, connections, streams) in CASES.items():
            packed = predictor.prepare(table(rows, NUMBERS, seed=1)).input
            request = wire.infer_request(file.stem, input=packed)
            rounds = {name: [] for name in SERVERS}
            for _ in range(options.rounds):
                for name, address in addresses.items():
                    check_answers(address, request, predictor.run(packed)[0])
                    load = (connections, streams, options.seconds, folder)
                    rounds[name].append(calls_a_second(address, request, *load))
            medians = [statistics.median_low(each) for each in rounds.values()]
            cells = [f"{rate:,.0f} ({p50:.2f}, {p99:.2f})" for rate, p50, p99 in medians]
            lines.append([case, *cells, f"{medians[0][0] / medians[1][0]:.1f}"])
    print_table(["calls a second (p50, p99 in ms)", *SERVERS, "ratio"], lines)


if __name__ == "__main__":
    main()
