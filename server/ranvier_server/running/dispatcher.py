"""The path of every prediction, whatever protocol it came by: route, decode, run, encode, count."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from math import inf
from time import perf_counter
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

from ranvier_server.faults import code_of
from ranvier_server.running.explaining import Explanations
from ranvier_server.running.shadow import Shadows
from ranvier_server.running.version import Version, Work

if TYPE_CHECKING:
    from ranvier_server.observe.tracing import Tracing
    from ranvier_server.repository.repository import Repository

Reply = TypeVar("Reply")

# The bytes of a message that take about a millisecond to decode or encode, by its form. Larger ones
# go to a thread.
SHORT_CELLS, SHORT_ARRAYS = 8_192, 262_144
# The event loop counts in whole milliseconds, so a timer can fire a little early.
_TIMER_SLACK = 0.002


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


class Caller(Protocol):
    """The part of a `grpc.aio` context that is used, and that every other transport must offer."""

    def time_remaining(self) -> float | None: ...

    def invocation_metadata(self) -> Iterable[tuple[str, Any]]: ...


class Dispatcher:
    def __init__(self, repository: "Repository", tracing: "Tracing | None") -> None:
        self._repository = repository
        self._tracing = tracing
        self._shadows = Shadows()
        self._explanations = Explanations()

    def answer(self, request: Request[Reply], caller: Caller) -> Coroutine[Any, Any, Reply]:
        """Await the result at once."""
        # The call holds on to its version, and so ends on it whatever is loaded meanwhile.
        version, shadow = self._repository.model(request.model).route(request.version)
        if self._tracing or request.timeout:
            return self._answer_watched(request, version, shadow, caller)
        return self._answer(request, version, shadow, caller.time_remaining())

    async def _answer_watched(
        self, request: Request[Reply], version: Version, shadow: Version | None, caller: Caller
    ) -> Reply:
        seconds = caller.time_remaining()
        if request.timeout:
            seconds = request.timeout if seconds is None else min(seconds, request.timeout)
        span: AbstractContextManager[None] = nullcontext()
        if self._tracing:
            headers = dict(caller.invocation_metadata())
            span = self._tracing.span(version.model, version.number, headers)
        with span:
            async with asyncio.timeout(request.timeout or None):
                return await self._answer(request, version, shadow, seconds)

    async def _answer(
        self,
        request: Request[Reply],
        version: Version,
        shadow: Version | None,
        seconds: float | None,
    ) -> Reply:
        batcher, stats, held = version.batcher, version.stats, 0
        started = perf_counter()
        deadline = inf if seconds is None else started + seconds
        try:
            held = batcher.admit(request.size)
            if request.size <= request.short_size:
                work = request.decode(version)
            else:
                work = await asyncio.to_thread(request.decode, version)
                # Codes and windows can take far more room than the message did.
                grown = max(sum(array.nbytes for array in work.inputs) - request.size, 0)
                held += grown
                batcher.held_bytes += grown
            if work.timeout:
                deadline = started + work.timeout
            decoded = perf_counter()
            job = batcher.submit(work.inputs, work.rows, decoded, deadline)
            try:
                outputs = await job
            except asyncio.CancelledError:
                batcher.withdraw(job)
                raise
            ran = perf_counter()
            if work.explaining:
                reply = await self._explanations.encode(work, outputs)
            elif outputs[0].size * 16 <= request.short_size:
                reply = work.encode(outputs)
            else:
                reply = await asyncio.to_thread(work.encode, outputs)
        except BaseException as error:
            ended = perf_counter()
            # A deadline reaches us as a cancellation, from our timer or from the caller's.
            is_late = isinstance(error, asyncio.CancelledError) and ended >= deadline - _TIMER_SLACK
            stats.failures[code_of(TimeoutError() if is_late else error).name] += 1
            stats.failed_seconds += ended - started
            raise
        finally:
            batcher.held_bytes -= held
        stats.add_call(started, decoded, ran, perf_counter())
        if shadow:
            self._shadows.compare(shadow, request.decode, request.size, version, outputs)
        return reply
