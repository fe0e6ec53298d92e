"""The best classes, each met exactly once, by branch and bound on the table of optima.

Taking sinks off a DAG one at a time spells it as a sequence of families, and the optimum of the
variables that remain is an exact bound. A class has many such sequences; only one is followed. It
always takes the highest variable that has a neighbour and is a sink in some allowed DAG of the
class, and ends when no edge is left.

Whether u could have been taken at an earlier step is decided when its parents are chosen: it
must pass each variable x taken since, and it does if it is no parent of x, or if u -> x is covered
and x -> u is allowed. Reversing a covered edge keeps the class and the numbers of parents
(Chickering 1995), and a DAG of the class with u as a sink holds just those reversed edges. So
the test is exact under knowledge too, and no DAG is ever compared with another.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit

from chaingraph.equivalence.exact.families import Allowed, Families, Optima
from chaingraph.progress import Advance

_WORK_PER_CALL = 10_000_000
_TIE = 1e-12  # scores this close, as a share of their size, are equal
_GRID = 1000  # families are ordered on a grid of this many ties, so that rounding orders nothing


@dataclass(frozen=True, eq=False)
class Ranking:
    """One DAG of each class, as a row of parent masks, and how far it lies below the best."""

    dags: np.ndarray
    gaps: np.ndarray
    tie: float

    def merged(self, dags: np.ndarray, gaps: np.ndarray, top: int) -> "Ranking":
        """The best ``top`` with these; of tied classes, the one met first comes first."""
        dags, gaps = np.concatenate([self.dags, dags]), np.concatenate([self.gaps, gaps])
        order = np.argsort(gaps)
        rank = np.cumsum(np.diff(gaps[order], prepend=0) > self.tie)
        order = order[np.lexsort((order, rank))[:top]]
        return Ranking(dags[order], gaps[order], self.tie)


class _Lists(NamedTuple):
    """The non-empty parent sets of v are ``starts[v]:starts[v + 1]``, best first."""

    starts: np.ndarray
    parents: np.ndarray
    scores: np.ndarray
    orphan_scores: np.ndarray


class _Path(NamedTuple):
    """For each depth: the variables left, the sink and the entry tried, and the score so far.

    The ``barred`` variables could have been taken earlier, whatever their parents.
    """

    left: np.ndarray
    barred: np.ndarray
    sink: np.ndarray
    entry: np.ndarray
    score: np.ndarray


def rankings(
    optima: Optima, families: Families, allowed: Allowed, top: int, window: float, advance: Advance
) -> Iterator[Ranking]:
    """Search ever wider, until ``top`` classes are in hand or the window is covered."""
    largest, least = np.full((2, len(allowed.required)), [[-np.inf], [np.inf]])
    np.maximum.at(largest, families.children, families.scores)
    np.minimum.at(least, families.children, families.scores)
    best = optima.scores[-1]
    size = 1 + abs(best) + np.abs(largest).sum()
    window, width = min(window, best - least.sum()), 1.0
    while True:
        width = min(width, window)
        ranking = _rank(optima, families, allowed, top, width, _TIE * (size + width), advance)
        yield ranking
        if len(ranking.gaps) == top or width == window:
            return
        width *= 3


def _rank(
    optima: Optima,
    families: Families,
    allowed: Allowed,
    top: int,
    width: float,
    tie: float,
    advance: Advance,
) -> Ranking:
    n, best = len(allowed.required), optima.scores[-1]
    lists = _sorted_lists(families, n, width + tie, _GRID * tie)
    left, barred, sink, entry = np.zeros((4, n + 1), np.int64)
    path = _Path(left, barred, sink, entry, np.zeros(n + 1))
    left[0], sink[0] = (1 << n) - 1, n
    dags, scores = np.empty((max(top, 32), n), np.int64), np.empty(max(top, 32))
    ranking, depth, threshold = Ranking(dags[:0], scores[:0], tie), 0, best - width - tie
    while depth >= 0:
        depth, found = _search_on(
            path, depth, optima.scores, lists, allowed.forbidden, threshold, 2 * _GRID * tie,
            dags, scores,
        )  # fmt: skip
        ranking = ranking.merged(dags[:found], best - scores[:found], top)
        if len(ranking.gaps) == top:  # ties may be countless, so only a better class will do now
            threshold = best - ranking.gaps[-1] + tie
        advance(0)
    return ranking


def _sorted_lists(families: Families, n: int, width: float, grid: float) -> _Lists:
    kept = np.flatnonzero(families.deficits <= width)
    children, parents = families.children[kept], families.parents[kept].astype(np.int64)
    scores, orphans = families.scores[kept], parents == 0
    orphan_scores = np.full(n, -np.inf)
    orphan_scores[children[orphans]] = scores[orphans]
    order = np.lexsort((parents, -np.round(scores / grid), children))
    order = order[~orphans[order]]
    starts = np.searchsorted(children[order], np.arange(n + 1))
    return _Lists(starts, parents[order], scores[order], orphan_scores)


@njit(cache=True, nogil=True)
def _search_on(
    path: _Path,
    depth: int,
    optima: np.ndarray,
    lists: _Lists,
    forbidden: np.ndarray,
    threshold: float,
    blur: float,
    dags: np.ndarray,
    scores: np.ndarray,
) -> tuple[int, int]:
    """Go on for a while; return the depth reached (-1 at the end) and the number of DAGs found."""
    starts, parents, local, orphan_scores = lists
    n, found, work = len(forbidden), 0, 0
    while depth >= 0 and found < len(scores) and work < _WORK_PER_CALL:
        left, v, entry = path.left[depth], path.sink[depth], path.entry[depth] + 1
        if v == n:
            score = path.score[depth]
            for u in range(n):
                score += orphan_scores[u] if left >> u & 1 else 0.0
            for u in range(n if score >= threshold else 0):
                if left >> u & 1 and _comes_late(u, 0, path, depth, parents, forbidden):
                    score = -np.inf
            if score >= threshold:
                for u in range(n):
                    dags[found, u] = 0
                for step in range(depth):
                    dags[found, path.sink[step]] = parents[path.entry[step]]
                scores[found], found = score, found + 1
            v, entry = n - 1, -1
        while v >= 0:
            rest = optima[left ^ 1 << v] if (left & ~path.barred[depth]) >> v & 1 else -np.inf
            if rest > -np.inf:
                if entry < 0:  # no parents among those left can score more than this
                    entry = _first_below(
                        local, starts[v], starts[v + 1], optima[left] - rest + blur
                    )
                need, first = threshold - path.score[depth] - rest, entry
                entry = _next_usable(lists, v, entry, need, blur, path, depth, forbidden)
                work += 20 + abs(entry) - first
                if entry >= 0:
                    break
            v, entry = v - 1, -1
        if v < 0:
            depth -= 1
            continue
        path.sink[depth], path.entry[depth] = v, entry
        path.left[depth + 1], path.sink[depth + 1] = left ^ 1 << v, n
        path.barred[depth + 1] = (path.barred[depth] | -1 << v) & ~parents[entry]
        path.score[depth + 1] = path.score[depth] + local[entry]
        depth += 1
    return depth, found


@njit(cache=True, nogil=True)
def _first_below(local: np.ndarray, first: int, last: int, ceiling: float) -> int:
    while first < last:
        middle = (first + last) >> 1
        if local[middle] > ceiling:
            first = middle + 1
        else:
            last = middle
    return first


@njit(cache=True, nogil=True, inline="always")
def _next_usable(
    lists: _Lists,
    v: int,
    entry: int,
    need: float,
    blur: float,
    path: _Path,
    depth: int,
    forbidden: np.ndarray,
) -> int:
    """The next parent set that v can take at this depth, or minus the place where the scan ends."""
    outside = ~path.left[depth]
    while entry < lists.starts[v + 1] and lists.scores[entry] >= need - blur:
        parents = lists.parents[entry]
        if (
            not parents & outside
            and lists.scores[entry] >= need
            and not _comes_late(v, parents, path, depth, lists.parents, forbidden)
        ):
            return entry
        entry += 1
    return -entry - 1


@njit(cache=True, nogil=True)
def _comes_late(
    u: int, own: int, path: _Path, depth: int, parents: np.ndarray, forbidden: np.ndarray
) -> bool:
    """Whether u, with the parents ``own``, should have been taken before a lower variable."""
    for step in range(depth - 1, -1, -1):
        x, theirs = path.sink[step], parents[path.entry[step]]
        if theirs >> u & 1:
            if theirs != own | 1 << u or forbidden[u] >> x & 1:
                return False
            own |= 1 << x
        if own and u > x:
            return True
    return False
