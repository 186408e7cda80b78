"""What a server costs before it is called, and what 200 loaded models change."""

import shutil
import statistics
import tempfile
import time
from pathlib import Path

import serving_load as load
from serving_peers import STREAMS
from serving_servers import ENGINES, SERVERS, all_started, started
from serving_setup import print_table

MANY = 200
IDLE_SECONDS = 5
HEADER = ["start to first answer, s", "idle memory, MB", "idle CPU, %"]


def one_model(models, options):
    model = models.default
    request, cells = model.tensors(1)[0], {}
    with all_started(SERVERS, model.file, request) as servers:
        idle = _idle(servers)
    for name in SERVERS:
        starts = []
        for _ in range(options.rounds):
            with started(name, model.file, request) as server:
                starts.append(server.start_seconds)
        cells[name] = [f"{statistics.median(starts):.2f}", *idle[name]]
    print_table(["one model of default effort", *HEADER], [[n, *c] for n, c in cells.items()])


def many_models(models, options):
    """Without the peers: Triton's Python back end would start a process for each model."""
    lines = []
    for title, model in (("table", models.default), ("forecaster", models.forecaster)):
        for count in (1, MANY):
            with tempfile.TemporaryDirectory() as folder:
                names = [f"model{index:03}" for index in range(count)]
                for name in names:
                    shutil.copy(model.file, Path(folder, f"{name}.onnx"))
                requests = [model.tensors(1, name)[0] for name in names * (MANY // count)]
                measured = _loaded(folder, requests, model.tensors(1)[1], options.seconds)
                lines += [[f"{count} x {title}", *line] for line in measured]
    rates = ["1 in flight, calls a second", "streams over all models, messages a second"]
    print_table(["models", "server", *HEADER, *rates], lines)


def _loaded(folder, requests, answer, seconds):
    with all_started(ENGINES, folder, requests[-1]) as servers:
        for name, idle in _idle(servers).items():
            server = servers[name]
            rates = (
                load.peak(server.grpc, requests[-1], answer, 1, 1, seconds).rate,
                load.streamed(server.grpc, requests, answer, STREAMS, seconds),
            )
            yield [name, f"{server.start_seconds:.2f}", *idle, *(f"{rate:,.0f}" for rate in rates)]


def _idle(servers):
    """Resident memory and CPU, each with the server's child processes."""
    time.sleep(0.5)
    before = {name: _cpu_seconds(server.pid) for name, server in servers.items()}
    time.sleep(IDLE_SECONDS)
    return {
        name: [
            f"{sum(map(_resident_bytes, _family(server.pid))) / 1e6:.0f}",
            f"{100 * (_cpu_seconds(server.pid) - before[name]) / IDLE_SECONDS:.2f}",
        ]
        for name, server in servers.items()
    }


def _family(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for file in lists for child in file.read_text().split()]
    return [pid, *(member for child in children for member in _family(child))]


def _resident_bytes(pid):
    return 1024 * int(Path(f"/proc/{pid}/status").read_text().split("VmRSS:")[1].split()[0])


def _cpu_seconds(pid):
    # Linux's name for another process's CPU clock. /proc counts only in hundredths of a second.
    return sum(time.clock_gettime(~member << 3 | 2) for member in _family(pid))
