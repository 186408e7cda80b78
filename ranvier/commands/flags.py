"""Command-line flags made from dataclasses of options, so that each option is declared once."""

import dataclasses
import inspect
import types
import typing
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import typer


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give `command` a flag for each field of each parameter that is annotated as a dataclass.

    Fields without help text are for Python callers only.
    """
    parameters = inspect.signature(command).parameters
    groups = {
        name: parameter.annotation
        for name, parameter in parameters.items()
        if dataclasses.is_dataclass(parameter.annotation)
    }
    flags = {name: _flags(group) for name, group in groups.items()}

    def run(**given: Any) -> None:
        for name, group in groups.items():
            values = {flag.name: given.pop(flag.name) for flag in flags[name]}
            given[name] = typing.cast(Any, group)(
                **{key: value for key, value in values.items() if value is not None}
            )
        command(**given)

    expanded = [
        flag.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, parameter in parameters.items()
        for flag in flags.get(name, [parameter])
    ]
    run.__dict__["__signature__"] = inspect.Signature(expanded)
    run.__annotations__ = {flag.name: flag.annotation for flag in expanded}
    run.__name__, run.__doc__ = command.__name__, command.__doc__
    return run


def _flags(group: Any) -> list[inspect.Parameter]:
    flags = []
    for field in dataclasses.fields(group):
        if "help" not in field.metadata:
            continue
        settings = dict(field.metadata)
        # A field that takes richer values in Python names the plain type of its flag.
        kind, default = settings.pop("type", field.type), field.default
        if typing.get_origin(kind) is Sequence:
            kind, default = types.GenericAlias(list, typing.get_args(kind)) | None, None
        names = [f"--{field.name.replace('_', '-')}"] if kind is bool and not default else []
        annotation = Annotated[kind, typer.Option(*names, **settings)]  # type: ignore[valid-type]
        flags.append(
            inspect.Parameter(
                field.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
            )
        )
    return flags
