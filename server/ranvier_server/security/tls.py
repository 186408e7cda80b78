"""The certificates of both ports. A new set is used only once it is whole and fits together."""

import logging
import ssl
from pathlib import Path
from typing import Any, NamedTuple

from ranvier_proto.errors import RanvierError

log = logging.getLogger("ranvier")


class Pems(NamedTuple):
    certificate: bytes
    key: bytes
    client_authority: bytes | None


class Certificates:
    def __init__(self, certificate: str, key: str, client_authority: str | None) -> None:
        self._files = (certificate, key, client_authority)
        self.pems = self._read()
        self._current = self._context(self.pems)
        # The HTTP listener keeps this context for good; each handshake moves to the current one.
        self.listening_context = self._context(self.pems)
        self.listening_context.sni_callback = self._use_current

    def reload(self) -> None:
        if (pems := self._read()) != self.pems:
            context = self._context(pems)
            if self._read() == pems:
                self.pems, self._current = pems, context
                log.info("new connections use the new TLS certificates")

    def _use_current(self, connection: Any, *_: object) -> None:
        connection.context = self._current

    def _read(self) -> Pems:
        certificate, key, authority = self._files
        try:
            return Pems(
                Path(certificate).read_bytes(),
                Path(key).read_bytes(),
                Path(authority).read_bytes() if authority else None,
            )
        except OSError as error:
            raise RanvierError(f"cannot read {error.filename!r}: {error.strerror}") from error

    def _context(self, pems: Pems) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        # A resumed session would outlive a change of the clients' authority.
        context.options |= ssl.OP_NO_TICKET
        context.num_tickets = 0
        try:
            context.load_cert_chain(self._files[0], self._files[1], password="")
            if pems.client_authority is not None:
                context.load_verify_locations(cadata=pems.client_authority.decode())
                context.verify_mode = ssl.CERT_REQUIRED
        except (OSError, ValueError) as error:
            files = ", ".join(repr(file) for file in self._files if file)
            raise RanvierError(
                f"cannot use {files} for TLS: they must be PEM files, and the key unencrypted "
                f"and that of the certificate ({error})"
            ) from error
        return context
