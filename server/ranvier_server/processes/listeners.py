"""Takes both ports before anything else starts, so that a used one is a clear error."""

import ipaddress
import logging
import socket
from dataclasses import dataclass

from ranvier_proto.errors import RanvierError
from ranvier_server.settings import Settings

log = logging.getLogger("ranvier")

_BACKLOG = 2048


@dataclass(frozen=True)
class Listeners:
    # grpcio cannot adopt a socket, so for it this one only holds the port, and never listens.
    grpc: socket.socket
    http: socket.socket
    grpc_address: str

    @property
    def is_loopback(self) -> bool:
        return ipaddress.ip_address(self.http.getsockname()[0]).is_loopback

    def announce(self, settings: Settings, needs_token: bool) -> None:
        grpc, http = self.grpc_address, address_of(self.http)
        if not (self.is_loopback or needs_token or settings.tls_client_ca):
            log.warning("anyone who can reach these ports can call the models; see --token-file")
        url = f"{'https' if settings.tls_cert else 'http'}://{http}"
        log.info(f"listening: gRPC on {grpc}, HTTP on {url}", extra={"grpc": grpc, "http": url})


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def open_listeners(settings: Settings) -> Listeners:
    grpc = _bind(settings.host, settings.port, "--port")
    try:
        http = _bind(settings.host, settings.http_port, "--http-port")
    except RanvierError:
        grpc.close()
        raise
    if settings.engine == "grpcio":
        # Only now, or the bind above would have silently joined another server on that port.
        grpc.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        grpc.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 0)
    else:
        grpc.listen(_BACKLOG)
    http.listen(_BACKLOG)
    return Listeners(grpc, http, address_of(grpc))


def _bind(host: str, port: int, flag: str) -> socket.socket:
    try:
        choices = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise RanvierError(f"cannot listen on the host {host!r}: {error}") from error
    family, kind, protocol, _, address = min(choices, key=lambda choice: choice[0])
    listener = socket.socket(family, kind, protocol)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except OSError as error:
        listener.close()
        raise RanvierError(
            f"cannot listen on {host}:{port}: {error.strerror}; choose another {flag} or --host"
        ) from error
    return listener
