from google.protobuf import struct_pb2 as _struct_pb2
from ranvier_proto.v1 import column_pb2 as _column_pb2
from ranvier_proto.v1 import forecast_pb2 as _forecast_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Task(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    TASK_UNSPECIFIED: _ClassVar[Task]
    TASK_APPROXIMATION: _ClassVar[Task]
    TASK_CLASSIFICATION: _ClassVar[Task]
    TASK_FORECASTING: _ClassVar[Task]
    TASK_ANOMALY: _ClassVar[Task]
TASK_UNSPECIFIED: Task
TASK_APPROXIMATION: Task
TASK_CLASSIFICATION: Task
TASK_FORECASTING: Task
TASK_ANOMALY: Task

class Manifest(_message.Message):
    __slots__ = ("format_version", "task", "inputs", "targets", "left_out", "spelling", "network", "scores", "provenance", "forecast", "interval", "anomaly_threshold", "training", "decision_threshold")
    FORMAT_VERSION_FIELD_NUMBER: _ClassVar[int]
    TASK_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    LEFT_OUT_FIELD_NUMBER: _ClassVar[int]
    SPELLING_FIELD_NUMBER: _ClassVar[int]
    NETWORK_FIELD_NUMBER: _ClassVar[int]
    SCORES_FIELD_NUMBER: _ClassVar[int]
    PROVENANCE_FIELD_NUMBER: _ClassVar[int]
    FORECAST_FIELD_NUMBER: _ClassVar[int]
    INTERVAL_FIELD_NUMBER: _ClassVar[int]
    ANOMALY_THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    TRAINING_FIELD_NUMBER: _ClassVar[int]
    DECISION_THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    format_version: int
    task: Task
    inputs: _containers.RepeatedCompositeFieldContainer[_column_pb2.Column]
    targets: _containers.RepeatedCompositeFieldContainer[_column_pb2.Column]
    left_out: _containers.RepeatedCompositeFieldContainer[_column_pb2.LeftOutColumn]
    spelling: _column_pb2.Spelling
    network: Layer
    scores: Scores
    provenance: Provenance
    forecast: _forecast_pb2.Forecast
    interval: float
    anomaly_threshold: float
    training: Training
    decision_threshold: float
    def __init__(self, format_version: _Optional[int] = ..., task: _Optional[_Union[Task, str]] = ..., inputs: _Optional[_Iterable[_Union[_column_pb2.Column, _Mapping]]] = ..., targets: _Optional[_Iterable[_Union[_column_pb2.Column, _Mapping]]] = ..., left_out: _Optional[_Iterable[_Union[_column_pb2.LeftOutColumn, _Mapping]]] = ..., spelling: _Optional[_Union[_column_pb2.Spelling, _Mapping]] = ..., network: _Optional[_Union[Layer, _Mapping]] = ..., scores: _Optional[_Union[Scores, _Mapping]] = ..., provenance: _Optional[_Union[Provenance, _Mapping]] = ..., forecast: _Optional[_Union[_forecast_pb2.Forecast, _Mapping]] = ..., interval: _Optional[float] = ..., anomaly_threshold: _Optional[float] = ..., training: _Optional[_Union[Training, _Mapping]] = ..., decision_threshold: _Optional[float] = ...) -> None: ...

class Layer(_message.Message):
    __slots__ = ("type", "name", "settings", "children")
    TYPE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    CHILDREN_FIELD_NUMBER: _ClassVar[int]
    type: str
    name: str
    settings: _struct_pb2.Struct
    children: _containers.RepeatedCompositeFieldContainer[Layer]
    def __init__(self, type: _Optional[str] = ..., name: _Optional[str] = ..., settings: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ..., children: _Optional[_Iterable[_Union[Layer, _Mapping]]] = ...) -> None: ...

class Scores(_message.Message):
    __slots__ = ("rows", "metrics")
    ROWS_FIELD_NUMBER: _ClassVar[int]
    METRICS_FIELD_NUMBER: _ClassVar[int]
    rows: int
    metrics: _containers.RepeatedCompositeFieldContainer[Score]
    def __init__(self, rows: _Optional[int] = ..., metrics: _Optional[_Iterable[_Union[Score, _Mapping]]] = ...) -> None: ...

class Score(_message.Message):
    __slots__ = ("name", "target", "value", "baseline", "baseline_name")
    NAME_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    BASELINE_FIELD_NUMBER: _ClassVar[int]
    BASELINE_NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    target: str
    value: float
    baseline: float
    baseline_name: str
    def __init__(self, name: _Optional[str] = ..., target: _Optional[str] = ..., value: _Optional[float] = ..., baseline: _Optional[float] = ..., baseline_name: _Optional[str] = ...) -> None: ...

class Training(_message.Message):
    __slots__ = ("rows", "parameters", "curves", "refitted")
    ROWS_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    CURVES_FIELD_NUMBER: _ClassVar[int]
    REFITTED_FIELD_NUMBER: _ClassVar[int]
    rows: int
    parameters: int
    curves: _containers.RepeatedCompositeFieldContainer[LearningCurve]
    refitted: bool
    def __init__(self, rows: _Optional[int] = ..., parameters: _Optional[int] = ..., curves: _Optional[_Iterable[_Union[LearningCurve, _Mapping]]] = ..., refitted: _Optional[bool] = ...) -> None: ...

class LearningCurve(_message.Message):
    __slots__ = ("stop_reason", "epochs", "training_loss", "validation_loss", "best_epoch")
    STOP_REASON_FIELD_NUMBER: _ClassVar[int]
    EPOCHS_FIELD_NUMBER: _ClassVar[int]
    TRAINING_LOSS_FIELD_NUMBER: _ClassVar[int]
    VALIDATION_LOSS_FIELD_NUMBER: _ClassVar[int]
    BEST_EPOCH_FIELD_NUMBER: _ClassVar[int]
    stop_reason: str
    epochs: _containers.RepeatedScalarFieldContainer[float]
    training_loss: _containers.RepeatedScalarFieldContainer[float]
    validation_loss: _containers.RepeatedScalarFieldContainer[float]
    best_epoch: float
    def __init__(self, stop_reason: _Optional[str] = ..., epochs: _Optional[_Iterable[float]] = ..., training_loss: _Optional[_Iterable[float]] = ..., validation_loss: _Optional[_Iterable[float]] = ..., best_epoch: _Optional[float] = ...) -> None: ...

class Provenance(_message.Message):
    __slots__ = ("seed", "settings", "data_sha256", "versions")
    class VersionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    SEED_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    DATA_SHA256_FIELD_NUMBER: _ClassVar[int]
    VERSIONS_FIELD_NUMBER: _ClassVar[int]
    seed: int
    settings: _struct_pb2.Struct
    data_sha256: str
    versions: _containers.ScalarMap[str, str]
    def __init__(self, seed: _Optional[int] = ..., settings: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ..., data_sha256: _Optional[str] = ..., versions: _Optional[_Mapping[str, str]] = ...) -> None: ...
