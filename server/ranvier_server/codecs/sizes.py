"""Limits on receiving a request. That on its size also holds once it is decompressed."""

import zlib

from grpc import StatusCode

from ranvier_proto.errors import RanvierError
from ranvier_proto.status import CallError
from ranvier_server.settings import MEBIBYTE

# For one request to arrive, so that a stalled sender does not keep its room for ever.
ARRIVAL_SECONDS = 120


def too_large(limit: int) -> CallError:
    message = f"the request is larger than {limit // MEBIBYTE} MiB; send it in parts"
    return CallError(StatusCode.RESOURCE_EXHAUSTED, message)


def inflate(body: bytes, limit: int) -> bytes:
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)  # Either header.
    try:
        inflated = inflater.decompress(body, limit + 1)
    except zlib.error as error:
        raise RanvierError(f"the request does not match its stated encoding: {error}") from error
    if len(inflated) > limit:
        raise too_large(limit)
    if not inflater.eof or inflater.unused_data:
        raise RanvierError("the compressed request is cut short, or has bytes after its end")
    return inflated
