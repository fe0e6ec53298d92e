"""A small linear system G x = b, whose unknowns come and go.

With k unknowns, the first k columns of ``factor`` hold the upper triangle R with R'R = G, and
column k holds the z with R'z = b. An unknown is *dependent* if the ones before it leave less than
the share ``least`` of its diagonal entry.
"""

import numpy as np

from chaingraph.gaussian.solver.kernels.lanes import LANES, load, store
from chaingraph.gaussian.solver.kernels.rows import helper, unsigned


@helper
def factorise(factor: np.ndarray, k: int, least: float) -> None:
    """Turn G and b into R and z. A dependent unknown gets a row of zeros, and must be deleted."""
    one = factor.dtype.type(1)
    for t in range(k):
        whole, first = factor[t, t], t - t % LANES
        for i in range(first, k + 1, LANES):
            row = load(factor, t, i)
            for s in range(t):
                row = row - factor[s, t] * load(factor, s, i)
            store(factor, t, i, row)
        scale = one / np.sqrt(factor[t, t]) if factor[t, t] > least * whole else one - one
        for i in range(first, k + 1, LANES):
            store(factor, t, i, scale * load(factor, t, i))


@helper
def append(factor: np.ndarray, k: int, least: float) -> bool:
    """Solve for a new row of G and entry of b, which are in row k. Say if that is independent.

    The system has the new unknown only once ``admit`` is called.
    """
    whole, rest = factor[k, k], factor[k, k + 1]
    pivot = whole
    for t in range(k):
        entry = factor[k, t] / factor[t, t]
        pivot, rest = pivot - entry * entry, rest - entry * factor[t, k]
        factor[k + 1, t] = entry
        for i in range(t - t % LANES, k, LANES):
            store(factor, k, i, load(factor, k, i) - entry * load(factor, t, i))
    factor[k, k] = np.sqrt(max(pivot, least * whole))
    factor[k, k + 1] = rest / factor[k, k]
    return pivot > least * whole


@helper
def admit(factor: np.ndarray, k: int) -> None:
    for t in range(k):
        factor[t, k], factor[t, k + 1], factor[k, t] = factor[k + 1, t], factor[t, k], 0


@helper
def delete(factor: np.ndarray, k: int, gone: int) -> None:
    """Remove an unknown's column, and make the rest triangular again by Givens rotations."""
    for t in range(k):
        for i in range(gone, k, LANES):
            store(factor, t, i, load(factor, t, i + 1))
    for t in range(gone, k - 1):
        x, y = factor[t, t], factor[t + 1, t]
        norm = np.sqrt(x * x + y * y)
        cos, sin = x / norm, y / norm
        for i in range(t - t % LANES, k, LANES):
            upper, lower = load(factor, t, i), load(factor, t + 1, i)
            store(factor, t, i, cos * upper + sin * lower)
            store(factor, t + 1, i, cos * lower - sin * upper)


@helper
def substitute(factor: np.ndarray, k: int, answer: np.ndarray) -> None:
    for t in range(k):
        answer[t] = factor[t, unsigned(k)]
    for back in range(k):
        last = unsigned(k - 1 - back)
        answer[last] = value = answer[last] / factor[last, last]
        for s in range(last):
            answer[s] -= value * factor[s, last]
