"""Move a ladder of DAGs, one at each temperature, and let neighbours on it change places.

The first rung samples the posterior. On the hotter ones the data count for less, so a DAG can
leave its mode there and come down in another (Geyer 1991).
"""

from math import exp
from typing import NamedTuple

import numpy as np

from chaingraph.equivalence.posterior.sampler.moves import (
    change_parents,
    heat,
    outside_gain,
    relocate,
)
from chaingraph.equivalence.posterior.sampler.state import (
    Known,
    Target,
    Walk,
    has,
    latest_parent,
    list_members,
    log_chance,
    uniform,
)
from chaingraph.equivalence.posterior.sampler.tables import Tables, log_total
from chaingraph.scores.compiled.jit import inlined, kernel

_CHANGES = 2  # of a variable's parents, for each of its place
STEPS_PER_VARIABLE = _CHANGES + 1  # on one rung, in one sweep


class Ladder(NamedTuple):
    beta: np.ndarray
    dags: np.ndarray  # where each rung's DAG lies among the families
    refusals: np.ndarray  # the summed chances that neighbouring rungs would refuse to swap
    counts: np.ndarray  # of each edge on the first rung


@kernel
def sweep(
    ladder: Ladder, walk: Walk, known: Known, target: Target, tables: Tables, sweeps: int
) -> None:
    """Move every DAG, count its edges and offer swaps, so many times."""
    row = known.row
    for g in ladder.dags:
        _take_up(walk, known, target, tables, g)
    for turn in range(sweeps):
        for rung, g in enumerate(ladder.dags):
            for v in target.movable:
                relocate(walk, known, target, tables, g, ladder.beta[rung], v)
                for _ in range(_CHANGES):
                    change_parents(walk, known, target, tables, g, ladder.beta[rung], v)
        for v in target.movable:
            for i in range(1, 1 + list_members(walk.masks, ladder.dags[0] + v, row)):
                ladder.counts[row[i], v] += 1
        _swap_rungs(ladder, walk, target, tables, turn & 1)
        known.work[0] += 100


@inlined
def _take_up(walk: Walk, known: Known, target: Target, tables: Tables, g: int) -> None:
    """Derive the rest of the state from the DAG and its order, since the tables may be new."""
    for v in target.movable:
        f = g + v
        walk.inside[f] = walk.earlier[f] = walk.outside[f] = 0
        for u in range(len(tables.bits)):
            if has(walk.masks, f, u) and not target.required[u, v]:
                walk.inside[f] |= tables.bits[v, u]
                walk.outside[f] += tables.bits[v, u] == 0
            walk.earlier[f] |= tables.bits[v, u] * (walk.place[g + u] < walk.place[f])
        walk.gain[f] = outside_gain(walk, known, target, tables, f, v)
        walk.last[f] = latest_parent(walk.masks, walk.place, g, v)
    walk.chance[g] = log_chance(walk, target, g)


@inlined
def _swap_rungs(ladder: Ladder, walk: Walk, target: Target, tables: Tables, parity: int) -> None:
    """Odd and even pairs take turns, so a DAG keeps its direction (Syed and others 2022)."""
    dags = ladder.dags
    for k in range(parity, len(dags) - 1, 2):
        lead = 0.0
        for v in target.movable:
            for f, sign in (dags[k + 1] + v, 1), (dags[k] + v, -1):
                lead += sign * (log_total(tables, v, walk.earlier[f]) + heat(walk, f))
        chance = exp(min((ladder.beta[k] - ladder.beta[k + 1]) * lead, 0.0))
        ladder.refusals[k] += 1 - chance
        if uniform(walk.random) < chance:
            dags[k], dags[k + 1] = dags[k + 1], dags[k]
