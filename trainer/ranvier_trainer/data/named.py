"""The columns of a table that options, or an earlier model, refer to."""

from collections.abc import Sequence

from ranvier_proto.errors import RanvierError
from ranvier_proto.runtime.names import find_column, require_columns
from ranvier_proto.v1.column_pb2 import COLUMN_KIND_CATEGORY, COLUMN_KIND_NUMBER, Column, ColumnKind
from ranvier_trainer.data.table import Table
from ranvier_trainer.options.data import ColumnOptions


def find_named(name: object, table: Table) -> str:
    """The column that an option names. In a table without names, 3 means column3."""
    name = str(name)
    if table.named:
        return find_column(name, table.columns)
    try:
        return find_column(f"column{name}" if name.isdecimal() else name, table.columns)
    except RanvierError:
        raise RanvierError(
            f"there is no column {name!r}: the table has no header, so its columns are column1 "
            f"to column{len(table.columns)}; give --header if its first row holds their names"
        ) from None


def given_kinds(table: Table, options: ColumnOptions) -> dict[str, ColumnKind]:
    kinds = {find_named(name, table): COLUMN_KIND_NUMBER for name in options.numeric}
    for name in (find_named(name, table) for name in options.categorical):
        if kinds.setdefault(name, COLUMN_KIND_CATEGORY) != COLUMN_KIND_CATEGORY:
            raise RanvierError(f"column {name!r} is under both --numeric and --categorical")
    return kinds


def by_table_name(columns: Sequence[Column], table: Table) -> dict[str, Column]:
    found = require_columns([column.name for column in columns], table.columns)
    return {found[column.name]: column for column in columns}
