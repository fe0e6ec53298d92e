"""Products and combinations of the rows of matrices, and how the solver's kernels are compiled.

Writing a column of a symmetric matrix would miss the cache once a row. So kernels write rows, and
copy a *band* of ``LANES`` of them to the columns at once. Until then, the entries that join a
finished row of the band to any other row are right only in the former.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numba import njit

from chaingraph.compiling import INNER, cached, wide_vectors
from chaingraph.gaussian.solver.kernels.lanes import LANES, load, store, total, transpose, zeros

_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "error_model": "numpy",
}
kernel = cached(**_OPTIONS, _nrt=False, no_cfunc_wrapper=True)
helper = njit(**_OPTIONS, **INNER)

signed: Callable[[Any], int] = cast(Any, np.int64)
"""A constant that is passed on must be this, or the helper is compiled once more, for it alone."""

unsigned: Callable[[Any], int] = cast(Any, np.uint64)
"""For an index, which then needs no test of whether it counts from the end."""


@helper
def dot(left: np.ndarray, a: int, right: np.ndarray, b: int) -> float:
    """Of two rows in whole lanes."""
    products = zeros(left)
    for i in range(0, left.shape[1], LANES):
        products = products + load(left, a, i) * load(right, b, i)
    return total(products)


@helper
def combine(
    out: np.ndarray, rows: np.ndarray, nodes: np.ndarray, coefs: np.ndarray, left: int, tiny: float
) -> None:
    """Set out[0, left:] to a combination of rows.

    Covariances fade along a chain until they are subnormal numbers, which are a hundred times as
    slow. Adding ``tiny`` and taking it away makes them zero.
    """
    last = rows.shape[1] - LANES
    for i in range(left, last + 1, 2 * LANES):
        one = other = zeros(rows) + tiny
        beside = min(i + LANES, last)
        for t in range(len(nodes)):
            one = one + coefs[t] * load(rows, nodes[t], i)
            other = other + coefs[t] * load(rows, nodes[t], beside)
        store(out, 0, i, one - tiny)
        store(out, 0, beside, other - tiny)


@helper
def combine_along(matrix: np.ndarray, row: int, nodes: np.ndarray, coefs: np.ndarray) -> float:
    """One entry of a combination of a symmetric matrix's rows, taken from that entry's own row."""
    entry = 0.0
    for t in range(len(nodes)):
        entry += coefs[t] * matrix[row, unsigned(nodes[t])]
    return entry


@kernel
def mirror_upward(matrix: np.ndarray) -> None:
    """Copy the entries below the diagonal to those above it."""
    for first in range(0, len(matrix), LANES):
        for column in range(0, first, LANES):
            transpose(matrix, first, column)
        for row in range(first, first + LANES):
            for column in range(first, row):
                matrix[column, row] = matrix[row, column]


@kernel
def pair_products(
    left: np.ndarray, a: np.ndarray, right: np.ndarray, b: np.ndarray, out: np.ndarray
) -> None:
    """out[e] = left[a[e]] . right[b[e]], over the length of the latter."""
    wide_vectors()
    for e in range(len(out)):
        product, i, j = left.dtype.type(0), a[e], b[e]
        for c in range(right.shape[1]):
            product += left[i, c] * right[j, c]
        out[e] = product
