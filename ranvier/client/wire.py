"""Callers' tables to requests, and replies to their answers."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ranvier_proto.errors import RanvierError
from ranvier_proto.runtime.cells import Cells, Coded
from ranvier_proto.runtime.tables import Uneven, as_columns
from ranvier_proto.v1 import prediction_pb2 as pb
from ranvier_proto.values import read_values, write_values

_NUMBERS = frozenset({float, int, type(None), np.float64, np.float32, np.int64})
_SCALARS = _NUMBERS | {str, bool, np.str_, np.bool_}
# Below this many cells, a list of numbers is quicker to write and to read as it is.
_MIN_PACKED_ROWS = 16


class Answer(dict[str, NDArray[Any]]):
    """The result columns, with the version of the model that gave them and its file's hash."""

    __slots__ = ("sha256", "version")
    version: str
    sha256: str


class Question(NamedTuple):
    """All of a request but its table. Calls with the same one can share a message."""

    model: str
    version: str = ""
    strict: bool = False
    origin: str = ""
    outputs: tuple[str, ...] = ()
    explain: bool = False


class Table(NamedTuple):
    names: tuple[str, ...]
    columns: tuple[Cells, ...]
    rows: int


def read_table(data: Any) -> Table:
    """As `as_columns`, with short cuts for what many small calls send, at a tenth of its cost."""
    row = data[0] if type(data) is list and len(data) == 1 else data
    if type(row) is dict and row and _SCALARS.issuperset(map(type, row.values())):
        return Table(tuple(row), tuple(zip(row.values())), 1)
    named = data if _is_plain_columns(data) else as_columns(data)
    # Left out, so that the server refuses them if the model reads them.
    named = {name: cells for name, cells in named.items() if not isinstance(cells, Uneven)}
    # A list that changed its length while the call waited would shift other callers' answers.
    columns = [tuple(cells) if isinstance(cells, list) else cells for cells in named.values()]
    if not columns:
        raise RanvierError("the table is empty: give at least one row, or the columns' names")
    return Table(tuple(named), tuple(columns), len(columns[0]))


def _is_plain_columns(data: Any) -> bool:
    if type(data) is not dict:
        return False
    columns = data.values()
    kinds = set(map(type, columns))
    is_flat = kinds == {list} or (kinds == {np.ndarray} and {a.ndim for a in columns} == {1})
    return is_flat and len(set(map(len, columns))) == 1


def write_request(
    question: Question, names: Iterable[str], columns: Iterable[Cells], first_row: int = 0
) -> pb.PredictRequest:
    try:
        request = pb.PredictRequest(**question._asdict(), pack=True, first_row=first_row)
        for name, cells in zip(names, columns, strict=True):
            write_values(request.columns.add(name=str(name)), _packed(cells))
    except UnicodeEncodeError as error:
        raise RanvierError(f"cannot send {error.object[:60]!r}: it is not valid Unicode") from None
    return request


def _packed(cells: Cells) -> Cells:
    """A list of numbers and blanks as an array, unless that would cost a long id its digits."""
    if (
        isinstance(cells, list | tuple)
        and len(cells) >= _MIN_PACKED_ROWS
        and _NUMBERS.issuperset(map(type, cells))
    ):
        with suppress(OverflowError):
            numbers = np.array(cells, np.float64)
            if not (np.abs(numbers) >= 2**53).any():
                return numbers
    return cells


def read_reply(reply: pb.PredictResponse) -> Answer:
    return answer_like(reply, [(v.name, as_array(read_values(v))) for v in reply.columns])


def answer_like(
    source: Answer | pb.PredictResponse, columns: Iterable[tuple[str, NDArray[Any]]]
) -> Answer:
    answer = Answer(columns)
    answer.version, answer.sha256 = source.version, source.sha256
    return answer


def as_array(cells: Cells) -> NDArray[Any]:
    """A new array, which can be written to."""
    if isinstance(cells, Coded):
        values: NDArray[Any] = _objects([*cells.values, None])[cells.codes]
        return values
    return cells.copy() if isinstance(cells, np.ndarray) else _objects(cells)


def _objects(cells: Sequence[object]) -> NDArray[Any]:
    return np.fromiter(cells, object, len(cells))
