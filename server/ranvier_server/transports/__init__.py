"""What hosts the services on the ports. `open_transports` is the one place that chooses."""

import socket
from typing import Protocol

from ranvier_server.core import Core
from ranvier_server.security.tls import Certificates


class Transport(Protocol):
    async def start(self) -> None: ...

    async def stop(self, grace_seconds: float) -> None:
        """Take no more calls, and wait this long for those under way."""


def open_transports(
    core: Core, grpc_address: str, http_socket: socket.socket, certificates: Certificates | None
) -> list[Transport]:
    """In the order in which they stop: HTTP is last, so that probes see readiness fall."""
    from ranvier_server.services.standard import all_methods
    from ranvier_server.transports.grpc_aio import GrpcTransport
    from ranvier_server.transports.http import HttpTransport
    from ranvier_server.web.routes import build_app

    return [
        GrpcTransport(core, all_methods(core), grpc_address, certificates),
        HttpTransport(build_app(core), http_socket, certificates, core.draining),
    ]
