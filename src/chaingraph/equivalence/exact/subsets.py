"""The best DAG on every subset of the variables (Silander and Myllymaki 2006).

The published method keeps the best parents within every subset for every variable, which is n / 2
times the size of the table of optima. Here the subsets go by blocks that share their high bits.
A block's best parents are rebuilt, in cache, from the few families that beat all their subsets.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from chaingraph.equivalence.exact.families import Allowed, Families, Optima
from chaingraph.errors import InputError
from chaingraph.progress import Advance

MAX_FAMILIES = 50_000_000

_LOW_BITS = 12
_SHORT_LIST = 1000


class _Listing(NamedTuple):
    """The first ``used[0]`` entries of each array are filled."""

    children: np.ndarray
    parents: np.ndarray
    scores: np.ndarray
    deficits: np.ndarray
    used: np.ndarray

    @classmethod
    def empty(cls, room: int) -> "_Listing":
        kinds = np.uint8, np.uint32, np.float64, np.float64
        children, parents, scores, deficits = (np.empty(room, kind) for kind in kinds)
        return cls(children, parents, scores, deficits, np.zeros(1, np.int64))

    def shorten(self, length: int, least_slack: float) -> float:
        """Keep about ``length`` families, and all within ``least_slack``; return the new slack."""
        deficits = self.deficits[: self.used[0]]
        slack = max(float(np.partition(deficits, length)[length]), least_slack)
        kept = np.flatnonzero(deficits < slack)
        for column in self[:4]:
            column[: len(kept)] = column[kept]
        self.used[0] = len(kept)
        return slack


def solve_subsets(
    h: np.ndarray, allowed: Allowed, least_slack: float, advance: Advance
) -> tuple[Optima, Families]:
    """``h`` may be NaN for sets that no worthwhile family needs, and then for their supersets.

    The families get as much slack as a short list allows, and ``least_slack`` (positive) at least.
    """
    n = len(allowed.required)
    low = min(n, _LOW_BITS)
    optima = np.full(1 << n, -np.inf)
    optima[0] = 0
    room = min(n << (n - 1), MAX_FAMILIES + (n << low))
    leaders, others = _Listing.empty(room), _Listing.empty(room)
    ends = np.zeros(((1 << (n - low)) * n) + 1, np.int64)
    sizes = np.bitwise_count(np.arange(1 << low)).astype(np.int64)
    tables, work = np.empty((low + 1, 1 << low)), np.empty((2, 1 << low))
    slack, short = np.inf, _SHORT_LIST + (1 << n) // 8
    for high in range(1 << (n - low)):
        _solve_block(
            high, low, h, optima, allowed.required, allowed.forbidden, allowed.max_parents, sizes,
            leaders, ends, others, slack, tables, work,
        )  # fmt: skip
        if others.used[0] > 2 * short and slack > least_slack:
            slack = others.shorten(short, least_slack)
        if leaders.used[0] + others.used[0] > MAX_FAMILIES:
            raise InputError(
                f"These variables depend on each other so densely that exact search would keep "
                f"over {MAX_FAMILIES:,} parent sets. Set max_parents, raise bic_multiplier, ask "
                "for fewer classes, or use method='order'."
            )
        advance(1 << low)
    children, parents, scores, deficits = (
        np.concatenate([first[: leaders.used[0]], second[: others.used[0]]])
        for first, second in zip(leaders[:4], others[:4], strict=True)
    )
    return Optima(optima), Families(children, parents, scores, deficits, slack)


@njit(cache=True, nogil=True)
def _solve_block(
    high: int,
    low: int,
    h: np.ndarray,
    optima: np.ndarray,
    required: np.ndarray,
    forbidden: np.ndarray,
    max_parents: int,
    sizes: np.ndarray,
    leaders: _Listing,
    ends: np.ndarray,
    others: _Listing,
    slack: float,
    tables: np.ndarray,
    work: np.ndarray,
) -> None:
    """Finish the optima of the sets with these high bits, and add each later variable as a sink.

    The leaders of variable v in block b are those from ``ends[b * n + v]`` to the next end. A low
    variable's table leaves out its own bit.
    """
    n, base, local = len(required), high << low, work[0]
    room, rest = max_parents, high
    while rest:
        room, rest = room - 1, rest & (rest - 1)
    for v in range(n):
        if not base >> v & 1:
            gap, bits = min(v, low), low - (v < low)
            best, size = tables[gap], 1 << bits
            scored = room >= 0 and not base & forbidden[v] and not np.isnan(h[base | 1 << v])
            if scored:
                _score(local, size, h, base, v, gap, required[v], forbidden[v], sizes, room)
            for i in range(size):
                best[i] = local[i] if scored else -np.inf
            below = high
            while below:
                below = (below - 1) & high
                for entry in range(ends[below * n + v], ends[below * n + v + 1]):
                    at = _squeezed(leaders.parents[entry] & ((1 << low) - 1), gap)
                    best[at] = max(best[at], leaders.scores[entry])
            _spread(best, work[1], bits)
            if scored:
                _list(local, best, size, base, v, gap, slack, leaders, others)
            if v == low - 1:
                _add_low_sinks(optima[base:], tables, low)
            elif v >= low:
                before, after = optima[base:], optima[base | 1 << v :]
                for i in range(size):
                    after[i] = max(after[i], before[i] + best[i])
        ends[high * n + v + 1] = leaders.used[0]


@njit(cache=True, nogil=True)
def _squeezed(mask: int, gap: int) -> int:
    """The mask without its bit ``gap``, which is clear."""
    return mask - (mask >> (gap + 1) << gap)


@njit(cache=True, nogil=True)
def _widened(index: int, gap: int) -> int:
    return index + (index >> gap << gap)


@njit(cache=True, nogil=True)
def _score(
    local: np.ndarray,
    size: int,
    h: np.ndarray,
    base: int,
    v: int,
    gap: int,
    required: int,
    forbidden: int,
    sizes: np.ndarray,
    room: int,
) -> None:
    for i in range(size):
        parents = base | _widened(i, gap)
        score = h[np.uint64(parents | 1 << v)] - h[np.uint64(parents)]
        usable = (parents & (required | forbidden) == required) & (sizes[i] <= room)
        local[i] = score if usable & (score > -np.inf) else -np.inf


@njit(cache=True, nogil=True)
def _spread(table: np.ndarray, spare: np.ndarray, bits: int) -> None:
    """Give each entry the maximum over its subsets.

    Each pass treats the top bit and rotates it to the bottom, so that every loop is a long one.
    """
    half = 1 << bits >> 1
    source, target = table, spare
    for _ in range(bits):
        upper = source[half:]
        for i in range(half):
            without = source[i]
            target[2 * i], target[2 * i + 1] = without, max(without, upper[i])
        source, target = target, source
    if bits % 2:
        for i in range(2 * half):
            table[i] = spare[i]


@njit(cache=True, nogil=True)
def _list(
    local: np.ndarray,
    best: np.ndarray,
    size: int,
    base: int,
    v: int,
    gap: int,
    slack: float,
    leaders: _Listing,
    others: _Listing,
) -> None:
    for i in range(size):
        deficit = best[i] - local[i]
        if deficit < slack:
            children, parents, scores, deficits, used = others if deficit else leaders
            at = used[0]
            children[at], parents[at] = v, base | _widened(i, gap)
            scores[at], deficits[at], used[0] = local[i], deficit, at + 1


@njit(cache=True, nogil=True)
def _add_low_sinks(optima: np.ndarray, tables: np.ndarray, low: int) -> None:
    """Just before the sets with bit v set come those without it, finished and as many."""
    for first in range(1, 1 << low):
        v = 0
        while not first >> v & 1:
            v += 1
        run = 1 << v
        at = _squeezed(first - run, v)
        for i in range(run):
            to = np.uint64(first + i)
            score = optima[np.uint64(first - run + i)] + tables[v, np.uint64(at + i)]
            optima[to] = max(optima[to], score)
