"""Dual block coordinate ascent for the conditional Gaussian model and the graphical lasso.

The conditional model is a graphical lasso of outputs and inputs together whose input block is not
penalised. In the dual that block stays at Sxx, so only the outputs' columns are updated, each by
one small lasso. The ascent stops on the optimality conditions of the matrices that it returns.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.linalg import LinAlgError

from chaingraph import progress
from chaingraph.gaussian.solver.dual import Dual
from chaingraph.gaussian.solver.inverse import invert
from chaingraph.gaussian.solver.problem import Penalty, Problem, Solution
from chaingraph.gaussian.solver.working_set import (
    Screen,
    Support,
    WorkingSet,
    edges_of,
    input_slopes,
    look_up,
    row_blocks,
)

_ROUNDING = 1e-14  # a relative change that is noise
_SETTLED = 1e-3  # a move above this may be a residual variance on its way to zero
_LONG = 1e7  # possible edges, above which a single fit deserves a progress bar


def solve(
    problem: Problem,
    penalty: Penalty,
    *,
    tol: float = 1e-4,
    max_iter: int = 1000,
    start: Solution | None = None,
) -> Solution:
    """Minimise the penalised objective. The answer is never worse than ``start``."""
    return _Ascent(problem, Screen(problem, penalty), penalty.diagonal).run(tol, max_iter, start)


def refit(
    problem: Problem,
    support: Solution,
    *,
    start: Solution | None = None,
    diagonal: float = 0.0,
    tol: float = 1e-4,
    max_iter: int = 200,
) -> Solution:
    """The maximum-likelihood fit with the edges of ``support``; not converged if there is none.

    A penalty on the ``diagonal`` makes sure that there is.
    """
    return _Ascent(problem, Support(problem, support), diagonal).run(tol, max_iter, start)


def log_likelihood(problem: Problem, solution: Solution) -> float:
    """The log-likelihood of the problem's outputs given its inputs, summed over the samples."""
    loss = _moments(problem, solution)[2]
    return float(-problem.n / 2 * (loss + problem.n_outputs * np.log(2 * np.pi)))


def largest_penalties(problem: Problem) -> Penalty:
    """Penalties just large enough to leave no edge."""
    blocks = input_slopes(problem, problem.output_vectors)
    directed = max((float(abs(block).max()) for _, block in blocks), default=0.0)
    undirected = float(abs(np.triu(problem.covariance, 1)).max())
    return Penalty(directed * 1.0001, undirected)  # the margin covers float32


def shortfall(solution: Solution, tol: float) -> str:
    """What to tell the user about a fit that did not converge."""
    return (
        f"The fit stopped after {solution.n_iter:,} sweeps at a KKT violation of "
        f"{solution.kkt:.2g} (tol={tol:g}), without converging. {solution.obstacle or _SLOW}"
    )


_SLOW = "Raise max_iter, or the penalties."
_EXACT = (
    "Some outputs are almost exact combinations of other columns, as copies are, or any column "
    "once its edges outnumber the rows. Raise the penalties, or force fewer edges."
)
_NOISE = "Rounding allows no better. Raise tol, or standardise columns that are in large units."


def _moments(problem: Problem, solution: Solution) -> tuple[np.ndarray, np.ndarray, float]:
    """The outputs' covariance given the inputs, their fitted values, and the loss."""
    sigma, logdet = invert(solution.precision)
    entries = solution.precision.tocoo()
    loss = entries.data @ problem.covariance[entries.coords] - logdet
    fitted = np.zeros(problem.output_vectors.shape)
    if solution.direct.nnz:
        push = problem.inputs.times(solution.direct.T).T / problem.n**0.5
        for rows in row_blocks(len(sigma), len(sigma)):
            fitted[rows] = sigma[rows] @ push
        loss += np.vdot(push, fitted - 2 * problem.output_vectors)
    return sigma, fitted, float(loss)


class _Ascent:
    """Sweeps on a working set, screens to widen it, and certificates to stop."""

    def __init__(self, problem: Problem, screen: Screen | Support, diagonal: float) -> None:
        self.problem, self.screen, self.diagonal = problem, screen, diagonal
        self.variances = problem.covariance.diagonal() + diagonal

    def run(self, tol: float, max_iter: int, start: Solution | None) -> Solution:
        q, p = self.problem.n_outputs, self.problem.n_inputs
        with (progress.step if q * (q + p) > _LONG else progress.silent)("Sweeps", None) as advance:
            best, dual = self._begin(start)
            violation, goal, still, obstacle = min(best.kkt, 1), None, 0, ""
            while best.kkt > tol and dual.sweeps < max_iter and not obstacle:
                move = dual.sweep()
                advance(1)
                still = still + 1 if move < _ROUNDING else 0
                obstacle = _EXACT if dual.unbounded else _NOISE if still == 3 else ""
                last = bool(obstacle) or dual.sweeps == max_iter
                # A slow problem hides a large error behind a small move: guess how large, until
                # a certificate measures it.
                near = move < min(goal or tol / dual.momentum.sweeps_to_shrink, _SETTLED)
                if last or near or still or (dual.sweeps % 50 == 0 and move < _SETTLED):
                    found = self._candidate(dual, last)
                    slack = 100 * _ROUNDING * (q + abs(best.objective))
                    if found.objective < min(np.inf, best.objective + slack):
                        best = found
                    violation, goal = 0.0, move * np.clip(0.5 * tol / (found.kkt or 1), 1e-3, 0.3)
                elif violation and (move < 0.3 * violation or dual.sweeps % 10 == 0):
                    violation = self._widen(dual)
        if not obstacle and (dual.residuals < 1e-5 * self.variances).any() and best.kkt > tol:
            obstacle = _EXACT
        converged = best.kkt <= tol and obstacle != _EXACT
        obstacle = "" if converged else obstacle
        return replace(best, converged=converged, n_iter=dual.sweeps, obstacle=obstacle)

    def _begin(self, start: Solution | None) -> tuple[Solution, Dual]:
        if start is None:
            no_effects = sparse.csr_array((self.problem.n_outputs, self.problem.n_inputs))
            start = Solution(sparse.diags_array(1 / self.variances, format="csr"), no_effects)
        solution, edges, sigma = self._certify(start)
        return solution, Dual(sigma, edges, self.variances, 1 / start.precision.diagonal())

    def _widen(self, dual: Dual) -> float:
        """Screen at the dual point; return the largest violation among the edges that join."""
        old = dual.edges.keys
        edges, _ = self.screen.choose(old[dual.edges.coefs != 0], dual.sigma, dual.fitted)
        dual.move_to(edges)
        joined = look_up(edges.keys, old, np.zeros(len(old)), 1.0)
        violation = (joined * (abs(edges.slopes(dual.sigma)) - edges.penalties)).max(initial=0)
        if violation:
            dual.momentum.forget()
        return violation

    def _candidate(self, dual: Dual, last: bool) -> Solution:
        """Certify the matrices that the dual point implies.

        They are sure to be positive definite only near the optimum. If they are the last and are
        not, their diagonal is raised until they are.
        """
        solution = dual.primal(self.problem)
        diagonal = sparse.diags_array(solution.precision.diagonal(), format="csr")
        for share in [0, *10.0 ** np.arange(-8, 9)] if last else [0]:
            precision = solution.precision + share * diagonal if share else solution.precision
            with suppress(LinAlgError):
                found, edges, _ = self._certify(replace(solution, precision=precision))
                if not last:
                    dual.move_to(edges)
                return found
        return replace(solution, kkt=np.inf, objective=np.inf)

    def _certify(self, solution: Solution) -> tuple[Solution, WorkingSet, np.ndarray]:
        """A solution with its objective and violation, the working set at it, and its inverse."""
        sigma, fitted, loss = _moments(self.problem, solution)
        keys, values = edges_of(self.problem, solution)
        edges, outside = self.screen.choose(keys, sigma, fitted)
        values = look_up(edges.keys, keys, values, 0.0)
        slopes, twice = edges.slopes(sigma), 1 + edges.directed
        excess = abs(slopes - edges.penalties * np.sign(values)) - edges.penalties * (values == 0)
        unexplained = self.variances - sigma.diagonal() - np.einsum("ij,ij->i", fitted, fitted)
        kkt = max(outside, (twice * excess).max(initial=0), abs(unexplained).max())
        diagonal = solution.precision.diagonal()
        objective = loss + (twice * edges.penalties) @ abs(values) + self.diagonal * diagonal.sum()
        if np.count_nonzero(values) < len(keys):  # a warm start may have edges that are not allowed
            kkt = objective = np.inf
        edges.coefs = values / diagonal[edges.outputs]
        certified = replace(solution, kkt=float(kkt), objective=float(objective), loss=loss)
        return certified, edges, sigma
