"""The texts that stand for a blank."""

from ranvier_proto.runtime.names import fold
from ranvier_proto.v1.column_pb2 import Spelling

# Among categories these are matched exactly: "Na" is sodium and "None" is often an answer.
MARKERS = frozenset(
    ["", "NA", "na", "N/A", "n/a", "#N/A", "#n/a", "?", "null", "NULL", "Null", "NaN", "nan"]
) | {"NAN", "N/a", "<NA>", "\\N"}
# Among numbers or dates these can mean nothing else, in any letter case.
_NO_VALUE = {fold(marker) for marker in MARKERS} | {
    *("none", "nil", "nat", "missing", "n.a.", "#na", "#nv", "-nan", ".", "..", "-", "--", "---"),
    *("\N{EN DASH}", "\N{EM DASH}"),
}


class Blanks:
    """Tells blanks from values. Takes text as `text_of` gives it."""

    def __init__(self, spelling: Spelling) -> None:
        self._given = {fold(marker) for marker in spelling.missing}
        kept = {fold(marker) for marker in spelling.not_missing} - {""}
        self._markers = {marker for marker in MARKERS if fold(marker) not in kept}

    def among_categories(self, text: str) -> bool:
        return text in self._markers or (bool(self._given) and fold(text) in self._given)

    def among_values(self, text: str) -> bool:
        return (folded := fold(text)) in _NO_VALUE or folded in self._given
