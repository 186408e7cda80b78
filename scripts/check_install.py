"""Install Ranvier as users do, from a wheel and from git, and use it from a foreign folder."""

import json
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
UV = Path(sys.executable).with_name("uv")
CALL = """
import sys, ranvier
row = dict(island="Biscoe", bill_length_mm=48.7, bill_depth_mm=14.1, flipper_length_mm=216,
           body_mass_g=5100, sex="female", year=2008)
print(ranvier.Client(sys.argv[1]).predict("penguins", [row])["species"][0])
"""


def run(*command, cwd=None):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def from_wheel(environment):
    run(UV, "build", "--quiet", "--wheel", "--out-dir", environment / "dist", ROOT)
    run(UV, "pip", "install", "--quiet", "--python", environment, *environment.glob("dist/*.whl"))


def from_git(environment):
    run(environment / "bin/pip", "install", "--quiet", "--no-compile", f"git+file://{ROOT}")


def check(install):
    with tempfile.TemporaryDirectory() as scratch:
        environment, folder = Path(scratch, "environment"), Path(scratch, "project")
        run(sys.executable, "-m", "venv", environment)
        install(environment)
        folder.mkdir()
        shutil.copy(ROOT / "examples/penguins.csv", folder)
        for name in ("server", "trainer", "proto", "exporter"):
            (folder / f"{name}.py").write_text(
                "raise SystemExit('the user\\'s module was imported')"
            )
        ranvier, python = environment / "bin/ranvier", environment / "bin/python"
        run(ranvier, "train", "penguins.csv", "--target", "species", cwd=folder)
        lines = run(python, "-m", "ranvier", "predict", "penguins.onnx", "penguins.csv", cwd=folder)
        assert len(lines.splitlines()) == 345
        serve = [
            ranvier,
            "serve",
            "penguins.onnx",
            "--port=0",
            "--http-port=0",
            "--log-format=json",
        ]
        with subprocess.Popen(serve, cwd=folder, stderr=subprocess.PIPE) as server:
            try:
                address = next(
                    line["grpc"] for line in map(json.loads, server.stderr) if "grpc" in line
                )
                assert run(python, "-c", CALL, address, cwd=folder) == "Gentoo\n"
            finally:
                server.terminate()
    print(f"{install.__name__}: trained, predicted and served")


if __name__ == "__main__":
    with ThreadPoolExecutor() as pool:
        list(pool.map(check, (from_wheel, from_git)))
