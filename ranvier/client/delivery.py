"""Sends a batch of calls as one message, and sees each call through to its own outcome."""

import math
from collections.abc import Iterator
from time import monotonic

from grpc import StatusCode

from ranvier.client.catalogue import Catalogue, Traits
from ranvier.client.connections import Connections, late, pauses
from ranvier.client.joining import Call, alike, join, shares
from ranvier.client.scheduling import settle
from ranvier.client.wire import Question, read_reply, write_request
from ranvier_proto.errors import RanvierError
from ranvier_proto.status import CODES_BY_NUMBER, CallError
from ranvier_proto.v1 import prediction_pb2 as pb

# Failures that one caller's table may have caused, so that the others must not share them.
_REFUSALS = (StatusCode.INVALID_ARGUMENT, StatusCode.RESOURCE_EXHAUSTED, StatusCode.INTERNAL)
# A request gets a deadline of its own when its message's is later by this many seconds.
_DEADLINE_GAP = 0.05
# A refused table is cut into this many, which narrows a batch down to one caller in two steps.
_CUTS = 16

Group = list[Call]


class Delivery:
    """Works on groups of calls. Each group is one request, with its callers' rows joined."""

    def __init__(self, connections: Connections, catalogue: Catalogue, question: Question) -> None:
        self._connections, self._catalogue, self._question = connections, catalogue, question
        self._traits = Traits()
        # Calls that found the server unavailable, with what it said.
        self._put_off: dict[Call, CallError] = {}

    async def deliver(self, calls: list[Call]) -> None:
        try:
            await self._deliver(calls)
        except Exception as error:
            _fail(calls, error)

    async def _deliver(self, calls: list[Call]) -> None:
        groups = alike(calls) if len(calls) > 1 else [calls]
        if len(groups) < len(calls):
            model, version = self._question.model, self._question.version
            self._traits = await self._catalogue.expected(model, version, _latest(calls))
        await self._send(groups)
        for pause in pauses() if self._put_off else ():
            for call, error in self._put_off.items():
                if monotonic() + pause >= call.deadline:
                    _fail([call], error)
            calls, self._put_off = [call for call in self._put_off if _waits(call)], {}
            if calls:
                await self._connections.scheduler.sleep(pause)
                await self._send(alike(calls))
        for call, error in self._put_off.items():
            _fail([call], error)

    async def _send(self, groups: list[Group]) -> None:
        written = [each for group in groups for each in self._write(_still_wanted(group))]
        if not written:
            return
        groups, deadlines = [group for group, _ in written], [_latest(g) for g, _ in written]
        deadline = max(deadlines)
        try:
            reply = await self._connections.attempt("Predict", _wrap(written, deadlines), deadline)
        except CallError as error:
            if len(groups) > 1 and error.code in _REFUSALS:
                await self._send(groups[: len(groups) // 2])
                await self._send(groups[len(groups) // 2 :])
            else:
                await self._send([g for group in groups for g in self._refused(group, error)])
            return
        again: list[Group] = []
        for group, response in zip(groups, reply.responses or [reply], strict=True):
            again += await self._take(group, response, deadline)
        if again:
            await self._send(again)

    def _write(self, group: Group) -> Iterator[tuple[Group, pb.PredictRequest]]:
        if not group:
            return
        table = group[0].table
        try:
            if (columns := join(group, self._traits) if group[1:] else table.columns) is not None:
                yield group, write_request(self._question, table.names, columns)
                return
        except Exception as error:  # Such as a cell that cannot be turned into text.
            if len(group) == 1:
                _fail(group, error)
                return
        for call in group:
            yield from self._write([call])

    async def _take(self, group: Group, reply: pb.PredictResponse, deadline: float) -> list[Group]:
        """Hands out a reply, or returns the groups to be sent in its place."""
        if reply.status.code:
            error = CallError(CODES_BY_NUMBER[reply.status.code], reply.status.message)
            return self._refused(group, error)
        version = self._question.version
        if len(group) == 1:
            self._catalogue.note(version, reply)
            settle(group[0].outcome, read_reply(reply))
        elif await self._catalogue.confirms(self._traits, version, reply, deadline):
            for call, answer in zip(group, shares(group, read_reply(reply)), strict=True):
                settle(call.outcome, answer)
        else:
            return [[call] for call in group]
        return []

    def _refused(self, group: Group, error: CallError) -> list[Group]:
        if self._connections.may_pass(error):
            self._put_off |= dict.fromkeys(group, error)
        elif len(group) > 1 and error.code in _REFUSALS:
            size = math.ceil(len(group) / _CUTS)
            return [group[start : start + size] for start in range(0, len(group), size)]
        else:
            _fail(group, error)
        return []


def _wrap(
    written: list[tuple[Group, pb.PredictRequest]], deadlines: list[float]
) -> pb.PredictRequest:
    if len(written) == 1:
        return written[0][1]
    now, latest = monotonic(), max(deadlines)
    for (_, request), deadline in zip(written, deadlines, strict=True):
        if deadline < latest - _DEADLINE_GAP:
            request.timeout_microseconds = max(math.ceil((deadline - now) * 1e6), 1)
    return pb.PredictRequest(requests=[request for _, request in written])


def _latest(calls: list[Call]) -> float:
    return max([call.deadline for call in calls])


def _waits(call: Call) -> bool:
    return not call.outcome.done()


def _still_wanted(group: Group) -> Group:
    now = monotonic()
    if expired := [call for call in group if call.deadline <= now]:
        _fail(expired, late())
    return list(filter(_waits, group))


def _fail(calls: list[Call], error: Exception) -> None:
    for call in calls:
        # An exception gathers the frames of whoever raises it, so each caller gets its own.
        own = type(error)(*error.args) if isinstance(error, RanvierError) else error
        settle(call.outcome, own)
