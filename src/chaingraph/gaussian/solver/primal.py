"""The maximum-likelihood fit on given edges, for layers too large for a dense q x q matrix.

The gradient needs the inverse of L only at the edges, which a sparse factor gives cheaply. L-BFGS
follows it. As its first guess of the curvature it has each output's own regression on its sources,
which takes care of collinear neighbours, and leaves it the few directions that move all at once.
"""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.linalg import LinAlgError

from chaingraph.gaussian.solver.factoring.inverse import Factor, Pattern
from chaingraph.gaussian.solver.problem import Problem, Solution
from chaingraph.gaussian.solver.working_set import (
    WorkingSet,
    edges_of,
    look_up,
    mirrored,
    solution_of,
)
from chaingraph.progress import Step

_MEMORY = 40
_MOST_HALVINGS = 40
_MOST_PRECISION = 1e3
_RIDGE = (
    0.02  # of each variance, in the guess of the curvature: a hub can have more edges than rows
)
_ROUNDING = 1e-14

History = deque[tuple[np.ndarray, np.ndarray, float]]
"""Recent moves, the changes in the gradient, and the products of the two."""


@dataclass(frozen=True, eq=False)
class _Point:
    """``values`` are the diagonal of L, and then each edge as ``edges_of`` gives it."""

    values: np.ndarray
    objective: float
    factor: Factor
    fitted: np.ndarray


class Likelihood:
    """The loss of a layer with fixed edges. An undirected edge appears once for each end."""

    def __init__(
        self, problem: Problem, support: Solution, pattern: Pattern, diagonal: float
    ) -> None:
        self._problem, self._diagonal, q = problem, diagonal, problem.n_outputs
        keys = edges_of(problem, support)[0]
        self._edges = edges = WorkingSet(problem, keys, np.zeros(len(keys)), problem.vectors)
        self._links = links = ~edges.directed
        self._twins = np.r_[np.arange(q), q + np.searchsorted(keys, mirrored(problem, keys))]
        self._ends = np.r_[np.ones(q), np.where(links, 1, 0.5)]
        self._pattern = pattern
        self._slots = self._pattern.slots(
            np.r_[np.arange(q), edges.outputs[links]], np.r_[np.arange(q), edges.sources[links]]
        )
        self._variances = np.vecdot(problem.vectors, problem.vectors) + diagonal
        self._targets = edges.products(edges.vectors)
        self._owners, self._inverses = np.r_[np.arange(q), edges.outputs], self._local_inverses()

    def minimise(self, start: Solution | None, tol: float, most: int, step: Step) -> Solution:
        """From ``start``, if that is positive definite on these edges, in at most so many steps."""
        point = (start and self._at(self._values_of(start))) or self._at(self._values_of(None))
        assert point is not None
        gradient, kkt = self._gradient(point)
        history: History = deque(maxlen=_MEMORY)
        steps = 0
        while kkt > tol and steps < most:
            step.approach(kkt, tol)
            onward = self._search(point, gradient, self._direction(point, gradient, history))
            if onward is None:
                break
            after, kkt = self._gradient(onward)
            move, change = onward.values - point.values, after - gradient
            if (product := _dot(move, change)) > 0:
                history.append((move, change, product))
            point, gradient, steps = onward, after, steps + 1
        diagonal, values = np.split(point.values, [self._problem.n_outputs])
        # Slopes vanish on the way to infinity too.
        exact = not self._diagonal and (diagonal * self._variances).max() > _MOST_PRECISION
        return replace(
            solution_of(self._problem, self._edges.keys, values, diagonal),
            kkt=kkt,
            converged=kkt <= tol and not exact,
            objective=point.objective,
            loss=float(point.objective - self._diagonal * diagonal.sum()),
            n_iter=steps,
        )

    def _values_of(self, start: Solution | None) -> np.ndarray:
        if start is None:
            return np.r_[1 / self._variances, np.zeros(len(self._edges.keys))]
        values = look_up(self._edges.keys, *edges_of(self._problem, start), 0.0)
        return np.r_[start.precision.diagonal(), values]

    def _at(self, values: np.ndarray) -> _Point | None:
        """None unless L is positive definite."""
        edges, links, q = self._edges, self._links, self._problem.n_outputs
        diagonal, own = values[:q], values[q:]
        try:
            flat = self._pattern.flat(self._slots, np.r_[diagonal, -own[links]])
            factor = Factor.on(self._pattern, flat)
        except LinAlgError:
            return None
        objective = (
            _dot(diagonal, self._variances) - _dot((2 - links) * own, self._targets) - factor.logdet
        )
        fitted = np.zeros((q, edges.vectors.shape[1]))
        if not links.all():
            cells = edges.outputs[~links], edges.nodes[~links]
            push = sparse.csr_array((own[~links], cells), (q, len(edges.vectors))) @ edges.vectors
            fitted = factor.solve(push)
            objective += _dot(push.ravel(), fitted.ravel())
        return _Point(values, float(objective), factor, fitted)

    def _gradient(self, point: _Point) -> tuple[np.ndarray, float]:
        """The gradient, and the largest violation of the optimality conditions."""
        edges, q = self._edges, self._problem.n_outputs
        sigma = point.factor.selected()[self._slots]
        edges.vectors[:q] = point.fitted
        slopes = self._targets - edges.products(edges.vectors)
        slopes[self._links] -= sigma[q:]
        unexplained = self._variances - sigma[:q] - np.vecdot(point.fitted, point.fitted)
        gradient = np.r_[unexplained, (self._links - 2) * slopes]
        return gradient, float(abs(gradient).max())

    def _local_inverses(self) -> sparse.csr_array:
        """For each output, the inverse of S on itself and its sources, laid out like the values."""
        edges, q = self._edges, self._problem.n_outputs
        alone = np.flatnonzero(np.diff(edges.starts) == 0)
        parts = [[1 / self._variances[alone], alone, alone]]
        for outputs, entries in edges.stacks(np.ones(len(edges.keys), bool)):
            rows = edges.vectors[np.c_[outputs, edges.nodes[entries]]]
            rows[:, 0] *= -1  # an edge's value is minus its entry of L
            gram = rows @ rows.swapaxes(1, 2)
            diagonal = np.einsum("kii->ki", gram)
            diagonal += _RIDGE * diagonal + self._diagonal + _ROUNDING
            places = np.c_[outputs, q + entries]
            cells = np.broadcast_arrays(places[:, :, None], places[:, None])
            parts.append([part.ravel() for part in (np.linalg.inv(gram), *cells)])
        data, *where = map(np.concatenate, zip(*parts, strict=True))
        return sparse.csr_array((data, tuple(where)), (len(self._twins),) * 2)

    def _guessed(self, point: _Point, gradient: np.ndarray) -> np.ndarray:
        """Each output takes a Newton step in its own row of L, and the two ends add up."""
        change = point.values[self._owners] * (self._inverses @ (self._ends * gradient))
        return self._ends * (change + change[self._twins])

    def _direction(self, point: _Point, gradient: np.ndarray, history: History) -> np.ndarray:
        """The two loops of L-BFGS (Nocedal 1980)."""
        direction, shares = -gradient, []
        for move, change, product in reversed(history):
            shares.append(_dot(move, direction) / product)
            direction -= shares[-1] * change
        direction = self._guessed(point, direction)
        if history:
            _, change, product = history[-1]
            direction *= product / _dot(change, self._guessed(point, change))
        for (move, change, product), share in zip(history, reversed(shares), strict=True):
            direction += (share - _dot(change, direction) / product) * move
        return direction

    def _search(self, point: _Point, gradient: np.ndarray, direction: np.ndarray) -> _Point | None:
        """Halve the step until the objective falls by enough; None if it never does."""
        slope, noise = (
            _dot(gradient, direction),
            _ROUNDING * (len(direction) + abs(point.objective)),
        )
        for step in 0.5 ** np.arange(_MOST_HALVINGS):
            onward = self._at(point.values + step * direction)
            if onward and onward.objective <= point.objective + 1e-4 * step * slope + noise:
                return onward
        return None


def _dot(left: np.ndarray, right: np.ndarray) -> float:
    """Not by NumPy's BLAS, whose threads would wait for SciPy's, and keep those waiting in turn."""
    return float(np.einsum("i,i", left, right))
