"""What the chart relies on, shown with three real replicas behind deploy/haproxy.cfg."""

import socket
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import grpc
import pytest

from ranvier.client import Client
from serving import ROOT, Server, eventually
from tiny_models import ROW, put
from wire import rows_request, stubs

# As in the chart, connections age within the drain. The wait keeps most calls in flight at any
# moment, and the load light.
OPTIONS = ("--max-connection-seconds", 0.3, "--drain-seconds", 1.2, "--max-wait-ms", 20)
BARE_CALLERS, MERGED_CALLERS = 6, 8


def port_of(address):
    return address.rsplit(":", 1)[1]


class Fleet:
    def __init__(self, haproxy, models, folder, cleanup):
        self._models, self._socket = models, folder / "stats"
        with ThreadPoolExecutor() as pool:
            self.replicas = list(pool.map(lambda _: Server(models, *OPTIONS), range(3)))
        cleanup.callback(
            lambda: [replica.process.kill() or replica.stop() for replica in self.replicas]
        )
        listener = cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.address = f"127.0.0.1:{listener.getsockname()[1]}"
        variables = {"LISTEN": f"fd@{listener.fileno()}", "CHECK_INTERVAL": "100ms"}
        for number, replica in enumerate(self.replicas, 1):
            variables |= {f"GRPC_{number}": replica.grpc, f"HTTP_{number}": port_of(replica.http)}
        stats = put(folder / "stats.cfg", "global\n  stats socket unix@stats\n")
        command = [haproxy, "-q", "-db", "-f", ROOT / "deploy/haproxy.cfg", "-f", stats]
        proxy = subprocess.Popen(command, env=variables, cwd=folder, pass_fds=[listener.fileno()])
        cleanup.callback(lambda: proxy.kill() or proxy.wait())
        eventually(self._socket.exists)

    def is_in_use(self, index):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(self._socket))
            connection.sendall(b"show stat\n")
            rows = [line.split(",") for line in connection.makefile()]
        return next(row[17] for row in rows if row[1] == f"replica{index + 1}").startswith("UP")

    def start_again(self, index):
        old = self.replicas[index]
        ports = "--port", port_of(old.grpc), "--http-port", port_of(old.http)
        self.replicas[index] = Server(self._models, *OPTIONS, *ports)
        eventually(lambda: self.is_in_use(index))

    def answered(self):
        return [replica.metric("calls_total", code="OK") for replica in self.replicas]


@pytest.fixture
def fleet(tool, models, tmp_path_factory):
    with ExitStack() as cleanup:
        yield Fleet(tool("haproxy"), models, tmp_path_factory.mktemp("proxy"), cleanup)


@contextmanager
def load(address):
    """Long-lived callers, each with one call in flight. Gives the failures of each that had any.

    Bare callers have a connection each and no retries. Any failure of `Client`'s is raised.
    """
    done, failures, give_up = threading.Event(), Counter(), time.monotonic() + 120

    def turns():
        return iter(lambda: done.is_set() or time.monotonic() > give_up, True)

    def bare(number):
        api, request = stubs(address), rows_request("pricer", ROW)
        for _ in turns():
            try:
                reply = api.Predict(request, timeout=30, wait_for_ready=True)
                assert reply.rows[0]["price"] == 102
            except grpc.RpcError:
                failures[number] += 1
                # For some milliseconds, grpcio would put further calls on the dead connection.
                api.channel.close()
                api = stubs(address)
        api.channel.close()

    def merged(size):
        for _ in turns():
            assert client.predict("pricer", ROW | {"size": size})["price"] == 100 + size

    with Client(address) as client, ThreadPoolExecutor(BARE_CALLERS + MERGED_CALLERS) as pool:
        callers = [pool.submit(bare, number) for number in range(BARE_CALLERS)]
        callers += [pool.submit(merged, size) for size in range(MERGED_CALLERS)]
        try:
            yield failures
        finally:
            done.set()
        for caller in callers:
            caller.result()


def test_a_rolling_restart_loses_no_call_even_without_retries(fleet):
    with load(fleet.address) as failures:
        for index in range(3):
            eventually(lambda: min(fleet.answered()) > 10)
            assert fleet.replicas[index].stop() == 0
            fleet.start_again(index)
        eventually(lambda: min(fleet.answered()) > 10)
    assert not failures


def test_a_killed_replica_loses_only_its_calls_in_flight_and_age_fills_its_successor(fleet):
    with load(fleet.address) as failures:
        victim = fleet.replicas[2]
        eventually(lambda: min(fleet.answered()) > 10 and victim.metric("queue_rows") >= 2)
        victim.process.kill()
        victim.stop()
        # By now every caller is settled on another replica, and only age can move it.
        eventually(lambda: not fleet.is_in_use(2))
        fleet.start_again(2)
        before = fleet.answered()
        eventually(lambda: sum(fleet.answered()) > sum(before) + 600)
        since = [now - then for now, then in zip(fleet.answered(), before, strict=True)]
    assert max(failures.values(), default=0) <= 1
    assert since[2] / sum(since) > 0.15
