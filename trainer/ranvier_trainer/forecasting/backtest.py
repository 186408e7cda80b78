"""Forecasting from rolling origins, and judging the result beside the naive forecasts."""

from collections.abc import Callable, Sequence

import numpy as np

from ranvier_proto.errors import RanvierError
from ranvier_proto.v1.forecast_pb2 import Backtest, ForecastErrors, TargetBacktest
from ranvier_proto.v1.manifest_pb2 import Manifest, Score, Scores
from ranvier_trainer.forecasting.grid import Grid, Span, thin
from ranvier_trainer.forecasting.ridge import clearly_positive
from ranvier_trainer.layers.base import Array

MAX_ORIGINS = 20_000
# A gain below this is none worth having. With few independent forecasts, nor is one below the next.
_LEAST_GAIN, _LEAST_GAIN_IF_SHORT = 0.02, 0.1


def rolling_origins(grid: Grid, span: Span, history: int = 0) -> Array:
    """Those that forecast `span` alone. If any have a whole horizon ahead, just these."""
    origins = grid.origins(span)
    origins = origins[(grid.ticks[origins] >= span.start - 1) & (grid.age[origins] >= history - 1)]
    whole = origins[grid.inside[origins + grid.layout.horizon]]
    return whole if len(whole) else origins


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
    origins = thin(origins, MAX_ORIGINS)
    result.origins, result.start = len(origins), grid.time_of(origins[0] + 1)
    final = grid.ahead(origins[-1:])[0]
    result.end = grid.time_of(final[grid.inside[final]][-1])
    latest = np.where(np.isnan(grid.targets), 0, np.arange(len(grid.targets))[:, None])
    carried = np.take_along_axis(grid.targets, np.maximum.accumulate(latest), 0).astype(np.float64)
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
    blocks = _independent_blocks(grid, origins)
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
        _judge(entry, np.bincount(blocks, min(others, key=np.sum) - own))
    if not result.targets:
        raise _nothing_to_score(grid)
    return result


def _nothing_to_score(grid: Grid) -> RanvierError:
    return RanvierError(
        f"a backtest needs {grid.layout.forecast.min_history} steps of history and then a step with "
        f"a target value, and the longest series has {grid.lengths.max()} in all; add rows"
    )


def _independent_blocks(grid: Grid, origins: Array) -> Array:
    """Numbers the stretches of each series that are long enough to share few errors."""
    ticks = grid.ticks[origins] - grid.ticks[origins[0]]
    stretch = ticks // max(grid.layout.horizon, ticks[-1] // 30)
    return np.unique(stretch * len(grid.lengths) + grid.series[origins], return_inverse=True)[1]


def best_naive(entry: TargetBacktest) -> ForecastErrors:
    return min(entry.naive, key=lambda each: each.mae)


def _judge(entry: TargetBacktest, gains: Array) -> None:
    """`gains` are over the best naive forecast, by block, for a Diebold-Mariano test."""
    rival = best_naive(entry)
    figures = f"(MAE {entry.model.mae:.4g} against {rival.mae:.4g})"
    gain = 1 - entry.model.mae / rival.mae if rival.mae else 0.0
    if len(gains) < 8:
        entry.better, doubt = gain > _LEAST_GAIN_IF_SHORT, ", in a backtest too short to be sure"
    else:
        entry.better, doubt = clearly_positive(gains, 2) and gain > _LEAST_GAIN, ""
    if entry.better:
        entry.verdict = (
            f"{gain:.0%} better than the best naive forecast, {rival.name} {figures}{doubt}"
        )
    else:
        chance = f"; its lead of {gain:.0%} could be chance" if gain > _LEAST_GAIN else ""
        entry.verdict = f"no better than the naive forecast, {rival.name} {figures}{chance}"


def headline(result: Backtest) -> Scores:
    """MAE first."""
    scores = Scores(rows=max(entry.count for entry in result.targets))
    for entry in result.targets:
        rival = best_naive(entry)
        scores.metrics.extend(
            Score(
                name=name,
                target=entry.target,
                value=getattr(entry.model, name),
                baseline=getattr(rival, name),
                baseline_name=f"the {rival.name}",
            )
            for name in ("mae", "rmse")
        )
        if result.interval:
            scores.metrics.add(name="coverage", target=entry.target, value=entry.coverage)
    return scores
