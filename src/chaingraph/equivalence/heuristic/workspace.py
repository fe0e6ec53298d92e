"""Lay out a problem's score as the arrays that the kernels read and work in."""

import numpy as np
from scipy.special import xlogy

from chaingraph.equivalence.heuristic.discrete import Tallies
from chaingraph.equivalence.heuristic.families import Families
from chaingraph.equivalence.heuristic.gaussian import Moments
from chaingraph.equivalence.problem import Problem
from chaingraph.scores.counts import CountScore
from chaingraph.scores.logdet import LogDetScore


def row_width(problem: Problem) -> int:
    """While a clique is reoriented, a node may briefly have its old parents and its new."""
    return 2 * problem.constraints.max_parents + 4


def new_families(problem: Problem) -> Families:
    n, score = len(problem.names), problem.score
    slots = 1 << min(max(3 * n.bit_length() + 3, 8), 20)
    ring = 16 * slots + n + 1
    tags = np.random.default_rng(0).integers(1, 1 << 63, (2, n))
    if isinstance(score, CountScore):
        moments, tallies, scale = None, _tallies(score, tags[0], 4 * slots), score.n_samples
    else:
        assert isinstance(score, LogDetScore)
        moments, tallies = moments_of(score, problem.constraints.max_parents), None
        scale = np.abs(score.slope).max()
    return Families(
        moments=moments,
        tallies=tallies,
        least_gain=max(1e-6, 1e-12 * float(scale)),
        tags=tags,
        directory=np.zeros((slots, 2), np.int64),
        others=np.zeros(ring, np.int32),
        values=np.zeros(ring),
        gains=np.zeros(n),
        rows=np.zeros((2, row_width(problem)), np.int32),
        work=np.zeros(2, np.int64),
    )


def moments_of(score: LogDetScore, max_parents: int) -> Moments:
    widths, columns = np.diff(score.starts), len(score.matrix)
    largest = int(min((max_parents + 2) * widths.max(initial=0), columns))
    return Moments(
        has_blocks=bool((widths != 1).any()),
        matrix=np.require(score.matrix, float, ["C", "W"]),
        first=np.array(score.starts, np.int64),
        slope=np.array(score.slope, float),
        offset=np.array(score.offset, float),
        factor=np.zeros((largest, columns)),
        variance=np.zeros((2, columns)),
        columns=np.zeros(largest, np.int64),
        members=np.zeros(max_parents + 3, np.int32),
    )


def _tallies(score: CountScore, tags: np.ndarray, slots: int) -> Tallies:
    m, n_rows = score.n_samples, len(score.weights)
    small = np.arange(min(m + 1, 1 << 16), dtype=float)
    values = np.zeros(slots + 1)
    values[-1] = -score.constant
    return Tallies(
        codes=np.require(score.codes, np.int32, ["C", "W"]),
        weights=np.array(score.weights, np.int64),
        levels=np.array(score.levels, np.int64),
        penalty=float(score.penalty),
        prior_size=float(score.prior_size),
        n_log_n=xlogy(small, small),
        cell=np.zeros(n_rows, np.int64),
        table=np.zeros(n_rows * score.levels.max(initial=1), np.int64),
        tags=tags,
        keys=np.zeros(slots, np.int64),
        values=values,
    )
