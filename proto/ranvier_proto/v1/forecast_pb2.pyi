from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Forecast(_message.Message):
    __slots__ = ("lags", "horizon", "time", "series", "known", "frequency", "gaps", "season", "min_history", "trained_until", "backtest")
    LAGS_FIELD_NUMBER: _ClassVar[int]
    HORIZON_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    SERIES_FIELD_NUMBER: _ClassVar[int]
    KNOWN_FIELD_NUMBER: _ClassVar[int]
    FREQUENCY_FIELD_NUMBER: _ClassVar[int]
    GAPS_FIELD_NUMBER: _ClassVar[int]
    SEASON_FIELD_NUMBER: _ClassVar[int]
    MIN_HISTORY_FIELD_NUMBER: _ClassVar[int]
    TRAINED_UNTIL_FIELD_NUMBER: _ClassVar[int]
    BACKTEST_FIELD_NUMBER: _ClassVar[int]
    lags: int
    horizon: int
    time: _containers.RepeatedScalarFieldContainer[str]
    series: _containers.RepeatedScalarFieldContainer[str]
    known: _containers.RepeatedScalarFieldContainer[str]
    frequency: Frequency
    gaps: str
    season: int
    min_history: int
    trained_until: str
    backtest: Backtest
    def __init__(self, lags: _Optional[int] = ..., horizon: _Optional[int] = ..., time: _Optional[_Iterable[str]] = ..., series: _Optional[_Iterable[str]] = ..., known: _Optional[_Iterable[str]] = ..., frequency: _Optional[_Union[Frequency, _Mapping]] = ..., gaps: _Optional[str] = ..., season: _Optional[int] = ..., min_history: _Optional[int] = ..., trained_until: _Optional[str] = ..., backtest: _Optional[_Union[Backtest, _Mapping]] = ...) -> None: ...

class Frequency(_message.Message):
    __slots__ = ("unit", "step", "weekdays", "day_of_month", "roll", "wall_clock", "zones", "whole_hours", "openings")
    UNIT_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    WEEKDAYS_FIELD_NUMBER: _ClassVar[int]
    DAY_OF_MONTH_FIELD_NUMBER: _ClassVar[int]
    ROLL_FIELD_NUMBER: _ClassVar[int]
    WALL_CLOCK_FIELD_NUMBER: _ClassVar[int]
    ZONES_FIELD_NUMBER: _ClassVar[int]
    WHOLE_HOURS_FIELD_NUMBER: _ClassVar[int]
    OPENINGS_FIELD_NUMBER: _ClassVar[int]
    unit: str
    step: float
    weekdays: str
    day_of_month: int
    roll: str
    wall_clock: bool
    zones: _containers.RepeatedScalarFieldContainer[int]
    whole_hours: bool
    openings: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, unit: _Optional[str] = ..., step: _Optional[float] = ..., weekdays: _Optional[str] = ..., day_of_month: _Optional[int] = ..., roll: _Optional[str] = ..., wall_clock: _Optional[bool] = ..., zones: _Optional[_Iterable[int]] = ..., whole_hours: _Optional[bool] = ..., openings: _Optional[_Iterable[int]] = ...) -> None: ...

class Backtest(_message.Message):
    __slots__ = ("origins", "series", "start", "end", "interval", "targets", "caveats")
    ORIGINS_FIELD_NUMBER: _ClassVar[int]
    SERIES_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    INTERVAL_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    CAVEATS_FIELD_NUMBER: _ClassVar[int]
    origins: int
    series: int
    start: str
    end: str
    interval: float
    targets: _containers.RepeatedCompositeFieldContainer[TargetBacktest]
    caveats: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, origins: _Optional[int] = ..., series: _Optional[int] = ..., start: _Optional[str] = ..., end: _Optional[str] = ..., interval: _Optional[float] = ..., targets: _Optional[_Iterable[_Union[TargetBacktest, _Mapping]]] = ..., caveats: _Optional[_Iterable[str]] = ...) -> None: ...

class TargetBacktest(_message.Message):
    __slots__ = ("target", "count", "model", "naive", "better", "verdict", "coverage", "coverage_by_step", "count_by_step")
    TARGET_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    NAIVE_FIELD_NUMBER: _ClassVar[int]
    BETTER_FIELD_NUMBER: _ClassVar[int]
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    COVERAGE_FIELD_NUMBER: _ClassVar[int]
    COVERAGE_BY_STEP_FIELD_NUMBER: _ClassVar[int]
    COUNT_BY_STEP_FIELD_NUMBER: _ClassVar[int]
    target: str
    count: int
    model: ForecastErrors
    naive: _containers.RepeatedCompositeFieldContainer[ForecastErrors]
    better: bool
    verdict: str
    coverage: float
    coverage_by_step: _containers.RepeatedScalarFieldContainer[float]
    count_by_step: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, target: _Optional[str] = ..., count: _Optional[int] = ..., model: _Optional[_Union[ForecastErrors, _Mapping]] = ..., naive: _Optional[_Iterable[_Union[ForecastErrors, _Mapping]]] = ..., better: _Optional[bool] = ..., verdict: _Optional[str] = ..., coverage: _Optional[float] = ..., coverage_by_step: _Optional[_Iterable[float]] = ..., count_by_step: _Optional[_Iterable[int]] = ...) -> None: ...

class ForecastErrors(_message.Message):
    __slots__ = ("name", "mae", "rmse", "mae_by_step")
    NAME_FIELD_NUMBER: _ClassVar[int]
    MAE_FIELD_NUMBER: _ClassVar[int]
    RMSE_FIELD_NUMBER: _ClassVar[int]
    MAE_BY_STEP_FIELD_NUMBER: _ClassVar[int]
    name: str
    mae: float
    rmse: float
    mae_by_step: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, name: _Optional[str] = ..., mae: _Optional[float] = ..., rmse: _Optional[float] = ..., mae_by_step: _Optional[_Iterable[float]] = ...) -> None: ...
