"""Options that say how to read a table, and what its columns mean."""

from collections.abc import Sequence
from dataclasses import dataclass

from ranvier_trainer.options.field import Options, option

_FILE = {"rich_help_panel": "Reading the file"}


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Options):
    """Taken by every command that reads a file. What is left out is found from the file."""

    sheet: str | None = option(
        None, "The workbook's sheet, by name or number.", metavar="NAME", **_FILE
    )
    header: bool | None = option(None, "Whether the first row names the columns.", **_FILE)
    separator: str | None = option(
        None, "The character between cells, or tab or space.", metavar="CHAR", **_FILE
    )
    encoding: str | None = option(
        None, "The text encoding, if not Unicode or Windows-1252.", metavar="NAME", **_FILE
    )
    decimal: str | None = option(None, "The decimal mark: point or comma.", metavar="MARK", **_FILE)
    date_order: str | None = option(
        None, "How to read 03/04/05: dmy, mdy or ymd.", metavar="ORDER", **_FILE
    )
    missing: Sequence[str] = option(
        (), "A text or number that stands for a blank.", metavar="TEXT", **_FILE
    )
    not_missing: Sequence[str] = option(
        (), "Keep this, such as NA, as a category and not a blank.", metavar="TEXT", **_FILE
    )
    skip_rows: int | None = option(None, "Lines to skip above the table.", metavar="N", **_FILE)
    skip_footer: int | None = option(
        None, "Rows to skip at the end, such as totals.", metavar="N", **_FILE
    )
    units_row: bool = option(False, "Skip the row below the header.", **_FILE)
    pad_rows: bool = option(False, "Read the cells that a short row lacks as blanks.", **_FILE)
    rename_repeats: bool = option(False, "Read repeated names as NAME, NAME_2, ...", **_FILE)


@dataclass(frozen=True, kw_only=True)
class ColumnOptions:
    target: Sequence[str] = option((), "The column to predict; repeat for several.", metavar="COL")
    task: str | None = option(
        None, "approximation, classification, forecasting or anomaly; inferred if left out."
    )
    drop: Sequence[str] = option((), "Leave this column out.", metavar="COL")
    categorical: Sequence[str] = option((), "Read this column as categories.", metavar="COL")
    numeric: Sequence[str] = option((), "Read this column as numbers.", metavar="COL")
    match_case: bool = option(False, "Keep apart categories that differ only in letter case.")
    weight: str | None = option(None, "A column that holds each row's weight.", metavar="COL")
    group: str | None = option(
        None, "Keep rows that share this column's value on one side of each split.", metavar="COL"
    )
