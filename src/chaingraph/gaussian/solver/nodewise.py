"""A separate lasso for each output: on the inputs, and on the other outputs if that is wanted.

Unlike the joint problem, these need no q x q matrix, and no sweeps to agree with each other.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from chaingraph.gaussian.solver.kernels.sweeps import regress
from chaingraph.gaussian.solver.problem import Penalty, Problem
from chaingraph.gaussian.solver.screening import Watch
from chaingraph.gaussian.solver.working_set import WorkingSet, distinct, keyed, look_up
from chaingraph.parallel import checkpoint

_MOST_SCREENS = 30
_RESCALINGS = 3
_LEAST_DEVIATION = 0.05
_SLACK = 0.05  # the share by which a slope that was left out may pass the penalty


@dataclass(frozen=True, eq=False)
class Lassos:
    """The sorted keys of the nonzero coefficients, those, and one row of residuals an output."""

    keys: np.ndarray
    coefs: np.ndarray
    residuals: np.ndarray

    def matrix(self, problem: Problem) -> sparse.csr_array:
        """Outputs by sources."""
        shape = problem.n_outputs, problem.n_sources
        return sparse.csr_array((self.coefs, np.divmod(self.keys, shape[1])), shape=shape)


def lassos(
    problem: Problem,
    penalty: Penalty,
    start: Lassos | None = None,
    *,
    slack: float = _SLACK,
    scaled: bool = False,
) -> Lassos:
    """Minimise each |residual|^2 / 2n + penalties. An infinite penalty leaves its kind out.

    If ``scaled``, penalties are in units of each residual's deviation (Sun and Zhang 2012).
    """
    q, width = problem.n_outputs, problem.n_sources
    ruled, factors = keyed(problem, penalty.undirected_weights, penalty.directed_weights)
    alphas = np.array([penalty.undirected, penalty.directed if width > q else np.inf])
    hidden = distinct(ruled, np.arange(q) * (width + 1))
    kinds = zip(("undirected", "directed"), alphas, strict=True)
    watches = {
        Watch(problem, kind, alpha, hidden): alpha for kind, alpha in kinds if alpha < np.inf
    }
    always = ruled[(factors < np.inf) & (alphas[1 * (ruled % width >= q)] < np.inf)]
    found = start or Lassos(np.empty(0, np.int64), np.empty(0), problem.vectors)
    for _ in range(_MOST_SCREENS):
        units = _deviations(found) if scaled else np.ones(q)
        before = found.residuals / units[:, None]
        settled = [watch.update(found.keys, before) <= slack * a for watch, a in watches.items()]
        keys = distinct(found.keys, always, *(watch.candidates for watch in watches))
        usual = alphas[1 * (keys % width >= q)] * look_up(keys, ruled, factors, 1.0)
        edges = WorkingSet(problem, keys, usual, problem.vectors)
        edges.coefs = look_up(keys, found.keys, found.coefs, 0.0)
        targets = edges.products(edges.vectors)
        for _ in range(_RESCALINGS if scaled else 1):
            edges.penalties = usual * units[edges.outputs]
            found = _solved(problem, edges, targets)
            units = _deviations(found) if scaled else units
        del edges
        # A move of the residuals in a random direction changes a slope by its length over root n.
        moved = np.linalg.norm(found.residuals / units[:, None] - before, axis=1).max()
        if all(settled) and moved <= slack * alphas.min() * problem.n**0.5:
            break
    return found


def _deviations(found: Lassos) -> np.ndarray:
    return np.maximum(np.linalg.norm(found.residuals, axis=1), _LEAST_DEVIATION)


def _solved(problem: Problem, edges: WorkingSet, targets: np.ndarray) -> Lassos:
    variances = np.vecdot(problem.vectors, problem.vectors)
    arrays, calls = edges.lay_out(np.empty((0, 0)), variances, targets)
    residuals = np.empty(problem.vectors.shape)
    for outputs in calls:
        checkpoint()
        regress(outputs, *arrays, residuals)
    used = edges.coefs != 0
    return Lassos(edges.keys[used], edges.coefs[used], residuals)
