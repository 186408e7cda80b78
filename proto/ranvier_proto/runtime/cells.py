"""The forms in which a column's raw cells reach the runtime."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import NDArray

from ranvier_proto.errors import RanvierError


@dataclass(frozen=True)
class Coded:
    """A column as its distinct values and, for each row, an index into them (-1 for a blank)."""

    codes: NDArray[Any]
    values: Sequence[object]

    def __len__(self) -> int:
        return len(self.codes)


# A cell is text, bytes, a number, a boolean, a date or None. None and NaN are blanks.
Cells: TypeAlias = NDArray[Any] | Sequence[object] | Coded
Columns: TypeAlias = Mapping[str, Cells]


def is_array(cells: Cells, kinds: str) -> TypeGuard[NDArray[Any]]:
    """Whether this is an array of one of these dtype kinds, such as "fiu" for numbers."""
    return isinstance(cells, np.ndarray) and cells.dtype.kind in kinds


def distinct(cells: Cells) -> Coded:
    """The column in coded form, so that the work on each value is done once."""
    if isinstance(cells, Coded):
        return cells
    if is_array(cells, "fiubMm"):
        values, codes = np.unique(cells, return_inverse=True)
        return Coded(codes, list(values))
    listed = cells.tolist() if isinstance(cells, np.ndarray) else cells
    try:
        positions = {cell: index for index, cell in enumerate(dict.fromkeys(listed))}
    except TypeError:  # A list or the like in a cell, which whoever reads it will refuse.
        return Coded(np.arange(len(listed)), listed)
    return Coded(np.fromiter(map(positions.get, listed), np.int32, len(listed)), list(positions))


def spread(coded: Coded, results: Sequence[Any] | NDArray[Any], blank: Any) -> NDArray[Any]:
    """One result for each row, from one for each distinct value."""
    spread_out: NDArray[Any] = np.append(results, [blank])[coded.codes]
    return spread_out


def take(cells: Cells, rows: NDArray[Any] | slice) -> Cells:
    """Some of the rows, by slice, indices or mask."""
    if isinstance(cells, np.ndarray):
        return cells[rows]
    coded = distinct(cells)
    used, codes = np.unique(coded.codes[rows], return_inverse=True)
    values = [coded.values[code] if code >= 0 else None for code in used.tolist()]
    return Coded(codes.astype(np.int32), values)


def cell_at(cells: Cells, row: int) -> object:
    if not isinstance(cells, Coded):
        return cells[row]
    return cells.values[cells.codes[row]] if cells.codes[row] >= 0 else None


def text_of(cell: object) -> str:
    """A cell as a person would type it, without stray spaces. Empty for a blank."""
    if isinstance(cell, bytes):
        cell = cell.decode(errors="replace")
    if isinstance(cell, str):
        if not cell.isascii():  # Half a surrogate pair cannot be stored, and these cannot be seen.
            cell = (
                cell.encode(errors="replace").decode().replace("\u200b", "").replace("\ufeff", "")
            )
        text = " ".join(cell.split())
        if len(text) < 2 or text[0] != "'":
            return text
        # Some files put single quotes around text. One before a formula keeps it text.
        return text[1:-1].strip() if text[-1] == "'" else text[text[1] in "=+-@" :]
    if isinstance(cell, bool | np.bool_):
        return "true" if cell else "false"
    if isinstance(cell, float | np.floating):
        return "" if cell != cell else str(cell + 0).removesuffix(".0")
    text = "" if cell is None else str(cell)
    return "" if text in ("NaT", "<NA>") else text


def quoted(cell: object) -> str:
    """A cell for a message: short, and without control characters."""
    text = text_of(cell)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def bad_cell(name: str, expected: str, row: int, cell: object, advice: str) -> RanvierError:
    """`row` counts from 0; people count from 1."""
    return RanvierError(
        f"column {name!r} expects {expected}, but row {row + 1} holds {quoted(cell)}; {advice}"
    )
