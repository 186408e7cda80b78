"""What is to be predicted: the task, and the target columns."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ranvier_proto.errors import RanvierError, suggest
from ranvier_proto.manifest import task_name
from ranvier_proto.runtime.cells import Cells, quoted
from ranvier_proto.runtime.encoder import Encoder
from ranvier_proto.runtime.names import match_columns
from ranvier_proto.runtime.numerals import parse_numbers
from ranvier_proto.v1.column_pb2 import (
    COLUMN_KIND_CATEGORY,
    COLUMN_KIND_DATE,
    COLUMN_KIND_NUMBER,
    ColumnKind,
    Spelling,
)
from ranvier_proto.v1.manifest_pb2 import (
    TASK_ANOMALY,
    TASK_APPROXIMATION,
    TASK_CLASSIFICATION,
    TASK_FORECASTING,
    Manifest,
    Task,
)
from ranvier_trainer.data.columns import Described, describe_column
from ranvier_trainer.data.named import by_table_name, find_named
from ranvier_trainer.data.table import Table
from ranvier_trainer.options.data import ColumnOptions

MAX_CLASSES = 2000
_TASKS = {
    "approximation": TASK_APPROXIMATION,
    "regression": TASK_APPROXIMATION,
    "classification": TASK_CLASSIFICATION,
    "forecasting": TASK_FORECASTING,
    "anomaly": TASK_ANOMALY,
}


def parse_task(name: str) -> Task:
    if (task := _TASKS.get(name.strip().lower())) is None:
        raise RanvierError(f"there is no task {name!r}; {suggest(name, _TASKS)}")
    return task


def describe_targets(
    table: Table,
    options: ColumnOptions,
    like: Manifest | None,
    kinds: dict[str, ColumnKind],
    manifest: Manifest,
) -> dict[str, Described]:
    """Also sets the manifest's task and targets."""
    names = list(dict.fromkeys(find_named(name, table) for name in options.target))
    task = parse_task(options.task) if options.task else None
    earlier = by_table_name(like.targets, table) if like else {}
    if like:
        if (names and set(names) != set(earlier)) or task not in (None, like.task):
            raise RanvierError(
                f"the old model's task is {task_name(like)}, for {list(earlier)}; "
                "leave out --target and --task, or train a new model"
            )
        names, task = list(earlier), like.task
    if task == TASK_ANOMALY and names:
        raise RanvierError(
            "--task anomaly takes no target; leave a column of labels out with --drop"
        )
    if task != TASK_ANOMALY and not names:
        shown = ", ".join(map(repr, list(table.columns)[:12])) + ", ..." * (len(table.columns) > 12)
        raise RanvierError(
            f"name the column to predict with --target, or give --task anomaly; there are {shown}"
        )
    if task == TASK_CLASSIFICATION and len(names) > 1:
        raise RanvierError("a classifier has one target; train a model for each")
    described = {}
    for name in names:

        def describe(kind: ColumnKind | None, name: str = name) -> Described:
            return describe_column(
                earlier[name].name if like else name,
                table.columns[name],
                manifest.spelling,
                kind,
                earlier.get(name),
                match_case=options.match_case,
                is_target=True,
            )

        by_task = COLUMN_KIND_CATEGORY if task == TASK_CLASSIFICATION else COLUMN_KIND_NUMBER
        kind = kinds.get(name) if task is None else by_task
        target = describe(kind)
        may_be_labels = len(names) == 1 and not kind and target.column.kind == COLUMN_KIND_NUMBER
        if may_be_labels and _holds_labels(name, table.columns[name], manifest.spelling):
            target = describe(COLUMN_KIND_CATEGORY)
            if len(target.column.categories) > 2:
                target.notes.append(
                    f"The target {name!r} holds a few whole numbers, taken as classes; if they "
                    "are amounts, give --task approximation."
                )
        is_classes = len(names) == 1 and target.column.kind == COLUMN_KIND_CATEGORY
        manifest.task = task or (TASK_CLASSIFICATION if is_classes else TASK_APPROXIMATION)
        _check_target(target, manifest.task)
        manifest.targets.append(target.column)
        described[name] = Described(target.column, "", target.notes)
    manifest.task = task or manifest.task
    return described


def _holds_labels(name: str, cells: Cells, spelling: Spelling) -> bool:
    """Whether a column of numbers is more likely classes: a few whole numbers, each many times."""
    numbers = parse_numbers(cells, name, spelling)
    values = np.unique(numbers[~np.isnan(numbers)])
    if len(values) < 2 or (values % 1).any():
        return False
    if len(values) == 2:
        return len(numbers) >= 4 or set(values) == {0, 1}
    # Labels are small and close together, where prices or counts are spread out.
    return bool(len(values) <= min(10, len(numbers) / 4) and np.ptp(values) < 2 * len(values))


def _check_target(described: Described, task: Task) -> None:
    column, statistics = described.column, described.column.statistics
    subject = f"the target {column.name!r}"
    if not statistics.count:
        raise RanvierError(f"{subject} is blank in every row; training needs rows with answers")
    if column.kind == COLUMN_KIND_DATE:
        raise RanvierError(f"{subject} holds dates; predict a number, such as days from a start")
    if column.kind == COLUMN_KIND_NUMBER:
        if statistics.minimum == statistics.maximum:
            raise RanvierError(
                f"{subject} is {statistics.minimum:.10g} in every row, so there is nothing to "
                "learn; give rows with other values"
            )
        return
    classes = len(column.categories)
    if task != TASK_CLASSIFICATION:
        raise RanvierError(
            f"{subject} holds categories, such as {quoted(column.categories[0])}, and a model "
            "predicts either numbers or one column of classes; train a model for each target"
        )
    if classes < 2:
        raise RanvierError(
            f"{subject} has only one class, {quoted(column.categories[0])}; give rows of at least "
            "two (if a class is written like a blank, such as NA, give --not-missing NA)"
        )
    if classes > min(MAX_CLASSES, max(0.8 * statistics.count, 20)):
        raise RanvierError(
            f"{subject} has at least {classes:,} classes in {statistics.count:,} rows; a class "
            f"needs several rows, and the limit is {MAX_CLASSES:,} classes; if these are "
            "measurements, give --task approximation"
        )


def encode_targets(table: Table, manifest: Manifest) -> NDArray[np.float64]:
    """`(rows, targets)`: numbers or class indices, NaN for a blank, -1 for an unseen class."""
    names: Sequence[str] = [target.name for target in manifest.targets]
    found = match_columns(names, table.columns)
    for name in names:
        if name not in found:
            raise RanvierError(
                f"the target column {name!r} is missing; scoring needs the true answers"
            )
    if not names:
        return np.empty((table.rows, 0))
    encoder = Encoder(manifest.targets, manifest.spelling)
    return encoder.encode(table.columns, dtype=np.float64, warn=False).values
