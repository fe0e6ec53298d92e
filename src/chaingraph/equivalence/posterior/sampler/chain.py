"""One chain: a ladder of DAGs that learns how to space its rungs.

The changes die away, so they do not move what the chain converges to.
"""

from graphlib import TopologicalSorter

import numpy as np

from chaingraph.equivalence.posterior.sampler.state import Known, Target, Walk
from chaingraph.equivalence.posterior.sampler.survey import survey
from chaingraph.equivalence.posterior.sampler.sweeps import Ladder, sweep
from chaingraph.equivalence.posterior.sampler.tables import Tables, fill
from chaingraph.equivalence.problem import Problem
from chaingraph.graph.dags import Dag
from chaingraph.parallel import checkpoint

_RUNGS = 4
_HOTTEST_START = 0.3  # the inverse temperature from which the first rung cools
_SURVEYING = 0.03  # the share of the work
_REFUSED = 0.7  # the share of swaps that neighbouring rungs should refuse
_WIDEST_GAP = 0.8  # between the logs of their temperatures
_MOST_SLOT_BITS = 16


def target_of(problem: Problem, edge_cost: float) -> Target:
    limits, n = problem.constraints, len(problem.names)
    movable = np.flatnonzero(~(limits.forbidden | np.eye(n, dtype=bool)).all(axis=0))
    rules = limits.required, limits.forbidden, int(limits.max_parents), edge_cost
    return Target(*rules, movable, np.log(np.arange(n + 1).clip(1)))


class Chain:
    def __init__(
        self, problem: Problem, target: Target, start: Dag, rng: np.random.Generator, best: Dag
    ) -> None:
        """One rung begins at the ``best`` DAG known, which takes over if the start is far worse."""
        n, most = len(start), target.max_parents
        tags, table = rng.integers(1, 2**63, n), np.full(2 << min(n + 4, _MOST_SLOT_BITS), -1)
        score = problem.score.compiled(most, tags, 1)
        row, suspect = np.zeros(n + 2, np.int32), np.full(n + 2, most + 2, np.int32)
        self._known = Known(score, tags, table, table.view(float), row, suspect, np.zeros(1, int))
        self._walk = _walk_at([start, best, *[start] * _RUNGS][:_RUNGS], target.movable, rng)
        self._gaps = np.full(_RUNGS - 1, min(1.5 / np.sqrt(n), _WIDEST_GAP))
        self._ladder = Ladder(
            np.ones(_RUNGS), n * np.arange(_RUNGS), np.zeros(_RUNGS - 1), np.zeros((n, n))
        )
        self._problem, self._target = problem, target
        self._sweeps = self._adapted_at = self._adaptations = 0
        self.worth, self._surveys, self._surveying = np.zeros((n, n)), 0, 0
        self.adapt(0)

    @property
    def work(self) -> int:
        return int(self._known.work[0])

    @property
    def counts(self) -> np.ndarray:
        """How many sweeps so far had each edge on the first rung."""
        return self._ladder.counts.copy()

    def fill(self, tables: Tables, variables: np.ndarray) -> None:
        for v in variables.tolist():
            checkpoint()
            fill(tables, self._known, self._target, v, np.zeros_like(self._walk.masks[:1]))

    def run(self, tables: Tables, sweeps: int) -> None:
        sweep(self._ladder, self._walk, self._known, self._target, tables, sweeps)
        self._sweeps += sweeps
        if self._surveying <= _SURVEYING * self.work:
            self._survey()
        suspect = self._known.suspect
        if suspect[0] <= self._target.max_parents + 1:
            self._problem.score.of_set(suspect[1 : suspect[0] + 1].tolist())  # may name the fault

    def adapt(self, cooled: float) -> None:
        """Space the rungs anew. The first samples the posterior once ``cooled`` has reached one."""
        ladder = self._ladder
        if offers := (self._sweeps - self._adapted_at) / 2:
            self._adaptations += 1
            change = (_REFUSED - ladder.refusals / offers) / np.sqrt(self._adaptations)
            self._gaps = np.minimum(self._gaps * np.exp(change), _WIDEST_GAP)
        coldest = _HOTTEST_START + (1 - _HOTTEST_START) * min(cooled, 1)
        ladder.beta[:], ladder.refusals[:] = coldest * np.exp(-np.r_[0, self._gaps].cumsum()), 0
        self._adapted_at = self._sweeps

    def _survey(self) -> None:
        """Of each rung in turn. Later surveys count for more, as the chain leaves its start."""
        found, before = np.zeros_like(self.worth), self.work
        survey(
            self._walk, self._known, self._target, self._ladder.dags[self._surveys % _RUNGS], found
        )
        self._surveys, self._surveying = self._surveys + 1, self._surveying + self.work - before
        self.worth += (found - self.worth) * 2 / (self._surveys + 1)


def _walk_at(dags: list[Dag], movable: np.ndarray, rng: np.random.Generator) -> Walk:
    n = len(dags[0])
    families = (len(dags) + 1) * n
    inside, earlier, outside, last, order = np.zeros((5, families), np.int64)
    (gain, chance), (logs, weights) = np.zeros((2, families)), np.zeros((2, n))
    masks, place = np.zeros((families, (n + 63) // 64), np.int64), np.full(families, -1)
    scratch = logs, weights, np.zeros(n + 1, np.int64), np.zeros(n, np.int64)
    random = rng.integers(2**63, size=1, dtype="u8")
    walk = Walk(masks, inside, earlier, outside, gain, last, place, order, chance, *scratch, random)
    for g, dag in zip(range(0, families, n), dags, strict=False):
        whole = np.array([*TopologicalSorter(dict(enumerate(dag))).static_order()])
        order[g : g + len(movable)] = own = whole[np.isin(whole, movable)]
        walk.place[g + own] = np.arange(len(own))
        for v, parents in enumerate(dag):
            for parent in parents:
                walk.masks[g + v, parent >> 6] |= np.int64(1) << (parent & 63)
    return walk
