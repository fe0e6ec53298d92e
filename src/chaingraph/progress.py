"""Long steps announce themselves here. Nothing is shown unless the command line is listening."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[float], None]
Display = Callable[[str, float | None], AbstractContextManager[Advance]]


def silent(description: str, total: float | None) -> AbstractContextManager[Advance]:
    return nullcontext(lambda amount: None)


# Worker threads start from the default, so the fits inside a pool draw no bars of their own.
_display: ContextVar[Display] = ContextVar("display", default=silent)


def step(description: str, total: float | None = None) -> AbstractContextManager[Advance]:
    """Open a step: ``with step("Scoring", 10) as advance: advance(1)``."""
    return _display.get()(description, total)


@contextmanager
def shown_by(display: Display) -> Iterator[None]:
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)
