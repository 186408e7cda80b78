"""Where errors become status codes."""

import logging
from collections import Counter

from google.protobuf.message import DecodeError
from grpc import StatusCode

from ranvier_proto.errors import RanvierError
from ranvier_proto.status import CallError

log = logging.getLogger("ranvier")

HTTP_STATUS = {
    StatusCode.INVALID_ARGUMENT: 400,
    StatusCode.UNAUTHENTICATED: 401,
    StatusCode.PERMISSION_DENIED: 403,
    StatusCode.NOT_FOUND: 404,
    StatusCode.RESOURCE_EXHAUSTED: 413,
    StatusCode.INTERNAL: 500,
    StatusCode.UNAVAILABLE: 503,
    StatusCode.DEADLINE_EXCEEDED: 504,
}
# gRPC clients drop a reply whose trailers, at three characters for some bytes, pass 8 KiB.
_MAX_MESSAGE_BYTES = 2000

# Every error sent to a caller, by code, including those that never reached a model.
errors_sent: Counter[str] = Counter()


def code_of(error: BaseException) -> StatusCode:
    if isinstance(error, CallError):
        return error.code
    if isinstance(error, RanvierError | DecodeError):
        return StatusCode.INVALID_ARGUMENT
    if isinstance(error, TimeoutError):
        return StatusCode.DEADLINE_EXCEEDED
    return StatusCode.INTERNAL if isinstance(error, Exception) else StatusCode.CANCELLED


def report(error: Exception) -> CallError:
    """What to tell the caller. Our own faults are logged, and their details kept back."""
    code = code_of(error)
    errors_sent[code.name] += 1
    if code is StatusCode.INTERNAL:
        log.error("a call failed through a fault in the server", exc_info=error)
        return CallError(code, "a fault in the server; its log has the traceback")
    message = str(error) or "the request's deadline passed"
    if isinstance(error, DecodeError):
        message = f"the request is malformed: {error}"
    cut = message.encode(errors="replace")
    if len(cut) > _MAX_MESSAGE_BYTES:
        cut = b" ... ".join((cut[: _MAX_MESSAGE_BYTES // 2], cut[-_MAX_MESSAGE_BYTES // 2 :]))
    return CallError(code, cut.decode(errors="ignore"))
