"""Write the Python modules for every .proto file under proto/. Run by `make proto`."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent / "proto"
PRIVATE_POOL = ROOT / "ranvier_proto" / "inference" / "inference_pb2.py"


def main() -> None:
    sources = sorted(str(path.relative_to(ROOT)) for path in ROOT.rglob("*.proto"))
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I.", "--python_out=.", "--pyi_out=."]
    subprocess.run([*protoc, *sources], cwd=ROOT, check=True)
    # protoc has no option for this. ranvier_proto/inference/__init__.py says why it is needed.
    before, after = PRIVATE_POOL.read_text().split("_descriptor_pool.Default()")
    PRIVATE_POOL.write_text(f"{before}_descriptor_pool.DescriptorPool(){after}")


if __name__ == "__main__":
    main()
