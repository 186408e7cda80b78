"""What training says about the table: a line for each column, then what may be wrong."""

from ranvier_proto.manifest import task_name
from ranvier_proto.v1.manifest_pb2 import TASK_CLASSIFICATION, Manifest
from ranvier_trainer.data.columns import Described
from ranvier_trainer.data.table import Table

_MOST_LINES = 100


def report(
    table: Table,
    manifest: Manifest,
    described: dict[str, Described],
    roles: dict[str, str],
    rows: int,
    task_given: bool,
) -> list[str]:
    notes = [*table.notes, f"Read {table.rows:,} rows of {len(table.columns):,} columns."]
    names = list(table.columns)
    if len(names) > _MOST_LINES:
        # Plain numbers are the least news.
        names.sort(key=lambda n: n not in roles and described[n].summary.startswith("number"))
    width = min(max(map(len, names)), 32)
    for name in names[:_MOST_LINES]:
        role = "target, " if roles.get(name) == "target" else ""
        shown = name if name.isprintable() else repr(name)
        notes.append(f"  {shown:<{width}}  {role}{described[name].summary}")
    if len(names) > _MOST_LINES:
        notes.append(f"  and {len(names) - _MOST_LINES:,} more, which `ranvier inspect` lists")
    if rows < table.rows:
        notes.append(f"Left out {table.rows - rows:,} rows without a target; {rows:,} remain.")
        if manifest.task == TASK_CLASSIFICATION:
            notes[-1] += " If a class is written like a blank, such as NA, give --not-missing NA."
    notes.append(
        f"Task: {task_name(manifest)}{'' if task_given else ' (inferred; --task sets it)'}."
    )
    return notes + [note for name in names for note in described[name].notes][:_MOST_LINES]
