"""The changing iterate of the dual ascent, and how fast to move it."""

import numpy as np

from chaingraph.gaussian.solver.certificate import Point
from chaingraph.gaussian.solver.factoring.inverse import square
from chaingraph.gaussian.solver.kernels.lanes import aligned
from chaingraph.gaussian.solver.kernels.sweeps import LEAST_RESIDUAL, sweep
from chaingraph.gaussian.solver.problem import Problem
from chaingraph.gaussian.solver.working_set import WorkingSet, mirrored, placed, row_blocks

ROUNDING = 1e-14  # a move this small is noise
_MOST_MOMENTUM = 0.88  # Young's relation is only a guide, and dense problems slow down past this
_LEAST_SINGLE = 1e-3  # the share of a variance below which float32 cannot hold a residual
_MOST_SINGLE_SWEEPS = 100  # rounding may be why a fit takes longer
_ABOVE_NOISE = 1e-3  # a move of this size is never taken for a stall
_PATIENCE = 6  # sweeps in float32 that may pass without a smaller move


class Momentum:
    """Successive over-relaxation, with its factor 1 + ``value`` tuned from the observed rate.

    Near the optimum a sweep is a Gauss-Seidel step. Young's relation turns the rate seen under one
    factor into the rate of plain sweeps, and that into the best factor.
    """

    def __init__(self) -> None:
        self.value = 0.0
        self._moves: list[float] = []

    def forget(self) -> None:
        """Say that the problem has changed, so that the next move tells nothing about the rate."""
        self.value, self._moves = min(self.value, 0.6), []

    def observe(self, move: float) -> None:
        moves, value = self._moves, self.value
        moves.append(move)
        if len(moves) >= 3 and 0 < move < moves[-2] < min(moves[-3], 0.25):
            seen, earlier = move / moves[-2], moves[-2] / moves[-3]
            if abs(seen - earlier) < 1 - seen and seen > value**0.75:
                rate = (seen + value) ** 2 / (seen * (1 + value) ** 2)
                self._approach(2 / (1 + max(1 - rate, 0) ** 0.5) - 1)
        elif len(moves) >= 15 and 0.5 * moves[-15] < move < 0.25:  # too slow to show a rate
            self._approach(1.0)

    def _approach(self, best: float) -> None:
        """Too large a factor looks like a slow problem, so come to the best one from below."""
        value = min(best, (1 + self.value) / 2, _MOST_MOMENTUM)
        if value > self.value + 0.01:
            self._moves = []
        self.value = value


class Dual:
    """The joint covariance, as the kernels hold it, and each output's latest regression.

    It has the type of ``sigma``. In float32 a sweep takes half the time, and no more is at stake,
    since a certificate trusts nothing in it.
    """

    def __init__(self, problem: Problem, variances: np.ndarray, sigma: np.ndarray) -> None:
        self._problem, self.variances, self.sigma = problem, variances, sigma
        self.momentum, self.sweeps, self.travelled = Momentum(), 0, 0.0
        self._exact_sweeps = self._still_sweeps = 0
        self._move = self._least_move = np.inf
        self._least_at = 0

    @property
    def support(self) -> np.ndarray:
        return self.edges.keys.compress(self.edges.coefs != 0)

    @property
    def exact(self) -> bool:
        """Whether the last sweep left some output without residual variance."""
        return self._exact_sweeps > 0

    @property
    def unbounded(self) -> bool:
        """Whether some output has lost all its residual variance, and does not get it back."""
        return self._exact_sweeps >= 5

    @property
    def still(self) -> bool:
        """Whether sweeps have stopped changing anything."""
        return self._still_sweeps >= 3

    def start(self, point: Point, fitted: np.ndarray, keys: np.ndarray, costs: np.ndarray) -> None:
        """Go to a point whose covariance is in ``sigma`` already, with this working set."""
        self.residuals = 1 / point.diagonal
        coefs = point.values * self.residuals[point.keys // self._problem.n_sources]
        self._lay_out(keys, costs, fitted, placed(keys, point.keys, coefs))

    def warm_up(self) -> None:
        """From a diagonal W, move halfway to S if the columns are strongly correlated.

        The first sweeps would otherwise take neighbours to be independent, and overshoot.
        """
        problem, edges, variances = self._problem, self.edges, self.variances
        sources = np.where(edges.directed, 1, variances.take(edges.sources, mode="clip"))
        excess = np.maximum(abs(self._targets) - edges.penalties, 0)
        if (excess**2 / (sources * variances[edges.outputs])).sum() > 0.5 * len(variances):
            edges.fitted[:] = problem.output_vectors / 2
            # Half of Syy, less the part that the fitted values now hold.
            share, q = 0.25 if problem.n_inputs else 0.5, problem.n_outputs
            sigma, covariance = self.sigma[:q, :q], problem.covariance
            if covariance is None:
                vectors = problem.vectors.astype(sigma.dtype)
                for rows in row_blocks(q, q):
                    np.matmul(share * vectors[rows], vectors.T, out=sigma[rows])
            else:
                np.multiply(covariance[:q, :q], share, out=sigma)
            np.fill_diagonal(sigma, variances - np.vecdot(edges.fitted, edges.fitted))

    def move_to(self, keys: np.ndarray, costs: np.ndarray) -> None:
        """Carry on with another working set."""
        old, used = self.edges, np.flatnonzero(self.edges.coefs != 0)
        self.release()
        self._lay_out(keys, costs, old.fitted, placed(keys, old.keys[used], old.coefs[used]))

    def release(self) -> None:
        """Free the inputs, most of the memory, before the next working set is built."""
        self.edges.release()
        vars(self).pop("_lassos", None)

    def sweep(self) -> float:
        """Update every output once; return the root mean square change of their rows."""
        self._weights[0, : len(self.residuals)] = 1 / self.residuals
        state = self.residuals, self._weights, self._ones
        drift = min(max(self._move, ROUNDING), 1) * float(self.variances.max())
        pace = float(self.momentum.value), drift
        moved = sum(sweep(outputs, *self._lassos, state, pace) for outputs in self._calls)
        self._move = move = (moved / len(self.residuals)) ** 0.5
        self.sweeps, self.travelled = self.sweeps + 1, self.travelled + move
        self.momentum.observe(move)
        least = (self.residuals / self.variances).min()
        self._exact_sweeps = self._exact_sweeps + 1 if least <= 1.001 * LEAST_RESIDUAL else 0
        self._still_sweeps = self._still_sweeps + 1 if move < ROUNDING else 0
        if move < self._least_move or move > _ABOVE_NOISE:
            self._least_move, self._least_at = move, self.sweeps
        stalled = self.sweeps - self._least_at >= _PATIENCE or self._still_sweeps > 1
        doubtful = stalled or least < _LEAST_SINGLE or self.sweeps >= _MOST_SINGLE_SWEEPS
        if doubtful and self.sigma.dtype == np.float32:
            self._refine()
        return move

    def primal(self) -> Point:
        """The matrices that the regressions imply, with the two ends of each edge averaged."""
        edges = self.edges
        used = np.flatnonzero(edges.coefs != 0)
        halves = edges.coefs[used] / self.residuals[edges.outputs[used]] / 2
        values = placed(edges.keys, mirrored(self._problem, edges.keys[used]), halves)
        values[used] += halves
        used = np.flatnonzero(values != 0)
        return Point(edges.keys[used], values[used], 1 / self.residuals)

    def _refine(self) -> None:
        """Go on in float64."""
        rough, self.sigma, edges = self.sigma, square(len(self.variances)), self.edges
        self.sigma[:], self._still_sweeps = rough, 0
        self.momentum.forget()
        self._lay_out(edges.keys, edges.penalties, edges.fitted, edges.coefs)

    def _lay_out(
        self, keys: np.ndarray, costs: np.ndarray, fitted: np.ndarray, coefs: np.ndarray
    ) -> None:
        dtype = self.sigma.dtype.type
        self.edges = edges = WorkingSet(self._problem, keys, costs, fitted, dtype)
        edges.coefs, self._targets = coefs, edges.targets()
        self._lassos, self._calls = edges.lay_out(self.sigma, self.variances, self._targets)
        self._weights = aligned(1, len(self.sigma), dtype)
        self._ones, self._least_move = np.ones((1, edges.vectors.shape[1]), dtype), np.inf
