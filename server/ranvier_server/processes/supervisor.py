"""Keeps `--workers` processes running on the same ports, and speaks for all of them together."""

import asyncio
import dataclasses
import json
import logging
import signal
import socket
import sys
from collections.abc import Coroutine
from contextlib import suppress
from functools import partial, reduce
from pathlib import Path
from typing import Any

from ranvier_proto.errors import RanvierError
from ranvier_server.observe.stats import Snapshot, add_up
from ranvier_server.processes.link import RETIRE, Link
from ranvier_server.processes.listeners import Listeners
from ranvier_server.settings import Settings

log = logging.getLogger("ranvier")

_NOT_FOUND = 5  # As gRPC numbers it; the supervisor stays small by not importing grpc.
_SNAPSHOT_SECONDS = 3
_MAX_BACKOFF_SECONDS = 30


@dataclasses.dataclass(eq=False)
class _Worker:
    process: asyncio.subprocess.Process
    # Whether tokens are required, once it serves; or why it could not start.
    started: asyncio.Future[bool]
    link: Link = dataclasses.field(init=False)
    is_leaving: bool = False
    # As last reported. They still count after it has gone, since counters must never fall.
    counters: Snapshot = dataclasses.field(default_factory=dict)

    @property
    def is_serving(self) -> bool:
        return self.started.done() and not self.started.exception()

    def signal(self, number: int) -> None:
        self.is_leaving = True
        with suppress(ProcessLookupError):
            self.process.send_signal(number)


class Supervisor:
    def __init__(self, path: Path, settings: Settings, listeners: Listeners) -> None:
        self._path, self._settings, self._listeners = path, settings, listeners
        self._workers: list[_Worker] = []
        self._departed: Snapshot = {"versions": {}, "errors": {}, "cpu_seconds": 0}
        self._chosen: dict[str, bool] = {}
        self._watching: set[asyncio.Task[Any]] = set()
        self._starting: set[asyncio.Task[Any]] = set()
        # Held while a worker starts, so that it misses no load or unload.
        self._changing = asyncio.Lock()

    async def run(self) -> None:
        signals: asyncio.Queue[int] = asyncio.Queue()
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, signals.put_nowait, number)
        cause: int = signal.SIGINT
        try:
            workers = [await self._spawn() for _ in range(self._settings.workers)]
            needs_token = await asyncio.gather(*(worker.started for worker in workers))
            self._listeners.announce(self._settings, needs_token[0])
            while (cause := await signals.get()) == signal.SIGHUP:
                _keep(self._starting, self._restart_in_turn())
        finally:
            for task in self._starting:
                task.cancel()
            for worker in self._workers:
                # One that is still importing would answer SIGINT with a traceback.
                worker.signal(cause if worker.is_serving else signal.SIGTERM)
            await asyncio.gather(*self._watching)

    async def _spawn(self) -> _Worker:
        ours, theirs = socket.socketpair()
        with theirs:
            descriptors = [
                theirs.fileno(),
                self._listeners.grpc.fileno(),
                self._listeners.http.fileno(),
            ]
            settings = dataclasses.asdict(self._settings)
            order = {"path": str(self._path), "settings": settings, "descriptors": descriptors}
            # -P keeps the working folder's own modules off the path.
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "ranvier_server.processes.worker", json.dumps(order)),
                pass_fds=descriptors,
                start_new_session=True,  # A terminal's Ctrl-C reaches it through us, once.
            )
        worker = _Worker(process, asyncio.get_running_loop().create_future())
        worker.link = await Link.open(ours, partial(self._respond, worker))
        self._workers.append(worker)
        _keep(self._watching, self._watch(worker))
        return worker

    async def _watch(self, worker: _Worker) -> None:
        status = await worker.process.wait()
        self._workers.remove(worker)
        self._departed = add_up(self._departed, worker.counters)
        if not worker.started.done():
            worker.started.set_exception(RanvierError(f"a worker ended with status {status}"))
        if worker.is_serving and not worker.is_leaving:
            pid = worker.process.pid
            log.error(f"worker {pid} ended with status {status}", extra={"worker": pid})
            self._departed = add_up(self._departed, {"worker_deaths": 1})
            _keep(self._starting, self._replace())

    async def _start_one(self) -> bool:
        worker = await self._spawn()
        try:
            await asyncio.shield(worker.started)
        except RanvierError as error:
            log.error(f"a new worker cannot start: {error}")
        return worker.is_serving

    async def _replace(self) -> None:
        pause = 0.5
        while True:
            async with self._changing:
                if await self._start_one():
                    return
            await asyncio.sleep(pause := min(pause * 2, _MAX_BACKOFF_SECONDS))

    async def _restart_in_turn(self) -> None:
        """Each worker leaves only once its successor serves."""
        async with self._changing:
            for old in [worker for worker in self._workers if not worker.is_leaving]:
                if old in self._workers and not await self._start_one():
                    return
                if old in self._workers:
                    old.signal(RETIRE)
                    await old.process.wait()
        log.info("every worker has been restarted")

    async def _respond(self, worker: _Worker, question: str, *arguments: Any) -> Any:
        match question:
            case "snapshot":
                return await self._snapshot(*arguments)
            case "choose":
                return await self._choose(*arguments)
            case "chosen":
                return self._chosen
            case "ready":
                pid = worker.process.pid
                log.info(f"worker {pid} is serving", extra={"worker": pid})
                worker.started.set_result(*arguments)
            case "failed":
                worker.started.set_exception(RanvierError(*arguments))
            case "leaving":
                worker.counters = arguments[0]["counters"]
        return None

    async def _choose(self, name: str, load: bool) -> Any:
        async with self._changing:
            asked = (worker.link.ask("choose", name, load) for worker in self._serving())
            answers = await asyncio.gather(*asked, return_exceptions=True)
            failure = next((each for each in answers if each and isinstance(each, dict)), {})
            if failure.get("code") != _NOT_FOUND:
                self._chosen[name] = load
            return failure

    async def _snapshot(self, with_drift: bool) -> Snapshot:
        async def ask(worker: _Worker) -> Snapshot:
            with suppress(ConnectionError, TimeoutError):
                async with asyncio.timeout(_SNAPSHOT_SECONDS):
                    snapshot: Snapshot = await worker.link.ask("snapshot", with_drift)
                    worker.counters = snapshot.pop("counters")
                    return snapshot
            return {}

        total: Snapshot = reduce(add_up, await asyncio.gather(*map(ask, self._serving())), {})
        reported = [worker.counters for worker in self._workers]
        counters: Snapshot = reduce(add_up, reported, {"versions": {}})
        departed = self._departed["versions"]
        for key in departed.keys() - counters["versions"].keys():
            del departed[key]
        return {"workers": 0, "states": {}} | total | {"counters": add_up(counters, self._departed)}

    def _serving(self) -> list[_Worker]:
        return [worker for worker in self._workers if worker.is_serving]


def _keep(tasks: set[asyncio.Task[Any]], work: Coroutine[Any, Any, None]) -> None:
    task = asyncio.create_task(work)
    tasks.add(task)
    task.add_done_callback(tasks.discard)
