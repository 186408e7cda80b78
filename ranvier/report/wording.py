"""Numbers and names as people read them, on the page and in the terminal."""

import re
import unicodedata
from collections.abc import Sequence

from ranvier.terminal import printable

_SHARES = {"accuracy", "coverage", "flagged"}
_METRICS = {"rmse": "RMSE", "mae": "MAE", "roc_auc": "ROC AUC", "coverage": "interval coverage"}


def metric_name(name: str) -> str:
    return _METRICS.get(name, name.replace("_", " "))


def percent(share: float | None, decimals: int = 1) -> str:
    return "-" if share is None else f"{share:.{decimals}%}"


def number(value: float | None, digits: int = 4) -> str:
    if value is None:
        return "-"
    is_long = 10**digits - 0.5 <= abs(value) < 1e15
    return f"{value:,.0f}" if is_long else f"{value:,.{digits}g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def figure(value: float | None, metric: str) -> str:
    return percent(value) if metric in _SHARES else number(value)


def listed(names: Sequence[str], most: int = 5) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(short, names[:most])) + more


def exact(cell: str | float | None, digits: int = 7) -> str:
    """A table's cell. Years and codes read better without a separator."""
    if cell is None or isinstance(cell, str):
        return "(blank)" if cell is None else cell
    return f"{cell:.{digits}g}" if abs(cell) < 1e4 else number(cell, digits)


def visible(text: str) -> str:
    """On one line, with escapes for the characters that would show as nothing or turn the text."""
    return re.sub(r"[\n\ufffe\uffff]", " ", printable(text))


def short(text: str, width: int = 60) -> str:
    """Cut to about so many letters' width. The end stays, since long names often differ there."""
    text = visible(text)
    if any(unicodedata.east_asian_width(letter) in "WF" for letter in text):
        width = width * 3 // 5
    end = width // 3
    return text if len(text) <= width else f"{text[: width - end - 1]}…{text[-end:]}"
