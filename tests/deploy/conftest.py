import os
import shutil
import subprocess

import pytest

from serving import ROOT, need, program
from tiny_models import pricer, put


@pytest.fixture(scope="session")
def tool():
    """The path of a program that .ci/install-deploy provides."""
    path = os.pathsep.join([str(ROOT / ".envs/deploy/bin"), os.environ["PATH"], "/usr/sbin"])
    return lambda name: need(shutil.which(name, path=path), name)


@pytest.fixture(scope="session")
def run(tool):
    """Such a program's output. A failure raises an AssertionError with what it said."""

    def run(name, *arguments, **options):
        command = [tool(name), *arguments]
        done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    return put(tmp_path_factory.mktemp("models") / "pricer.onnx", pricer()).parent


@pytest.fixture(scope="session")
def tls_secret(tmp_path_factory):
    """Like a mounted TLS secret. The certificate is for loopback, and is its own authority."""
    folder = tmp_path_factory.mktemp("tls")
    options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test"
    files = "-addext subjectAltName=IP:127.0.0.1 -out tls.crt -keyout tls.key"
    command = [program("openssl"), *options.split(), *files.split()]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    shutil.copy(folder / "tls.crt", folder / "ca.crt")
    return folder
