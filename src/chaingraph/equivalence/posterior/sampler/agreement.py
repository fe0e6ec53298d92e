"""Run chains side by side until they agree, and estimate errors from their spread."""

import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

import numpy as np

from chaingraph import parallel, progress
from chaingraph.equivalence.budget import QUOTA
from chaingraph.equivalence.posterior.sampler.candidates import Candidates
from chaingraph.equivalence.posterior.sampler.chain import Chain, target_of
from chaingraph.equivalence.posterior.sampler.sweeps import STEPS_PER_VARIABLE
from chaingraph.equivalence.posterior.sampler.tables import Tables
from chaingraph.equivalence.posterior.spread import Sample
from chaingraph.equivalence.problem import Problem
from chaingraph.graph.dags import Dag

_AGREED = 0.005  # the largest standard error at which the chains stop
_FEWEST_SWEEPS = 1000  # before that: chains that have not moved yet agree too
_DEFAULT_WORK = 620 * QUOTA  # of all chains together
_FULL_WORK_FROM = 50  # variables; fewer get less
_BURN_IN = 0.3
_COOLING = 0.12  # the largest share of the run in which the chains cool
_GROWTH = 1.08  # of the run, from one look at the chains to the next


@dataclass(frozen=True, eq=False)
class _Tally:
    sweeps: int
    counts: np.ndarray  # [chain, tail, head]


def sample(
    problem: Problem,
    *,
    starts: Sequence[Dag],
    edge_cost: float,
    steps: int | None,
    deadline: float | None,
    random_state: int,
) -> Sample:
    """One chain from each start. ``steps`` or a ``deadline`` replaces the default limit on work."""
    best = max(starts, key=problem.score.of_dag)
    seeds = np.random.default_rng(random_state).spawn(len(starts))
    target = target_of(problem, edge_cost)
    chains = [Chain(problem, target, *own, best) for own in zip(starts, seeds, strict=True)]
    most_sweeps = steps / (STEPS_PER_VARIABLE * len(best)) if steps else inf
    size = min(max(len(best) / _FULL_WORK_FROM, 0.4), 1)
    most_work = inf if steps or deadline else _DEFAULT_WORK * size**1.8
    cooling = 3 * len(target.movable) ** 2 + 1
    tallies: deque[_Tally] = deque()
    sweeps, due, used, begun = 0, 0.0, 0.0, time.monotonic()
    with parallel.cores(None, large=False), progress.step("Sampling DAGs", 1) as advance:
        candidates = Candidates(target, chains, starts)
        while used < 1 or len(tallies) < 3:
            sweeps += _run(chains, candidates.tables, sweeps)
            share = max(sweeps / most_sweeps, sum(chain.work for chain in chains) / most_work)
            if deadline:
                share = max(share, (time.monotonic() - begun) / max(deadline - begun, 1e-9))
            advance(min(share, 1) - used)
            used = min(share, 1)
            if used < 1 and sweeps < due:
                continue
            due, cooled = _GROWTH * sweeps, max(sweeps / cooling, used / _COOLING)
            if cooled >= 1:
                tallies.append(_Tally(sweeps, np.array([chain.counts for chain in chains])))
            while len(tallies) > 3 and tallies[0].sweeps < _BURN_IN * sweeps:
                tallies.popleft()
            if _have_agreed(tallies):
                break
            for chain in chains:
                chain.adapt(cooled)
            candidates.renew(sweeps, used)
    return _halves(tallies)


def _have_agreed(tallies: deque[_Tally]) -> bool:
    if not tallies or tallies[-1].sweeps < 2 * tallies[0].sweeps + _FEWEST_SWEEPS:
        return False
    return len(tallies) > 2 and _halves(tallies).standard_error <= _AGREED


def _run(chains: list[Chain], tables: Tables, done: int) -> int:
    """An even number of sweeps, few enough for the next look and for Ctrl-C."""
    affordable = QUOTA * done / max(1, *(chain.work for chain in chains))
    sweeps = 2 * (1 + int(min((_GROWTH - 1) * done, affordable)) // 2)
    parallel.over_chains(lambda chain: chain.run(tables, sweeps), chains)
    return sweeps


def _halves(tallies: deque[_Tally]) -> Sample:
    first, *between, last = tallies
    middle = min(between, key=lambda tally: abs(2 * tally.sweeps - first.sweeps - last.sweeps))
    ends = (first, middle), (middle, last)
    halves = [(b.counts - a.counts) / (b.sweeps - a.sweeps) for a, b in ends]
    return Sample(np.stack(halves, axis=1))
