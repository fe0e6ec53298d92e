"""What an exact search will cost, told from the problem alone before any work is done."""

from dataclasses import dataclass
from math import comb, inf

import numpy as np

from chaingraph.equivalence.problem import Constraints, Problem
from chaingraph.errors import InputError
from chaingraph.scores.counts import CountScore
from chaingraph.scores.logdet import LogDetScore

MAX_VARIABLES = 27
MAX_BYTES = 4e9
MAX_SECONDS = 3600.0
QUICK_SECONDS = 60.0
FIRST_SLACK = 25.0
"""Discrete sets are first counted for classes this far below the best, which costs little."""

_SECONDS_PER_FAMILY = 8e-9
_SECONDS_PER_ITEM = 2.5e-9
_SECONDS_PER_STEP = 1.5e-9
_SAMPLED_ORDERS = 64


class TooDenseError(InputError):
    """More parent sets are worth keeping than memory allows, which no forecast can tell."""


@dataclass(frozen=True)
class Forecast:
    """Time on one core of a nominal machine, and peak memory."""

    seconds: float
    bytes: float

    @property
    def fits(self) -> bool:
        return self.seconds <= MAX_SECONDS and self.bytes <= MAX_BYTES

    @property
    def quick(self) -> bool:
        return self.fits and self.seconds <= QUICK_SECONDS


def forecast(problem: Problem) -> Forecast:
    n = len(problem.names)
    if n > 62:
        return Forecast(inf, inf)
    seconds, size = _SECONDS_PER_FAMILY * n * 2.0 ** (n - 1), 24 * 2.0**n
    if size <= MAX_BYTES:
        problem = by_name(problem)
        if isinstance(problem.score, CountScore):
            seconds += _SECONDS_PER_ITEM * _items(problem.score, problem.constraints)
            size += 28 * problem.score.codes.size
        elif isinstance(problem.score, LogDetScore):
            seconds += _SECONDS_PER_STEP * problem.score.work_per_set() * 2.0**n
            size += (n + 1) * problem.score.matrix.nbytes
    return Forecast(seconds, size)


def check_fits(problem: Problem) -> None:
    expected, n = forecast(problem), len(problem.names)
    if expected.fits:
        return
    if n > MAX_VARIABLES:
        cause = f"Exact search takes at most {MAX_VARIABLES} variables, and this table has {n:,}"
        remedy = "Choose fewer columns"
    else:
        cause = (
            f"Exact search on these {n} variables would take about {expected.seconds / 60:,.0f} "
            f"minutes and {expected.bytes / 1e9:,.1f} GB, and its limits are "
            f"{MAX_SECONDS / 60:.0f} minutes and {MAX_BYTES / 1e9:.0f} GB"
        )
        remedy = "Choose fewer columns, set max_parents"
    raise InputError(f"{cause}. {remedy}, or use method='order' or 'ges', which prove nothing.")


def by_name(problem: Problem) -> Problem:
    """The same problem with its variables in the order of their names."""
    order = sorted(range(len(problem.names)), key=problem.names.__getitem__)
    limits, pairs = problem.constraints, np.ix_(order, order)
    return Problem(
        tuple(problem.names[v] for v in order),
        problem.score.reordered(order),
        Constraints(limits.required[pairs], limits.forbidden[pairs], limits.max_parents),
    )


def _items(score: CountScore, limits: Constraints) -> float:
    """Estimate the items tallied in counting, from the first variables of some seeded orders."""
    n, levels = score.n_variables, score.levels.astype(float)
    reach = score.reach(limits.required, limits.forbidden, limits.max_parents, FIRST_SLACK)
    orders = np.random.default_rng(0).random((_SAMPLED_ORDERS, n)).argsort()
    sizes = np.arange(1, n + 1)
    outside = orders.argsort()[:, None, :] >= sizes[:, None]  # by order, set and child
    cells = levels[orders].cumprod(1)
    reached = cells[..., None] * np.where(outside, levels, 1) <= np.minimum.accumulate(
        reach.cells[orders], axis=1
    )
    reached &= sizes[:, None] - 1 + outside <= reach.max_parents
    later = np.append(levels[:0:-1].cumprod()[::-1], 1)[np.maximum.accumulate(orders, axis=1)]
    items = np.minimum(cells * later * levels.mean(), len(score.weights)) + 50
    return float((items * reached.any(2)).mean(0) @ [comb(n, size) for size in sizes])
