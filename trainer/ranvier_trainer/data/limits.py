"""The sizes past which input is refused, set well above real use."""

from ranvier_proto.errors import RanvierError

MAX_COLUMNS = 50_000
MAX_LINE_CHARACTERS = 16_000_000
# A packed file may unpack to this many bytes, or to this many times its own size if that is more.
_FREE_UNPACKED_BYTES = 128_000_000
_MAX_UNPACKING_RATIO = 200
# A sheet is held whole, from its first cell to its last, however many are empty.
MAX_SHEET_CELLS = 50_000_000


def check_columns(count: int) -> None:
    if count > MAX_COLUMNS:
        raise RanvierError(
            f"it has {count:,} columns, and the limit is {MAX_COLUMNS:,}; "
            "a table has a row for each case and a column for each measurement"
        )


def check_unpacked(unpacked_bytes: int, packed_bytes: int) -> None:
    if unpacked_bytes > max(_FREE_UNPACKED_BYTES, _MAX_UNPACKING_RATIO * packed_bytes):
        raise RanvierError(
            f"it unpacks to more than {_MAX_UNPACKING_RATIO} times its size, which is the limit; "
            "if it really is a table, save it as plain CSV"
        )
