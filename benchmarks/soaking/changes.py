"""Version swaps, then a rolling restart of the workers, under load."""

import asyncio
import shutil
import signal
import time
from collections import Counter

from ranvier.client import AsyncClient
from serving_setup import Server, tiny_models
from soaking.tools import ROW, Caller, bare_call, calling, levels_off, until, usage, workers

QUIET_SECONDS = 4


async def swaps_and_restart(folder, options):
    content, home = (folder / "pricer.onnx").read_bytes(), folder / "swapped"
    tiny_models.put(home / "1" / "model.onnx", content)
    with Server(folder, "--workers", 2, "--poll-seconds", 0.1) as server:
        client = AsyncClient(server.grpc)
        other = Caller(bare_call(server, "sorter"))
        bare = [other, *(Caller(bare_call(server, "swapped"), pause=0.01) for _ in range(4))]
        ours = Caller(lambda: client.predict("swapped", ROW), pause=0.01)

        def failures():
            return sum((caller.failures for caller in bare), Counter())

        async with calling(ours, *bare):
            await asyncio.sleep(1)
            quiet = time.monotonic()
            await asyncio.sleep(QUIET_SECONDS)
            swapping, readings = time.monotonic(), []
            for version in range(2, options.swaps + 2):
                pause = asyncio.create_task(asyncio.sleep(options.swap_seconds))
                tiny_models.put(home / str(version) / "model.onnx", content)
                line = f"swapped version {version} is stable"
                await until(
                    lambda line=line: [m["message"] for m in server.logs[-9:]].count(line) == 2
                )
                shutil.rmtree(home / str(version - 1))
                await pause
                readings.append(usage(*workers(server)))
            restarting = time.monotonic()
            failed_in_swaps = failures() + ours.failures
            calls_in_swaps = sum(len(caller.timings) for caller in (ours, *bare))
            server.process.send_signal(signal.SIGHUP)
            await until(lambda: server.logged("every worker has been restarted"))
            await asyncio.sleep(0.5)
        ended = time.monotonic()
        bare_calls = sum(began > restarting for caller in bare for began, _ in caller.timings)
        await client.close()
    shutil.rmtree(home)
    before, during, restart = (
        other.milliseconds(99, *span)
        for span in ((quiet, swapping), (swapping, restarting), (restarting, ended))
    )
    return [
        (
            f"{options.swaps} version swaps in {restarting - swapping:.0f} s, on 2 workers",
            f"{failed_in_swaps.total()} of {calls_in_swaps:,} calls failed",
            not failed_in_swaps,
        ),
        levels_off("from a third of them to the end", readings[len(readings) // 3], readings[-1]),
        (
            "another model's p99, before and during",
            f"{before:.2f} and {during:.2f} ms",
            during <= 2 * before,
        ),
        ("rolling restart, `AsyncClient`", f"{ours.failures.total()} failed", not ours.failures),
        (
            "the same, clients without retries",
            f"{failures().total()} of {bare_calls:,} failed {dict(failures()) or ''}",
            not failures(),
        ),
        ("another model's p99 during it", f"{restart:.2f} ms", restart <= 2 * before),
    ]
