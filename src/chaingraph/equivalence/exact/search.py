"""The exact search: score the sets, solve every subset, and rank the classes."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from chaingraph import progress
from chaingraph.equivalence.exact.families import Allowed, Families, Optima
from chaingraph.equivalence.exact.forecast import FIRST_SLACK, by_name, check_fits
from chaingraph.equivalence.exact.ranking import Ranking, rankings
from chaingraph.equivalence.exact.subsets import solve_subsets
from chaingraph.equivalence.problem import Dag, Found, Problem
from chaingraph.errors import InputError
from chaingraph.scores.counts import CountScore

MAX_CLASSES = 20_000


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
    columns = [problem.names.index(name) for name in ordered.names]
    return Found(tuple(_dag(row, columns) for row in masks), stopped)


def _improving(
    problem: Problem, top: int, window: float, deadline: float | None
) -> Iterator[Ranking]:
    """Rankings of which the last is exact.

    Parent sets are pruned with a slack, and a ranking is exact once it spans less than that. One
    that spans more still consists of real classes, so its span is a slack that will suffice.
    """
    allowed, slack = Allowed.by(problem.constraints), 1e-3
    while True:
        optima, families = _solve(problem, allowed, slack, deadline)
        with _step("Ranking classes", None, deadline) as advance:
            for ranking in rankings(optima, families, allowed, top, window, advance):
                if len(ranking.gaps) > MAX_CLASSES:
                    raise InputError(
                        f"Exact search lists at most {MAX_CLASSES:,} classes, and more than that "
                        "qualify. Lower top or bayes_factor."
                    )
                yield ranking
        span = (ranking.gaps[-1] if len(ranking.gaps) == top else window) + 4 * ranking.tie
        if span < families.slack or len(families.scores) == allowed.n_families():
            return
        slack = 1.001 * span if span < np.inf else 4 * families.slack
        del optima, families  # make room for the next


def _solve(
    problem: Problem, allowed: Allowed, slack: float, deadline: float | None
) -> tuple[Optima, Families]:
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


def _dag(masks: list[int], columns: list[int]) -> Dag:
    parents = {
        child: tuple(sorted(column for bit, column in enumerate(columns) if mask >> bit & 1))
        for child, mask in zip(columns, masks, strict=True)
    }
    return tuple(parents[child] for child in range(len(columns)))
