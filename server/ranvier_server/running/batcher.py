"""One version's queue. Calls that arrive together, or while it is busy, share a run.

A run that is known to be short happens on the event loop, since handing it to a thread would cost
more than the run. Any other goes to a thread, so that it holds up no other model.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from time import perf_counter, thread_time
from typing import TypeAlias

from grpc import StatusCode

from ranvier_proto.cores import available_cores
from ranvier_proto.status import CallError
from ranvier_server.observe.drift import DriftSample
from ranvier_server.observe.stats import Stats
from ranvier_server.running.graph import Arrays, Graph
from ranvier_server.running.joining import Outcome, join, run_joined, same_shapes
from ranvier_server.settings import MEBIBYTE, Settings

_SHORT_RUN_SECONDS = 0.001
# What a call occupies beside its message: its task, and the transport's state for it.
_CALL_BYTES = 16_384
_MAX_BATCH_CALLS = 4096
_MAX_RUNS_AT_ONCE = 16
# Threads start only when needed, and each version takes at most `max_runs` of them.
_threads = ThreadPoolExecutor(1024, "ranvier-run")
runs_on_threads: set[object] = set()

Job: TypeAlias = asyncio.Future[Arrays]
# A job's inputs, their rows and values, when it was queued, and its deadline.
_Waiting: TypeAlias = tuple[Arrays, int, int, float, float]
# Each call's outcome, the joined inputs, and the run's seconds: on the clock and of the processor.
_Run: TypeAlias = tuple[list[Outcome], Arrays, float, float]


class Batcher:
    """Used from the event loop only, except for `warm_up`."""

    def __init__(
        self, graph: Graph, settings: Settings, stats: Stats, drift: DriftSample | None
    ) -> None:
        self.waiting_rows = 0
        self.held_bytes = 0
        self._graph, self._settings, self._stats, self._drift = graph, settings, stats, drift
        self._max_bytes = settings.max_queue_mib * MEBIBYTE
        self._waiting: dict[Job, _Waiting] = {}  # In order, and a cancelled call leaves at once.
        self._flush_due: asyncio.Handle | None = None
        share = available_cores() // (settings.workers * settings.threads)
        self._free_threads = settings.max_runs or max(share, 1)
        # The largest input, in values, that is expected to make a short run.
        self._short_values = -1.0
        # While calls come one at a time, none gains by waiting for the loop's next turn. The longer
        # that has lasted, the more are run at once before one waits again to see if it has company.
        self._lone_turns = self._runs_at_once = 0
        shapes = [spec.shape for spec in graph.inputs.values()]
        self._shapes_vary = any(-1 in shape[1:] for shape in shapes)

    def warm_up(self, inputs: Arrays) -> Arrays:
        self._graph.run(inputs)
        started = thread_time()
        outputs = self._graph.run(inputs)
        self._learn(sum(array.size for array in inputs), thread_time() - started)
        return outputs

    def admit(self, message_bytes: int) -> int:
        """Take room for a call before decoding it. Afterwards, take the result off `held_bytes`."""
        size = message_bytes + _CALL_BYTES
        if self.held_bytes and self.held_bytes + size > self._max_bytes:
            raise _overloaded()
        if self.waiting_rows >= self._settings.max_queue_rows:
            raise _overloaded()
        self.held_bytes += size
        return size

    def submit(self, inputs: Arrays, rows: int, now: float, deadline: float) -> Job:
        """Times are on the clock of `perf_counter`. Whoever cancels the job must `withdraw` it."""
        if self._waiting and self.waiting_rows + rows > self._settings.max_queue_rows:
            raise _overloaded()
        job, values = Job(), 0
        for array in inputs:
            values += array.size
        is_short = values <= self._short_values
        if self._runs_at_once and is_short and not self._flush_due and now < deadline:
            self._runs_at_once -= 1
            self._stats.queue.add(0)
            self._finish([job], rows, values, self._run([inputs]))
            return job
        self._waiting[job] = inputs, rows, values, now, deadline
        self.waiting_rows += rows
        wait_ms = self._settings.max_wait_ms
        if (wait_ms or not self._flush_due) and (is_short or self._free_threads):
            self._schedule(job.get_loop(), wait_ms)
        return job

    def withdraw(self, job: Job) -> None:
        if waiting := self._waiting.pop(job, None):
            self.waiting_rows -= waiting[1]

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
        is_lone = waiting == 1 and not self._settings.max_wait_ms
        self._lone_turns = self._lone_turns + 1 if is_lone else 0
        self._runs_at_once = min(self._lone_turns // 4, _MAX_RUNS_AT_ONCE)
        jobs, calls, rows, values = self._take_batch()
        if jobs and values <= self._short_values:
            self._finish(jobs, rows, values, self._run(calls))
        elif jobs:
            self._free_threads -= 1
            running = loop.run_in_executor(_threads, self._run, calls)
            runs_on_threads.add(running)
            running.add_done_callback(partial(self._finish_on_thread, loop, jobs, rows, values))
        # One run a turn of the loop, so that other models and health checks get theirs.
        if 0 < len(self._waiting) < waiting:
            self._schedule(loop)

    def _take_batch(self) -> tuple[list[Job], list[Arrays], int, int]:
        """The oldest call that can run now, with the later ones that fit beside it."""
        now, max_rows = perf_counter(), self._graph.max_batch_rows
        max_values = float("inf") if self._free_threads else self._short_values
        jobs: list[Job] = []
        calls: list[Arrays] = []
        all_rows = all_values = 0
        dropped: list[Job] = []
        for job, waiting in islice(self._waiting.items(), _MAX_BATCH_CALLS):
            inputs, rows, values, queued, deadline = waiting
            if deadline <= now and not job.done():
                job.set_exception(TimeoutError())
            if job.done():
                dropped.append(job)
                continue
            if all_values + values > max_values or (jobs and all_rows + rows > max_rows):
                continue
            if self._shapes_vary and jobs and not same_shapes(calls[0], inputs):
                continue
            jobs.append(job)
            calls.append(inputs)
            all_rows, all_values = all_rows + rows, all_values + values
            self._stats.queue.add(now - queued)
            if all_rows >= max_rows:
                break
        for job in jobs + dropped:
            self.waiting_rows -= self._waiting.pop(job)[1]
        return jobs, calls, all_rows, all_values

    def _run(self, calls: list[Arrays]) -> _Run:
        started, used = perf_counter(), thread_time()
        try:
            outcomes = run_joined(self._graph, calls, joined := join(calls))
        except Exception as error:
            outcomes, joined = [error] * len(calls), calls[0]
        return outcomes, joined, perf_counter() - started, thread_time() - used

    def _finish_on_thread(
        self,
        loop: asyncio.AbstractEventLoop,
        jobs: list[Job],
        rows: int,
        values: int,
        running: asyncio.Future[_Run],
    ) -> None:
        runs_on_threads.remove(running)
        self._free_threads += 1
        if self._waiting:
            self._schedule(loop)
        self._finish(jobs, rows, values, running.result())

    def _finish(self, jobs: list[Job], rows: int, values: int, run: _Run) -> None:
        outcomes, joined, seconds, processor_seconds = run
        for job, outcome in zip(jobs, outcomes, strict=True):
            if job.done():
                continue
            if isinstance(outcome, Exception):
                job.set_exception(outcome)
                values = 0  # A run that failed early says nothing of what a whole one takes.
            else:
                job.set_result(outcome)
        self._stats.add_run(rows, len(jobs), seconds)
        if values and (2 * values > self._short_values or processor_seconds > _SHORT_RUN_SECONDS):
            self._learn(values, processor_seconds)
        if self._drift:
            self._drift.add(joined[0])

    def _learn(self, values: int, seconds: float) -> None:
        """Scale a measured run to a short one, trusting that only up to twice its size."""
        if self._graph.predictable:
            fits = values * min(_SHORT_RUN_SECONDS / (seconds or 1e-9), 2)
            choose = max if seconds <= _SHORT_RUN_SECONDS else min
            self._short_values = choose(self._short_values, fits)


def _overloaded() -> CallError:
    return CallError(StatusCode.UNAVAILABLE, "the model's queue is full; try again shortly")
