"""Backtesting a saved forecaster on a table."""

from ranvier_proto.runtime.history import History, Layout
from ranvier_proto.runtime.predictor import Predictor
from ranvier_proto.v1.forecast_pb2 import Backtest
from ranvier_proto.v1.manifest_pb2 import Manifest, Scores
from ranvier_trainer.data.table import Table
from ranvier_trainer.forecasting.backtest import backtest, headline, rolling_origins
from ranvier_trainer.forecasting.grid import Grid, Span


def evaluate_forecaster(
    table: Table, predictor: Predictor, against: Manifest | None = None
) -> tuple[Scores, Backtest]:
    """Scores the steps after those that it trained on, with earlier rows as history.

    Two models that each name the other as `against` are scored from the same origins.
    """
    manifest = predictor.manifest
    grid = Grid(History(Layout(manifest), table.columns, predictor.input_dtype))
    forecasts = [each.forecast for each in (manifest, against) if each is not None]
    history = max(each.min_history for each in forecasts)
    ends = [
        (
            int(grid.timeline.tick_of(each.trained_until, "the end of training").max()),
            each.trained_until,
        )
        for each in forecasts
        if each.trained_until and manifest.forecast.time
    ]
    caveat = "the rows have no times, so any that the model trained on are scored too"
    origins = every = rolling_origins(grid, Span(), history)
    if ends:
        tick, until = max(ends)
        origins = rolling_origins(grid, Span(tick + 1), history)
        caveat = f"the model trained on rows up to {until}, so only later steps are scored"
        if not len(origins):
            origins = every
            caveat = (
                f"the model trained on rows up to {until} and this table has none later; if it "
                "has seen these series, the figures flatter it"
            )
        elif len(origins) == len(every):
            caveat = ""
    result = backtest(grid, origins, predictor.run, manifest)
    if caveat:
        result.caveats.append(caveat)
    return headline(result), result
