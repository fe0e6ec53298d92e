"""A count score of a set, and of every set with one variable more, by splitting the rows once."""

from math import inf, lgamma, log
from typing import NamedTuple

import numpy as np

from chaingraph.equivalence.heuristic import rows
from chaingraph.equivalence.heuristic.compiled import helper, wide


class Tallies(NamedTuple):
    """The arrays of a ``CountScore``, and a cache of h in which a new set displaces an old one."""

    codes: np.ndarray  # [variable, row]
    weights: np.ndarray
    levels: np.ndarray
    penalty: float  # BIC's, for one parameter
    prior_size: float  # BDeu's; 0 for BIC
    n_log_n: np.ndarray
    cell: np.ndarray
    table: np.ndarray  # all zero between uses
    tags: np.ndarray
    keys: np.ndarray
    values: np.ndarray  # the last is the empty set's


@helper
def of_set(tallies: Tallies, members: np.ndarray, work: np.ndarray) -> float:
    """h of a row of variables, but for a constant."""
    size = wide(members[0])
    if size == 0:
        return tallies.values[-1]
    key = rows.key(members, tallies.tags)
    slot = key & (len(tallies.keys) - 1)
    if tallies.keys[slot] != key:
        cells, possible = _split_rows(tallies, members, size - 1, work)
        _score_split(tallies, cells, possible, wide(members[size]), key, work)
    return tallies.values[slot]


@helper
def gains_of_adding(
    tallies: Tallies,
    y: int,
    parents: np.ndarray,
    local: float,
    gains: np.ndarray,
    members: np.ndarray,
    work: np.ndarray,
) -> None:
    """The gain of x is h(parents + y + x) - h(parents + x) - local."""
    for x in range(len(gains)):
        gains[x] = -local
    for i in range(1, parents[0] + 1):
        gains[parents[i]] = -inf
    gains[y] = -inf
    rows.copy(parents, members)
    for sign in range(-1, 2, 2):
        cells, possible, common = 0, 0.0, rows.key(members, tallies.tags)
        for x in range(len(gains)):
            if gains[x] > -inf:
                key = common ^ tallies.tags[x]
                slot = key & (len(tallies.keys) - 1)
                if tallies.keys[slot] != key:
                    if cells == 0:
                        cells, possible = _split_rows(tallies, members, wide(members[0]), work)
                    _score_split(tallies, cells, possible, x, key, work)
                gains[x] += sign * tallies.values[slot]
        rows.insert(members, y)
    work[0] += 30 * len(gains)


@helper
def _split_rows(
    tallies: Tallies, members: np.ndarray, size: int, work: np.ndarray
) -> tuple[int, float]:
    """Give each row its cell in the first members' table; return the cells in use and possible."""
    cell, table = tallies.cell, tallies.table
    for row in range(len(cell)):
        cell[row] = 0
    cells, possible = 1, 1.0
    for i in range(1, size + 1):
        codes, levels = tallies.codes[members[i]], tallies.levels[members[i]]
        for row in range(len(cell)):
            cell[row] = cell[row] * levels + codes[row]
        cells *= levels
        possible *= levels
        if cells > len(cell):
            used = 0
            for row in range(len(cell)):
                if table[cell[row]] == 0:
                    used += 1
                    table[cell[row]] = used
                cell[row] = table[cell[row]] - 1
            for c in range(cells):
                table[c] = 0
            cells = used
    work[0] += size * len(cell) // 4
    return cells, possible


@helper
def _score_split(
    tallies: Tallies, cells: int, possible: float, x: int, key: int, work: np.ndarray
) -> None:
    """Cache h of the split set with x added."""
    cell, codes, weights, table = tallies.cell, tallies.codes[x], tallies.weights, tallies.table
    levels = tallies.levels[x]
    for row in range(len(cell)):
        table[np.uint64(cell[row] * levels + codes[row])] += weights[row]  # unsigned: no wrapping
    possible = min(possible * levels, 1e260)  # keeps the score finite
    prior = tallies.prior_size / possible
    value, empty = -tallies.penalty * possible, lgamma(prior) if prior > 0 else 0.0
    for c in range(cells * levels):
        count = table[c]
        table[c] = 0
        if prior > 0:
            value += lgamma(count + prior) - empty if count else 0.0
        else:
            value += tallies.n_log_n[count] if count < len(tallies.n_log_n) else count * log(count)
    slot = key & (len(tallies.keys) - 1)
    tallies.keys[slot], tallies.values[slot] = key, value
    work[0] += len(cell) + cells * levels * (10 if prior > 0 else 1)
