"""The path of every prediction, whatever protocol it came by: route, decode, run, encode, count."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from time import perf_counter
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ranvier_server.faults import code_of
from ranvier_server.running.graph import Arrays
from ranvier_server.running.shadow import Shadows
from ranvier_server.running.version import Version, Work

if TYPE_CHECKING:
    from ranvier_server.observe.tracing import Tracing
    from ranvier_server.repository.repository import Repository

Reply = TypeVar("Reply")

# The bytes of a message that take about a millisecond to decode or encode, by its form. Larger ones
# go to a thread.
SHORT_CELLS, SHORT_ARRAYS = 8_192, 262_144


@dataclass(slots=True)
class Request(Generic[Reply]):
    """A request that has been read only as far as to know where it goes."""

    model: str
    version: str
    decode: Callable[[Version], Work[Reply]]
    size: int
    short_size: int
    # Its own time limit, in seconds, beside the deadline of the call that carries it.
    timeout: float = 0


@dataclass(slots=True)
class Caller:
    # On the clock of `perf_counter`.
    deadline: float | None
    headers: Callable[[], Iterable[tuple[str, Any]]]


class Dispatcher:
    def __init__(self, repository: "Repository", tracing: "Tracing | None") -> None:
        self._repository = repository
        self._tracing = tracing
        self._shadows = Shadows()

    async def answer(self, request: Request[Reply], caller: Caller) -> Reply:
        started = perf_counter()
        # The call holds on to its version, and so ends on it whatever is loaded meanwhile.
        version, shadow = self._repository.model(request.model).route(request.version)
        stats = version.stats
        try:
            if self._tracing or request.timeout:
                reply, outputs = await self._answer_watched(request, version, caller)
            else:
                reply, outputs = await self._answer(request, version, caller.deadline)
        except BaseException as error:
            stats.calls[code_of(error).name] += 1
            stats.failed_seconds += perf_counter() - started
            raise
        stats.calls["OK"] += 1
        stats.latency.add(perf_counter() - started)
        if shadow:
            self._shadows.compare(shadow, request.decode, request.size, version, outputs)
        return reply

    async def _answer_watched(
        self, request: Request[Reply], version: Version, caller: Caller
    ) -> tuple[Reply, Arrays]:
        deadline = caller.deadline
        if request.timeout:
            deadline = min(deadline or float("inf"), perf_counter() + request.timeout)
        async with asyncio.timeout(request.timeout or None):
            if not self._tracing:
                return await self._answer(request, version, deadline)
            with self._tracing.span(version.model, version.number, dict(caller.headers())):
                return await self._answer(request, version, deadline)

    async def _answer(
        self, request: Request[Reply], version: Version, deadline: float | None
    ) -> tuple[Reply, Arrays]:
        batcher, stats = version.batcher, version.stats
        held = batcher.admit(request.size)
        try:
            started = perf_counter()
            if request.size <= request.short_size:
                work = request.decode(version)
            else:
                work = await asyncio.to_thread(request.decode, version)
                # Codes and windows can take far more room than the message did.
                grown = max(sum(array.nbytes for array in work.inputs) - request.size, 0)
                held += grown
                batcher.held_bytes += grown
            stats.decode_seconds += perf_counter() - started
            if work.timeout:
                deadline = started + work.timeout
            outputs = await batcher.run(work.inputs, work.rows, deadline)
            started = perf_counter()
            if outputs[0].size * 16 <= request.short_size:
                reply = work.encode(outputs)
            else:
                reply = await asyncio.to_thread(work.encode, outputs)
            stats.encode_seconds += perf_counter() - started
            return reply, outputs
        finally:
            batcher.held_bytes -= held
