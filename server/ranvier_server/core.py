"""What every service of one worker shares."""

import asyncio
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from grpc import StatusCode

from ranvier_proto.errors import RanvierError
from ranvier_proto.status import CODES_BY_NUMBER, CallError
from ranvier_server.faults import code_of, errors_sent
from ranvier_server.observe.stats import Snapshot
from ranvier_server.repository.repository import Repository
from ranvier_server.running.dispatcher import Dispatcher
from ranvier_server.security.tokens import Tokens
from ranvier_server.settings import MEBIBYTE, Settings

if TYPE_CHECKING:
    from ranvier_server.observe.tracing import Tracing
    from ranvier_server.processes.link import Link

# How many requests of the largest size may be arriving at once.
_ARRIVING_MESSAGES = 4


class Core:
    def __init__(self, path: Path, settings: Settings) -> None:
        self.settings = settings
        self.tokens = Tokens(settings.token_file)
        self.tracing = _start_tracing() if settings.trace else None
        self.repository = Repository(path, settings)
        self.dispatcher = Dispatcher(self.repository, self.tracing)
        # Set if there are several workers.
        self.supervisor: Link | None = None
        # A message up to this size is parsed whatever it holds: a row takes two bytes or more.
        self.unchecked_bytes = max(MEBIBYTE, 2 * settings.max_rows)
        # Of large requests that are still being received or checked, and so in no model's queue.
        self.arriving_bytes = 0
        # First readiness falls, while calls are still taken; then the ports close and streams end.
        self.draining = asyncio.Event()
        self.closing = asyncio.Event()

    def is_ready(self) -> bool:
        has_model = any(model.versions for model in self.repository.models.values())
        return not self.draining.is_set() and (has_model or self.settings.allow_load)

    def add_arriving(self, size: int) -> None:
        """Whether or not this raises, take `size` off `arriving_bytes` afterwards."""
        self.arriving_bytes += size
        if self.arriving_bytes > _ARRIVING_MESSAGES * self.settings.max_message_mib * MEBIBYTE:
            raise CallError(StatusCode.UNAVAILABLE, "too many large requests are arriving at once")

    async def ask_all(self, question: str, *arguments: Any) -> Any:
        """`respond`, but on every worker, with their answers combined."""
        return await (self.supervisor.ask if self.supervisor else self.respond)(
            question, *arguments
        )

    async def respond(self, question: str, *arguments: Any) -> Any:
        if question == "snapshot":
            return await self._snapshot(*arguments)
        try:
            await self.repository.choose(*arguments)
        except (RanvierError, OSError) as error:
            return {"code": code_of(error).value[0], "message": str(error)}
        return {}

    async def choose(self, name: str, load: bool) -> None:
        if not self.settings.allow_load:
            raise CallError(
                StatusCode.PERMISSION_DENIED,
                "loading and unloading are off; start the server with --allow-load",
            )
        if failure := await self.ask_all("choose", name, load):
            raise CallError(CODES_BY_NUMBER[failure["code"]], failure["message"])

    async def _snapshot(self, with_drift: bool) -> Snapshot:
        states: Snapshot = {}
        for model in list(self.repository.models.values()):
            for state in model.states():
                if not state.ready and not state.reason:
                    continue
                entry = states[f"{model.name}/{state.version}"] = {
                    "model_ready": int(state.ready),
                    "model_problem": int(bool(state.reason) and not model.is_unloaded),
                    "labels": dict.fromkeys(state.labels, 1),
                }
                if version := model.versions.get(state.version):
                    entry["queue_rows"] = version.batcher.waiting_rows
                    entry["queue_bytes"] = version.batcher.held_bytes
                    if with_drift and version.drift:
                        entry["drift"] = {version.sha256: version.drift.snapshot()}
                        await asyncio.sleep(0)
        counters = {
            "versions": {key: stats.snapshot() for key, stats in self.repository.stats.items()},
            "errors": dict(errors_sent),
            "cpu_seconds": time.process_time(),
        }
        return {"workers": 1, "counters": counters, "states": states}


def _start_tracing() -> "Tracing":
    try:
        from ranvier_server.observe.tracing import Tracing
    except ImportError as error:
        raise RanvierError("--trace needs OpenTelemetry: install Ranvier's extra `otel`") from error
    return Tracing()
