"""Hosts the HTTP routes on uvicorn, on the event loop that gRPC uses."""

import asyncio
import socket
from typing import Any

import uvicorn

from ranvier_server.security.tls import Certificates

# Longer than the 60 s after which common load balancers drop an idle connection themselves.
_KEEP_ALIVE_SECONDS = 75
# When other workers take over, kept-alive clients get this long to be told to reconnect.
_HANDOVER_SECONDS = 1


class HttpTransport:
    def __init__(
        self,
        app: Any,
        listener: socket.socket,
        certificates: Certificates | None,
        draining: asyncio.Event,
    ) -> None:
        config = uvicorn.Config(
            app,
            http="httptools",
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            date_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        )
        config.load()
        config.ssl = certificates.listening_context if certificates else None
        self._server = uvicorn.Server(config)
        self._server.lifespan = config.lifespan_class(config)
        self._listener, self._draining = listener, draining

    async def start(self) -> None:
        # Not `serve`, which would take over the signals and wake ten times a second.
        await self._server.startup([self._listener])

    async def stop(self, grace_seconds: float) -> None:
        config = self._server.config
        config.timeout_graceful_shutdown = round(grace_seconds)
        if not self._draining.is_set():
            for server in self._server.servers:
                server.close()
            config.timeout_lame_duck = _HANDOVER_SECONDS
        await self._server.shutdown()
