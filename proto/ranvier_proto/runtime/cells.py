"""The forms in which a column's raw cells reach the runtime."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from numpy.typing import NDArray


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
