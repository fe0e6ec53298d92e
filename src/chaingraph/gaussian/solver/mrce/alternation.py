"""Sparse regression with covariance estimation (Rothman, Levina and Zhu 2010). It minimises

    -logdet L + tr(S_residual L) + undirected * sum(|L_ij|) + 2 * directed * sum(|B_ij|)

by turns: L is the graphical lasso of the residuals, and B a lasso weighted by L. Neither turn
raises the objective. It is not convex, so the answer is a stationary point that depends on the
start. A Solution's ``direct`` holds B.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import sparse

from chaingraph import progress
from chaingraph.errors import Message, Option
from chaingraph.gaussian.solver import ascent
from chaingraph.gaussian.solver.mrce import kernel
from chaingraph.gaussian.solver.problem import Penalty, Problem, Solution, products_of
from chaingraph.gaussian.solver.working_set import entries_of, look_up

_MEMORY = 4  # sweeps between extrapolations
_SWEEPS = 21  # over B, at most, in one turn
_LASSO_TURNS = 16
_ROUGH = 0.05  # the tolerance of a start
_BLOCK_CELLS = 2**22
_UNBOUNDED = Message(
    "With ", Option("alpha_undirected", 0), " there is no minimum if the inputs can fit an output "
    "exactly, as they can when they outnumber the samples. Raise it.",
)  # fmt: skip

_NetworkTurn = Callable[[Problem, Solution | None, float], Solution]


def solve(
    problem: Problem,
    penalty: Penalty,
    *,
    tol: float = 1e-4,
    max_iter: int = 1000,
    start: Solution | None = None,
) -> Solution:
    """Descend from ``start``, if any. The diagonal's penalty is ``penalty.undirected``.

    From B = 0, L can absorb a strong signal and leave B stuck near zero. So a cold start is the
    better of B = 0 and separate lassos, which are the same turns with a diagonal L.
    """
    own = replace(penalty, directed_weights=None, diagonal=penalty.undirected)

    def network_turn(residuals: Problem, last: Solution | None, tol: float) -> Solution:
        return ascent.solve(residuals, own, tol=tol, start=last)

    def diagonal_turn(residuals: Problem, last: Solution | None, tol: float) -> Solution:
        variances = (residuals.outputs**2).sum(axis=0) + penalty.undirected
        objective = float((np.log(variances) + 1).sum())
        precision = sparse.diags_array(1 / variances, format="csr")
        return replace(_network_of(precision), kkt=0.0, converged=True, objective=objective)

    def descend(start: Solution | None, turn: _NetworkTurn, tol: float, turns: int) -> Solution:
        screen = _Screen(problem, penalty)
        entries = screen.around(*_keyed(None if start is None else start.direct))
        with progress.step(share=0.9 if turns == max_iter else 0.05):
            return _alternate(entries, turn, screen, tol, turns, start)

    if start is None and penalty.undirected:
        starts = None, descend(None, diagonal_turn, _ROUGH, _LASSO_TURNS)
        trials = [descend(start, network_turn, _ROUGH, 1) for start in starts]
        start = min(trials, key=lambda trial: trial.objective)
    found = descend(start, network_turn, tol, max_iter)
    return found if found.converged or penalty.undirected else replace(found, obstacle=_UNBOUNDED)


def refit(
    problem: Problem,
    support: Solution,
    *,
    start: Solution | None = None,
    tol: float = 1e-4,
    max_iter: int = 200,
    diagonal: float = 0.0,
) -> Solution:
    """Fit the nonzero entries of ``support``, with no penalty but ``diagonal`` times tr(L)."""
    links = _network_of(support.precision)

    def network_turn(residuals: Problem, last: Solution | None, tol: float) -> Solution:
        return ascent.refit(residuals, links, tol=tol, start=last, diagonal=diagonal)

    keys, coefs = _keyed(support.direct)
    keys = keys[coefs != 0]
    coefs = look_up(keys, *_keyed((start or support).direct), 0.0)
    entries = _Entries(problem, keys, np.zeros(len(keys)), coefs)
    return _alternate(entries, network_turn, None, tol, max_iter, start)


class _Entries:
    """The working entries of B, sorted by the key ``output * inputs + input``."""

    def __init__(
        self, problem: Problem, keys: np.ndarray, penalties: np.ndarray, coefs: np.ndarray
    ) -> None:
        self.problem, self.keys, self.penalties, self.coefs = problem, keys, penalties, coefs
        self._outputs, self._inputs = np.divmod(keys, problem.n_inputs)
        self._starts = np.searchsorted(self._outputs, np.arange(problem.n_outputs + 1))
        used, self._nodes = np.unique(self._inputs, return_inverse=True)
        self._vectors = np.ascontiguousarray(problem.input_vectors(used))
        self._squares = np.vecdot(self._vectors, self._vectors)

    def residuals(self, coefs: np.ndarray) -> np.ndarray:
        shape = self.problem.n_outputs, len(self._vectors)
        fitted = sparse.csr_array((coefs, self._nodes, self._starts), shape=shape) @ self._vectors
        return self.problem.output_vectors - fitted

    def penalty(self, coefs: np.ndarray) -> float:
        return 2 * float(self.penalties @ abs(coefs))

    def violation(self, pulls: np.ndarray) -> float:
        """The largest violation of stationarity among these entries, given L R."""
        slopes = products_of(self._vectors, self._nodes, pulls, self._outputs)
        excess = abs(slopes - self.penalties * np.sign(self.coefs))
        return 2 * float((excess - self.penalties * (self.coefs == 0)).max(initial=0))

    def clipped(self, guess: np.ndarray) -> np.ndarray:
        """An extrapolation, stopped at zero where a penalised entry would change its sign."""
        return np.where((guess * self.coefs > 0) | (self.penalties == 0), guess, 0)

    def matrix(self) -> sparse.csr_array:
        shape = self.problem.n_outputs, self.problem.n_inputs
        matrix = sparse.csr_array((self.coefs, self._inputs, self._starts), shape=shape, copy=True)
        matrix.eliminate_zeros()
        return matrix

    def descend(self, precision: sparse.csr_array, floor: float) -> float:
        """Take a turn at B; return the violation that it met at first."""
        entries = self._starts, self._nodes, self._vectors, self._squares, self.penalties
        indices = precision.indptr.astype(np.int64), precision.indices.astype(np.int64)
        rows = *indices, precision.data, precision.diagonal()
        residuals = self.residuals(self.coefs)
        pull, history, first = np.empty(residuals.shape[1]), [], None
        for _ in range(_SWEEPS):
            violation = kernel.sweep((*entries, self.coefs), rows, residuals, pull)
            first = first or violation
            if violation <= max(0.1 * first, floor):
                break
            history.append(self.coefs.copy())
            if len(history) > _MEMORY:
                guess = self.clipped(_extrapolated(history))
                other, history = self.residuals(guess), []
                change = np.vdot(other - residuals, precision @ (other + residuals))
                if change < self.penalty(self.coefs) - self.penalty(guess):
                    self.coefs, residuals = guess, other
        return first or 0.0


class _Screen:
    """Checks every entry of B, a block of inputs at a time, and chooses the working ones."""

    def __init__(self, problem: Problem, penalty: Penalty) -> None:
        self._problem, self._alpha = problem, penalty.directed
        self._weighted, self._weights = _keyed(penalty.directed_weights)

    def around(self, keys: np.ndarray, coefs: np.ndarray, *more: np.ndarray) -> _Entries:
        """The nonzero entries, those with a penalty of their own, and ``more``."""
        chosen = np.unique(np.concatenate([keys[coefs != 0], self._weighted, *more]))
        weights = look_up(chosen, self._weighted, self._weights, 1.0)
        chosen, weights = chosen[weights < np.inf], weights[weights < np.inf]
        return _Entries(
            self._problem, chosen, self._alpha * weights, look_up(chosen, keys, coefs, 0.0)
        )

    def widen(self, entries: _Entries, pulls: np.ndarray) -> _Entries:
        """Add the steepest entries, so that the worst violation of all is inside the set."""
        problem, known = self._problem, np.r_[entries.keys[entries.coefs != 0], self._weighted]
        room = 2 * problem.n_outputs + len(known) // 2
        keys, sizes = np.empty(0, np.int64), np.empty(0)
        for index in problem.inputs.chunks(max(64, _BLOCK_CELLS // max(pulls.shape))):
            slopes = abs(pulls @ problem.input_vectors(index).T)
            outputs, at = np.nonzero(slopes > 0.9 * self._alpha)
            found = outputs * problem.n_inputs + index[at]
            new = ~np.isin(found, known)
            keys, sizes = np.r_[keys, found[new]], np.r_[sizes, slopes[outputs, at][new]]
            if len(keys) > room:
                steepest = np.argpartition(sizes, -room)[-room:]
                keys, sizes = keys[steepest], sizes[steepest]
        return self.around(entries.keys, entries.coefs, keys)


def _alternate(
    entries: _Entries,
    network_turn: _NetworkTurn,
    screen: _Screen | None,
    tol: float,
    max_iter: int,
    start: Solution | None,
) -> Solution:
    """Take turns, with momentum on B.

    An input and a neighbour's residual can explain the same variation, so plain turns creep along
    a valley. A longer step is kept only if it lowers the objective, and momentum restarts when a
    turn points back (O'Donoghue and Candes 2015).
    """

    def fit_network(coefs: np.ndarray, last: Solution | None, tol: float) -> Solution:
        with progress.step():  # one of many, which says nothing of the time left
            found = network_turn(Problem(None, entries.residuals(coefs).T, 1), last, tol)
        return replace(found, objective=found.objective + entries.penalty(coefs))

    network = fit_network(entries.coefs, start and _network_of(start.precision), max(tol, 0.01))
    anchor, run, screened, accuracy = entries.coefs.copy(), 0, np.inf, np.inf
    for turn in range(max_iter + 1):
        pulls = network.precision @ entries.residuals(entries.coefs)
        violation = entries.violation(pulls)
        if screen and (violation <= max(tol, 0.3 * screened) or turn % 4 == 0 or turn == max_iter):
            known, entries = entries.keys, screen.widen(entries, pulls)
            anchor = look_up(entries.keys, known, anchor, 0.0)
            violation = screened = entries.violation(pulls)
        progress.current().approach(violation, tol)
        stalled = accuracy == tol and not network.converged
        if (
            turn == max_iter
            or network.obstacle
            or (violation <= tol and (network.kkt <= tol or stalled))
        ):
            break
        accuracy = max(tol, 0.03 * violation)
        before = entries.coefs.copy()
        entries.descend(network.precision, 0.3 * tol)
        step, anchor = entries.coefs - anchor, entries.coefs.copy()
        run = run + 1 if step @ (anchor - before) > 0 else 0
        if run > 1:
            guess = entries.clipped(anchor + run / (run + 1) * step)
            trial = fit_network(guess, network, accuracy)
            if trial.objective < network.objective:
                entries.coefs, network = guess, trial
                continue
            run = 0
        network = fit_network(entries.coefs, network, accuracy)
    kkt = max(violation, network.kkt)
    converged = kkt <= tol and not network.obstacle
    return replace(network, direct=entries.matrix(), kkt=kkt, converged=converged, n_iter=turn)


def _extrapolated(history: list[np.ndarray]) -> np.ndarray:
    """Anderson's estimate of where the iterates are heading."""
    iterates = np.array(history)
    steps = np.diff(iterates, axis=0)
    weights = np.linalg.lstsq((steps[-1] - steps[:-1]).T, steps[-1])[0]
    return iterates[-1] - weights @ (iterates[-1] - iterates[1:-1])


def _keyed(matrix: sparse.sparray | None) -> tuple[np.ndarray, np.ndarray]:
    """The sorted keys and the values of the stored entries of an outputs x inputs matrix."""
    if matrix is None:
        return np.empty(0, np.int64), np.empty(0)
    rows, columns, values = entries_of(matrix)
    keys, first = np.unique(rows * matrix.shape[1] + columns, return_index=True)
    return keys, values[first].astype(float)


def _network_of(precision: sparse.csr_array) -> Solution:
    return Solution(precision, sparse.csr_array((precision.shape[0], 0)))
