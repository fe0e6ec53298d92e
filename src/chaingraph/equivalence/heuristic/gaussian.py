"""A log-determinant score of a family and of every family with one parent more.

One Cholesky factor of the family, continued over all columns, gives every other column's
variance given the parents, and given the child as well. The loops over columns are vectorised.
"""

from math import inf, log, sqrt
from typing import NamedTuple

import numpy as np

from chaingraph.equivalence.heuristic import rows
from chaingraph.equivalence.heuristic.compiled import helper, wide
from chaingraph.scores.logdet import SINGULAR

LEAST_VARIANCE = 2 * SINGULAR
"""No parent is added that would leave a column with less: the score might then be undefined."""


class Moments(NamedTuple):
    """The arrays of a ``LogDetScore``. Variable v has the columns ``first[v]:first[v + 1]``."""

    has_blocks: bool  # some variable has other than one column
    matrix: np.ndarray
    first: np.ndarray
    slope: np.ndarray
    offset: np.ndarray
    factor: np.ndarray
    variance: np.ndarray
    columns: np.ndarray
    members: np.ndarray


@helper
def of_set(moments: Moments, members: np.ndarray, singular: float, work: np.ndarray) -> float:
    """h of a row of variables, less their constants, which no comparison of DAGs involves."""
    columns, factor = moments.columns, moments.factor
    size = 0
    for i in range(1, members[0] + 1):
        for column in range(moments.first[members[i]], moments.first[members[i] + 1]):
            if size == len(columns):
                return -inf
            columns[size] = column
            size += 1
    work[0] += size * (20 + size * size // 4)
    logdet = 0.0
    for i in range(size):
        for j in range(i + 1):
            rest = moments.matrix[columns[i], columns[j]]
            for k in range(j):
                rest -= factor[i, k] * factor[j, k]
            if j < i:
                factor[i, j] = rest / factor[j, j]
            elif abs(rest) < singular:
                return -inf
            else:
                factor[i, i] = sqrt(abs(rest))
                logdet += 2 * log(factor[i, i])
    return moments.slope[size] * logdet + moments.offset[size]


@helper
def gains_of_adding(
    moments: Moments, y: int, parents: np.ndarray, floor: float, gains: np.ndarray, work: np.ndarray
) -> None:
    """For each variable of one column. A gain that is surely below ``floor`` becomes -inf."""
    without, within = moments.variance[0], moments.variance[1]
    for column in range(len(within)):
        within[column] = 1.0
    last = len(within) - 1  # a variable with one level has no column of its own
    size, logdet = 0, 0.0
    for i in range(1, parents[0] + 1):
        size, logdet = _eliminate(moments, wide(parents[i]), size, logdet)
    for column in range(len(within)):
        without[column] = within[column]
    unexplained = within[min(moments.first[y], last)]
    whole, whole_logdet = _eliminate(moments, y, size, logdet)
    work[0] += len(within) * (4 + size * (size + 8) // 16)
    for x in range(len(gains)):
        gains[x] = -inf
    if whole + 1 >= len(moments.slope):
        return
    slope, offset = moments.slope, moments.offset
    shift = (slope[whole + 1] - slope[whole]) * whole_logdet + offset[whole + 1] - offset[whole]
    shift -= (slope[size + 1] - slope[size]) * logdet + offset[size + 1] - offset[size]
    steep, extra = -slope[whole + 1], slope[size + 1] - slope[whole + 1]
    for x in range(len(gains)):
        column = min(moments.first[x], last)
        v, w = without[column], within[column]
        # gain = shift + steep ln(v / w) + extra ln(1 / v), and ln t <= t - 1.
        if steep * (v - w) + abs(extra) * (1 - v) > (floor - shift) * w and (
            w > LEAST_VARIANCE and unexplained * w > LEAST_VARIANCE * v
        ):
            gains[x] = shift + steep * log(v / w) - extra * log(v)


@helper
def gains_of_blocks(
    moments: Moments, y: int, parents: np.ndarray, local: float, gains: np.ndarray, work: np.ndarray
) -> None:
    """For the other variables: discrete ones, which stand for their indicator columns."""
    members = moments.members
    for x in range(len(gains)):
        if moments.first[x + 1] - moments.first[x] != 1:
            rows.copy(parents, members)
            rows.insert(members, x)
            before = of_set(moments, members, LEAST_VARIANCE, work)
            rows.insert(members, y)
            after = of_set(moments, members, LEAST_VARIANCE, work)
            gains[x] = after - before - local if min(before, after) > -inf else -inf


@helper
def _eliminate(moments: Moments, v: int, size: int, logdet: float) -> tuple[int, float]:
    """Add v's columns to the factor, and condition every column's variance on them."""
    left = moments.variance[1]
    for pivot in range(moments.first[v], moments.first[v + 1]):
        row, source = moments.factor[size], moments.matrix[pivot]
        for column in range(len(left)):
            row[column] = source[column]
        for k in range(size):
            earlier = moments.factor[k]
            weight = earlier[pivot]
            for column in range(len(left)):
                row[column] -= weight * earlier[column]
        logdet += log(left[pivot])
        scale = 1 / sqrt(left[pivot])
        for column in range(len(left)):
            row[column] *= scale
            left[column] -= row[column] * row[column]
        size += 1
    return size, logdet
