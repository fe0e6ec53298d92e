"""Choose the candidate parents from the DAGs that the chains are at, and renew the tables.

A weak parent does no harm outside the tables. A strong one holds the order still, so an edge's
*worth* is how much it adds to its family's log weight, on average.
"""

from collections.abc import Sequence

import numpy as np

from chaingraph import parallel
from chaingraph.equivalence.posterior.sampler.chain import Chain
from chaingraph.equivalence.posterior.sampler.state import Target
from chaingraph.equivalence.posterior.sampler.survey import IF_MOVED
from chaingraph.equivalence.posterior.sampler.tables import carry_over, choose
from chaingraph.graph.dags import Dag

_RENEWAL = 1.4  # the growth of the run, from one choice of candidates to the next
_FIRST_CELLS, _MOST_CELLS = 64, 2**22  # the former for each variable
_ENLARGING = 0.5  # the share of the work so far that tables four times as large may cost
_LAST_ENLARGING, _LAST_RENEWAL = 0.4, 0.8  # shares of the run, after which neither would pay
_LOYALTY = 3  # the factor by which a newcomer must beat a candidate, since sums are dear


class Candidates:
    """The ``tables`` that the chains share. They grow with the run."""

    def __init__(self, target: Target, chains: list[Chain], starts: Sequence[Dag]) -> None:
        self._target, self._chains, n = target, chains, len(starts[0])
        seen = np.zeros((n, n))
        for v, parents in (family for dag in starts for family in enumerate(dag)):
            seen[list(parents), v] += 1
        self._cells, self._due = _FIRST_CELLS * n, 30.0
        self._spent = self._filled = 0
        self.tables = choose(seen + IF_MOVED * seen.T, target, self._cells)
        self._fill(np.arange(n))

    def renew(self, sweeps: int, used: float) -> None:
        """Choose again if that is due, after so many sweeps and this share of the run."""
        if sweeps < self._due or used >= _LAST_RENEWAL:
            return
        self._due, old = _RENEWAL * sweeps, self.tables
        affordable = _ENLARGING * (self._work() - self._spent) * self._filled / self._spent
        if affordable > 4 * self._cells and used < _LAST_ENLARGING:
            self._cells = min(4 * self._cells, _MOST_CELLS)
        worth = np.mean([chain.worth for chain in self._chains], axis=0)
        worth = np.maximum(worth, IF_MOVED * worth.T)
        worth[old.bits.T > 0] *= _LOYALTY
        self.tables = choose(worth, self._target, self._cells)
        self._fill(carry_over(old, self.tables))

    def _fill(self, variables: np.ndarray) -> None:
        tables, chains, before = self.tables, self._chains, self._work()
        cells = np.diff(tables.start)[variables]
        largest_first, count = variables[np.argsort(-cells, kind="stable")], len(chains)
        parallel.over_chains(
            lambda k: chains[k].fill(tables, largest_first[k::count]), range(count)
        )
        self._spent += self._work() - before
        self._filled += int(cells.sum())

    def _work(self) -> int:
        return sum(chain.work for chain in self._chains)
