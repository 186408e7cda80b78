"""The gRPC methods as an ASGI application: gRPC's framing, statuses and deadlines over HTTP/2."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, suppress
from time import perf_counter
from typing import Any
from urllib.parse import quote

from grpc import StatusCode

from ranvier_proto.errors import RanvierError
from ranvier_proto.status import CallError
from ranvier_server.codecs.sizes import ARRIVAL_SECONDS, inflate, too_large
from ranvier_server.core import Core
from ranvier_server.faults import report
from ranvier_server.services.methods import Method
from ranvier_server.settings import MEBIBYTE

Event = dict[str, Any]
Receive = Callable[[], Awaitable[Event]]
Send = Callable[[Event], Awaitable[None]]

_PREFIX_BYTES = 5  # Whether the message is compressed, and its size.
_HEADERS = [(b"content-type", b"application/grpc")]
_START = {"type": "http.response.start", "status": 200, "headers": _HEADERS, "trailers": True}
_OK = {"type": "http.response.trailers", "headers": [(b"grpc-status", b"0")]}
# A call that we end just before its deadline is not reset by its client, which h2corn would count
# against the connection.
_EARLY_SECONDS = 0.003
_UNITS = {b"H": 3600, b"M": 60, b"S": 1, b"m": 1e-3, b"u": 1e-6, b"n": 1e-9}


class Application:
    def __init__(self, core: Core, methods: list[Method]) -> None:
        self._core = core
        self._methods = {method.path: method for method in methods}

    async def __call__(self, scope: Event, receive: Receive, send: Send) -> None:
        core, call = self._core, _Call(self._core, dict(scope["headers"]), receive, send)
        try:
            method = self._methods.get(scope["path"])
            if method is None or scope["method"] != "POST":
                raise CallError(StatusCode.UNIMPLEMENTED, "there is no such method")
            if core.tokens.required and method.needs_token:
                core.tokens.check(call.header(b"authorization"))
            answer = call.answer_stream if method.writes_stream else call.answer
            if b"grpc-timeout" in call.headers:
                async with asyncio.timeout(call.start_clock()):
                    reply = await answer(method)
            else:
                reply = await answer(method)
            # Past the deadline's reach, since no status can follow a last body that was cut off.
            if not call.has_begun:
                call.has_begun = True
                await send(_START)
            await send({"type": "http.response.body", "body": reply})
            await send(_OK)
        except Exception as error:
            with suppress(OSError):
                await call.fail(error)


class _Call:
    """To a handler, this is its `Caller`."""

    __slots__ = ("_core", "_deadline", "_receive", "_send", "_unread", "has_begun", "headers")

    def __init__(self, core: Core, headers: dict[bytes, bytes], receive: Receive, send: Send):
        self._core, self.headers, self._receive, self._send = core, headers, receive, send
        self._deadline: float | None = None
        self.has_begun = False
        # What has arrived, the place in it of the next message, and whether more will come.
        self._unread = (b"", 0, True)

    def header(self, name: bytes) -> str:
        return self.headers.get(name, b"").decode("latin-1")

    def invocation_metadata(self) -> list[tuple[str, str]]:
        return [(name.decode("latin-1"), self.header(name)) for name in self.headers]

    def time_remaining(self) -> float | None:
        return self._deadline and self._deadline - perf_counter()

    def start_clock(self) -> float:
        """The seconds that the call may take."""
        count, unit = (timeout := self.headers[b"grpc-timeout"])[:-1], _UNITS.get(timeout[-1:])
        if not (unit and count.isdigit() and len(count) <= 8):
            raise RanvierError("grpc-timeout must be up to 8 digits and one of H M S m u n")
        seconds = int(count) * unit
        seconds -= min(seconds / 10, _EARLY_SECONDS)
        self._deadline = perf_counter() + seconds
        return seconds

    async def answer(self, method: Method) -> bytes:
        """What is left to send."""
        event = await self._receive()
        body = event.get("body", b"")
        # Most often the one message comes whole and not compressed, in a piece under any limit.
        if int.from_bytes(body[:_PREFIX_BYTES]) == len(body) - _PREFIX_BYTES < MEBIBYTE:
            request = body[_PREFIX_BYTES:]
        else:
            self._unread = body, 0, event.get("more_body", False)
            request = await self._read_one()
        return _framed(await method.handler(request, self))

    async def answer_stream(self, method: Method) -> bytes:
        request = self._messages() if method.reads_stream else await self._read_one()
        self.has_begun = True
        await self._send(_START)
        async with aclosing(method.handler(request, self)) as groups:
            async for replies in groups:
                body = b"".join(map(_framed, replies))
                await self._send({"type": "http.response.body", "body": body, "more_body": True})
        return b""

    async def fail(self, cause: Exception) -> None:
        if self.has_begun and isinstance(cause, OSError) and not isinstance(cause, TimeoutError):
            return  # A write failed, since the caller has left.
        error = report(cause)
        status = [
            (b"grpc-status", b"%d" % error.code.value[0]),
            (b"grpc-message", quote(error.message.strip(), safe=" '\",;:`/()[]").encode()),
        ]
        if not self.has_begun:
            await self._send(_START | {"headers": _HEADERS + status, "trailers": False})
        await self._send({"type": "http.response.body"})
        if self.has_begun:
            await self._send(_OK | {"headers": status})

    async def _read_one(self) -> bytes:
        if (message := await self._read()) is None:
            raise RanvierError("the call has no message")
        return message

    async def _messages(self) -> AsyncIterator[bytes]:
        while (message := await self._read()) is not None:
            yield message

    async def _read(self) -> bytes | None:
        """The next message. Its size is checked before it is received."""
        content, start, more = self._unread
        if len(content) - start < _PREFIX_BYTES:
            content, more = await self._gather(content[start:], _PREFIX_BYTES, more)
            start = 0
            if not content:
                return None
        is_compressed, size = content[start], int.from_bytes(content[start + 1 : start + 5])
        if size > (limit := self._core.settings.max_message_mib * MEBIBYTE):
            raise too_large(limit)
        start += _PREFIX_BYTES
        if len(content) - start < size:
            async with asyncio.timeout(ARRIVAL_SECONDS):
                content, more = await self._gather(content[start:], size, more)
            start = 0
        self._unread = content, start + size, more
        message = content[start : start + size]
        if len(content) < start + size:
            raise RanvierError("the call ends within a message")
        if not is_compressed:
            return message
        if self.header(b"grpc-encoding") not in ("gzip", "deflate"):
            raise CallError(StatusCode.UNIMPLEMENTED, "grpc-encoding must be gzip or deflate")
        return await asyncio.to_thread(inflate, message, limit)

    async def _gather(self, first: bytes, size: int, more: bool) -> tuple[bytes, bool]:
        """At least `size` bytes, or all that are left, and whether more will come."""
        chunks, count, counted = [first] if first else [], len(first), 0
        try:
            while count < size and more:
                event = await self._receive()
                if event["type"] != "http.request":
                    raise asyncio.CancelledError
                chunks.append(chunk := event.get("body", b""))
                count, more = count + len(chunk), event.get("more_body", False)
                if count > MEBIBYTE:
                    counted += len(chunk)
                    self._core.add_arriving(len(chunk))
        finally:
            self._core.arriving_bytes -= counted
        return b"".join(chunks), more


def _framed(message: bytes) -> bytes:
    return len(message).to_bytes(_PREFIX_BYTES) + message
