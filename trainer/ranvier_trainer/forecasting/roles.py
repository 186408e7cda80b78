"""What each of a table's columns is to a forecaster."""

import re

import numpy as np

from ranvier_proto.errors import RanvierError
from ranvier_proto.runtime.dates import parse_dates
from ranvier_proto.runtime.frequency import describe_step
from ranvier_proto.runtime.windows import FILLS, STEP
from ranvier_proto.v1.column_pb2 import COLUMN_KIND_DATE, COLUMN_KIND_NUMBER, Column
from ranvier_proto.v1.manifest_pb2 import TASK_FORECASTING, Manifest
from ranvier_trainer.data.columns import describe_column
from ranvier_trainer.data.dataset import find_named, given_kinds
from ranvier_trainer.data.spelling import inherit_spelling
from ranvier_trainer.data.table import Table
from ranvier_trainer.forecasting.axis import plan_axis
from ranvier_trainer.forecasting.cadence import steps_in
from ranvier_trainer.forecasting.grid import Grid
from ranvier_trainer.networks.job import Job

# Inputs are one-hot at every step, so each category costs a whole column of the window.
_MAX_CATEGORIES = 64
_PLANNED = re.compile(
    r"holiday|promo|week_?(end|day)|work(ing)?_?day|day_?of|"
    r"(^|[^a-z])(dow|hour|hr|day|week|month|quarter|season|year|event)($|[^a-z])"
)


def assign_roles(table: Table, job: Job, calendar: bool) -> Manifest:
    """A manifest with its columns and its time axis."""
    options, like = job.options, job.like
    if not table.rows:
        raise RanvierError("the table has no rows; training needs a history")
    named = options.target or [column.name for column in (like.targets if like else ())]
    targets = list(dict.fromkeys(find_named(name, table) for name in named))
    if not targets:
        raise RanvierError("a forecaster needs --target: the column to predict")
    forecast, parts = plan_axis(table, options, targets, like.forecast if like else None)
    manifest = Manifest(task=TASK_FORECASTING, forecast=forecast, spelling=table.spelling)
    roles = _given_roles(table, job, manifest, targets)
    if like:
        inherit_spelling(manifest.spelling, like.spelling)
        manifest.inputs.extend(like.inputs)
        manifest.targets.extend(like.targets)
        manifest.left_out.extend(like.left_out)
        return manifest
    for name in table.columns:
        role = roles.get(name)
        if name in forecast.time[:1] and calendar and parts:
            manifest.inputs.add(name=name, kind=COLUMN_KIND_DATE, calendar=parts)
        elif role == "drop":
            manifest.left_out.add(name=name, reason="dropped")
        elif role not in ("time", "series"):
            column, reason = _describe(table, name, role, job)
            if not reason:
                manifest.inputs.append(column)
            elif role:
                raise RanvierError(f"--{role} {name} cannot be used ({reason})")
            else:
                manifest.left_out.add(name=name, reason=reason)
    by_name = {column.name: column for column in manifest.inputs}
    manifest.targets.extend(by_name[name] for name in targets)
    return manifest


def _given_roles(table: Table, job: Job, manifest: Manifest, targets: list[str]) -> dict[str, str]:
    forecast, roles = manifest.forecast, dict[str, str]()
    dropped = dict.fromkeys(find_named(name, table) for name in job.options.drop)
    given = [("target", targets), ("time", forecast.time), ("series", forecast.series)]
    for role, names in [*given, ("known", forecast.known), ("drop", dropped)]:
        for name in names:
            if roles.setdefault(name, role) != role:
                raise RanvierError(
                    f"column {name!r} is both --{roles[name]} and --{role}; choose one"
                )
    keys = [*forecast.series, *(forecast.time or [STEP])]
    results = [name + end for name in targets for end in ("", "_lower", "_upper")]
    for name in keys:
        if [*keys, *results, "warnings"].count(name) > 1:
            raise RanvierError(f"two result columns would be named {name!r}; rename that column")
    return roles


def _describe(table: Table, name: str, role: str | None, job: Job) -> tuple[Column, str]:
    """The column, and the reason if it cannot be an input."""
    kind = COLUMN_KIND_NUMBER if role == "target" else given_kinds(table, job.options).get(name)
    cells, match_case = table.columns[name], job.options.match_case
    described = describe_column(name, cells, table.spelling, kind, match_case=match_case)
    column = described.column
    for line in described.notes:
        job.note(line)
    if role == "target":
        return column, "" if column.statistics.count else "empty"
    if column.kind == COLUMN_KIND_DATE:
        if not job.options.time:
            _check_rows_are_in_order(table, name, job)
        return column, "dates, of which a forecaster reads only --time"
    if len(column.categories) > _MAX_CATEGORIES:
        return column, f"over {_MAX_CATEGORIES} categories; if they name series, give --series"
    # A column that was asked for may count the days, and so look like an id.
    return column, "" if role and described.left_out == "an id" else described.left_out


def report_roles(manifest: Manifest, grid: Grid, job: Job) -> None:
    forecast, layout, line = manifest.forecast, grid.layout, grid.timeline
    season = f", in seasons of {forecast.season}" if forecast.season > 1 else ""
    if forecast.time:
        first = line.text_at(line.series[line.ticks.argmin()], line.ticks.min())
        job.note(
            f"time: {' and '.join(forecast.time)}, from {first} to {forecast.trained_until} in "
            f"steps of {describe_step(forecast.frequency)}{season}"
        )
    else:
        job.note(f"time: the rows are taken in order{season}")
    if forecast.series and not (job.options.series or job.like):
        job.note("the times repeat, so the table is read as several series (--series names them)")
    targets = [column.name for column in manifest.targets]
    past = [layout.slots[at].name for at in layout.past if at not in layout.targets]
    ahead = f"{forecast.horizon} step{'s' * (forecast.horizon > 1)}"
    cycles = dict.fromkeys(part.partition("_")[0] for part in layout.calendar_parts)
    for role, names in (
        (f"series ({len(grid.lengths):,})", forecast.series),
        (f"forecast {ahead} ahead from the last {forecast.lags}", targets),
        ("past inputs", past),
        ("known ahead", forecast.known),
        ("calendar inputs", [f"time of {cycle}" for cycle in cycles]),
    ):
        if names:
            job.note(f"{role}: {', '.join(names)}")
    for column in manifest.left_out:
        job.note(f"left out: {column.name} ({column.reason})")
    for at in layout.past:
        name = layout.slots[at].name
        if at not in layout.targets and (_PLANNED.search(name.lower()) or _repeats(grid, at)):
            job.note(f"{name} looks like something known in advance; if so, add --known {name}")
    _report_gaps(grid, targets, job)


def _repeats(grid: Grid, slot: int) -> bool:
    """Whether a column's values come round exactly each day, week or season."""
    forecast = grid.layout.forecast
    rows = np.flatnonzero(grid.inside & ~grid.absent)[:20_000]
    for period in {forecast.season, round(steps_in(forecast.frequency, "week"))} - {0, 1}:
        later = rows[np.isin(rows - period, rows) & (grid.age[rows] >= period)]
        values = grid.values[later, slot]
        moves = (values != grid.values[later - 1, slot]).any()
        if len(later) > period and moves and (values == grid.values[later - period, slot]).all():
            return True
    return False


def _report_gaps(grid: Grid, targets: list[str], job: Job) -> None:
    forecast = grid.layout.forecast
    filled = f"filled with {FILLS[forecast.gaps]} (--gaps {forecast.gaps}) and never scored"
    if absent := int(grid.absent.sum()):
        first = grid.time_of(int(grid.absent.argmax()))
        steps = "1 step has" if absent == 1 else f"{absent:,} steps have"
        job.note(f"gaps: {steps} no row, the first at {first}; such steps are {filled}")
    blanks = (~grid.observed & (grid.inside & ~grid.absent)[:, None]).sum(axis=0)
    for name, count in zip(targets, blanks, strict=True):
        if count:
            job.note(f"gaps: {name} is blank in {count:,} rows; they are {filled}")
    if len(short := np.flatnonzero(grid.lengths < forecast.min_history)):
        job.note(
            f"{len(short):,} series, such as {grid.timeline.name(short[0])}, have under "
            f"{forecast.min_history} steps: too few to learn from or to forecast, unless you lower "
            "--min-history"
        )


def _check_rows_are_in_order(table: Table, name: str, job: Job) -> None:
    """For a table with dates that `--time` does not name."""
    if not job.options.task:
        raise RanvierError(
            f"give `--time {name}`, or `--task forecasting` to take the rows in their order"
        )
    steps = np.diff(parse_dates(table.columns[name], name, table.spelling).local)
    if np.mean(steps < np.timedelta64(0, "us")) > 0.5:
        raise RanvierError(
            f"the dates in {name!r} fall, so the rows in their order would run backwards; "
            f"give `--time {name}`, or `--drop {name}` if that order is right"
        )
