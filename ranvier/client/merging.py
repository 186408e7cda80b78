"""Gathers concurrent calls into batches. A call waits only while every connection is busy."""

import threading
from dataclasses import dataclass, field
from time import monotonic

from ranvier.client.catalogue import Catalogue
from ranvier.client.connections import Connections, late
from ranvier.client.delivery import Delivery
from ranvier.client.joining import Call
from ranvier.client.scheduling import Future, settle
from ranvier.client.wire import Answer, Question, Table

# After this wait a batch goes anyway, so that stalled messages hold up no later call.
_PATIENCE_SECONDS = 0.01
_MOST_BATCH_ROWS = 1024
# Enough to hide a message's cost. With more, client and server would take turns, not overlap.
_MOST_BATCH_CALLS = 100


@dataclass(slots=True)
class _Batch:
    calls: list[Call] = field(default_factory=list)
    rows: int = 0
    # Set while it waits for a message to return.
    turn: Future | None = None

    def is_full(self) -> bool:
        return self.rows >= _MOST_BATCH_ROWS or len(self.calls) >= _MOST_BATCH_CALLS


@dataclass(slots=True)
class _Lane:
    """The batches of one question. Those of a slow model never delay another's."""

    filling: _Batch | None = None
    under_way: int = 0


class Merger:
    """The call that opens a batch leads it: it waits for the batch's turn, and sends it off."""

    def __init__(self, connections: Connections, catalogue: Catalogue) -> None:
        self._connections, self._catalogue = connections, catalogue
        self._scheduler = connections.scheduler
        self._lanes: dict[Question, _Lane] = {}
        self._lock = threading.Lock()

    async def predict(self, question: Question, table: Table, deadline: float) -> Answer:
        call = Call(table, deadline, self._scheduler.future())
        with self._lock:
            lane = self._lanes.get(question) or self._lanes.setdefault(question, _Lane())
            batch = lane.filling
            if leads := batch is None or batch.is_full():
                self._release(lane)
                batch = lane.filling = _Batch()
                if lane.under_way >= len(self._connections):
                    batch.turn = self._scheduler.future()
                lane.under_way += 1
            assert batch is not None
            batch.calls.append(call)
            batch.rows += table.rows
        if leads:
            await self._lead(question, lane, batch)
        if call.outcome.done():
            outcome = call.outcome.result()
        else:
            outcome = await self._scheduler.wait(call.outcome, deadline)
        if isinstance(outcome, Answer):
            return outcome
        raise outcome or late()

    async def _lead(self, question: Question, lane: _Lane, batch: _Batch) -> None:
        own, is_alone = batch.calls[0], False
        try:
            if batch.turn:
                patience = min(monotonic() + _PATIENCE_SECONDS, own.deadline)
                await self._scheduler.wait(batch.turn, patience)
            else:
                # On an event loop, this lets the tasks that are ready to run join in.
                await self._scheduler.sleep(0)
        except BaseException:
            own.outcome.cancel()
            raise
        finally:
            with self._lock:
                if lane.filling is batch:
                    lane.filling = None
            is_alone = len(batch.calls) == 1 and not own.outcome.done()
            if not is_alone:
                # Apart from the leader, whose deadline or cancellation must not end the others.
                self._scheduler.start(self._deliver(question, lane, batch))
        if is_alone:
            await self._deliver(question, lane, batch)

    async def _deliver(self, question: Question, lane: _Lane, batch: _Batch) -> None:
        try:
            await Delivery(self._connections, self._catalogue, question).deliver(batch.calls)
        finally:
            with self._lock:
                lane.under_way -= 1
                self._release(lane)
                if not lane.under_way:
                    del self._lanes[question]

    def _release(self, lane: _Lane) -> None:
        if lane.filling and lane.filling.turn:
            settle(lane.filling.turn, True)
