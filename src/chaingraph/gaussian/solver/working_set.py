"""The few edges that the ascent works on, and the screening that proves the others are zero.

An edge into output j has the key ``j * (q + p) + source``, where the sources are the q outputs and
then the p inputs. An undirected edge has two keys, one for each end.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy import sparse

from chaingraph.gaussian.solver import kernels
from chaingraph.gaussian.solver.problem import Penalty, Problem, Solution

_BLOCK_CELLS = 2**22  # of one product: enough for full speed, and quick to interrupt
_FIRST_QUOTA = 12

Blocks = Iterable[tuple[int, np.ndarray]]


class WorkingSet:
    """Sorted keys with their penalties, entries of S and coefficients, laid out for the kernels."""

    def __init__(
        self, problem: Problem, keys: np.ndarray, penalties: np.ndarray, fitted: np.ndarray
    ) -> None:
        q, width = problem.n_outputs, problem.n_outputs + problem.n_inputs
        self.keys, self.penalties, self.coefs = keys, penalties, np.zeros(len(keys))
        self.outputs, self.sources = np.divmod(keys, width)
        self.starts = np.searchsorted(self.outputs, np.arange(q + 1))
        self.directed = self.sources >= q
        used, position = np.unique(self.sources[self.directed] - q, return_inverse=True)
        self.nodes = self.sources.copy()
        self.nodes[self.directed] = q + position
        n = fitted.shape[1]
        self.vectors = aligned(q + len(used), n + -n % 8)
        self.fitted = self.vectors[:q, :n]
        self.fitted[:] = fitted
        for rows in row_blocks(len(used), n, 2**16):
            self.vectors[q:][rows, :n] = problem.input_vectors(used[rows])
        self._cells = self.outputs * q + np.minimum(self.sources, q - 1)
        self.targets = self.entries(problem.covariance)
        self.targets[self.directed] = self.products(problem.output_vectors, self.directed)

    def entries(self, matrix: np.ndarray) -> np.ndarray:
        """Read an outputs x outputs matrix at the undirected edges, with zero at the others."""
        return np.where(self.directed, 0, matrix.take(self._cells))

    def products(self, rows: np.ndarray, chosen: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The dot product of each chosen edge's source with its output's row."""
        nodes = self.nodes[chosen]
        result = np.empty(len(nodes))
        kernels.pair_products(self.vectors, nodes, rows, self.outputs[chosen], result)
        return result

    def slopes(self, sigma: np.ndarray) -> np.ndarray:
        """S - W at each edge, in float64. At the optimum it is the penalty times the sign."""
        return self.targets - self.entries(sigma) - self.products(self.vectors)


class Support:
    """In place of a Screen: the edges of a solution, unpenalised, and no others."""

    def __init__(self, problem: Problem, solution: Solution) -> None:
        self._problem, self._keys = problem, edges_of(problem, solution)[0]

    def choose(
        self, support: np.ndarray, sigma: np.ndarray, fitted: np.ndarray
    ) -> tuple[WorkingSet, float]:
        return WorkingSet(self._problem, self._keys, np.zeros(len(self._keys)), fitted), 0.0


def aligned(rows: int, columns: int) -> np.ndarray:
    """Zeros that start on a cache line, which doubles the speed of wide loads."""
    buffer = np.zeros(rows * columns + 8)
    first = -buffer.ctypes.data % 64 // 8
    return buffer[first : first + rows * columns].reshape(rows, columns)


def row_blocks(rows: int, width: int, cells: int = _BLOCK_CELLS) -> Iterator[slice]:
    size = max(1, cells // max(1, width))
    return (slice(first, first + size) for first in range(0, rows, size))


def look_up(keys: np.ndarray, known: np.ndarray, values: np.ndarray, default: float) -> np.ndarray:
    """The values of ``keys``, given those of the sorted keys ``known``."""
    if not len(known):
        return np.full(len(keys), default)
    position = np.minimum(np.searchsorted(known, keys), len(known) - 1)
    return np.where(known[position] == keys, values[position], default)


def mirrored(problem: Problem, keys: np.ndarray) -> np.ndarray:
    """The keys of the same edges from their other ends; a directed edge keeps its own."""
    width = problem.n_outputs + problem.n_inputs
    outputs, sources = np.divmod(keys, width)
    return np.where(sources < problem.n_outputs, sources * width + outputs, keys)


def keyed(
    problem: Problem, undirected: sparse.sparray | None, directed: sparse.sparray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Sorted keys and values of the entries that two matrices store, the diagonal apart."""
    q, width = problem.n_outputs, problem.n_outputs + problem.n_inputs
    keys, values = [np.empty(0, np.int64)], [np.empty(0)]
    for matrix, shift in (undirected, 0), (directed, q):
        if matrix is not None:
            matrix = matrix.tocoo()
            rows, sources = matrix.row.astype(np.int64), matrix.col.astype(np.int64) + shift
            keys.append((rows * width + sources)[rows != sources])
            values.append(matrix.data[rows != sources])
    one_end = np.concatenate(keys)
    both_ends, first = np.unique(np.r_[one_end, mirrored(problem, one_end)], return_index=True)
    return both_ends, np.concatenate(values * 2)[first]


def edges_of(problem: Problem, solution: Solution) -> tuple[np.ndarray, np.ndarray]:
    """Sorted keys and values (-L_ij or -T_ij) of the edges of a solution."""
    keys, values = keyed(problem, -solution.precision, solution.direct)
    return keys[values != 0], values[values != 0]


class Screen:
    """Chooses each output's candidates, and bounds the slopes of all the edges left out.

    The slopes of the inputs are X'R for the residuals R, the one product that costs n p q. It is
    taken in float32, a block at a time, and only the largest few of each output are kept. The
    next largest, plus rounding, is a *ceiling* on the rest. By Cauchy-Schwarz a ceiling rises by no
    more than the residuals move, so an output is screened again only when that could matter.
    """

    def __init__(self, problem: Problem, penalty: Penalty) -> None:
        self._problem, self._penalty = problem, penalty
        q = problem.n_outputs
        self._weighted, self._weights = keyed(
            problem, penalty.undirected_weights, penalty.directed_weights
        )
        self._quotas = np.full((2, q), _FIRST_QUOTA)  # undirected, then directed
        self._ceilings = np.full(q, np.inf if problem.n_inputs else 0.0)
        self._residuals = np.zeros(problem.output_vectors.shape)
        self._candidates = self._kept = np.empty(0, np.int64)
        self._screens = 0

    def choose(
        self, support: np.ndarray, sigma: np.ndarray, fitted: np.ndarray
    ) -> tuple[WorkingSet, float]:
        """Return a working set around the keys ``support``, and a bound on violations outside."""
        problem, penalty = self._problem, self._penalty
        q, width = problem.n_outputs, problem.n_outputs + problem.n_inputs
        outputs, sources = np.divmod(support, width)
        degrees = np.bincount(outputs + q * (sources >= q), minlength=2 * q).reshape(2, q)
        undirected, ceilings = self._largest(
            0, np.arange(q), degrees, 0.9 * penalty.undirected, self._output_slopes(sigma, fitted)
        )
        outside = ceilings.max() * (1 + 1e-7) - penalty.undirected
        if problem.n_inputs:
            outside = max(outside, 2 * (self._screen_inputs(degrees, fitted) - penalty.directed))
        keys = np.concatenate([support, undirected, self._candidates, self._weighted, self._kept])
        keys = np.sort(np.concatenate([keys, mirrored(problem, keys)]))
        keys = keys[np.diff(keys, prepend=-1) > 0]  # np.unique hashes, and takes ten times as long
        weights = look_up(keys, self._weighted, self._weights, 1.0)
        keys, weights = keys[weights < np.inf], weights[weights < np.inf]
        self._screens += 1
        if self._screens > 5:  # by now the set only grows, so that it cannot cycle
            self._kept = keys
        penalties = weights * np.where(keys % width < q, penalty.undirected, penalty.directed)
        return WorkingSet(problem, keys, penalties, fitted), float(max(outside, 0))

    def _screen_inputs(self, degrees: np.ndarray, fitted: np.ndarray) -> float:
        problem, alpha = self._problem, self._penalty.directed
        residuals = problem.output_vectors - fitted
        reach = problem.inputs.largest_norm / problem.n**0.5
        bounds = self._ceilings + reach * np.linalg.norm(residuals - self._residuals, axis=1)
        stale = np.flatnonzero(bounds > alpha)
        if len(stale):
            residuals = residuals[stale]
            # The worst rounding of a float32 dot product (Higham 2002, section 3.1).
            unit = (residuals.shape[1] + 3) * 2.0**-24
            rounding = unit * reach * np.linalg.norm(residuals, axis=1)
            found, ceilings = self._largest(
                1,
                stale,
                degrees,
                0.7 * alpha - rounding,
                input_slopes(problem, residuals),
                rounding,
            )
            bounds[stale] = self._ceilings[stale] = ceilings
            self._residuals[stale] = residuals
            outputs = self._candidates // (problem.n_outputs + problem.n_inputs)
            self._candidates = np.r_[self._candidates[~np.isin(outputs, stale)], found]
        return bounds.max()

    def _output_slopes(self, sigma: np.ndarray, fitted: np.ndarray) -> Iterator:
        q = len(sigma)
        for rows in row_blocks(q, q, _BLOCK_CELLS if fitted.size else 2**15):
            slopes = self._problem.covariance[rows, : rows.stop] - sigma[rows, : rows.stop]
            if fitted.size:
                slopes -= fitted[rows] @ fitted[: rows.stop].T
            np.fill_diagonal(slopes[:, rows], 0)
            yield rows.start, slopes.astype(np.float32)

    def _largest(
        self,
        kind: int,
        outputs: np.ndarray,
        degrees: np.ndarray,
        floor: np.ndarray | float,
        blocks: Blocks,
        rounding: np.ndarray | float = 0.0,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The keys of the largest slopes above ``floor`` into some outputs, and their ceilings."""
        q, width = self._problem.n_outputs, self._problem.n_outputs + self._problem.n_inputs
        shift, count = (q, width - q) if kind else (0, q)
        room = np.minimum(degrees[kind, outputs] + self._quotas[kind, outputs], count + 1)
        starts = np.r_[0, np.cumsum(room)]
        floors = np.full(len(outputs), floor, np.float32)
        sizes, rows = np.repeat(floors, room), np.full(starts[-1], -1)
        ends, sources = np.divmod(self._weighted, width)
        columns = look_up(ends, outputs, np.arange(len(outputs)), -1)
        for first, block in blocks:
            if len(columns):  # edges with their own penalty are always in the set, or never
                at = sources - shift - first
                inside = (columns >= 0) & (columns < block.shape[1]) & (at >= 0) & (at < len(block))
                block[at[inside], columns[inside]] = 0
            kernels.keep_largest(block, first, floors, starts, (sizes, rows))
        ceilings = floors.astype(float) + rounding
        alpha = self._penalty.directed if kind else self._penalty.undirected
        crowded = outputs[ceilings > 0.99 * alpha]
        self._quotas[kind, crowded] = np.minimum(2 * self._quotas[kind, crowded], count + 1)
        return (np.repeat(outputs, room) * width + shift + rows)[rows >= 0], ceilings


def input_slopes(problem: Problem, residuals: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Blocks of inputs x outputs float32 products with the given rows, and where each starts."""
    right = (residuals / problem.n**0.5).astype(np.float32).T
    for rows in row_blocks(problem.n_inputs, max(right.shape)):
        yield rows.start, problem.inputs.single_precision(rows) @ right
