"""Declaring an option once, for both the keyword argument and the command-line flag."""

import dataclasses
from typing import Any, TypeVar

T = TypeVar("T")


def option(default: T, help: str, **flag: Any) -> T:
    """A dataclass field. `flag` goes to `typer.Option`, such as `metavar="COL"`."""
    return dataclasses.field(default=default, metadata={"help": help, **flag})
