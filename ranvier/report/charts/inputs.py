"""Charts that every task has: responses to the inputs, their drift, and the learning curve."""

import numpy as np
from matplotlib.axes import Axes

from ranvier.report.cases import Numbers
from ranvier.report.charts.canvas import (
    BLUE,
    COLOURS,
    GREY,
    INK,
    ORANGE,
    THIRD,
    Chart,
    as_shares,
    canvas,
    finish,
    floats,
    line,
)
from ranvier.report.wording import short


def responses(inputs: list[Numbers], are_shares: bool) -> list[Chart]:
    """On one scale, so that a flat response looks flat; and a class keeps its colour."""
    every = np.concatenate([floats(curve) for each in inputs for curve in each["curves"].values()])
    low, high = np.nanmin(every), np.nanmax(every)
    ends = low - (high - low) * 0.06, high + (high - low) * 0.06
    return [_response(each, ends, are_shares) for each in inputs]


def _response(response: Numbers, ends: tuple[float, float], are_shares: bool) -> Chart:
    values, kind = response["values"], response["kind"]
    axes = _for_labels(values) if kind == "category" else canvas("", "", THIRD)
    for at, (name, means) in enumerate(response["curves"].items()):
        name, colour = name if are_shares else "", COLOURS[at]
        if kind == "category":
            # Each class a little aside, so that none hides another.
            rows = np.arange(len(values)) + (at - (len(response["curves"]) - 1) / 2) * 0.11
            line(axes, means, rows, colour, name, marker="o", linestyle="")
        else:
            x = np.array(values, "datetime64[D]").astype(float) if kind == "date" else values
            line(axes, x, means, colour, name, marker="o" if len(values) < 8 else "", ms=4)
    if kind == "date":
        ticks = np.linspace(x[0], x[-1], 7)[1::4].round()
        axes.set_xticks(ticks, ticks.astype("datetime64[D]").astype(str))
    elif kind == "number" and len(values) <= 4:
        axes.set_xticks(values)
    (axes.set_xlim if kind == "category" else axes.set_ylim)(ends)
    if are_shares:
        as_shares(axes.xaxis if kind == "category" else axes.yaxis)
    return finish(axes)


def _for_labels(labels: list[str]) -> Axes:
    """A row for each label, the first on top."""
    axes, texts = canvas("", "", THIRD), [short(label, 16) for label in labels]
    box = axes.get_position()
    left = 0.36 if max(map(len, texts)) > 8 or not all(map(str.isascii, texts)) else 0.22
    axes.set_position((left, box.y0, box.x1 - left, box.height))
    axes.set_yticks(range(len(texts)), texts)
    axes.set_ylim(len(texts) - 0.5, -0.5)
    axes.locator_params("x", nbins=3)
    return axes


def drift(column: Numbers) -> Chart:
    now, then = floats(column["shares"]), floats(column["shares_in_training"])
    # Of many categories, those whose shares changed most.
    shown = np.sort(np.argsort(-np.abs(now - then), kind="stable")[:10])
    shown = shown[(now + then)[shown] > 0]
    axes, rows = _for_labels([column["bins"][at] for at in shown]), np.arange(len(shown))
    for shares, shift, colour, name in (then, -0.2, GREY, "training"), (now, 0.2, ORANGE, "here"):
        axes.barh(rows + shift, shares[shown], 0.38, color=colour)
        line(axes, [], [], colour, name)
    axes.grid(visible=False, axis="y")
    as_shares(axes.xaxis)
    return finish(axes)


def learning(curves: list[Numbers]) -> Chart:
    axes = canvas("epoch", "loss")
    for count, curve in enumerate(curves):
        epochs, marker = curve["epochs"], "o" if len(curve["epochs"]) < 3 else ""
        for key, colour in ("training", GREY), ("validation", BLUE):
            if losses := curve[f"{key}_loss"]:
                line(axes, epochs, losses, colour, "" if count else key, lw=1.4, marker=marker)
        if curve["best_epoch"] in epochs:
            kept = (losses or curve["training_loss"])[epochs.index(curve["best_epoch"])]
            name = "" if count else "weights kept"
            line(axes, [curve["best_epoch"]], [kept], INK, name, marker="o", ms=5, zorder=3)
    # The first losses can be so large that they would flatten the rest.
    later = [each.get_ydata() for each in axes.lines]
    tails = np.concatenate([each[len(each) // 6 :] for each in map(floats, later)] or [np.zeros(1)])
    if (spread := np.nanmax(tails) - np.nanmin(tails)) > 0:
        top = min(axes.get_ylim()[1], np.nanmax(tails) + 2 * spread)
        axes.set_ylim(np.nanmin(tails) - 0.08 * (top - np.nanmin(tails)), top)
    axes.set_xlim(left=0)
    return finish(axes)
