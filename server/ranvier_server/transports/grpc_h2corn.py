"""Hosts the gRPC methods on h2corn, which does the work of HTTP/2 in Rust: `--engine fast`.

An h2corn server keeps its certificates, and its connections, for life. To change either, a new one
takes over the listener, while the old one finishes its calls.
"""

import asyncio
import logging
import socket
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Any

import h2corn
import h2corn._lib

from ranvier_proto.errors import RanvierError
from ranvier_server.core import Core
from ranvier_server.security.tls import Certificates
from ranvier_server.services.methods import Method
from ranvier_server.transports.grpc_asgi import Application

log = logging.getLogger("ranvier")

# h2corn sends no pings, so this is what frees the connection of a client that has vanished.
_IDLE_SECONDS = 3600
_YEAR_SECONDS = 365 * 86_400
# No setting turns it off, and it would be the only lines of the log that are not in our format.
h2corn._lib.emit_banner = lambda config, tls: None


class H2cornTransport:
    def __init__(
        self,
        core: Core,
        methods: list[Method],
        listener: socket.socket,
        certificates: Certificates | None,
    ) -> None:
        self._app: Any = Application(core, methods)
        self._settings, self._listener, self._certificates = core.settings, listener, certificates
        self._serving: set[asyncio.Task[None]] = set()

    async def start(self) -> None:
        self._pems = self._certificates and self._certificates.pems
        self._server = await self._open()
        self._renewing = asyncio.create_task(self._renew())

    async def stop(self, grace_seconds: float) -> None:
        self._renewing.cancel()
        self._server.shutdown()
        self._listener.close()
        await asyncio.wait(self._serving, timeout=grace_seconds)
        # Its own limit would also end the streams of a server that was merely replaced.
        for task in asyncio.all_tasks():
            if task.get_name() == "h2corn.request":
                task.cancel()

    async def _open(self) -> h2corn.Server:
        server = h2corn.Server(self._app, self._config())
        serving = asyncio.create_task(server.serve())
        self._serving.add(serving)
        serving.add_done_callback(self._serving.discard)
        try:
            await server.wait_started()
        except (ValueError, OSError) as error:
            with suppress(ValueError, OSError):
                await serving
            raise RanvierError(f"--engine fast cannot listen: {error}") from error
        except asyncio.CancelledError:
            server.shutdown()
            raise
        return server

    async def _renew(self) -> None:
        settings, certificates = self._settings, self._certificates
        age = settings.max_connection_seconds or _YEAR_SECONDS
        pause = (certificates and settings.poll_seconds) or _YEAR_SECONDS
        due = monotonic() + age
        while True:
            await asyncio.sleep(min(pause, due - monotonic()))
            pems = certificates and certificates.pems
            if pems is self._pems and monotonic() < due:
                continue
            self._pems, due = pems, monotonic() + age
            try:
                old, self._server = self._server, await self._open()
                old.shutdown()
            except RanvierError as error:
                log.warning(f"{error}; it goes on as it was")

    def _config(self) -> h2corn.Config:
        settings = self._settings
        files = (settings.tls_cert, settings.tls_key, settings.tls_client_ca)
        certificate, key, authority = (Path(file) if file else None for file in files)
        return h2corn.Config(
            bind=(f"fd://{self._listener.fileno()}",),
            certfile=certificate,
            keyfile=key,
            ca_certs=authority,
            cert_reqs="required" if authority else "none",
            grpc=True,
            http1=False,
            lifespan="off",
            runtime_threads=1,
            # A grpcio client can hang on a call that it held back for want of a stream, if h2corn
            # closes the connection meanwhile.
            max_concurrent_streams=16_384,
            access_log=False,
            date_header=False,
            log_format="json" if settings.log_format != "text" else "text",
            timeout_keep_alive=_IDLE_SECONDS,
            timeout_graceful_shutdown=_YEAR_SECONDS,
        )
