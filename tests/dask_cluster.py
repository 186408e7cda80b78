"""A real Dask scheduler and its worker processes, on free loopback ports and with no dashboard."""

import json
import os
import subprocess
import sys

from distributed import Client

from serving import eventually


class DaskCluster:
    def __init__(self, folder, workers=2, options=(), env=None):
        self._folder, self._options = folder, options
        self._env = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(folder)} | (env or {})
        self._file, self._processes = folder / "scheduler.json", []
        self.workers = []
        try:
            self.scheduler = self._start("scheduler", "--port", "0")
            for _ in range(workers):
                self.add_worker()
            self.address = eventually(self._read_address)
            self.client = Client(self.address, set_as_default=False)
            self.client.wait_for_workers(workers, timeout=60)
        except BaseException:
            self._kill()
            raise

    def _read_address(self):
        text = self._file.read_text() if self._file.exists() else ""
        return text.endswith("}") and json.loads(text)["address"]

    def _start(self, role, *options):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *options, *self._options]
        command += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        with (self._folder / f"{role}-{len(self._processes)}.log").open("w") as log:
            process = subprocess.Popen(
                [*command, "--scheduler-file", self._file], env=self._env, stderr=log
            )
        self._processes.append(process)
        return process

    def add_worker(self):
        self.workers.append(self._start("worker", "--nthreads", "1", "--no-nanny"))

    def kill_worker(self, pid):
        worker = next(each for each in self.workers if each.pid == pid)
        worker.kill()
        worker.wait()
        self.workers.remove(worker)

    def _kill(self):
        for process in self._processes:
            process.kill()
            process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.client.close()
        self._kill()
