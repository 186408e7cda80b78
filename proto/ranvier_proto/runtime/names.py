"""Matching column names as people retype them."""

import unicodedata
from collections.abc import Collection, Iterable

from ranvier_proto.errors import RanvierError, suggest


def fold(text: str) -> str:
    """The same for texts that differ only in letter case, spacing or Unicode composition."""
    return unicodedata.normalize("NFC", " ".join(text.split())).casefold()


def match_columns(wanted: Iterable[str], names: Collection[str]) -> dict[str, str]:
    """For each wanted name that is there, its spelling among `names`. An exact match wins."""
    wanted = list(wanted)
    exact = set(wanted).intersection(names)
    spellings: dict[str, list[str]] = {}
    for name in names:
        if name not in exact:
            spellings.setdefault(fold(name), []).append(name)
    matches = {}
    for name in wanted:
        found = [name] if name in exact else spellings.get(fold(name), [])
        if len(found) > 1:
            raise RanvierError(
                f"column {name!r} could be {found[0]!r} or {found[1]!r}; spell it exactly"
            )
        if found:
            matches[name] = found[0]
    return matches


def find_column(name: str, names: Collection[str]) -> str:
    """The one of `names` that `name` means, ignoring letter case and stray spaces."""
    if matches := match_columns([name], names):
        return matches[name]
    raise RanvierError(f"there is no column {name!r}; {suggest(name, names)}")


def require_columns(wanted: Collection[str], names: Collection[str]) -> dict[str, str]:
    """As `match_columns`, where each absent column is an error."""
    matches = match_columns(wanted, names)
    if absent := [name for name in wanted if name not in matches]:
        spare = set(names).difference(matches.values())
        hint = suggest(absent[0], sorted(spare))
        if not hint.startswith("did you mean"):
            hint = "the model needs every input column, though its cells may be blank"
        listed = ", ".join(map(repr, absent[:8]))
        more = f" and {len(absent) - 8} more" if len(absent) > 8 else ""
        subject = f"column {listed} is" if len(absent) == 1 else f"columns {listed}{more} are"
        raise RanvierError(f"{subject} missing; {hint}")
    return matches
