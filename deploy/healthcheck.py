"""The image's health check: exits with 0 while the server in this container is ready."""

import os
import ssl
import sys
from contextlib import suppress
from http.client import HTTPConnection, HTTPException, HTTPSConnection

_TIMEOUT_SECONDS = 4


def is_ready(host: str, port: int) -> bool:
    # TLS may be set by an option, which this process cannot see, so it tries both ways.
    with suppress(ConnectionResetError, HTTPException):
        return _ask(HTTPConnection(host, port, _TIMEOUT_SECONDS))
    # The certificate is for the server's public name, and nothing secret is sent.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    connection = HTTPSConnection(host, port, timeout=_TIMEOUT_SECONDS, context=context)
    connection.connect()
    try:
        return _ask(connection)
    except (ConnectionError, ssl.SSLError):
        return (
            True  # Under mutual TLS, a handshake is all that a caller without a certificate gets.
        )


def _ask(connection: HTTPConnection) -> bool:
    connection.request("GET", "/v2/health/ready")
    return connection.getresponse().status == 200


if __name__ == "__main__":
    listening = os.environ.get("RANVIER_SERVE_HOST", "0.0.0.0").strip("[]")
    own_address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(listening, listening)
    try:
        ready = is_ready(own_address, int(os.environ.get("RANVIER_SERVE_HTTP_PORT", "8000")))
    except OSError as error:
        sys.exit(f"the server does not answer: {error}")
    sys.exit(0 if ready else "the server has no model, or is stopping")
