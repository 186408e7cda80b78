"""Answers a stream's messages in order, but works on several at once, so that they share runs."""

import asyncio
from collections import deque
from collections.abc import AsyncIterable, AsyncIterator, Callable, Coroutine
from typing import Any

from grpc import StatusCode

from ranvier_proto.status import CallError
from ranvier_server.core import Core
from ranvier_server.settings import MEBIBYTE

# Messages of one stream that are worked on together. Beyond it, flow control holds the client back.
_WINDOW, _WINDOW_BYTES = 256, 16 * MEBIBYTE


async def pipelined(
    core: Core,
    messages: AsyncIterable[bytes],
    answer: Callable[[bytes], Coroutine[Any, Any, bytes]],
) -> AsyncIterator[list[bytes]]:
    """Each time, all the replies that are ready, which a transport may then write at once."""
    pending: deque[tuple[asyncio.Task[bytes], int]] = deque()
    held_bytes, arrived, progress = 0, asyncio.Event(), asyncio.Event()
    start = asyncio.get_running_loop().create_task

    async def read() -> None:
        nonlocal held_bytes
        async for content in messages:
            pending.append((start(answer(content)), len(content)))
            held_bytes += len(content)
            arrived.set()
            while len(pending) >= _WINDOW or held_bytes > _WINDOW_BYTES:
                progress.clear()
                await progress.wait()

    reading, closing = start(read()), start(core.closing.wait())
    reading.add_done_callback(lambda _: arrived.set())
    closing.add_done_callback(lambda _: reading.cancel())
    try:
        while pending or not reading.done():
            if not pending:
                arrived.clear()
                await arrived.wait()
                continue
            await pending[0][0]
            replies = []
            while pending and pending[0][0].done() and not pending[0][0].exception():
                task, size = pending.popleft()
                replies.append(task.result())
                held_bytes -= size
            yield replies
            progress.set()
        if reading.cancelled():
            raise CallError(
                StatusCode.UNAVAILABLE, "the server is shutting down; open a new stream"
            )
        reading.result()
    finally:
        for each in (reading, closing, *(task for task, _ in pending)):
            # One that has already failed must be asked why, or asyncio logs that.
            _ = each.cancel() or each.cancelled() or each.exception()
