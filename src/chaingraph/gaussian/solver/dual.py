"""The changing iterate of the dual ascent, and how fast to move it."""

from itertools import pairwise

import numpy as np
from scipy import sparse

from chaingraph.gaussian.solver import kernels
from chaingraph.gaussian.solver.problem import Problem, Solution
from chaingraph.gaussian.solver.working_set import WorkingSet, aligned, look_up, mirrored

_OPERATIONS_A_CALL = 5e8  # Ctrl-C waits for a kernel


class Momentum:
    """Successive over-relaxation, with its factor 1 + ``value`` tuned from the observed rate.

    Near the optimum a sweep is a Gauss-Seidel step. Young's relation turns the rate seen under one
    factor into the rate of plain sweeps, and that into the best factor.
    """

    def __init__(self) -> None:
        self.value, self._limit = 0.0, 0.98
        self._moves: list[float] = []

    @property
    def sweeps_to_shrink(self) -> float:
        """About how many sweeps it takes to cut the error by a fixed factor."""
        return (1 + self.value) / (1 - self.value)

    def forget(self) -> None:
        """Say that the problem has changed, so that the next move tells nothing about the rate."""
        self._moves = []

    def observe(self, move: float) -> None:
        moves, value = self._moves, self.value
        moves.append(move)
        self._limit += 0.003 * (0.98 - self._limit)
        patience = int(6 / (1 - value))
        if len(moves) > patience and min(moves[-patience:]) > 0.9 * min(moves[:-patience]):
            self.value = self._limit = max(0, 2 * value - 1)  # the signs keep changing
            self._moves = []
        elif len(moves) >= 3 and 0 < move < moves[-2] < min(moves[-3], 0.05):
            seen, earlier = move / moves[-2], moves[-2] / moves[-3]
            if abs(seen - earlier) < 1 - seen and seen > value**0.75:
                rate = (seen + value) ** 2 / (seen * (1 + value) ** 2)
                best = 2 / (1 + max(1 - rate, 0) ** 0.5) - 1
                # Too large a factor looks like a slow problem, so approach it from below.
                self.value = min(best, (1 + value) / 2, self._limit)
                self._moves = [] if self.value > value + 0.01 else moves


class Dual:
    """The joint covariance, as the kernels hold it, and each output's latest regression."""

    def __init__(
        self, sigma: np.ndarray, edges: WorkingSet, variances: np.ndarray, residuals: np.ndarray
    ) -> None:
        self.sigma, self.variances, self.residuals = sigma, variances, residuals
        self.momentum, self.sweeps = Momentum(), 0
        self._exact_sweeps = 0
        self._lay_out(edges)

    @property
    def fitted(self) -> np.ndarray:
        return self.edges.fitted

    @property
    def unbounded(self) -> bool:
        """Whether some output has lost all its residual variance, and does not get it back."""
        return self._exact_sweeps >= 5

    def move_to(self, edges: WorkingSet) -> None:
        """Carry on from the same point with another working set."""
        edges.fitted[:] = self.fitted
        edges.coefs = look_up(edges.keys, self.edges.keys, self.edges.coefs, 0.0)
        self._lay_out(edges)

    def sweep(self) -> float:
        """Update every output once; return the root mean square change of their rows."""
        edges = self.edges
        dual = self.sigma, edges.vectors, self.variances, self.residuals, 1 / self.residuals
        lassos = edges.starts, edges.nodes, edges.targets, edges.penalties, edges.coefs
        moved = sum(
            kernels.sweep(begin, end, dual, lassos, self._scratch, self.momentum.value)
            for begin, end in pairwise(self._calls)
        )
        move = (moved / len(self.sigma)) ** 0.5
        self.sweeps += 1
        self.momentum.observe(move)
        exact = (self.residuals <= kernels.LEAST_RESIDUAL * self.variances).any()
        self._exact_sweeps = self._exact_sweeps + 1 if exact else 0
        return move

    def primal(self, problem: Problem) -> Solution:
        """The matrices that the regressions imply, with the two ends of each edge averaged."""
        edges, q = self.edges, len(self.sigma)
        values = edges.coefs / self.residuals[edges.outputs]
        values = (values + values[np.searchsorted(edges.keys, mirrored(problem, edges.keys))]) / 2
        undirected, directed = ~edges.directed & (values != 0), edges.directed & (values != 0)
        rows = np.r_[edges.outputs[undirected], :q]
        columns = np.r_[edges.sources[undirected], :q]
        effects = values[directed], (edges.outputs[directed], edges.sources[directed] - q)
        return Solution(
            sparse.csr_array((np.r_[-values[undirected], 1 / self.residuals], (rows, columns))),
            sparse.csr_array(effects, shape=(q, problem.n_inputs)),
        )

    def _lay_out(self, edges: WorkingSet) -> None:
        self.edges = edges
        q, n = len(self.sigma), edges.vectors.shape[1]
        sizes = np.diff(edges.starts)
        room = min(sizes.max(), q + n) + 1  # no more nodes than this can be independent
        integers = np.empty((2, room), np.int64)
        active = np.empty((room + 1, room + 4)), integers[0], integers[1], np.empty(room)
        self._scratch = active, np.empty(len(edges.keys)), aligned(1, n), aligned(1, q), np.ones(n)
        work = np.cumsum((sizes + 4.0) * (q + np.minimum(sizes, room) * (n + sizes)))
        self._calls = [0, *(np.flatnonzero(np.diff(work // _OPERATIONS_A_CALL)) + 1).tolist(), q]
