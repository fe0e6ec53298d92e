"""What a family gains by one parent more or fewer: the one question that both searches ask.

Answers are kept in a ring, where the newest overwrite the oldest, so memory is fixed. An entry at
position e holds the local score in ``values[e]`` and its length in ``others[e]``. Then come pairs
of a variable and a gain: first the loss of each parent, then each addition that helps.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from chaingraph.equivalence.heuristic import discrete, gaussian, rows
from chaingraph.equivalence.heuristic.compiled import helper, inlined, kernel, wide
from chaingraph.equivalence.heuristic.discrete import Tallies
from chaingraph.equivalence.heuristic.gaussian import Moments


class Families(NamedTuple):
    """One of ``moments`` and ``tallies`` is None, and numba compiles no code for that one."""

    moments: Moments | None
    tallies: Tallies | None
    least_gain: float  # a smaller gain is rounding error
    tags: np.ndarray  # random keys; [0]: as a parent; [1]: as the child
    directory: np.ndarray  # [slot]: a family's key, and how much had been written before it
    others: np.ndarray
    values: np.ndarray
    gains: np.ndarray
    rows: np.ndarray
    work: np.ndarray  # work done; and how much has been written to the ring


@helper
def look_up(families: Families, y: int, parents: np.ndarray) -> int:
    """The position of a family's entry, which lasts while half the ring is written."""
    key = rows.key(parents, families.tags[0]) ^ families.tags[1, y]
    slot = families.directory[key & (len(families.directory) - 1)]
    ring = len(families.others) - len(families.gains) - 1  # an entry may run past the ring's end
    families.work[0] += 200
    if slot[0] != key or families.work[1] - slot[1] > ring // 2:
        slot[0], slot[1] = key, families.work[1]
        families.work[1] += _write_entry(families, y, parents, slot[1] % ring)
    return slot[1] % ring


@helper
def local_score(families: Families, y: int, parents: np.ndarray) -> float:
    """Up to a constant for each y."""
    whole = families.rows[0]
    rows.copy(parents, whole)
    rows.insert(whole, y)
    moments, tallies, work = families.moments, families.tallies, families.work
    return _of_set(moments, tallies, whole, work) - _of_set(moments, tallies, parents, work)


@kernel
def all_gains(families: Families, y: int, parents: np.ndarray, floor: float) -> float:
    """Return the local score, and leave in ``families.gains`` the gain of toggling each parent.

    An addition that is impossible, or surely gains less than ``floor``, gets -inf.
    """
    gains, changed = families.gains, families.rows[1]
    local = local_score(families, y, parents)
    _gains_of_adding(
        families.moments, families.tallies, y, parents, local, floor, gains, changed, families.work
    )
    gains[y] = -inf
    for i in range(1, parents[0] + 1):
        rows.copy(parents, changed)
        rows.remove(changed, wide(parents[i]))
        gains[parents[i]] = local_score(families, y, changed) - local
    return local


@inlined
def _write_entry(families: Families, y: int, parents: np.ndarray, entry: int) -> int:
    gains, others, values = families.gains, families.others, families.values
    values[entry] = all_gains(families, y, parents, 0.0)
    end = entry + 1
    for i in range(1, parents[0] + 1):
        others[end], values[end] = parents[i], gains[parents[i]]
        gains[parents[i]] = -inf
        end += 1
    for x in range(len(gains)):
        if gains[x] > 0:
            others[end], values[end] = x, gains[x]
            end += 1
    others[entry] = end - entry - 1
    return end - entry


@helper
def _of_set(
    moments: Moments | None, tallies: Tallies | None, members: np.ndarray, work: np.ndarray
) -> float:
    value = 0.0
    if moments is not None:
        value = gaussian.of_set(moments, members, 0.0, work)
    if tallies is not None:
        value = discrete.of_set(tallies, members, work)
    return value


@helper
def _gains_of_adding(
    moments: Moments | None,
    tallies: Tallies | None,
    y: int,
    parents: np.ndarray,
    local: float,
    floor: float,
    gains: np.ndarray,
    members: np.ndarray,
    work: np.ndarray,
) -> None:
    if moments is not None:
        gaussian.gains_of_adding(moments, y, parents, floor, gains, work)
        if moments.has_blocks:
            gaussian.gains_of_blocks(moments, y, parents, local, gains, work)
    if tallies is not None:
        discrete.gains_of_adding(tallies, y, parents, local, gains, members, work)
