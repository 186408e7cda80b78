"""Questions and answers between the supervisor and a worker, as JSON lines on a socket pair."""

import asyncio
import itertools
import signal
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import orjson

Respond = Callable[..., Awaitable[Any]]

# Leave without failing readiness: another worker has taken this one's place.
RETIRE = signal.SIGUSR1


class Link:
    """Either end can ask. Once the other end is gone, `ask` raises ConnectionError."""

    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, respond: Respond
    ) -> None:
        self._writer, self._respond = writer, respond
        self._numbers = itertools.count()
        self._asked: dict[int, asyncio.Future[Any]] = {}
        self._responding: set[asyncio.Task[None]] = set()
        self.closed = asyncio.create_task(self._listen(reader))

    @classmethod
    async def open(cls, end: socket.socket, respond: Respond) -> "Link":
        return cls(*await asyncio.open_connection(sock=end, limit=2**30), respond)

    async def ask(self, question: str, *arguments: Any) -> Any:
        if self.closed.done():
            raise ConnectionError
        number = next(self._numbers)
        answer = self._asked[number] = asyncio.get_running_loop().create_future()
        self._send("ask", number, [question, *arguments])
        try:
            return await answer
        finally:
            del self._asked[number]

    def _send(self, kind: str, number: int, content: Any) -> None:
        if not self._writer.is_closing():
            self._writer.write(orjson.dumps([kind, number, content]) + b"\n")

    async def _answer(self, number: int, question: list[Any]) -> None:
        try:
            self._send("answer", number, await self._respond(*question))
        except Exception:
            self._send("fail", number, None)
            raise

    async def _listen(self, reader: asyncio.StreamReader) -> None:
        with suppress(ConnectionError, asyncio.IncompleteReadError):
            while True:
                kind, number, content = orjson.loads(await reader.readuntil())
                if kind == "ask":
                    task = asyncio.create_task(self._answer(number, content))
                    self._responding.add(task)
                    task.add_done_callback(self._responding.discard)
                elif (answer := self._asked.get(number)) and not answer.done():
                    if kind == "answer":
                        answer.set_result(content)
                    else:
                        answer.set_exception(ConnectionError())
        self._writer.close()
        for answer in self._asked.values():
            if not answer.done():
                answer.set_exception(ConnectionError())
