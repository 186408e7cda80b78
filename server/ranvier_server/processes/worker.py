"""One serving process, from loading its models to its last call.

With `--workers`, the supervisor runs this module once for each.
"""

import asyncio
import gc
import json
import logging
import os
import signal
import socket
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from time import monotonic

import uvloop

from ranvier_proto.errors import RanvierError
from ranvier_server.core import Core
from ranvier_server.observe.logs import start_logging
from ranvier_server.processes.link import RETIRE, Link
from ranvier_server.processes.listeners import Listeners, address_of
from ranvier_server.processes.scheduling import patient_threads
from ranvier_server.running.batcher import runs_on_threads
from ranvier_server.security.tls import Certificates
from ranvier_server.settings import Settings
from ranvier_server.transports import open_transports

log = logging.getLogger("ranvier")

_DRAIN_SECONDS = 5


async def serve_alone(path: Path, settings: Settings, listeners: Listeners) -> None:
    core = Core(path, settings)

    async def announce() -> None:
        listeners.announce(settings, core.tokens.required)

    await _work(core, listeners, _catch_signals(), announce)
    _abandon_runs()


def _abandon_runs() -> None:
    """A run that outlasted its grace would keep a normal exit waiting for its thread."""
    if runs_on_threads:
        os._exit(0)


async def _serve_supervised(
    path: Path, settings: Settings, listeners: Listeners, end: socket.socket
) -> None:
    stop = _catch_signals()

    async def respond(question: str, *arguments: object) -> object:
        return await core.respond(question, *arguments)

    link = await Link.open(end, respond)
    link.closed.add_done_callback(lambda _: stop.put_nowait(signal.SIGINT))
    with suppress(ConnectionError):
        try:
            core = Core(path, settings)
            core.supervisor, core.repository.chosen = link, await link.ask("chosen")
            await _work(core, listeners, stop, lambda: link.ask("ready", core.tokens.required))
        except RanvierError as error:
            await link.ask("failed", str(error))
        else:
            await link.ask("leaving", await core.respond("snapshot", False))


def _catch_signals() -> asyncio.Queue[int]:
    caught: asyncio.Queue[int] = asyncio.Queue()
    loop = asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGINT, RETIRE):
        loop.add_signal_handler(number, caught.put_nowait, number)
    return caught


async def _work(
    core: Core,
    listeners: Listeners,
    stop: asyncio.Queue[int],
    announce: Callable[[], Awaitable[object]],
) -> None:
    settings, certificates = core.settings, None
    if settings.tls_cert and settings.tls_key:
        certificates = Certificates(settings.tls_cert, settings.tls_key, settings.tls_client_ca)
    await core.repository.open()
    with patient_threads():
        transports = open_transports(core, listeners, certificates)
        for transport in transports:
            await transport.start()
    # Python's default of 5 ms would let one large request, decoded on a thread, stall the rest.
    sys.setswitchinterval(0.0005)
    gc.freeze()
    # The objects of a few dozen calls under way would pass the default of 700 again and again.
    gc.set_threshold(5000)
    watchers = [asyncio.create_task(core.repository.watch())]
    if settings.token_file:
        watchers.append(asyncio.create_task(_follow(core.tokens.reload, settings.poll_seconds)))
    if certificates:
        watchers.append(asyncio.create_task(_follow(certificates.reload, settings.poll_seconds)))
    try:
        await announce()
        await _drain(core, await stop.get(), stop, listeners.is_loopback)
    finally:
        core.closing.set()
        for watcher in watchers:
            watcher.cancel()
        deadline = monotonic() + settings.grace_seconds
        for transport in transports:
            await transport.stop(max(deadline - monotonic(), 0))
        if core.tracing:
            core.tracing.close()


async def _drain(core: Core, cause: int, stop: asyncio.Queue[int], is_loopback: bool) -> None:
    """Go on answering while load balancers learn that this server is not ready."""
    if cause == RETIRE:
        return
    core.draining.set()
    seconds = core.settings.drain_seconds
    if seconds is None:
        seconds = 0 if is_loopback else _DRAIN_SECONDS
    log.info("stopping: not ready from now on")
    if cause == signal.SIGTERM:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while await stop.get() != signal.SIGINT:
                    pass


async def _follow(reload: Callable[[], None], poll_seconds: float) -> None:
    problem = ""
    while poll_seconds:
        await asyncio.sleep(poll_seconds)
        try:
            await asyncio.to_thread(reload)
            problem = ""
        except RanvierError as error:
            if str(error) != problem:
                log.warning(problem := str(error))


def _main() -> None:
    order = json.loads(sys.argv[1])
    settings = Settings(**order["settings"])
    start_logging(settings.log_format)
    end, grpc, http = (socket.socket(fileno=number) for number in order["descriptors"])
    listeners = Listeners(grpc, http, address_of(grpc))
    uvloop.run(_serve_supervised(Path(order["path"]), settings, listeners, end))
    _abandon_runs()


if __name__ == "__main__":
    _main()
