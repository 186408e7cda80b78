"""Charts of an approximation, an anomaly detector and a forecaster."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullFormatter, StrMethodFormatter

from ranvier.report.cases import Numbers
from ranvier.report.charts.canvas import (
    BLUE,
    COLOURS,
    INK,
    ORANGE,
    WHOLE,
    Chart,
    as_shares,
    canvas,
    finish,
    floats,
    guide,
    line,
)


def predicted_against_actual(sample: Numbers) -> Chart:
    axes = canvas("predicted", "actual")
    both = floats([sample["predicted"], sample["actual"]])
    ends = [np.nanmin(both), np.nanmax(both)]
    guide(axes, ends, ends)
    _dots(axes, sample["predicted"], sample["actual"])
    return finish(axes)


def residuals_against_predicted(sample: Numbers) -> Chart:
    axes, predicted = canvas("predicted", "actual less predicted"), floats(sample["predicted"])
    guide(axes, [np.nanmin(predicted), np.nanmax(predicted)], [0, 0])
    _dots(axes, predicted.tolist(), (floats(sample["actual"]) - predicted).tolist())
    return finish(axes)


def _dots(axes: Axes, x: list[float], y: list[float]) -> None:
    size, alpha = (5.5, 0.7) if len(x) < 200 else (3.6, 0.4)
    line(axes, x, y, BLUE, linestyle="", marker="o", markersize=size, alpha=alpha, mew=0)


def residuals(histogram: Numbers) -> Chart:
    axes = canvas("actual less predicted", "share of rows")
    axes.stairs(floats(histogram["shares"]), floats(histogram["edges"]), fill=True, color=BLUE)
    axes.axvline(0, color=INK, linewidth=0.8)
    as_shares(axes.yaxis)
    return finish(axes)


def coverage(groups: Numbers, aim: float) -> Chart:
    axes = canvas("predicted", "inside the interval")
    axes.vlines(groups["predicted"], groups["low"], groups["high"], BLUE, alpha=0.3, linewidth=5)
    line(axes, groups["predicted"], groups["coverage"], BLUE, "observed", marker="o", linestyle="")
    _aim(axes, aim, min(groups["low"]))
    return finish(axes)


def _aim(axes: Axes, aim: float, lowest: float) -> None:
    left, right = axes.get_xlim()
    guide(axes, [left, right], [aim, aim], "aim")
    axes.set(xlim=(left, right), ylim=(max(min(lowest - 0.05, aim - 0.25), -0.02), 1.02))
    as_shares(axes.yaxis)


def anomaly_scores(histogram: Numbers, threshold: float) -> Chart:
    axes = canvas("anomaly score", "share of rows", WHOLE)
    shares, edges = floats(histogram["shares"]), floats(histogram["edges"])
    axes.stairs(shares, edges, fill=True, color=BLUE)
    if threshold:
        flagged = np.where(edges[1:] > threshold, shares, 0)
        axes.stairs(flagged, edges.clip(threshold), fill=True, color=ORANGE)
        line(axes, [threshold] * 2, [0, shares.max()], ORANGE, "threshold", linestyle="--")
    # The usual labels of a logarithmic axis are mathtext, which is turned off.
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    is_narrow = edges[-1] < 20 * edges[0]
    axes.xaxis.set_minor_formatter(StrMethodFormatter("{x:g}") if is_narrow else NullFormatter())
    as_shares(axes.yaxis)
    return finish(axes)


def forecasts(series: Numbers) -> Chart:
    axes, times = canvas("", "", WHOLE), series["times"]
    horizon = len(series["predicted"][0])
    steps = np.array(series["origins"])[:, None] + np.arange(1, horizon + 1)
    # Forecasts of one step each are joined, since a single point makes no line.
    pieces = [slice(None)] if horizon == 1 else [slice(at, at + 1) for at in range(len(steps))]
    line(axes, range(len(times)), series["actual"], INK, "actual", lw=1.1, marker=".", ms=3)
    for count, piece in enumerate(pieces):
        x, y = steps[piece].ravel(), floats(series["predicted"])[piece].ravel()
        line(axes, x, y, BLUE, "" if count else "forecast")
        if horizon > 1:
            line(axes, x[:1], y[:1], BLUE, marker="o", markersize=4)
        if "lower" in series:
            lower, upper = (floats(series[end])[piece].ravel() for end in ("lower", "upper"))
            axes.fill_between(x, lower, upper, color=BLUE, alpha=0.17, linewidth=0)
    ticks = np.unique((np.arange(1, 12, 2) * len(times) / 12).astype(int))
    axes.set_xticks(ticks, [times[at].replace(" ", "\n") for at in ticks])
    axes.margins(x=0.005)
    return finish(axes)


def error_by_step(entry: Numbers) -> Chart:
    axes = canvas("steps ahead", "mean absolute error")
    for errors, colour in zip([entry["model"], *entry["naive"]], COLOURS, strict=False):
        width = 2.6 if colour == BLUE else 1.3
        _by_step(axes, entry, errors["mae_by_step"], colour, errors["name"], width)
    axes.set_ylim(0, axes.get_ylim()[1] * 1.05)
    return finish(axes)


def coverage_by_step(entry: Numbers, aim: float) -> Chart:
    axes = canvas("steps ahead", "inside the interval")
    _by_step(axes, entry, entry["coverage_by_step"], BLUE, "observed", 1.8)
    _aim(axes, aim, min(entry["coverage_by_step"]))
    return finish(axes)


def _by_step(
    axes: Axes, entry: Numbers, values: list[float], colour: str, name: str, width: float
) -> None:
    scored = np.where(entry["count_by_step"], floats(values), np.nan)
    marker = "o" if len(values) <= 30 else ""
    steps = range(1, len(values) + 1)
    line(axes, steps, scored, colour, name, linewidth=width, marker=marker, markersize=width + 2.5)
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
    axes.set_xlim(0.5, len(values) + 0.5)
