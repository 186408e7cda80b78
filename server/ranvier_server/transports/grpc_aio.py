"""Hosts the gRPC methods on grpcio."""

from collections.abc import AsyncIterator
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


class GrpcTransport:
    def __init__(
        self, core: Core, methods: list[Method], address: str, certificates: Certificates | None
    ) -> None:
        self._server = grpc.aio.server(options=list(_options(core.settings).items()))
        services: dict[str, dict[str, Any]] = {}
        for method in methods:
            _, service, name = method.path.split("/")
            tokens = core.tokens if core.tokens.required and method.needs_token else None
            services.setdefault(service, {})[name] = _handler(method, tokens)
        self._server.add_generic_rpc_handlers(
            [grpc.method_handlers_generic_handler(*service) for service in services.items()]
        )
        try:
            if certificates:
                self._server.add_secure_port(address, _credentials(certificates))
            else:
                self._server.add_insecure_port(address)
        except RuntimeError as error:
            raise RanvierError(f"cannot listen on {address}; choose another --port") from error

    async def start(self) -> None:
        await self._server.start()

    async def stop(self, grace_seconds: float) -> None:
        await self._server.stop(grace_seconds)


def _options(settings: Settings) -> dict[str, int]:
    options = {
        "grpc.max_receive_message_length": settings.max_message_mib * MEBIBYTE,
        # On by default, which lets a second server share the port unnoticed.
        "grpc.so_reuseport": int(settings.workers > 1),
        # By default, clients that ping more often than every five minutes are dropped.
        "grpc.http2.min_ping_interval_without_data_ms": 1000,
        "grpc.http2.max_ping_strikes": 0,
        "grpc.keepalive_permit_without_calls": 1,
        "grpc.keepalive_time_ms": 120_000,
        "grpc.max_concurrent_streams": 1024,
        # Past 1,000 calls that wait for the event loop, grpcio would fail some as CANCELLED,
        # which few clients retry.
        "grpc.server.max_pending_requests": 16_384,
        "grpc.server.max_pending_requests_hard_limit": 16_384,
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

    async def streaming(request: Any, context: Any) -> AsyncIterator[bytes]:
        try:
            request = await checked(request, context) if tokens else request
            async with aclosing(handle(request, context)) as replies:
                async for reply in replies:
                    yield reply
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
