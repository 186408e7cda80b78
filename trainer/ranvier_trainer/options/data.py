"""Options that say how to read a table, and what its columns mean."""

from collections.abc import Sequence
from dataclasses import dataclass

from ranvier_trainer.options.field import option


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Taken by every command that reads a file."""

    sheet: str | None = option(None, "The workbook's sheet to read.")


@dataclass(frozen=True, kw_only=True)
class ColumnOptions:
    target: Sequence[str] = option((), "The column to predict; repeat for several.", metavar="COL")
    task: str | None = option(
        None, "approximation, classification, forecasting or anomaly; inferred if left out."
    )
    drop: Sequence[str] = option((), "Leave this column out.", metavar="COL")
    weight: str | None = option(None, "A column that holds each row's weight.", metavar="COL")
    group: str | None = option(
        None, "Keep rows that share this column's value on one side of each split.", metavar="COL"
    )
