"""Matplotlib's axes as SVG that sits in a page."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ranvier_trainer.layers.base import Array

BLUE, ORANGE, GREY, INK = "#2364c4", "#dd7410", "#98a1ae", "#1d2530"
COLOURS = [BLUE, ORANGE, "#17916b", "#b0489c", "#7a6a00", "#38a9d6"]
# In inches, for a half, a third and the whole of the page's width.
HALF, THIRD, WHOLE = (5.6, 3.5), (3.7, 2.6), (11.4, 3.0)

_STYLE = {
    # Text stays text, so the browser finds a font for any script, and `$` is a dollar.
    "svg.fonttype": "none",
    "text.parse_math": False,
    "svg.hashsalt": "ranvier",
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.edgecolor": "#c5cbd4",
    "axes.labelcolor": "#566070",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.limits": (-4, 7),
    "grid.color": "#e9ecf0",
    "xtick.color": "#566070",
    "ytick.color": "#566070",
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.minor.size": 0,
    "ytick.minor.size": 0,
    "xtick.major.pad": 8,
    "xtick.minor.pad": 8,
    "lines.linewidth": 1.8,
}


class Chart(NamedTuple):
    svg: Markup
    # Names and their colours. The page sets them, since it can wrap a long one.
    legend: list[tuple[str, str]]


@contextmanager
def drawing() -> Iterator[None]:
    """Charts are made within this, so that no one's own settings reach them."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # About glyphs that only the browser needs, and about axes with a single value.
        warnings.simplefilter("ignore", UserWarning)
        yield


def canvas(x: str, y: str, size: tuple[float, float] = HALF) -> Axes:
    """Fixed margins, since a layout engine draws everything twice."""
    width, height = size
    left = 0.85 if y else 0.66
    box = left / width, 0.56 / height, 1 - (left + 0.28) / width, 1 - 0.76 / height
    axes = Figure(figsize=size).add_axes(box, xlabel=x, ylabel=y)
    axes.xaxis.set_major_locator(MaxNLocator(int(width) + 2, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    return axes


def finish(axes: Axes) -> Chart:
    text = io.StringIO()
    metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    axes.figure.figure.savefig(text, format="svg", metadata=metadata, transparent=True)
    svg = text.getvalue()
    # Every chart would repeat these ids, and the style would apply to the whole page.
    svg = re.sub(r'(?<=<g) id="\w+"|<style.*?</style>', "", svg[svg.index("<svg") :])
    legend: list[Any] = [each for each in axes.lines if each.get_gid()]
    return Chart(Markup(svg), [(each.get_label(), each.get_color()) for each in legend])


def line(axes: Axes, x: Any, y: Any, colour: str, name: str = "", **style: Any) -> None:
    """With a name, it enters the legend. A missing value leaves a gap."""
    axes.plot(floats(x), floats(y), color=colour, label=name, gid=name and "named", **style)


def guide(axes: Axes, x: Sequence[float], y: Sequence[float], name: str = "") -> None:
    line(axes, x, y, GREY, name, linestyle="--", linewidth=1.1, zorder=1.8)


def as_shares(*each_axis: Axis) -> None:
    for axis in each_axis:
        axis.set_major_formatter(lambda share, _: f"{share * 100:g}%")


def floats(values: Any) -> Array:
    return np.array(values, float)
