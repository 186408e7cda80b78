from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Optional as _Optional

DESCRIPTOR: _descriptor.FileDescriptor

class Forecast(_message.Message):
    __slots__ = ("lags", "horizon")
    LAGS_FIELD_NUMBER: _ClassVar[int]
    HORIZON_FIELD_NUMBER: _ClassVar[int]
    lags: int
    horizon: int
    def __init__(self, lags: _Optional[int] = ..., horizon: _Optional[int] = ...) -> None: ...
