"""Bearer tokens, from a file and from the environment."""

import hashlib
import os
import re
from pathlib import Path

from grpc import StatusCode

from ranvier_proto.errors import RanvierError
from ranvier_proto.status import CallError
from ranvier_server.settings import ENVIRONMENT_PREFIX

TOKEN_VARIABLE = f"{ENVIRONMENT_PREFIX}TOKEN"


class Tokens:
    """Holds digests, so that the time of a comparison tells nothing about a token."""

    def __init__(self, file: str | None) -> None:
        self.required = file is not None or TOKEN_VARIABLE in os.environ
        self._file = file
        self._digests: set[bytes] = set()
        self.reload()

    def reload(self) -> None:
        """A file that cannot be read leaves the tokens as they were; an emptied one revokes all."""
        lines = [os.environb.get(TOKEN_VARIABLE.encode(), b"")]
        if self._file is not None:
            try:
                content = Path(self._file).read_bytes().removeprefix(b"\xef\xbb\xbf")
            except OSError as error:
                raise RanvierError(f"cannot read {self._file!r}: {error.strerror}") from error
            lines += re.sub(rb"(^|[ \t])#.*", b"", content, flags=re.M).splitlines()
        tokens = (line.strip() for line in lines)
        self._digests = {_digest(token) for token in tokens if token and token[:1] != b"#"}
        if self.required and not self._digests:
            source = TOKEN_VARIABLE if self._file is None else repr(self._file)
            raise RanvierError(f"{source} holds no token, so no call could be let in")

    def check(self, authorization: str) -> None:
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer" or _digest(token.strip().encode()) not in self._digests:
            raise CallError(
                StatusCode.UNAUTHENTICATED, "send a valid token as 'authorization: Bearer TOKEN'"
            )


def _digest(token: bytes) -> bytes:
    return hashlib.sha256(token).digest()
