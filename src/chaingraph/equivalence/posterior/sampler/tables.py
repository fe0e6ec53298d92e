"""For each variable, a few candidate parents, and sums over the families that those can form.

The sums only guide the moves. Any other parent stays possible, so a poor choice of candidates
slows the sampler down and does not bias it.
"""

from math import exp, inf, log1p
from typing import NamedTuple

import numpy as np

from chaingraph.equivalence.posterior.sampler.state import (
    Known,
    Target,
    flip,
    list_members,
    of_family,
    uniform,
)
from chaingraph.scores.compiled.jit import helper, kernel, trailing_zeros, wide

_MOST_CANDIDATES = 20
_BITS = 4  # that one level of the sums adds
_NEGLIGIBLE = -30.0
_LEAST_WORTH = 1e-6


class Tables(NamedTuple):
    """``sums[level, start[v] + set]`` is the log weight of v with that set of candidates as its
    parents, summed over all subsets of the set's first ``4 * level`` bits."""

    candidates: np.ndarray  # [child, k]
    bits: np.ndarray  # [child, parent]: 1 << k, or zero
    start: np.ndarray
    sums: np.ndarray


def choose(worth: np.ndarray, target: Target, cells: int) -> Tables:
    """Empty tables of so many cells, for the edges of most worth for the cells that they add."""
    n = len(worth)
    worth = np.where(target.required | target.forbidden, -1, worth + _LEAST_WORTH).T
    np.fill_diagonal(worth, -1)
    candidates = np.argsort(-worth, kind="stable")[:, :_MOST_CANDIDATES].copy()
    added = np.broadcast_to(2 ** np.arange(candidates.shape[1]), candidates.shape)
    merits = np.take_along_axis(worth, candidates, 1) / added
    order = np.argsort(-merits, axis=None)[: np.count_nonzero(merits > 0)]
    children, ranks = np.divmod(order[added.ravel()[order].cumsum() <= cells], added.shape[1])
    bits, sizes = np.zeros((n, n), np.int32), np.bincount(children, minlength=n)
    bits[children, candidates[children, ranks]] = 1 << ranks
    start = np.r_[0, np.cumsum(1 << sizes)]
    return Tables(candidates, bits, start, np.empty((1 - -sizes.max() // _BITS, start[-1])))


def carry_over(old: Tables, new: Tables) -> np.ndarray:
    """Copy the sums of the variables whose candidates are the same; return the others."""
    same = ((old.bits > 0) == (new.bits > 0)).all(axis=1)
    new.candidates[same], new.bits[same] = old.candidates[same], old.bits[same]
    for v in np.flatnonzero(same):
        for level, sums in enumerate(new.sums):
            source = old.sums[min(level, len(old.sums) - 1)]
            sums[new.start[v] : new.start[v + 1]] = source[old.start[v] : old.start[v + 1]]
    return np.flatnonzero(~same)


@kernel
def fill(tables: Tables, known: Known, target: Target, v: int, masks: np.ndarray) -> None:
    """Compute one variable's sums. The ``masks`` are one row of zeros."""
    sums, first, cells = tables.sums, tables.start[v], tables.start[v + 1] - tables.start[v]
    for u in range(len(tables.bits)):
        if target.required[u, v]:
            flip(masks, 0, u)
    for i in range(cells):  # a Gray code
        if i:
            flip(masks, 0, tables.candidates[v, trailing_zeros(i)])
        size, local = list_members(masks, wide(0), known.row), -inf
        if size <= target.max_parents:  # not through the cache, which these would only flood
            local = of_family(known, masks, wide(0), v, wide(1))
            local -= of_family(known, masks, wide(0), v, wide(0))
        sums[0, first + (i ^ i >> 1)] = local - target.edge_cost * size if local < inf else -inf
        known.work[0] += 50
    for level in range(1, len(sums)):
        own = sums[level, first : first + cells]
        for i in range(cells):
            own[i] = sums[level - 1, first + i]
        for k in range(_BITS * (level - 1), _BITS * level):
            for i in range(cells >> k + 1 << k):
                without = i + (i >> k << k)
                one, other = own[without], own[without + (1 << k)]
                gap = -abs(one - other) if min(one, other) > -inf else -inf
                more = log1p(exp(gap)) if gap > _NEGLIGIBLE else 0.0
                own[without + (1 << k)] = max(one, other) + more
                known.work[0] += 12


@helper
def log_total(tables: Tables, v: int, earlier: int) -> float:
    return tables.sums[len(tables.sums) - 1, np.uint64(tables.start[v] + earlier)]


@helper
def draw(tables: Tables, v: int, earlier: int, wanted: int, random: np.ndarray) -> int:
    """A subset of the earlier candidates, by its weight; four bits at a time, from the last.

    If any bits are ``wanted``, the draw is left unfinished once it is sure to have none of them.
    """
    sums, first, chosen = tables.sums, tables.start[v], earlier
    for level in range(len(sums) - 1, 0, -1):
        open_bits = chosen & (1 << _BITS) - 1 << _BITS * (level - 1)
        if open_bits and (chosen & wanted or not wanted):
            whole, left = sums[level, np.uint64(first + chosen)], uniform(random)
            # The first candidates are likely to be parents, and the later ones are not.
            likely, change = chosen if level == 1 else chosen ^ open_bits, 0
            while True:
                gap = sums[level - 1, np.uint64(first + (likely ^ change))] - whole
                if gap > _NEGLIGIBLE:
                    chosen, left = likely ^ change, left - exp(gap)
                if left < 0 or change == open_bits:
                    break
                change = change - open_bits & open_bits
    return chosen
