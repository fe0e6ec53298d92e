"""What the sampler's kernels work on: DAGs, each with an order of the variables that fits it.

A DAG that fits many orders must not count for more. So the order is given the chance of being
drawn by picking, again and again, any variable whose parents are all placed. Those chances add up
to one for each DAG, whose weight is therefore exactly its own.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from chaingraph.scores.compiled.jit import Compiled, helper, trailing_zeros, wide


class Target(NamedTuple):
    """An allowed DAG weighs exp(score - edge_cost * edges)."""

    required: np.ndarray
    forbidden: np.ndarray
    max_parents: int
    edge_cost: float
    movable: np.ndarray  # the variables that may have parents; the others come before all
    logs: np.ndarray  # of the whole numbers


class Known(NamedTuple):
    """h of the sets met so far. A new set displaces an old one."""

    score: Compiled
    tags: np.ndarray
    keys: np.ndarray
    values: np.ndarray  # shares its memory with the keys: they are even, and the values odd
    row: np.ndarray
    suspect: np.ndarray  # a row: the smallest set met that may have no score
    work: np.ndarray


class Walk(NamedTuple):
    """With n variables, the DAG at ``g`` gives v the family g + v. The last n are spare.

    A parent is *inside* if it is one of the child's candidates, and else required or *outside*.
    """

    masks: np.ndarray  # of the parents, in 64-bit words
    inside: np.ndarray  # a bit for each candidate that is a parent
    earlier: np.ndarray  # and for each that comes before the child
    outside: np.ndarray  # the number of other parents
    gain: np.ndarray  # in log weight, by the outside parents
    last: np.ndarray  # the latest parent, or the child if there is none
    place: np.ndarray  # in the order, or -1
    order: np.ndarray
    chance: np.ndarray  # at g, the log of the order's chance
    logs: np.ndarray  # this and the next three are scratch
    weights: np.ndarray
    counts: np.ndarray
    undo: np.ndarray
    random: np.ndarray


@helper
def uniform(state: np.ndarray) -> float:
    """SplitMix64 (Steele, Lea and Flood 2014), strictly between 0 and 1."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    z = (state[0] ^ state[0] >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return (np.int64(z >> np.uint64(20)) + 0.5) * 2.0**-44


@helper
def has(masks: np.ndarray, f: int, v: int) -> bool:
    return masks[np.uint64(f), np.uint64(v >> 6)] >> (v & 63) & 1 != 0  # unsigned: no wrapping


@helper
def flip(masks: np.ndarray, f: int, v: int) -> None:
    masks[np.uint64(f), np.uint64(v >> 6)] ^= 1 << (v & 63)


@helper
def list_members(masks: np.ndarray, f: int, row: np.ndarray) -> int:
    size = 0
    for word in range(masks.shape[1]):
        bits = masks[f, word]
        while bits:
            size += 1
            row[size], bits = 64 * word + trailing_zeros(bits), bits & bits - 1
    row[0] = size
    return size


@helper
def copy_family(walk: Walk, source: int, f: int) -> None:
    for word in range(walk.masks.shape[1]):
        walk.masks[f, word] = walk.masks[source, word]
    walk.inside[f], walk.earlier[f] = walk.inside[source], walk.earlier[source]
    walk.gain[f], walk.last[f] = walk.gain[source], walk.last[source]
    walk.outside[f] = walk.outside[source]


@helper
def log_weight(known: Known, target: Target, masks: np.ndarray, f: int, child: int) -> float:
    """Of a family; -inf where it is not allowed, or may have no score."""
    size, key, local = list_members(masks, f, known.row), 0, 0.0
    if size > target.max_parents:
        return -inf
    for i in range(1, size + 1):
        key ^= known.tags[known.row[i]]
    for with_child in range(2):
        slot = np.uint64(key & (len(known.keys) - 2))
        if known.keys[slot] != key:
            known.keys[slot] = key
            known.values[slot + np.uint64(1)] = of_family(known, masks, f, child, with_child)
        key, local = key ^ known.tags[child], known.values[slot + np.uint64(1)] - local
    known.work[0] += 150
    return local - target.edge_cost * size if local < inf else -inf


@helper
def of_family(known: Known, masks: np.ndarray, f: int, child: int, with_child: int) -> float:
    """h of the parents, with the child or without."""
    masks[f, child >> 6] ^= with_child << (child & 63)
    list_members(masks, f, known.row)
    masks[f, child >> 6] ^= with_child << (child & 63)
    value = known.score.of_set(known.row, True, known.work)
    if value == -inf and known.row[0] < known.suspect[0]:
        for i in range(known.row[0] + 1):
            known.suspect[i] = known.row[i]
    return value


@helper
def latest_parent(masks: np.ndarray, place: np.ndarray, g: int, v: int) -> int:
    latest, at = v, -2
    for word in range(masks.shape[1]):
        bits = masks[g + v, word]
        while bits:
            u, bits = 64 * word + trailing_zeros(bits), bits & bits - 1
            own = place[np.uint64(g + u)]
            latest, at = u if own > at else latest, max(own, at)
    return latest


@helper
def log_chance(walk: Walk, target: Target, g: int) -> float:
    """Of the order, given the DAG."""
    freed, movable, chance, free = walk.counts, target.movable, 0.0, 0
    for i in range(len(movable)):
        freed[i] = 0
    for v in movable:
        last = walk.last[np.uint64(g + v)]
        freed[np.uint64((walk.place[np.uint64(g + last)] + 1) * wide(last != v))] += 1
    for i in range(len(movable)):
        free += freed[i]
        chance -= target.logs[np.uint64(free - i)]
    return chance
