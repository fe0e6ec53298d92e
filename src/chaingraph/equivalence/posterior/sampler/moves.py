"""The moves of one DAG and its order.

At the inverse temperature beta, the weight of the order's summed families is raised to the power
beta, and so is what a family gains by outside parents. Inside parents are drawn as in the posterior
given the order, so heating adds no noise of theirs, and a short ladder reaches far.
"""

from math import inf, log

import numpy as np

from chaingraph.equivalence.posterior.sampler.state import (
    Known,
    Target,
    Walk,
    copy_family,
    flip,
    has,
    latest_parent,
    list_members,
    log_chance,
    log_weight,
    uniform,
)
from chaingraph.equivalence.posterior.sampler.tables import Tables, draw, log_total
from chaingraph.scores.compiled.jit import helper, inlined, trailing_zeros, wide

_REDRAWS = 0.2  # the share of changes to a family that draw all its inside parents anew
_TOLL = 2.0  # for an outside parent, whose place its child cannot pass


@helper
def heat(walk: Walk, f: int) -> float:
    """The part of a family's log weight that heating takes away, beside its summed weight."""
    return max(walk.gain[f], 0) + _TOLL * walk.outside[f]


@helper
def _heated(walk: Walk, f: int, beta: float) -> float:
    return walk.gain[f] - (1 - beta) * heat(walk, f)


@helper
def outside_gain(walk: Walk, known: Known, target: Target, tables: Tables, f: int, v: int) -> float:
    """What the family's weight has beyond its entry in the table."""
    exact = log_weight(known, target, walk.masks, f, v)
    return exact - tables.sums[0, tables.start[v] + walk.inside[f]] if exact > -inf else -inf


@helper
def _set_inside(
    walk: Walk, known: Known, target: Target, tables: Tables, f: int, v: int, inside: int
) -> None:
    changes, walk.inside[f] = walk.inside[f] ^ inside, inside
    while changes:
        flip(walk.masks, f, tables.candidates[v, trailing_zeros(changes)])
        changes &= changes - 1
    if walk.outside[f]:
        walk.gain[f] = outside_gain(walk, known, target, tables, f, v)


@inlined
def relocate(
    walk: Walk, known: Known, target: Target, tables: Tables, g: int, beta: float, v: int
) -> None:
    """Move v to another place, drawn by the summed weights of all the families that fit it."""
    here = walk.place[g + v]
    there, ratio = _new_place(walk, tables, g, beta, v, len(target.movable))
    known.work[0] += 150 + 8 * len(target.movable)
    if there == here or not ratio > -inf:
        return
    ratio -= log(uniform(walk.random)) + walk.chance[g]
    spare, saved, own = len(walk.inside) - len(tables.bits), 0, walk.earlier[g + v]
    _shift(walk, g, here, there)
    step = 1 if there > here else -1
    for at in range(here, there + step, step):  # the variables that v passed, and then v
        u = walk.order[g + at]
        own, before = own ^ tables.bits[v, u], walk.earlier[g + u]
        after = own if u == v else before ^ tables.bits[u, v]
        if after != before:
            copy_family(walk, g + u, spare + saved)
            walk.undo[saved], saved, walk.earlier[g + u] = g + u, saved + 1, after
            # Parents that still fit are kept as far as the two distributions allow.
            if after > before or walk.inside[g + u] & ~after:
                inside = draw(tables, u, after, after & ~before, walk.random)
                known.work[0] += 200
                if after < before or inside & ~before:
                    ratio -= _heated(walk, g + u, beta)
                    _set_inside(walk, known, target, tables, g + u, u, inside)
                    ratio += _heated(walk, g + u, beta)
                    walk.last[g + u] = latest_parent(walk.masks, walk.place, g, u)
    _follow(walk, target, g, v, there > here)
    chance = log_chance(walk, target, g)
    known.work[0] += 150 + 6 * len(target.movable)
    if ratio + chance > 0:
        walk.chance[g] = chance
        return
    _shift(walk, g, there, here)
    for i in range(saved):
        copy_family(walk, spare + i, walk.undo[i])
    _follow(walk, target, g, v, there < here)


@helper
def _new_place(
    walk: Walk, tables: Tables, g: int, beta: float, v: int, length: int
) -> tuple[int, float]:
    """Any place but the present that keeps the outside edges, and the log of the Hastings ratio."""
    logs, weights, here, bits = walk.logs, walk.weights, walk.place[g + v], tables.bits
    first, last, top, logs[here] = here, here, 0.0, 0.0
    for step in -1, 1:
        earlier = walk.earlier[g + v]
        others, at = -log_total(tables, v, earlier), here + step
        while 0 <= at < length:
            u = walk.order[np.uint64(g + at)]
            child, parent = (u, v) if step > 0 else (v, u)
            if has(walk.masks, g + child, parent) & (
                bits[np.uint64(child), np.uint64(parent)] == 0
            ):
                break
            theirs, bit = walk.earlier[np.uint64(g + u)], bits[np.uint64(u), np.uint64(v)]
            others += log_total(tables, u, theirs ^ bit) - log_total(tables, u, theirs)
            earlier ^= bits[np.uint64(v), np.uint64(u)]
            logs[np.uint64(at)] = own = beta * (others + log_total(tables, v, earlier))
            top, first, last, at = max(top, own), min(first, at), max(last, at), at + step
    for place in range(np.uint64(first), np.uint64(last + 1)):
        weight = max(1 + (logs[place] - top) / 256, 0.5)  # near enough to exp, and it vectorises
        for _ in range(8):
            weight *= weight
        weights[place] = weight
    present, weights[here], total = weights[here], 0.0, 0.0
    for place in range(np.uint64(first), np.uint64(last + 1)):
        total += weights[place]
    left = uniform(walk.random) * total
    for at in range(first, last + 1):
        left -= weights[np.uint64(at)]
        if left < 0:
            back = present / (max(total - weights[at], 0) + present)
            return at, logs[at] + log(back * total / weights[at])
    return here, 0.0


@helper
def _shift(walk: Walk, g: int, here: int, there: int) -> None:
    order, step = walk.order, 1 if there > here else -1
    v = order[g + here]
    for at in range(here, there, step):
        order[g + at] = order[g + at + step]
        walk.place[g + order[g + at]] = at
    order[g + there], walk.place[g + v] = v, there


@helper
def _follow(walk: Walk, target: Target, g: int, v: int, later: bool) -> None:
    """Find the latest parents of v's children, now that it has moved."""
    masks, place, last = walk.masks, walk.place, walk.last
    for u in target.movable:
        f = np.uint64(g + u)
        if later:
            passed = has(masks, g + u, v) & (place[np.uint64(g + last[f])] < place[g + v])
            last[f] = v if passed else last[f]
        elif last[f] == v and u != v:
            last[f] = latest_parent(masks, place, g, u)


@inlined
def change_parents(
    walk: Walk, known: Known, target: Target, tables: Tables, g: int, beta: float, v: int
) -> None:
    """Draw v's inside parents anew, or change a few parents of any kind."""
    f, spare = g + v, len(walk.inside) - 1
    known.work[0] += 150
    copy_family(walk, f, spare)
    ratio = -_heated(walk, f, beta)
    if uniform(walk.random) < _REDRAWS:
        inside = draw(tables, v, walk.earlier[f], wide(0), walk.random)
        _set_inside(walk, known, target, tables, f, v, inside)
    else:
        one, other, odds = _few_changes(walk, target, known.row, g, v)
        if odds == -inf:
            return
        ratio += odds - tables.sums[0, tables.start[v] + walk.inside[f]]
        for u in one, other:
            if u >= 0:
                flip(walk.masks, f, u)
                walk.inside[f] ^= tables.bits[v, u]
                walk.outside[f] += 0 if tables.bits[v, u] else 2 * has(walk.masks, f, u) - 1
        ratio += tables.sums[0, tables.start[v] + walk.inside[f]]
        walk.gain[f] = outside_gain(walk, known, target, tables, f, v) if walk.outside[f] else 0.0
    ratio += _heated(walk, f, beta) - log(uniform(walk.random))
    walk.last[f], chance = latest_parent(walk.masks, walk.place, g, v), walk.chance[g]
    if walk.last[f] != walk.last[spare]:
        chance = log_chance(walk, target, g)
        known.work[0] += 4 * len(target.movable)
    if ratio + chance - walk.chance[g] > 0:
        walk.chance[g] = chance
    else:
        copy_family(walk, spare, f)


@helper
def _few_changes(
    walk: Walk, target: Target, row: np.ndarray, g: int, v: int
) -> tuple[int, int, float]:
    """One or two parents to add or delete (or -1), and the log odds of the way back, or -inf.

    A parent may replace another, or come and go with one of its own parents. Two correlated
    variables can be good parents together though neither is alone, as a gene and its marker are.
    """
    masks, n, kind = walk.masks, len(target.required), int(5 * uniform(walk.random))
    adds, paired, replaces = kind % 2 == 0, kind in (2, 3), kind == 4
    size, anyone = list_members(masks, g + v, row), int(n * uniform(walk.random))
    parent = _any_of(row, walk.random)
    one, other = anyone if adds else parent, parent if replaces else -1
    if paired and one >= 0:
        list_members(masks, g + one, row)
        other = _any_of(row, walk.random)
    if one < 0 or (other < 0 and kind > 1):
        return -1, -1, -inf
    for u, comes in (one, adds), (other, adds and paired):
        if u >= 0 and (
            has(masks, g + v, u) == comes
            or target.required[u, v]
            or target.forbidden[u, v]
            or walk.place[g + u] >= walk.place[g + v]
        ):
            return -1, -1, -inf
    if adds:
        return one, other, 0.0 if replaces else target.logs[n] - target.logs[size + 1 + paired]
    return one, other, target.logs[size] - target.logs[n]


@helper
def _any_of(row: np.ndarray, random: np.ndarray) -> int:
    return wide(row[1 + int(row[0] * uniform(random))]) if row[0] else -1
