"""Sends a large table in parts, side by side, and has one file of the model answer them all."""

import math
from collections.abc import Iterator

import numpy as np
from grpc import StatusCode

from ranvier.client.catalogue import Catalogue, Traits
from ranvier.client.connections import Connections
from ranvier.client.scheduling import Future, settle
from ranvier.client.wire import Answer, Question, Table, answer_like, read_reply, write_request
from ranvier_proto.runtime.cells import Cells, Coded, distinct, take
from ranvier_proto.status import CallError
from ranvier_proto.v1 import prediction_pb2 as pb

# About 4 MB of numbers. Rows stay well under a server's default queue, which parts share.
_PART_CELLS, _PART_ROWS, _EXPLAINED_PART_ROWS = 2**19, 20_000, 256
_MOST_PARTS_UNDER_WAY = 4
_ATTEMPTS = 3


def part_rows(question: Question, table: Table) -> int:
    rows = _EXPLAINED_PART_ROWS if question.explain else _PART_ROWS
    return min(rows, _PART_CELLS // len(table.names) or 1)


def is_too_large(error: CallError) -> bool:
    if error.code is StatusCode.INVALID_ARGUMENT:
        return "over the limit" in error.message or "in parts" in error.message
    return error.code is StatusCode.RESOURCE_EXHAUSTED


class Splitter:
    """For one call. Parts that are over a server's limits are halved until they fit."""

    def __init__(
        self, connections: Connections, catalogue: Catalogue, table: Table, deadline: float
    ) -> None:
        self._connections, self._catalogue = connections, catalogue
        self._table, self._deadline = table, deadline
        self._telling: list[list[str]] = []

    async def predict(self, question: Question) -> Answer:
        model, version, table = question.model, question.version, self._table
        for _ in range(_ATTEMPTS):
            traits = await self._catalogue.look_up(model, version, self._deadline)
            if not traits.is_by_row:
                request = write_request(question, table.names, table.columns)
                return read_reply(await self._connections.call("Predict", request, self._deadline))
            try:
                if answer := await self._predict_parts(question, traits):
                    return answer
            except CallError as error:
                if error.code is not StatusCode.NOT_FOUND:  # The version may have been retired.
                    raise
        raise CallError(
            StatusCode.ABORTED,
            f"different files of {model!r} answered the table's parts, {_ATTEMPTS} times over; "
            "give every replica the same files",
        )

    async def _predict_parts(self, question: Question, traits: Traits) -> Answer | None:
        """None if the model changed meanwhile."""
        table, scheduler = self._table, self._connections.scheduler
        self._telling = list(map(traits.telling_dates, table.names, table.columns))
        # The first part chooses the version, and shows what size the server takes.
        done = min(part_rows(question, table), table.rows)
        first = await self._send(question, range(done))
        reply = first[0][1]
        if not await self._catalogue.confirms(traits, question.version, reply, self._deadline):
            return None
        size = max(len(rows) for rows, _ in first)
        parts = {0: [read_reply(each) for _, each in first]}
        waiting = (range(at, min(at + size, table.rows)) for at in range(done, table.rows, size))
        queue, pinned = iter(list(waiting)), question._replace(version=reply.version)
        count = min(len(self._connections), _MOST_PARTS_UNDER_WAY)
        ends = [scheduler.future() for _ in range(count)]
        errors: dict[int, Exception] = {}
        try:
            for end in ends:
                scheduler.start(self._work(pinned, queue, parts, errors, end))
            for end in ends:
                await scheduler.wait(end, math.inf)
        finally:
            _use_up(queue)
        if errors:
            # Parts start in order, so this is the error that the whole table's top would give.
            raise errors[min(errors)]
        answers = [answer for start in sorted(parts) for answer in parts[start]]
        if any(answer.sha256 != reply.sha256 for answer in answers):
            return None
        columns = ((name, np.concatenate([a[name] for a in answers])) for name in answers[0])
        return answer_like(reply, columns)

    async def _work(
        self,
        question: Question,
        queue: Iterator[range],
        parts: dict[int, list[Answer]],
        errors: dict[int, Exception],
        end: Future,
    ) -> None:
        for rows in queue:
            try:
                parts[rows.start] = [read_reply(r) for _, r in await self._send(question, rows)]
            except Exception as error:
                errors[rows.start] = error
                _use_up(queue)
        settle(end, True)

    async def _send(
        self, question: Question, rows: range
    ) -> list[tuple[range, pb.PredictResponse]]:
        cut = slice(rows.start, rows.stop)
        columns = map(_part, self._table.columns, [cut] * len(self._telling), self._telling)
        request = write_request(question, self._table.names, columns, rows.start)
        try:
            return [(rows, await self._connections.call("Predict", request, self._deadline))]
        except CallError as error:
            if len(rows) < 2 or not is_too_large(error):
                raise
        half = len(rows) // 2
        first = await self._send(question, rows[:half])
        return first + await self._send(question._replace(version=first[0][1].version), rows[half:])


def _use_up(queue: Iterator[range]) -> None:
    for _ in queue:
        pass


def _part(cells: Cells, rows: slice, telling_dates: list[str]) -> Cells:
    part: Cells
    if not isinstance(cells, Coded):
        part = cells[rows]
    elif len(cells.values) * 8 < rows.stop - rows.start:
        part = Coded(cells.codes[rows], cells.values)
    else:
        part = take(cells, rows)
    if not telling_dates:
        return part
    # As values that no row uses, they still show the order of day and month.
    coded = distinct(part)
    return Coded(coded.codes, [*coded.values, *telling_dates])
