"""What a transport needs to know about a method, and what all handlers have in common."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from google.protobuf import message_factory
from google.protobuf.descriptor import ServiceDescriptor
from google.protobuf.message import Message

from ranvier_server.codecs.guards import check_entries
from ranvier_server.core import Core

M = TypeVar("M", bound=Message)


@dataclass(frozen=True)
class Method:
    """`handler` takes bytes, or an async iterator of them, with a `dispatcher.Caller`.

    It returns bytes or yields lists of them. For an error it raises: `faults.report` has the code.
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
    if len(content) > core.unchecked_bytes:
        await check_large(core, kind, content)
    return kind.FromString(content)


async def check_large(core: Core, kind: type[Message], content: bytes) -> None:
    try:
        core.add_arriving(len(content))
        await asyncio.to_thread(check_entries, content, kind.DESCRIPTOR, core.settings.max_rows)
    finally:
        core.arriving_bytes -= len(content)
