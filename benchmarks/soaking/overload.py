"""Waves at ten times capacity, cancelled calls, and a killed worker."""

import asyncio
import os
import signal
import time
from collections import Counter

import numpy as np

from serving_setup import Server, tiny_models, wire
from soaking.tools import (
    INFER,
    Caller,
    bare_call,
    calling,
    connect,
    levels_off,
    until,
    usage,
    workers,
)

# About 15 ms a call: slow enough that one Python process can offer ten times as many.
SLOW = wire.infer_request("slow", turns=np.int64([tiny_models.SECOND // 60])).SerializeToString()
QUEUE_ROWS = 32
WAVE_SECONDS = 2


async def overload_and_faults(folder, options):
    file = tiny_models.put(folder / "slow.onnx", tiny_models.spinner())
    limits = ("--poll-seconds", 1, "--max-runs", 1, "--max-queue-rows", QUEUE_ROWS)
    with Server(folder, *limits) as server:
        findings = await _waves(server, options.waves)
        findings += await _cancellations(server, options.cancellations)
    file.unlink()
    with Server(folder, "--workers", 2, "--poll-seconds", 1) as server:
        return findings + await _killed_worker(server)


async def _latency(slow):
    """The median of a few calls in turn, in seconds."""
    taken = []
    for _ in range(9):
        started = time.monotonic()
        await slow(SLOW)
        taken.append(time.monotonic() - started)
    return float(np.median(taken))


async def _recovery(slow, normal):
    """Seconds until a call is again answered in its normal time."""
    started = time.monotonic()
    while (began := time.monotonic()) < started + 30:
        if (await slow(SLOW).code()).name == "OK" and time.monotonic() - began < 1.5 * normal:
            break
    return began - started


async def _waves(server, count):
    slow, fast = connect(server).unary_unary(INFER), Caller(bare_call(server, "sorter"), 0.01)
    normal = await _latency(slow)
    outcomes, refusals, recoveries, readings, spent = Counter(), [], [], [], 0.0

    async def offer():
        started = time.monotonic()
        outcomes[code := (await slow(SLOW).code()).name] += 1
        if code == "UNAVAILABLE":
            refusals.append(time.monotonic() - started)

    async with calling(fast):
        for _ in range(count):
            started, offers = time.monotonic(), []
            for index in range(round(WAVE_SECONDS * 10 / normal)):
                await asyncio.sleep(started + index * normal / 10 - time.monotonic())
                offers.append(asyncio.create_task(offer()))
            spent += time.monotonic() - started
            readings.append(usage(server.process.pid))
            recoveries.append(await _recovery(slow, normal))
            await asyncio.gather(*offers)
    refused = f"refused in {np.median(refusals) * 1000:.1f} ms"
    return [
        (
            f"{count} waves at {outcomes.total() / spent * normal:.1f} times capacity",
            f"{outcomes['OK']:,} answered, {outcomes['UNAVAILABLE']:,} {refused}",
            outcomes.keys() == {"OK", "UNAVAILABLE"},
        ),
        levels_off("from the first wave to the last", readings[0], readings[-1]),
        ("normal latency again, at worst", f"after {max(recoveries):.2f} s", max(recoveries) < 1),
        (
            "a fast model meanwhile",
            f"{fast.failures.total()} failed, p99 {fast.milliseconds(99, 0, np.inf):.1f} ms",
            not fast.failures,
        ),
    ]


async def _cancellations(server, count):
    """On the connection that healthy calls use too."""
    channel = connect(server)
    slow, ready = (
        channel.unary_unary(INFER),
        channel.unary_unary(INFER.replace("ModelInfer", "ServerLive")),
    )
    healthy = Caller(lambda: ready(b""), 0.01)
    # grpcio takes in each method's calls in order, so this is refused after those before it arrive.
    unknown = wire.infer_request("no such model").SerializeToString()
    normal, cancelled, readings = await _latency(slow), 0, []
    runs = server.metric("batch_rows_count", model="slow")
    async with calling(healthy):
        while cancelled < count:
            calls = [slow(SLOW) for _ in range(QUEUE_ROWS)]
            await slow(unknown).code()
            cancelled += sum(call.cancel() for call in calls)
            if cancelled > (len(readings) + 1) * count / 10:
                readings.append(usage(server.process.pid))
        recovery = await _recovery(slow, normal)
    runs = server.metric("batch_rows_count", model="slow") - runs
    return [
        (
            f"{cancelled:,} cancellations",
            f"{runs:,.0f} had begun to run, {healthy.failures.total()} healthy calls failed",
            not healthy.failures,
        ),
        levels_off("from a third of them to the end", readings[2], usage(server.process.pid)),
        ("normal latency again", f"after {recovery:.2f} s", recovery < 1),
    ]


async def _killed_worker(server):
    victim, survivor = workers(server)
    callers = {victim: [], survivor: []}
    while min(map(len, callers.values())) < 2:
        descriptors, call = usage(victim)[2], bare_call(server, "sorter")
        await call()
        # The worker that took the new connection has one more descriptor.
        callers[victim if usage(victim)[2] > descriptors else survivor].append(Caller(call, 0.01))
    async with calling(*callers[victim], *callers[survivor]):
        await asyncio.sleep(1)
        killed = time.monotonic()
        os.kill(victim, signal.SIGKILL)
        await until(lambda: len(server.logged("is serving")) == 3)
        replaced = time.monotonic() - killed
        await asyncio.sleep(2)
    lost = {pid: sum(caller.failures.total() for caller in each) for pid, each in callers.items()}
    before, after = (
        max(caller.milliseconds(50, *span) for caller in callers[victim] + callers[survivor])
        for span in ((0, killed), (killed + 0.5, killed + 1))
    )
    return [
        (
            "a killed worker",
            f"{lost[survivor]} lost on the other, {lost[victim]} on it; back in {replaced:.1f} s",
            not lost[survivor],
        ),
        (
            "slowest caller's median, before and within a second",
            f"{before:.2f} and {after:.2f} ms",
            after < 2 * before,
        ),
    ]
