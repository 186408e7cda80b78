"""The error for a user's mistake, as opposed to a fault in Ranvier."""

import difflib
from collections.abc import Iterable


class RanvierError(ValueError):
    """Something the user can put right. The message names the cause and the way out."""


def suggest(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or the first few."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    if nearest := difflib.get_close_matches(name.casefold()[:200], by_folded, n=1):
        return f"did you mean {by_folded[nearest[0]]!r}?"
    names = [repr(candidate) for candidate in by_folded.values()]
    more = f" and {len(names) - 12} more" if len(names) > 12 else ""
    return f"choose from {', '.join(names[:12])}{more}" if names else "there are none"
