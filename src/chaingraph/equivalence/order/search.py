"""Iterated local search over orders: the best DAG that agrees with each order is easy to find."""

from math import inf

import numpy as np

from chaingraph.equivalence.heuristic.budget import QUOTA, Budget
from chaingraph.equivalence.heuristic.choice import within_limits
from chaingraph.equivalence.heuristic.ranking import ranked
from chaingraph.equivalence.heuristic.trail import dags_met, new_trail
from chaingraph.equivalence.heuristic.workspace import new_families, row_width
from chaingraph.equivalence.order.moves import Order, advance
from chaingraph.equivalence.order.parents import Choice
from chaingraph.equivalence.problem import Found, Problem

SHAKEN, TOLERANCE, PATIENCE, EXCHANGE, RESTARTS, REACH = 6, 3.0, 10, 64, 2000, 12


def order_search(
    problem: Problem,
    *,
    top: int | None,
    window: float | None,
    restarts: int | None = None,
    deadline: float | None = None,
    until_deadline: bool = False,
    random_state: int = 0,
) -> Found:
    problem = within_limits(problem)
    search = _Search(problem, Budget(deadline), np.random.default_rng(random_state))
    with search.budget:
        search.run(RESTARTS if restarts is None else restarts)
    met = dags_met(search.trail)
    return ranked(problem, search.families, met, search.budget, top=top, window=window)


class _Search:
    def __init__(self, problem: Problem, budget: Budget, rng: np.random.Generator) -> None:
        n, constraints, width = len(problem.names), problem.constraints, row_width(problem)
        self.budget, self._rng = budget, rng
        self.families = new_families(problem)
        self.trail = new_trail(constraints, width)
        self._required = self.trail.kept_parents.copy()
        self._choice = Choice(
            place=np.zeros(n, np.int64),
            required=np.array(constraints.required.T, order="C"),
            forbidden=np.array(constraints.forbidden.T, order="C"),
            max_parents=constraints.max_parents,
            exchange_from=min(EXCHANGE, constraints.max_parents),
            smaller=np.zeros(width, np.int32),
        )
        self._order = Order(
            sequence=np.arange(n),
            kept_sequence=np.arange(n),
            matters=np.zeros((n + 2, n), bool),
            unfitted=np.zeros(n, bool),
            unsettled=np.zeros(n, bool),
            trial=np.zeros((2, width), np.int32),
            reach=REACH,
            random=rng.integers(1 << 63, size=1),
            behind=np.zeros(1),
        )

    def run(self, restarts):
        n = len(self._required)
        self._begin()
        best, idle = self._score(), 0
        while restarts > 0 and not self.budget.spent():
            made = self._advance(min(restarts, n))
            restarts -= made
            idle += made
            if self._score() > best + self.families.least_gain:
                best, idle = self._score(), 0
            elif idle >= PATIENCE * n:
                self._begin()
                best, idle = self._score(), 0

    def _begin(self) -> None:
        order, n = self._order, len(self._required)
        order.sequence[:] = self._rng.permutation(n)
        self._choice.place[order.sequence] = 2 * np.arange(n)
        self.trail.parents[:] = self._required
        self.trail.touched[:] = order.unfitted[:] = True
        before = -inf
        while not self.budget.spent():
            order.unsettled[:] = True
            while not self.budget.spent() and self._advance(0) < 0:
                pass
            order.behind[0] = 0
            if self._score() <= before + self.families.least_gain:
                return
            before = self._score()

    def _score(self) -> float:
        return self.trail.kept_local.sum() + self._order.behind[0]

    def _advance(self, restarts: int) -> int:
        state = self._order, self._choice, self.families, self.trail
        return advance(*state, restarts, SHAKEN, TOLERANCE, QUOTA)
