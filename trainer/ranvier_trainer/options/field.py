"""Declaring an option once, for both the keyword argument and the command-line flag."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any, Self, TypeVar, cast

from ranvier_proto.errors import RanvierError, suggest

T = TypeVar("T")
_WORDS = ("task", "loss", "optimizer", "activation", "cell", "gaps", "separator", "encoding")


def option(default: T, help: str, **flag: Any) -> T:
    """A dataclass field. `flag` goes to `typer.Option`, such as `metavar="COL"`."""
    return dataclasses.field(default=default, metadata={"help": help, **flag})


class Options:
    """A base for frozen dataclasses of options, which takes keywords as people write them."""

    def __post_init__(self: Any) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if value is None:
                value = field.default
            elif field.default == () and not isinstance(value, Mapping):
                # One value will do where a list is taken.
                many = isinstance(value, Iterable) and not isinstance(value, str)
                value = tuple(value) if many else (value,)
            object.__setattr__(self, field.name, value)
        for name in _WORDS:
            if not isinstance(value := getattr(self, name, None), str | None):
                raise RanvierError(f"`{name}` must be text, not {value!r}")

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        names = [field.name for field in dataclasses.fields(cast(Any, cls))]
        for name in keywords:
            if name not in names:
                raise RanvierError(f"unknown option {name!r}; {suggest(name, names)}")
        return cls(**keywords)
