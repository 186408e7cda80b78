"""Charts of a classifier."""

from matplotlib.axes import Axes

from ranvier.report.cases import Numbers
from ranvier.report.charts.canvas import (
    BLUE,
    COLOURS,
    GREY,
    INK,
    THIRD,
    Chart,
    as_shares,
    canvas,
    finish,
    guide,
    line,
)

_SQUARE = THIRD[0], 3.2


def roc(classes: list[Numbers]) -> Chart:
    axes = canvas("false alarms, of the other rows", "recall", _SQUARE)
    guide(axes, [0, 1], [0, 1])
    _curves(axes, classes, "roc", "false_positive_rate", "recall")
    return _finish_square(axes)


def precision_recall(classes: list[Numbers]) -> Chart:
    axes = canvas("recall", "precision", _SQUARE)
    if len(classes) == 1:
        guide(axes, [0, 1], [classes[0]["share"]] * 2)
    _curves(axes, classes, "precision_recall", "recall", "precision", "steps-pre")
    return _finish_square(axes)


def lift(classes: list[Numbers]) -> Chart:
    axes = canvas("rows taken, likeliest first", "lift", _SQUARE)
    guide(axes, [0, 1], [1, 1])
    _curves(axes, classes, "lift", "top_share", "lift")
    axes.set_ylim(bottom=0)
    as_shares(axes.xaxis)
    return finish(axes)


def _curves(
    axes: Axes, classes: list[Numbers], key: str, x: str, y: str, style: str = "default"
) -> None:
    """With more classes than colours, those that are told apart worst get them."""
    named = classes
    if len(classes) > len(COLOURS):
        named = sorted(classes, key=lambda each: each["average_precision"])[: len(COLOURS) - 1]
    for each, colour in zip(named, COLOURS, strict=False):
        line(axes, each[key][x], each[key][y], colour, each["name"], drawstyle=style)
    for count, each in enumerate(each for each in classes if each not in named):
        name = "" if count else "the others"
        line(axes, each[key][x], each[key][y], GREY, name, drawstyle=style, lw=0.6, zorder=1.9)


def calibration(bins: Numbers) -> Chart:
    axes = canvas("probability given", "how often it came true")
    guide(axes, [0, 1], [0, 1])
    axes.vlines(bins["predicted"], bins["low"], bins["high"], BLUE, alpha=0.3, linewidth=5)
    line(axes, bins["predicted"], bins["observed"], BLUE, marker="o", linestyle="")
    return _finish_square(axes)


def threshold(trade: Numbers) -> Chart:
    axes = canvas("threshold", "")
    names = {"precision": "precision", "recall": "recall", "f1": "F1", "flagged": "rows chosen"}
    if "answered" in trade:
        names = {"accuracy": "accuracy", "answered": "rows answered"}
    for (key, name), colour in zip(names.items(), COLOURS, strict=False):
        line(axes, trade["thresholds"], trade[key], colour, name)
    if "current" in trade:
        line(axes, [trade["current"]] * 2, [0, 1], INK, "in use", linestyle=":", linewidth=1.2)
    axes.set(xlim=(0, 1), ylim=(-0.02, 1.02))
    as_shares(axes.yaxis)
    return finish(axes)


def _finish_square(axes: Axes) -> Chart:
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    as_shares(axes.xaxis, axes.yaxis)
    return finish(axes)
