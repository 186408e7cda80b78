"""A failed call, as the server raises it and as the client reports it."""

from grpc import StatusCode

from ranvier_proto.errors import RanvierError

CODES_BY_NUMBER = {code.value[0]: code for code in StatusCode}


class CallError(RanvierError):
    """`code` is the gRPC status, such as `StatusCode.UNAVAILABLE`."""

    def __init__(self, code: StatusCode, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message
