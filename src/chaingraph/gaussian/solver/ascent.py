"""Dual block coordinate ascent for the conditional Gaussian model and the graphical lasso.

The conditional model is a graphical lasso of outputs and inputs together whose input block is not
penalised. In the dual that block stays at Sxx, so only the outputs' columns are updated, each by
one small lasso. The ascent stops on the optimality conditions of the matrices that it returns.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy.linalg import LinAlgError

from chaingraph import progress
from chaingraph.errors import Message, Option, counted
from chaingraph.gaussian.solver.certificate import SINGLE_ROUNDING, Point, certify
from chaingraph.gaussian.solver.dual import ROUNDING, Dual
from chaingraph.gaussian.solver.factoring.inverse import Pattern, square
from chaingraph.gaussian.solver.primal import Likelihood
from chaingraph.gaussian.solver.problem import Penalty, Problem, Solution
from chaingraph.gaussian.solver.screening import Screen, Support
from chaingraph.gaussian.solver.working_set import edges_of, solution_of

_SETTLED = 1e-3  # a move above this may be a residual variance on its way to zero
_ROUGH_MOVE = 5e-3
_MOST_DENSE = 1000  # outputs, above which a refit avoids a q x q matrix if it can
_STEPS_A_SWEEP = 10  # a step of the sparse refit does less than a sweep

_SLOW = Message("Raise ", Option("max_iter"), ", or the penalties.")
_EXACT = (
    "Some outputs are almost exact combinations of other columns, as copies are, or any column "
    "once its edges outnumber the rows. Raise the penalties, or force fewer edges."
)
_NOISE = Message("Rounding allows no better. Raise ", Option("tol"), ".")


def solve(
    problem: Problem,
    penalty: Penalty,
    *,
    tol: float = 1e-4,
    max_iter: int = 1000,
    start: Solution | None = None,
    rough: bool = False,
) -> Solution:
    """Minimise the penalised objective. The answer is never worse than ``start``.

    A ``rough`` one may stop short of ``tol`` once sweeps hardly move it. In a dense network the
    likelihood settles in half the sweeps that the largest violation takes.
    """
    problem = problem.shortened or problem
    lighter = min(penalty.undirected, penalty.directed if problem.n_inputs else 1)
    single = _suits_single(problem, min(tol, lighter / 100))
    ascent = _Ascent(problem, Screen(problem, penalty), penalty.diagonal, single)
    return ascent.run(tol, max_iter, start, rough * min(_ROUGH_MOVE, lighter / 4))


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
    problem = problem.shortened or problem
    if problem.n_outputs > _MOST_DENSE and len(problem.outputs) > 1:
        pattern = Pattern(support.precision)
        if pattern.n_core < problem.n_outputs / 2:
            likelihood = Likelihood(problem, support, pattern, diagonal)
            with progress.step(share=1) as step:
                found = likelihood.minimise(start, tol, _STEPS_A_SWEEP * max_iter, step)
            return found if found.converged else replace(found, obstacle=_EXACT)
    # Never in float32: with no penalty to part them, nearly equal inputs have huge coefficients.
    return _Ascent(problem, Support(problem, support), diagonal, False).run(tol, max_iter, start)


def shortfall(solution: Solution, tol: float) -> str:
    """What to tell the user about a fit that did not converge."""
    sweeps, limit = counted(solution.n_iter, "sweep"), Option("tol", float(f"{tol:g}"))
    stop = f"The fit stopped after {sweeps} at a KKT violation of {solution.kkt:.2g} ("
    return Message(stop, limit, "), without converging. ", solution.obstacle or _SLOW)


def _suits_single(problem: Problem, accuracy: float) -> bool:
    """Whether to begin in float32. Where the certificate must be in it too, that asks more."""
    least, most = problem.variances.min(), problem.variances.max()
    rounding = SINGLE_ROUNDING * most * (10 if problem.covariance is None else 0.5)
    return bool(accuracy >= rounding and least > 1e-4 and most < 1e4)


class _Ascent:
    """Sweeps on a working set, screens to widen it, and certificates to stop.

    Where S is too large to keep, so is a second q x q matrix. A certificate then overwrites the
    dual point with its own, from which the ascent can go on.
    """

    def __init__(
        self, problem: Problem, screen: Screen | Support, diagonal: float, single: bool
    ) -> None:
        self.problem, self.screen, self.diagonal = problem, screen, diagonal
        self.variances = problem.variances + diagonal
        sigma = square(problem.n_outputs, np.float32 if single else float)
        self.dual = Dual(problem, self.variances, sigma)
        # A screen follows once moves are this share of the last violation: later if it is dear.
        self._haste = 0.15 / (1 + (problem.n_inputs / (20 * problem.n_outputs)) ** 2)
        self._clear = 0.0  # how far the dual can travel before an edge left out is likely to matter

    def run(self, tol: float, max_iter: int, start: Solution | None, enough: float = 0) -> Solution:
        with progress.step(share=1) as step:
            best, dual = self._begin(start, tol), self.dual
            violation, goal = min(best.kkt, 1), None
            bar = best.objective + 100 * ROUNDING * (len(self.variances) + abs(best.objective))
            while best.kkt > tol and dual.sweeps < max_iter and not (dual.unbounded or dual.still):
                move = dual.sweep()
                step.approach(move, tol)
                last = dual.sweeps == max_iter or dual.unbounded or dual.still
                # The violation is usually about as large as the move; a certificate measures it.
                near = move < max(goal or tol / (0.5 + 1.5 * dual.momentum.value), ROUNDING)
                calm = move < enough and violation < 2 * enough
                if last or calm or (move < _SETTLED and (near or dual.sweeps % 50 == 0)):
                    found, carry_on = self._candidate(last)
                    if found.objective < (bar if found.kkt <= tol else best.objective):
                        best = found
                        if calm:
                            break
                    if best.kkt > tol and not last:
                        carry_on()
                    violation, goal = 0.0, move * np.clip(0.5 * tol / (found.kkt or 1), 0.1, 0.5)
                elif violation and (move < self._haste * violation or dual.sweeps % 10 == 0):
                    violation = self._widen(move) if dual.travelled > self._clear else violation
        if best.kkt <= tol and not dual.exact:  # slopes vanish on the way to infinity too
            return replace(best, converged=True, n_iter=dual.sweeps, obstacle="")
        exact = (dual.residuals < 1e-3 * self.variances).any()
        obstacle = _NOISE if dual.still else _EXACT if exact else _SLOW
        return replace(best, converged=False, n_iter=dual.sweeps, obstacle=obstacle)

    def _begin(self, start: Solution | None, tol: float) -> Solution:
        point = Point(np.empty(0, int), np.empty(0), 1 / self.variances)
        if start is not None:
            point = Point(*edges_of(self.problem, start), start.precision.diagonal())
        sigma = self.dual.sigma if start is None else self._spare()
        solution, fitted = certify(self.problem, self.screen, self.diagonal, point, sigma)
        if solution.kkt > tol:
            if sigma is not self.dual.sigma:
                self.dual.sigma[:] = sigma
            self.dual.start(point, fitted, *self._around(point.keys))
            if start is None:
                self.dual.warm_up()
        return solution

    def _widen(self, move: float) -> float:
        """Screen at the dual point; return the largest violation outside the working set."""
        dual, support = self.dual, self.dual.support
        _, outside = self.screen.look(support, dual.sigma, dual.edges.fitted)
        violation, at_most = self.screen.left_out(dual.edges.keys)
        if at_most >= -move:
            dual.move_to(*self._around(support))
            at_most = outside
        self._clear = dual.travelled - max(outside, at_most)
        if violation > 0:
            dual.momentum.forget()
        return max(violation, 0)

    def _candidate(self, last: bool) -> tuple[Solution, Callable[[], object]]:
        """Certify the matrices that the dual point implies; return too what prepares more sweeps.

        They are sure to be positive definite only near the optimum. If they are the last and are
        not, their diagonal is raised until they are.
        """
        dual, sigma, point = self.dual, self._spare(), self.dual.primal()
        dual.release()
        for share in [0, *10.0 ** np.arange(-8, 9)] if last else [0]:
            raised = replace(point, diagonal=(1 + share) * point.diagonal)
            with suppress(LinAlgError):
                found, fitted = certify(self.problem, self.screen, self.diagonal, raised, sigma)
                break
        else:
            failed = solution_of(self.problem, point.keys, point.values, point.diagonal)
            return replace(failed, kkt=np.inf, objective=np.inf), lambda: self._widen(np.inf)
        if sigma is dual.sigma:
            return found, lambda: dual.start(point, fitted, *self._around(point.keys))
        return found, lambda: dual.move_to(*self._around(point.keys))

    def _around(self, support: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        keys = self.screen.around(support)
        return keys, self.screen.penalties(keys)

    def _spare(self) -> np.ndarray:
        """Where a certificate can write its inverse."""
        shared = self.problem.covariance is None
        return self.dual.sigma if shared else square(self.problem.n_outputs)
