"""Write the Python modules for every .proto file under proto/. Run by `make proto`."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent / "proto"


def main() -> None:
    sources = sorted(str(path.relative_to(ROOT)) for path in ROOT.rglob("*.proto"))
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I.", "--python_out=.", "--pyi_out=."]
    subprocess.run([*protoc, *sources], cwd=ROOT, check=True)


if __name__ == "__main__":
    main()
