"""Waiting and working side by side, on threads or on an event loop.

The clients' logic is written once, as coroutines over a `Scheduler`. On threads these block and
never suspend, so `run_here` runs them without an event loop.
"""

import asyncio
import concurrent.futures
import math
import threading
import time
from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, ParamSpec, TypeAlias, TypeVar

import grpc

from ranvier_proto.errors import RanvierError

P = ParamSpec("P")
T = TypeVar("T")
Work: TypeAlias = Coroutine[Any, Any, T]
# Only ever given a result, which may be an error: an exception that nobody awaits would be logged.
Future: TypeAlias = asyncio.Future[Any] | concurrent.futures.Future[Any]

_TICKS_A_SECOND = 1000


def seconds_until(deadline: float) -> float | None:
    """Deadlines are on the clock of `time.monotonic`, and infinite for none."""
    return None if deadline == math.inf else max(deadline - time.monotonic(), 0)


def settle(future: Future, result: object) -> None:
    if not future.done():
        future.set_result(result)


def run_here(work: Work[T]) -> T:
    try:
        work.send(None)
    except StopIteration as end:
        result: T = end.value
        return result
    raise RuntimeError("a blocking call was suspended")


def blocking(method: Callable[P, Work[T]]) -> Callable[P, T]:
    def call(*arguments: P.args, **options: P.kwargs) -> T:
        return run_here(method(*arguments, **options))

    return wraps(method)(call)


class Threads:
    api = grpc

    def check_caller(self) -> None:
        """Any thread may call."""

    def future(self) -> Future:
        return concurrent.futures.Future()

    def start(self, work: Work[None]) -> None:
        # Not a pool, which would refuse work from threads that outlive the main one.
        threading.Thread(target=run_here, args=(work,), name="ranvier-client", daemon=True).start()

    async def wait(self, future: Any, deadline: float) -> Any:
        """The future's result, or None once the deadline has passed."""
        try:
            return future.result(seconds_until(deadline))
        except TimeoutError:
            return None

    async def sleep(self, seconds: float) -> None:
        if seconds:
            time.sleep(seconds)

    async def complete(self, called: Any) -> Any:
        """The result of something called on a channel."""
        return called


class EventLoop:
    api = grpc.aio

    def __init__(self) -> None:
        self.tasks: set[asyncio.Task[None]] = set()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._alarms: dict[int, tuple[asyncio.TimerHandle, set[Future]]] = {}

    def check_caller(self) -> None:
        running = asyncio.get_running_loop()
        self._loop = self._loop or running
        if running is not self._loop:
            raise RanvierError("an AsyncClient works on one event loop; make another for this one")

    def future(self) -> Future:
        return asyncio.get_running_loop().create_future()

    def start(self, work: Work[None]) -> None:
        self.tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self.tasks.discard)

    async def wait(self, future: Any, deadline: float) -> Any:
        if deadline == math.inf:
            return await future
        # Deadlines in one tick share a timer, which would else be a fifth of a merged call's cost.
        tick = math.ceil(deadline * _TICKS_A_SECOND)
        if tick not in self._alarms:
            seconds = tick / _TICKS_A_SECOND - time.monotonic()
            self._alarms[tick] = future.get_loop().call_later(seconds, self._ring, tick), set()
        timer, waiting = self._alarms[tick]
        waiting.add(future)
        try:
            return await future
        finally:
            waiting.discard(future)
            if not waiting:
                timer.cancel()
                if tick in self._alarms and self._alarms[tick][1] is waiting:
                    del self._alarms[tick]

    def _ring(self, tick: int) -> None:
        for future in self._alarms.pop(tick)[1]:
            settle(future, None)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def complete(self, called: Any) -> Any:
        try:
            return await called
        except asyncio.CancelledError:
            # grpcio raises this too when the channel closes under a task that nobody cancelled.
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise ConnectionAbortedError from None


Scheduler: TypeAlias = Threads | EventLoop
