"""The exact search: score the sets, solve every subset, and rank the classes."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

import numpy as np

from chaingraph import progress
from chaingraph.equivalence.exact.families import Allowed, Families
from chaingraph.equivalence.exact.forecast import FIRST_SLACK, by_name, check_fits
from chaingraph.equivalence.exact.ranking import Ranking, rank
from chaingraph.equivalence.exact.subsets import solve_subsets
from chaingraph.equivalence.problem import Found, Problem
from chaingraph.errors import InputError
from chaingraph.scores.counts import CountScore

MAX_CLASSES = 20_000

_MARGIN = 1.001  # of a slack over the span that it covers, for rounding


def exact_search(
    problem: Problem, *, top: int | None, window: float | None, deadline: float | None = None
) -> Found:
    """The best ``top`` classes that lie within ``window`` of the best, proved unless stopped.

    The work is done with the variables in the order of their names, which thus breaks all ties.
    """
    check_fits(problem)
    ordered = by_name(problem)
    wanted = min(top or MAX_CLASSES + 1, MAX_CLASSES + 1)
    masks, stopped = [], None
    try:
        for ranking in _improving(ordered, wanted, np.inf if window is None else window, deadline):
            masks = ranking.dags.tolist()
    except TimeoutError:
        stopped = "time limit"
    except KeyboardInterrupt:
        stopped = "interrupted"
    bits = [ordered.names.index(name) for name in problem.names]
    parents = cache(lambda mask: tuple(v for v, bit in enumerate(bits) if mask >> bit & 1))
    return Found(tuple(tuple(parents(row[bit]) for bit in bits) for row in masks), stopped)


def _improving(
    problem: Problem, top: int, window: float, deadline: float | None
) -> Iterator[Ranking]:
    """Rankings of ever wider spans below the best, each exact, until one holds all that is wanted.

    Pruning that is safe for the best class is not safe for the runners-up, so the subsets are
    solved again whenever the span outgrows the slack that the parent sets were pruned with.
    """
    allowed, width, least_slack = Allowed.by(problem.constraints), 1.0, 1e-3
    while True:
        optima, families = _solve(problem, allowed, least_slack, deadline)
        covered = families.slack / _MARGIN
        if len(families.scores) == allowed.n_families():
            worst = np.full(len(problem.names), np.inf)
            np.minimum.at(worst, families.children, families.scores)
            covered, window = np.inf, min(window, optima[-1] - worst.sum())
        with _step("Ranking classes", None, deadline) as advance:
            while True:
                span = min(width, window, covered)
                ranking = rank(optima, families, allowed, top, span, advance)
                if len(ranking.gaps) > MAX_CLASSES:
                    raise InputError(
                        f"Exact search lists at most {MAX_CLASSES:,} classes, and more than that "
                        "qualify. Lower top or bayes_factor."
                    )
                yield ranking
                if len(ranking.gaps) == top or span == window:
                    return
                if span == covered:
                    break
                width *= 2
        width = 1.5 * covered + 0.5
        least_slack = _MARGIN**2 * min(width, window)
        del optima, families  # make room for the next


def _solve(
    problem: Problem, allowed: Allowed, slack: float, deadline: float | None
) -> tuple[np.ndarray, Families]:
    score, n_sets, counted_slack = problem.score, 1 << len(problem.names), np.inf
    if isinstance(score, CountScore):
        limits, counted_slack = problem.constraints, max(slack, FIRST_SLACK)
        reach = score.reach(limits.required, limits.forbidden, limits.max_parents, counted_slack)
        h = np.full(n_sets, np.nan)
        h[0] = 0
        with _step("Counting", None, deadline) as advance:
            for masks, values in score.of_sets(reach):
                h[masks] = values
                advance(len(masks))
    else:
        with _step("Scoring sets", n_sets, deadline) as advance:
            h = score.of_all_sets(advance)
    with _step("Solving subsets", n_sets, deadline) as advance:
        optima, families = solve_subsets(h, allowed, slack, advance)
    return optima, replace(families, slack=min(families.slack, counted_slack))


@contextmanager
def _step(
    description: str, total: float | None, deadline: float | None
) -> Iterator[progress.Advance]:
    """A step of the progress display that also keeps the deadline."""
    with progress.step(description, total) as show:

        def advance(amount: float) -> None:
            show(amount)
            if deadline is not None and time.monotonic() > deadline:
                raise TimeoutError

        yield advance
