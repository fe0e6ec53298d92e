"""The memory that a modelled layer needs: at least one value for each pair of its variables."""

from collections.abc import Iterator
from contextlib import contextmanager

from chaingraph.errors import InputError
from chaingraph.gaussian.solver.problem import MOST_KEPT
from chaingraph.memory import check_memory

_REMEDY = (
    "Memory grows with the square of the number of modelled variables: keep those that vary most, "
    "fit them in groups, or use a larger machine."
)


def check_outputs(count: int, title: str) -> None:
    work = f"{title} has {count:,} variables to model. Their network"
    # The covariance and the solver's copy of it, in float32; in a large layer, the copy alone.
    check_memory((4 if count > MOST_KEPT else 2 * 4) * count**2, work, _REMEDY)


@contextmanager
def explaining_memory() -> Iterator[None]:
    """A fit can need several times the least, by its density and its choice of penalties."""
    try:
        yield
    except MemoryError as error:
        raise _OutOfMemoryError(f"The fit ran out of memory ({error}). {_REMEDY}") from None


class _OutOfMemoryError(InputError, MemoryError):
    """Still a MemoryError, for the programs that catch one."""
