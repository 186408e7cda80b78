"""One message for an optional dependency that is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager

from ranvier_proto.errors import RanvierError


@contextmanager
def from_extra(extra: str, feature: str) -> Iterator[None]:
    """Around the imports of an extra's packages."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise RanvierError(
            f"{feature} needs the `{extra}` extra, which brings {error.name}; "
            f"run: pip install 'ranvier[{extra}]'"
        ) from error
