"""Backtesting a saved forecaster on a table."""

from ranvier_proto.runtime.history import History, Layout
from ranvier_proto.runtime.predictor import Predictor
from ranvier_proto.v1.manifest_pb2 import Manifest
from ranvier_trainer.data.dataset import data_sha256
from ranvier_trainer.data.table import Table
from ranvier_trainer.forecasting.backtest import rolling_origins
from ranvier_trainer.forecasting.grid import Grid, Span
from ranvier_trainer.layers.base import Array


def _grid(table: Table, predictor: Predictor) -> Grid:
    return Grid(History(Layout(predictor.manifest), table.columns, predictor.input_dtype))


def is_training_history(table: Table, predictor: Predictor) -> bool:
    """Whether the table is the training table, or has no step after that table's end."""
    grid, manifest = _grid(table, predictor), predictor.manifest
    if until := manifest.forecast.trained_until:
        return not len(rolling_origins(grid, _after(grid, until)))
    return data_sha256(grid.values, grid.observed) == manifest.provenance.data_sha256


def _after(grid: Grid, time: str) -> Span:
    return Span(int(grid.timeline.tick_of(time, "the end of training").max()) + 1)


def scored_origins(
    table: Table, predictor: Predictor, against: Manifest | None = None
) -> tuple[Grid, Array, str]:
    """The origins after the model's training steps or, failing those, all; and any caveat.

    Two models that each name the other as `against` get the same origins.
    """
    grid = _grid(table, predictor)
    forecasts = [each.forecast for each in (predictor.manifest, against) if each is not None]
    history = max(each.min_history for each in forecasts)
    every = rolling_origins(grid, Span(), history)
    if not all(each.trained_until for each in forecasts):
        return grid, every, "the rows have no times, so any that were trained on are scored too"
    span, until = max((_after(grid, each.trained_until), each.trained_until) for each in forecasts)
    later, trained = (
        rolling_origins(grid, span, history),
        f"the model trained on rows up to {until}",
    )
    if not len(later):
        flattery = "if it has seen these series, the figures flatter it"
        return grid, every, f"{trained} and this table has none later; {flattery}"
    return (
        grid,
        later,
        "" if len(later) == len(every) else f"{trained}; only later steps are scored",
    )
