"""One version's queue. Calls that arrive together, or while it is busy, share a run.

A run that is known to be short happens on the event loop, since handing it to a thread would cost
more than the run. Any other goes to a thread, so that it holds up no other model.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import islice
from time import perf_counter, thread_time

import numpy as np
from grpc import StatusCode

from ranvier_proto.cores import available_cores
from ranvier_proto.status import CallError
from ranvier_server.observe.drift import DriftSample
from ranvier_server.observe.stats import Stats
from ranvier_server.running.graph import Arrays, Graph
from ranvier_server.settings import MEBIBYTE, Settings

_SHORT_RUN_SECONDS = 0.001
# What a call occupies beside its message: its task, and the transport's state for it.
_CALL_BYTES = 16_384
_MAX_BATCH_CALLS = 4096
# Threads start only when needed, and each version takes at most `max_runs` of them.
_threads = ThreadPoolExecutor(1024, "ranvier-run")
runs_on_threads: set[object] = set()

Outcome = Arrays | Exception


@dataclass(slots=True, eq=False)
class _Job:
    inputs: Arrays
    rows: int
    values: int
    queued: float
    deadline: float | None
    done: asyncio.Future[Arrays]


class Batcher:
    """Used from the event loop only, except for `warm_up`."""

    def __init__(
        self, graph: Graph, settings: Settings, stats: Stats, drift: DriftSample | None
    ) -> None:
        self.waiting_rows = 0
        self.held_bytes = 0
        self._graph, self._settings, self._stats, self._drift = graph, settings, stats, drift
        self._waiting: dict[_Job, None] = {}  # In order, and a cancelled call leaves at once.
        self._flush_due: asyncio.Handle | None = None
        share = available_cores() // (settings.workers * settings.threads)
        self._free_threads = settings.max_runs or max(share, 1)
        # The largest input, in values, that is expected to make a short run.
        self._short_values = -1.0

    def warm_up(self, inputs: Arrays) -> Arrays:
        self._graph.run(inputs)
        started = thread_time()
        outputs = self._graph.run(inputs)
        self._learn(sum(array.size for array in inputs), thread_time() - started)
        return outputs

    def admit(self, message_bytes: int) -> int:
        """Take room for a call before decoding it. Afterwards, take the result off `held_bytes`."""
        size = message_bytes + _CALL_BYTES
        if self.held_bytes and self.held_bytes + size > self._settings.max_queue_mib * MEBIBYTE:
            raise _overloaded()
        if self.waiting_rows >= self._settings.max_queue_rows:
            raise _overloaded()
        self.held_bytes += size
        return size

    async def run(self, inputs: Arrays, rows: int, deadline: float | None) -> Arrays:
        """`deadline` is on the clock of `perf_counter`."""
        if self._waiting and self.waiting_rows + rows > self._settings.max_queue_rows:
            raise _overloaded()
        loop = asyncio.get_running_loop()
        values = sum([array.size for array in inputs])
        job = _Job(inputs, rows, values, perf_counter(), deadline, loop.create_future())
        self._waiting[job] = None
        self.waiting_rows += rows
        if self._free_threads or values <= self._short_values:
            self._schedule(loop, self._settings.max_wait_ms)
        try:
            return await job.done
        finally:
            if job in self._waiting:
                self._remove(job)

    def _remove(self, job: _Job) -> None:
        del self._waiting[job]
        self.waiting_rows -= job.rows

    def _schedule(self, loop: asyncio.AbstractEventLoop, wait_ms: float = 0) -> None:
        if wait_ms and self.waiting_rows < self._graph.max_batch_rows:
            self._flush_due = self._flush_due or loop.call_later(wait_ms / 1000, self._flush, loop)
        elif self._flush_due is None or self._settings.max_wait_ms:
            if self._flush_due:
                self._flush_due.cancel()
            self._flush_due = loop.call_soon(self._flush, loop)

    def _flush(self, loop: asyncio.AbstractEventLoop) -> None:
        self._flush_due = None
        waiting = len(self._waiting)
        batch, values = self._take_batch()
        if batch and values <= self._short_values:
            self._finish(batch, values, self._run_batch(batch))
        elif batch:
            self._free_threads -= 1
            running = loop.run_in_executor(_threads, self._run_batch, batch)
            runs_on_threads.add(running)
            running.add_done_callback(partial(self._finish_on_thread, loop, batch, values))
        # One run a turn of the loop, so that other models and health checks get theirs.
        if 0 < len(self._waiting) < waiting:
            self._schedule(loop)

    def _take_batch(self) -> tuple[list[_Job], int]:
        """The oldest call that can run now, with the later ones that fit beside it."""
        now, max_rows = perf_counter(), self._graph.max_batch_rows
        batch: list[_Job] = []
        dropped: list[_Job] = []
        rows = values = 0
        for job in islice(self._waiting, _MAX_BATCH_CALLS):
            if job.deadline is not None and job.deadline <= now and not job.done.done():
                job.done.set_exception(TimeoutError())
            if job.done.done():
                dropped.append(job)
            elif not self._free_threads and values + job.values > self._short_values:
                continue
            elif not batch or (rows + job.rows <= max_rows and _same_shapes(batch[0], job)):
                batch.append(job)
                rows, values = rows + job.rows, values + job.values
                self._stats.queue.add(now - job.queued)
                if rows >= max_rows:
                    break
        for job in batch + dropped:
            self._remove(job)
        return batch, values

    def _run_batch(self, batch: list[_Job]) -> tuple[list[Outcome], float, float]:
        """Each call's outcome, with the run's duration and its processor time."""
        started, used = perf_counter(), thread_time()
        outcomes = self._run_joined(batch) if len(batch) > 1 else None
        # If the joined run failed, each call is run alone, so that a bad one fails alone.
        outcomes = outcomes or [self._run_alone(job.inputs) for job in batch]
        return outcomes, perf_counter() - started, thread_time() - used

    def _run_alone(self, inputs: Arrays) -> Outcome:
        try:
            return self._graph.run(inputs)
        except Exception as error:
            return error

    def _run_joined(self, batch: list[_Job]) -> list[Outcome] | None:
        parts = zip(*[job.inputs for job in batch], strict=True)
        outputs = self._run_alone([np.concatenate(arrays) for arrays in parts])
        rows = (sum([job.rows for job in batch]),)
        if isinstance(outputs, Exception) or any(array.shape[:1] != rows for array in outputs):
            return None
        outcomes: list[Outcome] = []
        start = 0
        for job in batch:
            outcomes.append([array[start : start + job.rows] for array in outputs])
            start += job.rows
        return outcomes

    def _finish_on_thread(
        self,
        loop: asyncio.AbstractEventLoop,
        batch: list[_Job],
        values: int,
        running: asyncio.Future[tuple[list[Outcome], float, float]],
    ) -> None:
        runs_on_threads.remove(running)
        self._free_threads += 1
        if self._waiting:
            self._schedule(loop)
        failure = running.exception()
        self._finish(batch, values, ([failure] * len(batch), 1, 1) if failure else running.result())  # type: ignore[list-item]

    def _finish(
        self, batch: list[_Job], values: int, result: tuple[list[Outcome], float, float]
    ) -> None:
        outcomes, seconds, processor_seconds = result
        rows = 0
        for job, outcome in zip(batch, outcomes, strict=True):
            rows += job.rows
            if job.done.done():
                continue
            if isinstance(outcome, Exception):
                job.done.set_exception(outcome)
                values = 0  # A run that failed early says nothing of what a whole one takes.
            else:
                job.done.set_result(outcome)
        self._stats.add_run(rows, len(batch), seconds)
        if values:
            self._learn(values, processor_seconds)
        if self._drift:
            self._drift.add([job.inputs[0] for job in batch])

    def _learn(self, values: int, seconds: float) -> None:
        """Scale a measured run to a short one, trusting that only up to twice its size."""
        if self._graph.predictable:
            fits = values * min(_SHORT_RUN_SECONDS / (seconds or 1e-9), 2)
            choose = max if seconds <= _SHORT_RUN_SECONDS else min
            self._short_values = choose(self._short_values, fits)


def _same_shapes(first: _Job, other: _Job) -> bool:
    return all(a.shape[1:] == b.shape[1:] for a, b in zip(first.inputs, other.inputs, strict=True))


def _overloaded() -> CallError:
    return CallError(StatusCode.UNAVAILABLE, "the model's queue is full; try again shortly")
