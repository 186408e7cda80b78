"""Bare connections, steady callers, and readings from /proc."""

import asyncio
import re
import time
from collections import Counter
from contextlib import asynccontextmanager
from pathlib import Path

import grpc
import numpy as np

from serving_setup import table, wire

NUMBERS = 5
PREDICT = "/ranvier.v1.PredictionService/Predict"
INFER = "/inference.GRPCInferenceService/ModelInfer"
ROW = {name: cells.tolist()[0] for name, cells in table(1, NUMBERS).items()}


def connect(server):
    """A connection of its own, which retries nothing that reached the server."""
    return grpc.aio.insecure_channel(server.grpc, [("grpc.use_local_subchannel_pool", 1)])


def bare_call(server, model):
    method = connect(server).unary_unary(PREDICT)
    message = wire.rows_request(model, ROW).SerializeToString()
    return lambda: method(message, timeout=30)


class Caller:
    """Calls again and again, keeping when each call began and how long it took."""

    def __init__(self, call, pause=0.002):
        self.call, self.pause = call, pause
        self.timings, self.failures = [], Counter()

    async def run(self):
        while True:
            started = time.monotonic()
            try:
                await self.call()
                self.timings.append((started, time.monotonic() - started))
            except Exception as error:
                code = getattr(error, "code", None)
                self.failures[getattr(code() if callable(code) else code, "name", repr(error))] += 1
            await asyncio.sleep(self.pause)

    def milliseconds(self, percentile, start, end):
        taken = [seconds for began, seconds in self.timings if start <= began < end]
        return float(np.percentile(taken, percentile)) * 1000


@asynccontextmanager
async def calling(*callers):
    tasks = [asyncio.create_task(caller.run()) for caller in callers]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


async def until(check):
    async with asyncio.timeout(60):
        while not check():
            await asyncio.sleep(0.01)


def workers(server):
    started = [line["worker"] for line in server.logged("is serving")]
    return [pid for pid in started if Path(f"/proc/{pid}").exists()] or [server.process.pid]


def usage(*pids):
    """Resident MB, threads and descriptors, summed."""
    total = np.zeros(3, int)
    for pid in pids:
        status = Path(f"/proc/{pid}/status").read_text()
        kilobytes, threads = (
            re.search(rf"{key}:\s+(\d+)", status)[1] for key in ("VmRSS", "Threads")
        )
        total += int(kilobytes) // 1000, int(threads), len(list(Path(f"/proc/{pid}/fd").iterdir()))
    return total


def levels_off(subject, early, late):
    readings = zip(("MB", "threads", "descriptors"), early, late, strict=True)
    text = ", ".join(f"{before} to {after} {unit}" for unit, before, after in readings)
    return subject, text, bool((late <= early * 1.1 + 8).all())
