"""Hosts the gRPC methods on grpcio."""

import asyncio
import sys
from contextlib import aclosing
from typing import Any

import grpc

from ranvier_proto.errors import RanvierError
from ranvier_server.core import Core
from ranvier_server.faults import report
from ranvier_server.security.tls import Certificates
from ranvier_server.security.tokens import Tokens
from ranvier_server.services.methods import Method
from ranvier_server.settings import MEBIBYTE, Settings

# A grpc.aio server takes in one call of a method at a time, with turns of the event loop between
# them, so its calls never meet in a batch. Linux spreads connections over several on one port.
_SERVERS = 16 if sys.platform == "linux" else 1
# Calls that may wait for the event loop, in each. By default grpcio would fail some past 1,000 as
# CANCELLED, which few clients retry.
_PENDING_CALLS = 16_384


class GrpcTransport:
    def __init__(
        self, core: Core, methods: list[Method], address: str, certificates: Certificates | None
    ) -> None:
        services: dict[str, dict[str, Any]] = {}
        for method in methods:
            _, service, name = method.path.split("/")
            tokens = core.tokens if core.tokens.required and method.needs_token else None
            services.setdefault(service, {})[name] = _handler(method, tokens)
        options = list(_options(core.settings).items())
        self._servers = [grpc.aio.server(options=options) for _ in range(_SERVERS)]
        for server in self._servers:
            for service, handlers in services.items():
                server.add_registered_method_handlers(service, handlers)
            try:
                if certificates:
                    server.add_secure_port(address, _credentials(certificates))
                else:
                    server.add_insecure_port(address)
            except RuntimeError as error:
                raise RanvierError(f"cannot listen on {address}; choose another --port") from error

    async def start(self) -> None:
        await asyncio.gather(*(server.start() for server in self._servers))

    async def stop(self, grace_seconds: float) -> None:
        await asyncio.gather(*(server.stop(grace_seconds) for server in self._servers))


def _options(settings: Settings) -> dict[str, int]:
    options = {
        "grpc.max_receive_message_length": settings.max_message_mib * MEBIBYTE,
        # By default, clients that ping more often than every five minutes are dropped.
        "grpc.http2.min_ping_interval_without_data_ms": 1000,
        "grpc.http2.max_ping_strikes": 0,
        "grpc.keepalive_permit_without_calls": 1,
        "grpc.keepalive_time_ms": 120_000,
        "grpc.max_concurrent_streams": 1024,
        "grpc.enable_channelz": 0,
        "grpc.server.max_pending_requests": _PENDING_CALLS,
        "grpc.server.max_pending_requests_hard_limit": _PENDING_CALLS,
    }
    if settings.max_connection_seconds:
        options["grpc.max_connection_age_ms"] = int(
            min(settings.max_connection_seconds, 2e6) * 1000
        )
    return options


def _handler(method: Method, tokens: Tokens | None) -> Any:
    handle = method.handler

    async def checked(request: Any, context: Any) -> Any:
        """With tokens, every call is taken as a stream: a stranger's message is then never read."""
        assert tokens is not None
        tokens.check(dict(context.invocation_metadata()).get("authorization", ""))
        if method.reads_stream:
            return request
        if (content := await context.read()) is grpc.aio.EOF:
            raise RanvierError("the call has no message")
        return content

    async def unary(request: Any, context: Any) -> Any:
        try:
            return await handle(await checked(request, context) if tokens else request, context)
        except Exception as error:
            failure = report(error)
        # Unlike `abort`, this raises nothing for grpcio to log, or to hold the request alive with.
        context.set_code(failure.code)
        context.set_details(failure.message)
        return b""

    async def streaming(request: Any, context: Any) -> None:
        try:
            request = await checked(request, context) if tokens else request
            async with aclosing(handle(request, context)) as groups:
                async for replies in groups:
                    for reply in replies:
                        await context.write(reply)
        except grpc.aio.InternalError:
            pass  # The caller has left.
        except Exception as error:
            failure = report(error)
            context.set_code(failure.code)
            context.set_details(failure.message)

    reads = "stream" if method.reads_stream or tokens else "unary"
    writes = "stream" if method.writes_stream else "unary"
    make = getattr(grpc, f"{reads}_{writes}_rpc_method_handler")
    return make(streaming if method.writes_stream else unary)


def _credentials(certificates: Certificates) -> Any:
    used = certificates.pems

    def configuration() -> Any:
        pair = (used.key, used.certificate)
        return grpc.ssl_server_certificate_configuration([pair], used.client_authority)

    def fetch() -> Any:
        """Called before each handshake; None keeps the certificates as they are."""
        nonlocal used
        if used is certificates.pems:
            return None
        used = certificates.pems
        return configuration()

    is_mutual = used.client_authority is not None
    return grpc.dynamic_ssl_server_credentials(configuration(), fetch, is_mutual)
