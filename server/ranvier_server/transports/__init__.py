"""What hosts the services on the ports. `open_transports` is the one place that chooses."""

from typing import Protocol

from ranvier_server.core import Core
from ranvier_server.processes.listeners import Listeners
from ranvier_server.security.tls import Certificates


class Transport(Protocol):
    async def start(self) -> None: ...

    async def stop(self, grace_seconds: float) -> None:
        """Take no more calls, and wait this long for those under way."""


def open_transports(
    core: Core, listeners: Listeners, certificates: Certificates | None
) -> list[Transport]:
    """In the order in which they stop: HTTP is last, so that probes see readiness fall."""
    from ranvier_server.services.standard import all_methods
    from ranvier_server.transports.http import HttpTransport
    from ranvier_server.web.routes import build_app

    grpc: Transport
    if core.settings.engine == "fast":
        from ranvier_server.transports.grpc_h2corn import H2cornTransport

        grpc = H2cornTransport(core, all_methods(core), listeners.grpc, certificates)
    else:
        from ranvier_server.transports.grpc_aio import GrpcTransport

        listeners.grpc.close()  # A supervisor holds on to its own copy.
        grpc = GrpcTransport(core, all_methods(core), listeners.grpc_address, certificates)
    return [grpc, HttpTransport(build_app(core), listeners.http, certificates, core.draining)]
