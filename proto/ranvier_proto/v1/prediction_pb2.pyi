from google.protobuf import struct_pb2 as _struct_pb2
from ranvier_proto.v1 import manifest_pb2 as _manifest_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Packing(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PACKING_UNSPECIFIED: _ClassVar[Packing]
    PACKING_FLOAT32: _ClassVar[Packing]
    PACKING_FLOAT64: _ClassVar[Packing]
    PACKING_INT64: _ClassVar[Packing]
    PACKING_BOOL: _ClassVar[Packing]
    PACKING_CODES: _ClassVar[Packing]
PACKING_UNSPECIFIED: Packing
PACKING_FLOAT32: Packing
PACKING_FLOAT64: Packing
PACKING_INT64: Packing
PACKING_BOOL: Packing
PACKING_CODES: Packing

class PredictRequest(_message.Message):
    __slots__ = ("model", "version", "rows", "columns", "pack", "strict", "origin", "outputs", "id", "requests", "timeout_microseconds", "first_row", "explain")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    PACK_FIELD_NUMBER: _ClassVar[int]
    STRICT_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    OUTPUTS_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    REQUESTS_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_MICROSECONDS_FIELD_NUMBER: _ClassVar[int]
    FIRST_ROW_FIELD_NUMBER: _ClassVar[int]
    EXPLAIN_FIELD_NUMBER: _ClassVar[int]
    model: str
    version: str
    rows: _containers.RepeatedCompositeFieldContainer[_struct_pb2.Struct]
    columns: _containers.RepeatedCompositeFieldContainer[Values]
    pack: bool
    strict: bool
    origin: str
    outputs: _containers.RepeatedScalarFieldContainer[str]
    id: str
    requests: _containers.RepeatedCompositeFieldContainer[PredictRequest]
    timeout_microseconds: int
    first_row: int
    explain: bool
    def __init__(self, model: _Optional[str] = ..., version: _Optional[str] = ..., rows: _Optional[_Iterable[_Union[_struct_pb2.Struct, _Mapping]]] = ..., columns: _Optional[_Iterable[_Union[Values, _Mapping]]] = ..., pack: _Optional[bool] = ..., strict: _Optional[bool] = ..., origin: _Optional[str] = ..., outputs: _Optional[_Iterable[str]] = ..., id: _Optional[str] = ..., requests: _Optional[_Iterable[_Union[PredictRequest, _Mapping]]] = ..., timeout_microseconds: _Optional[int] = ..., first_row: _Optional[int] = ..., explain: _Optional[bool] = ...) -> None: ...

class PredictResponse(_message.Message):
    __slots__ = ("model", "version", "sha256", "rows", "columns", "warnings", "id", "responses", "status")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    SHA256_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    RESPONSES_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    model: str
    version: str
    sha256: str
    rows: _containers.RepeatedCompositeFieldContainer[_struct_pb2.Struct]
    columns: _containers.RepeatedCompositeFieldContainer[Values]
    warnings: _containers.RepeatedCompositeFieldContainer[RowWarning]
    id: str
    responses: _containers.RepeatedCompositeFieldContainer[PredictResponse]
    status: Status
    def __init__(self, model: _Optional[str] = ..., version: _Optional[str] = ..., sha256: _Optional[str] = ..., rows: _Optional[_Iterable[_Union[_struct_pb2.Struct, _Mapping]]] = ..., columns: _Optional[_Iterable[_Union[Values, _Mapping]]] = ..., warnings: _Optional[_Iterable[_Union[RowWarning, _Mapping]]] = ..., id: _Optional[str] = ..., responses: _Optional[_Iterable[_Union[PredictResponse, _Mapping]]] = ..., status: _Optional[_Union[Status, _Mapping]] = ...) -> None: ...

class Values(_message.Message):
    __slots__ = ("name", "numbers", "texts", "flags", "cells", "packing", "packed")
    NAME_FIELD_NUMBER: _ClassVar[int]
    NUMBERS_FIELD_NUMBER: _ClassVar[int]
    TEXTS_FIELD_NUMBER: _ClassVar[int]
    FLAGS_FIELD_NUMBER: _ClassVar[int]
    CELLS_FIELD_NUMBER: _ClassVar[int]
    PACKING_FIELD_NUMBER: _ClassVar[int]
    PACKED_FIELD_NUMBER: _ClassVar[int]
    name: str
    numbers: _containers.RepeatedScalarFieldContainer[float]
    texts: _containers.RepeatedScalarFieldContainer[str]
    flags: _containers.RepeatedScalarFieldContainer[bool]
    cells: _containers.RepeatedCompositeFieldContainer[_struct_pb2.Value]
    packing: Packing
    packed: bytes
    def __init__(self, name: _Optional[str] = ..., numbers: _Optional[_Iterable[float]] = ..., texts: _Optional[_Iterable[str]] = ..., flags: _Optional[_Iterable[bool]] = ..., cells: _Optional[_Iterable[_Union[_struct_pb2.Value, _Mapping]]] = ..., packing: _Optional[_Union[Packing, str]] = ..., packed: _Optional[bytes] = ...) -> None: ...

class RowWarning(_message.Message):
    __slots__ = ("row", "reasons")
    ROW_FIELD_NUMBER: _ClassVar[int]
    REASONS_FIELD_NUMBER: _ClassVar[int]
    row: int
    reasons: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, row: _Optional[int] = ..., reasons: _Optional[_Iterable[str]] = ...) -> None: ...

class Status(_message.Message):
    __slots__ = ("code", "message")
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    code: int
    message: str
    def __init__(self, code: _Optional[int] = ..., message: _Optional[str] = ...) -> None: ...

class DescribeRequest(_message.Message):
    __slots__ = ("model", "version")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    model: str
    version: str
    def __init__(self, model: _Optional[str] = ..., version: _Optional[str] = ...) -> None: ...

class DescribeResponse(_message.Message):
    __slots__ = ("model", "version", "sha256", "manifest", "result_columns", "versions", "max_explained_rows")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    SHA256_FIELD_NUMBER: _ClassVar[int]
    MANIFEST_FIELD_NUMBER: _ClassVar[int]
    RESULT_COLUMNS_FIELD_NUMBER: _ClassVar[int]
    VERSIONS_FIELD_NUMBER: _ClassVar[int]
    MAX_EXPLAINED_ROWS_FIELD_NUMBER: _ClassVar[int]
    model: str
    version: str
    sha256: str
    manifest: _manifest_pb2.Manifest
    result_columns: _containers.RepeatedScalarFieldContainer[str]
    versions: _containers.RepeatedCompositeFieldContainer[VersionState]
    max_explained_rows: int
    def __init__(self, model: _Optional[str] = ..., version: _Optional[str] = ..., sha256: _Optional[str] = ..., manifest: _Optional[_Union[_manifest_pb2.Manifest, _Mapping]] = ..., result_columns: _Optional[_Iterable[str]] = ..., versions: _Optional[_Iterable[_Union[VersionState, _Mapping]]] = ..., max_explained_rows: _Optional[int] = ...) -> None: ...

class VersionState(_message.Message):
    __slots__ = ("model", "version", "ready", "reason", "labels")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    READY_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    model: str
    version: str
    ready: bool
    reason: str
    labels: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, model: _Optional[str] = ..., version: _Optional[str] = ..., ready: _Optional[bool] = ..., reason: _Optional[str] = ..., labels: _Optional[_Iterable[str]] = ...) -> None: ...
