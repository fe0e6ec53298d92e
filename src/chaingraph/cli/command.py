"""What every subcommand shares: groups of flags, and one plain message for bad input."""

import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Any

import typer

from chaingraph.cli import terminal
from chaingraph.errors import InputError


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Offer each field of a dataclass parameter as a flag of its own, which Typer cannot do."""
    parameters = inspect.signature(function).parameters.values()
    groups = {p.name: p.annotation for p in parameters if is_dataclass(p.annotation)}
    flags = [
        flag.replace(kind=flag.KEYWORD_ONLY)
        for p in parameters
        for flag in (
            inspect.signature(p.annotation).parameters.values() if p.name in groups else [p]
        )
    ]

    def run(**given: Any) -> None:
        try:
            grouped = {
                name: group(**{field.name: given.pop(field.name) for field in fields(group)})
                for name, group in groups.items()
            }
            with terminal.listening():
                function(**given, **grouped)
        except (InputError, OSError) as error:
            terminal.tell(f"Error: {error}", "red")
            raise typer.Exit(2) from None

    run.__name__, run.__doc__ = function.__name__, function.__doc__
    run.__annotations__ = {flag.name: flag.annotation for flag in flags}
    run.__signature__ = inspect.Signature(flags)  # type: ignore[attr-defined]
    return run
