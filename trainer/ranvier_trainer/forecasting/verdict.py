"""What a backtest's errors amount to."""

from ranvier_proto.v1.forecast_pb2 import Backtest, ForecastErrors, TargetBacktest
from ranvier_proto.v1.manifest_pb2 import Score, Scores
from ranvier_trainer.forecasting.evidence import clearly_positive
from ranvier_trainer.layers.base import Array

# A gain below this is none worth having. With few independent forecasts, nor is one below the next.
_LEAST_GAIN, _LEAST_GAIN_IF_SHORT = 0.02, 0.1


def best_naive(entry: TargetBacktest) -> ForecastErrors:
    return min(entry.naive, key=lambda each: each.mae)


def judge(entry: TargetBacktest, gains: Array) -> None:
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
