"""How the kernels of the heuristics are compiled.

Both searches call the same scoring code in their innermost loops, so their kernels span files.
"""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])

# Nothing here allocates. Without numba's runtime, a call does not count a reference to every array
# of the state.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

wide: Callable[[Any], int] = cast(Any, np.int64)
"""Widen a member of a row before passing it on, or the helper is compiled for each width."""


def helper(function: F) -> F:
    """Compile into the kernels that call it."""
    return register_jitable(**_OPTIONS)(function)


def inlined(function: F) -> F:
    """A helper that is pasted into its caller.

    Each level of calls optimises all the code below it again, so fewer levels compile sooner.
    """
    return cast(F, njit(inline="always")(function))


def kernel(function: F) -> F:
    """Compile for calls from Python, and cache under a digest of all the code that it may call.

    numba itself notices a change in the kernel's own file only.
    """
    folders = {Path(__file__).parent, Path(function.__code__.co_filename).parent}
    sources = [
        path.read_bytes() for folder in sorted(folders) for path in sorted(folder.glob("*.py"))
    ]
    function.__qualname__ += f"_{zlib.crc32(b''.join(s for s in sources if b'@helper' in s)):x}"
    return cast(F, njit(cache=True, nogil=True, **_OPTIONS)(function))
