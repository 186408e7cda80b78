"""What the server does around the graph, and so what an exported model's caller must do."""

import textwrap
from collections.abc import Iterable

from ranvier_exporter.formats.source import Source
from ranvier_proto.runtime.frequency import describe_step
from ranvier_proto.v1.column_pb2 import COLUMN_KIND_NUMBER, Column
from ranvier_proto.v1.manifest_pb2 import Manifest

CASE = (
    "Give text without spaces or quotes around it, as in training or in lower, upper or title "
    "case. Any other spelling counts as an unseen category. A blank is the empty text."
)
_PHASES = {
    "year": "the share of the calendar year that has passed",
    "month": "the share of the calendar month that has passed",
    "week": "the weekday (Monday is 0) / 7",
    "day": "the share of the day that has passed",
}
_PLAIN_PARTS = {
    "days": "the days since 1970-01-01, with their fraction",
    "weekend": "1 on Saturday and Sunday, else 0",
}
_GAPS = {
    "carry": "the last value before it, in every column",
    "zero": "0 in the target, and the last value before it in other columns",
    "blank": "a blank",
}


def common_duties(source: Source) -> list[str]:
    manifest, duties = source.manifest, []
    if any(column.kind == COLUMN_KIND_NUMBER for column in manifest.inputs):
        duties.append("Give numbers as finite numbers, not text, with NaN for a blank.")
    if manifest.HasField("forecast"):
        duties += _window(manifest)
    duties += [_calendar(column) for column in manifest.inputs if column.calendar]
    if source.dtype.itemsize == 8:
        duties.append("Keep numbers in float64: float32 cannot resolve one of the columns.")
    return [*duties, "Watch for unseen categories and far-off values: there are no warnings."]


def as_comment(duties: Iterable[str]) -> list[str]:
    """Short lines, for the top of a source file."""
    return [
        line
        for duty in duties
        for at, paragraph in enumerate(duty.splitlines())
        for line in textwrap.wrap(paragraph if at else f"- {paragraph}", 94, subsequent_indent="  ")
    ]


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))


def _window(manifest: Manifest) -> list[str]:
    forecast = manifest.forecast
    step = f" of {describe_step(forecast.frequency)}" if forecast.time else ""
    duties = [
        f"Give each series' last {forecast.lags} steps{step}, oldest first. The results are for "
        f"the {forecast.horizon} steps after those, and carry no times.",
        f"Fill each absent step and blank cell with {_GAPS[forecast.gaps]}.",
    ]
    if manifest.spelling.missing:
        duties.append(f"Count {_listed(manifest.spelling.missing)} as blank when you fill cells.")
    if forecast.min_history < forecast.lags:
        duties.append("Lengthen a shorter history by repeating its first step, calendar aside.")
    ahead = [each.name for each in manifest.inputs if each.calendar or each.name in forecast.known]
    if ahead:
        duties.append(f"Give {_listed(ahead)} for the {forecast.horizon} steps ahead as well.")
    if zones := forecast.frequency.zones:
        duties.append(f"Take times on the clock of the training data (UTC{zones[-1] / 3600:+g}).")
    return duties


def _calendar(column: Column) -> str:
    lines, phases = [f"Turn the date {column.name!r} into these inputs:"], {}
    for part in column.calendar:
        cycle, _, wave = part.partition("_")
        if wave:
            phases[cycle] = f"  where {cycle} is {_PHASES[cycle]}"
        meaning = _PLAIN_PARTS.get(part) or f"{wave[:3]}({2 * int(wave[3:] or 1)} * pi * {cycle})"
        lines.append(f"  {f'{column.name}.{part}'!r} = {meaning}")
    return "\n".join([*lines, *phases.values()])
