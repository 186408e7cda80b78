"""Forecasting from rolling origins, and judging the result beside the naive forecasts."""

from collections.abc import Callable, Sequence

import numpy as np

from ranvier_proto.errors import RanvierError
from ranvier_proto.v1.forecast_pb2 import Backtest, ForecastErrors
from ranvier_proto.v1.manifest_pb2 import Manifest
from ranvier_trainer.forecasting.grid import Grid, Span, thin
from ranvier_trainer.forecasting.verdict import judge
from ranvier_trainer.layers.base import Array

MAX_ORIGINS = 20_000


def rolling_origins(grid: Grid, span: Span, history: int = 0) -> Array:
    """Those that forecast `span` alone. If any have a whole horizon ahead, just these."""
    origins = grid.origins(span)
    origins = origins[(grid.ticks[origins] >= span.start - 1) & (grid.age[origins] >= history - 1)]
    whole = origins[grid.inside[origins + grid.layout.horizon]]
    return np.asarray(whole if len(whole) else origins)


def carried_targets(grid: Grid) -> Array:
    """(rows, targets), with the last value in place of each blank that is left."""
    latest = np.where(np.isnan(grid.targets), 0, np.arange(len(grid.targets))[:, None])
    return np.take_along_axis(grid.targets, np.maximum.accumulate(latest), 0).astype(np.float64)


def naive_forecasts(grid: Grid, carried: Array, origins: Array) -> dict[str, Array]:
    """Each broadcasts to (origins, horizon, targets)."""
    lags, season = grid.layout.lags, grid.layout.forecast.season
    naive = {"last value": carried[origins][:, None]}
    if season > 1:
        back = season - 1 - np.arange(grid.layout.horizon) % season
        known = back <= grid.age[origins][:, None]
        naive["last season"] = carried[origins[:, None] - back * known]
    window = carried[origins[:, None] - np.arange(lags)]
    return naive | {"window mean": window.mean(axis=1, keepdims=True)}


def backtest(
    grid: Grid, origins: Array, run: Callable[[Array], Sequence[Array]], manifest: Manifest
) -> Backtest:
    """`run` gives the graph's outputs for its input."""
    if not len(origins):
        raise _nothing_to_score(grid)
    result = Backtest(interval=manifest.interval, series=len(np.unique(grid.series[origins])))
    if len(origins) > MAX_ORIGINS:
        result.caveats.append(f"the origins are a random {MAX_ORIGINS:,} of {len(origins):,}")
    if known := ", ".join(manifest.forecast.known):
        result.caveats.append(
            f"the backtest uses the observed values of {known}; where those are themselves "
            "forecast, expect larger errors"
        )
    if manifest.forecast.gaps == "zero" and grid.absent.any():
        result.caveats.append("steps without a row are learned as zeros, but are not scored")
    origins = thin(origins, MAX_ORIGINS)
    result.origins, result.start = len(origins), grid.time_of(origins[0] + 1)
    final = grid.ahead(origins[-1:])[0]
    result.end = grid.time_of(final[grid.inside[final]][-1])
    carried = carried_targets(grid)
    # By step: the values scored and covered, and each forecast's absolute and squared errors.
    counts, covered, absolute, squared, by_origin = [], [], [], [], []
    for chunk in grid.in_chunks(origins):
        rows = grid.ahead(chunk)
        actual, scored = carried[rows], grid.observed[rows]
        prediction, *ends = run(grid.inputs(chunk))
        forecasts = {"model": prediction} | naive_forecasts(grid, carried, chunk)
        errors = np.stack([np.abs(each - actual) * scored for each in forecasts.values()])
        counts.append(scored.sum(0))
        covered.append(
            (scored & (ends[0] <= actual) & (actual <= ends[1])).sum(0) if ends else 0 * counts[-1]
        )
        absolute.append(errors.sum(1))
        squared.append((errors * errors).sum(1))
        by_origin.append(errors.sum(2))
    count, inside, total, square = (
        np.sum(each, 0) for each in (counts, covered, absolute, squared)
    )
    blocks = independent_blocks(grid, origins)
    for t, target in enumerate(manifest.targets):
        if not (values := int(count[:, t].sum())):
            result.caveats.append(f"{target.name} has no value in this period, and is not scored")
            continue
        each_step = np.maximum(count[:, t], 1)
        model, *naive = (
            ForecastErrors(
                name=name,
                mae=total[f, :, t].sum() / values,
                rmse=np.sqrt(square[f, :, t].sum() / values),
                mae_by_step=total[f, :, t] / each_step,
            )
            for f, name in enumerate(forecasts)
        )
        entry = result.targets.add(target=target.name, count=values, model=model, naive=naive)
        entry.count_by_step[:] = count[:, t].tolist()
        if manifest.interval:
            entry.coverage = inside[:, t].sum() / values
            entry.coverage_by_step[:] = (inside[:, t] / each_step).tolist()
        own, *others = np.concatenate([each[..., t] for each in by_origin], axis=1)
        judge(entry, np.bincount(blocks, min(others, key=np.sum) - own))
    if not result.targets:
        raise _nothing_to_score(grid)
    return result


def _nothing_to_score(grid: Grid) -> RanvierError:
    return RanvierError(
        f"a backtest needs {grid.layout.forecast.min_history} steps of history and then a step "
        f"with a target value, and the longest series has {grid.lengths.max()} in all; add rows"
    )


def independent_blocks(grid: Grid, origins: Array) -> Array:
    """Numbers the stretches of each series that are long enough to share few errors."""
    ticks = grid.ticks[origins] - grid.ticks[origins[0]]
    stretch = ticks // max(grid.layout.horizon, ticks[-1] // 30)
    return np.unique(stretch * len(grid.lengths) + grid.series[origins], return_inverse=True)[1]
