"""Building and running images with Docker, or with buildah where there is no engine."""

import json
import os
import shutil
import signal
import ssl
import subprocess
from pathlib import Path

from ranvier_proto.cores import serving_workers

ROOT = Path(__file__).resolve().parent.parent


def output(*command, **options):
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options)
    return done.stdout.strip()


def flags(name, values):
    return [part for value in values for part in (name, str(value))]


class Docker:
    """Containers have a read-only file system, no capabilities and a CPU quota."""

    base = "docker.io/library/python:3.11-slim"
    workers = 2

    def __init__(self, scratch):
        self._name = scratch.name.replace("_", "x")
        self._images = []

    def build(self, target=None):
        image = f"{self._name}:{target or 'default'}"
        options = ["--tag", image, "--build-arg", f"BASE={self.base}"]
        chosen = ["--target", target] if target else []
        output("docker", "build", "--quiet", *options, *chosen, ROOT)
        self._images.append(image)
        return image

    def command(self, image, arguments=(), volumes=(), ports=None, program=None):
        """Runs the image's entry point, or `program`. `ports` are for gRPC and HTTP."""
        options = [
            "--rm",
            "--read-only",
            "--cap-drop=ALL",
            "--cpus=1.5",
            *flags("--volume", volumes),
        ]
        if ports:
            published = (f"127.0.0.1:{ports[0]}:8001", f"127.0.0.1:{ports[1]}:8000")
            options += ["--name", self._name, *flags("--publish", published)]
        entry = ["--entrypoint", program] if program else []
        return ["docker", "run", *options, *entry, image, *arguments]

    def health_command(self, image, ports):
        check = json.loads(output("docker", "inspect", image))[0]["Config"]["Healthcheck"]
        return ["docker", "exec", self._name, *check["Test"][1:]]

    def terminate(self, pid):
        output("docker", "kill", "--signal=TERM", self._name)

    def close(self):
        subprocess.run(["docker", "rm", "--force", self._name], capture_output=True)
        subprocess.run(["docker", "rmi", *self._images], capture_output=True)


class Buildah:
    """Needs root and Debian's debootstrap, and no registry.

    A chroot shares the host's network, so the server is put on loopback, and the host's CPU quota.
    The image's folders that anyone may write are made read-only.
    """

    base = "localhost/base"

    def __init__(self, scratch):
        storage = ["--root", scratch / "storage", "--runroot", scratch / "run"]
        self._buildah = ["buildah", *storage, "--storage-driver=vfs"]
        self._containers = {}
        os.environ["BUILDAH_ISOLATION"] = "chroot"
        self._empty = scratch / "empty"
        self._empty.mkdir()
        self.workers = serving_workers()
        self._make_base()

    def _make_base(self):
        container = output(*self._buildah, "from", "scratch")
        files = Path(output(*self._buildah, "mount", container))
        packages = "--include=python3,python3-venv,ca-certificates"
        # Its mounts of /proc and /sys must not outlive it, or cleaning up would walk into them.
        output(
            "unshare", "--mount", "debootstrap", "--variant=minbase", packages, "bookworm", files
        )
        shutil.rmtree(files / "var/cache/apt/archives")
        files.chmod(0o755)
        # So that pip trusts whatever the host does, such as a company's package proxy.
        authorities = "/etc/ssl/certs/ca-certificates.crt"
        shutil.copy(ssl.get_default_verify_paths().cafile or authorities, f"{files}{authorities}")
        variables = [f"PIP_CERT={authorities}", "PATH=/usr/local/bin:/usr/sbin:/usr/bin"]
        output(*self._buildah, "config", *flags("--env", variables), container)
        output(*self._buildah, "commit", "--quiet", "--rm", "--format=docker", container, self.base)

    def build(self, target=None):
        image = f"localhost/{target or 'default'}"
        options = ["--format=docker", "--tag", image, "--build-arg", f"BASE={self.base}"]
        chosen = ["--target", target] if target else []
        output(*self._buildah, "build", "--quiet", *options, *chosen, ROOT)
        return image

    def _config(self, image):
        return json.loads(output(*self._buildah, "inspect", "--type=image", image))["Docker"][
            "config"
        ]

    def command(self, image, arguments=(), volumes=(), ports=None, program=None):
        if image not in self._containers:
            self._containers[image] = output(*self._buildah, "from", "--pull-never", image)
        taken = {volume.split(":")[1] for volume in volumes}
        confined = [f"{self._empty}:{at}:ro" for at in {"/tmp", "/var/tmp", "/run/lock"} - taken]
        options = flags("--volume", [*confined, *volumes])
        if ports:
            settings = ("HOST=127.0.0.1", f"PORT={ports[0]}", f"HTTP_PORT={ports[1]}")
            options += flags("--env", [f"RANVIER_SERVE_{setting}" for setting in settings])
        entry = [program] if program else self._config(image)["Entrypoint"]
        return [*self._buildah, "run", *options, self._containers[image], "--", *entry, *arguments]

    def health_command(self, image, ports):
        _, program, *arguments = self._config(image)["Healthcheck"]["Test"]
        return self.command(image, arguments, ports=ports, program=program)

    def terminate(self, pid):
        """`pid` is the server's own, which in a chroot is also the host's number for it."""
        os.kill(pid, signal.SIGTERM)

    def close(self):
        output(*self._buildah, "rm", "--all")


def choose_engine():
    if (
        shutil.which("docker")
        and not subprocess.run(["docker", "info"], capture_output=True).returncode
    ):
        return Docker
    if not (shutil.which("buildah") and shutil.which("debootstrap") and os.geteuid() == 0):
        raise SystemExit("start Docker, or run `.ci/install-deploy --image` and then this as root")
    return Buildah
