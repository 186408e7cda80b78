"""What a transport needs to know about a method, and what all handlers have in common."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from time import perf_counter
from typing import Any, TypeVar

from google.protobuf import message_factory
from google.protobuf.descriptor import ServiceDescriptor
from google.protobuf.message import Message
from grpc import StatusCode

from ranvier_proto.status import CallError
from ranvier_server.codecs.guards import check_entries
from ranvier_server.core import Core
from ranvier_server.running.dispatcher import Caller
from ranvier_server.settings import MEBIBYTE

M = TypeVar("M", bound=Message)

# Messages of one stream that are worked on together. Beyond it, flow control holds the client back.
_STREAM_WINDOW = 256
_STREAM_WINDOW_BYTES = 16 * MEBIBYTE


@dataclass(frozen=True)
class Method:
    """`handler` takes bytes, or an async iterator of them, with a `grpc.aio` context.

    It returns or yields bytes, and raises for an error: `faults.report` has the status for it.
    """

    path: str
    handler: Callable[[Any, Any], Any]
    reads_stream: bool
    writes_stream: bool
    needs_token: bool


def methods_of(
    service: ServiceDescriptor,
    handlers: dict[str, Callable[..., Any]],
    public: tuple[str, ...] = (),
) -> list[Method]:
    return [
        Method(
            f"/{service.full_name}/{name}",
            handler,
            service.methods_by_name[name].client_streaming,
            service.methods_by_name[name].server_streaming,
            name not in public,
        )
        for name, handler in handlers.items()
    ]


def plain_handlers(
    core: Core,
    service: ServiceDescriptor,
    answers: dict[str, Callable[[Core, Any], Awaitable[Any]]],
) -> dict[str, Callable[..., Any]]:
    """Handlers for unary methods that are functions from one message to another."""

    def handler(name: str) -> Callable[..., Any]:
        kind = message_factory.GetMessageClass(service.methods_by_name[name].input_type)

        async def handle(content: bytes, _: Any) -> Any:
            return (await answers[name](core, await parse(core, kind, content))).SerializeToString()

        return handle

    return {name: handler(name) for name in answers}


async def parse(core: Core, kind: type[M], content: bytes) -> M:
    if len(content) > MEBIBYTE:
        try:
            core.add_arriving(len(content))
            await asyncio.to_thread(check_entries, content, kind.DESCRIPTOR, core.settings.max_rows)
        finally:
            core.arriving_bytes -= len(content)
    return kind.FromString(content)


def caller_of(context: Any) -> Caller:
    remaining = context.time_remaining()
    deadline = None if remaining is None else perf_counter() + remaining
    return Caller(deadline, context.invocation_metadata)


async def pipelined(
    core: Core, messages: AsyncIterable[bytes], answer: Callable[[bytes], Any]
) -> AsyncIterator[bytes]:
    """Answer a stream's messages in order, but work on several at once, so that they share runs."""
    pending: asyncio.Queue[tuple[asyncio.Task[bytes], int] | None] = asyncio.Queue()
    held_bytes, progress = 0, asyncio.Event()

    async def read() -> None:
        nonlocal held_bytes
        async for content in messages:
            pending.put_nowait((asyncio.create_task(answer(content)), len(content)))
            held_bytes += len(content)
            while pending.qsize() >= _STREAM_WINDOW or held_bytes > _STREAM_WINDOW_BYTES:
                progress.clear()
                await progress.wait()

    reading = asyncio.create_task(read())
    reading.add_done_callback(lambda _: pending.put_nowait(None))
    closing = asyncio.create_task(core.closing.wait())
    closing.add_done_callback(lambda _: reading.cancel())
    try:
        while entry := await pending.get():
            yield await entry[0]
            held_bytes -= entry[1]
            progress.set()
        if reading.cancelled():
            raise shutting_down()
        reading.result()
    finally:
        reading.cancel()
        closing.cancel()
        while not pending.empty():
            if entry := pending.get_nowait():
                # One that has already failed must be asked why, or asyncio logs that.
                _ = entry[0].cancel() or entry[0].cancelled() or entry[0].exception()


def shutting_down() -> CallError:
    return CallError(StatusCode.UNAVAILABLE, "the server is shutting down; open a new stream")
