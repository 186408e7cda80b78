"""Explanations take hundreds of times the work of a prediction, so they have a line of their own.

It is served by one thread and is bounded, so that they take neither a model's runs nor its queue.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from grpc import StatusCode

from ranvier_proto.status import CallError
from ranvier_server.running.graph import Arrays
from ranvier_server.running.version import Work

Reply = TypeVar("Reply")

# The line holds this many calls of the largest size, and no call counts as less than a part of one.
_FULL_CALLS, _PARTS = 8, 128


class Explanations:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "ranvier-explain")
        self._waiting_parts = 0

    async def encode(self, work: Work[Reply], outputs: Arrays) -> Reply:
        """A call that is cancelled while it waits is never worked on."""
        parts = max(round(work.explaining * _PARTS), 1)
        if self._waiting_parts + parts > _FULL_CALLS * _PARTS:
            raise CallError(StatusCode.UNAVAILABLE, "too many explanations wait; try again shortly")
        self._waiting_parts += parts
        try:
            return await asyncio.wrap_future(self._thread.submit(work.encode, outputs))
        finally:
            self._waiting_parts -= parts
