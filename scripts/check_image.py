"""Build both images and run them: train in one, serve from the other, and call it over gRPC."""

import argparse
import json
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import urllib.request
from contextlib import closing
from pathlib import Path

from container_engines import ROOT, choose_engine, output

import ranvier

MOST_MEGABYTES = 200
TRAINERS_LIBRARIES = ("onnx", "pyarrow", "scipy", "matplotlib", "pip")
PENGUIN = {
    "island": "Biscoe",
    "bill_length_mm": 48.7,
    "bill_depth_mm": 14.1,
    "flipper_length_mm": 216,
    "body_mass_g": 5100,
    "sex": "female",
    "year": 2008,
}
STARTED = time.monotonic()


def check(holds, claim):
    print(
        f"{time.monotonic() - STARTED:4.0f} s  {'ok' if holds else 'FAILED'}: {claim}", flush=True
    )
    if not holds:
        raise SystemExit(1)


def shared_folder(path):
    """One that the images' user can write to. Its parent keeps other users of the host out."""
    path.mkdir()
    path.chmod(0o777)
    return path


def train(engine, scratch, models):
    image = engine.build("trainer")
    shutil.copy(ROOT / "examples/penguins.csv", models)
    volumes = [f"{models}:/work", f"{shared_folder(scratch / 'tmp')}:/tmp"]
    output(*engine.command(image, ["train", "penguins.csv", "--target", "species"], volumes))
    check((models / "penguins.onnx").exists(), "the trainer's image trains a model")


def check_contents(engine, image):
    def megabytes(image):
        # The few folders that only root may read are the same in both images.
        count = "du --summarize --bytes --one-file-system / 2>/dev/null || true"
        return int(output(*engine.command(image, ["-c", count], program="sh")).split()[0]) / 1e6

    added = megabytes(image) - megabytes(engine.base)
    check(added <= MOST_MEGABYTES, f"the serving image is {added:.0f} MB above its base")
    user = output(*engine.command(image, ["-u"], program="id"))
    look = "find / -xdev -type d,f -writable 2>/dev/null || true"
    writable = output(*engine.command(image, ["-c", look], program="sh"))
    check(user != "0" and not writable, f"it runs as user {user}, who can write no file {writable}")
    find = f"import importlib.util as u; print(*filter(u.find_spec, {TRAINERS_LIBRARIES}))"
    found = output(*engine.command(image, ["-c", find], program="python"))
    check(not found, f"it has none of {', '.join(TRAINERS_LIBRARIES)}")


def free_ports():
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        return one.getsockname()[1], two.getsockname()[1]


def check_serving(engine, image, models):
    ports = free_ports()
    command = engine.command(image, ["--drain-seconds=8"], [f"{models}:/models:ro"], ports)
    health = engine.health_command(image, ports)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as container:
        try:
            pid = server_pid(container)
            try:
                check_calls(ports, engine.workers)
                check(not subprocess.call(health), "its health check passes")
            finally:
                engine.terminate(pid)
            check(
                subprocess.call(health, stderr=subprocess.DEVNULL),
                "after SIGTERM, its health check fails",
            )
            check(predict(ports) == "Gentoo", "it still answers while it drains")
            check(container.wait(60) == 0, "it then exits with status 0")
        finally:
            container.terminate()


def server_pid(container):
    for line in container.stderr:
        if not line.startswith("{"):
            print(line, end="")
        elif "grpc" in (entry := json.loads(line)):
            return entry["pid"]
    raise SystemExit("the server did not start")


def predict(ports):
    with ranvier.Client(f"127.0.0.1:{ports[0]}") as client:
        return client.predict("penguins", PENGUIN)["species"][0]


def check_calls(ports, workers):
    check(predict(ports) == "Gentoo", "it answers over gRPC")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://127.0.0.1:{ports[1]}/metrics") as metrics:
        is_sized = f"ranvier_workers {workers:.1f}" in metrics.read().decode().splitlines()
    check(is_sized, f"it starts a worker for each of its {workers} cores")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server-only", action="store_true", help="leave out the trainer's image")
    server_only = parser.parse_args().server_only
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that it cleans up.
    with tempfile.TemporaryDirectory(prefix="ranvier-image-") as name:
        scratch = Path(name)
        with closing(choose_engine()(scratch)) as engine:
            print(f"{time.monotonic() - STARTED:4.0f} s  building with {type(engine).__name__}")
            image, models = engine.build(), shared_folder(scratch / "models")
            check_contents(engine, image)
            if server_only:
                model = ranvier.train(ROOT / "examples/penguins.csv", target="species")
                model.save(models / "penguins.onnx")
            else:
                train(engine, scratch, models)
            check_serving(engine, image, models)


if __name__ == "__main__":
    main()
