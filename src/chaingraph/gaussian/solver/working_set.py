"""The few edges that the ascent works on.

An edge into output j has the key ``j * (q + p) + source``, where the sources are the q outputs and
then the p inputs. An undirected edge has two keys, one for each end.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy import sparse

from chaingraph.gaussian.solver.kernels.lanes import LANES, aligned
from chaingraph.gaussian.solver.kernels.lasso import Active, Edges, Joint
from chaingraph.gaussian.solver.problem import Problem, Solution, products_of
from chaingraph.parallel import checkpoint

_OPERATIONS_A_CALL = 5e8  # Ctrl-C waits for a kernel
_ROUNDING = {4: (1e-5, 5e-7), 8: (1e-13, 1e-12)}  # by bytes: a Joint's ``dependent`` and ``noise``


class WorkingSet:
    """Sorted keys with their penalties and coefficients, and the ``vectors`` of their nodes."""

    def __init__(
        self,
        problem: Problem,
        keys: np.ndarray,
        penalties: np.ndarray,
        fitted: np.ndarray,
        dtype: type = float,
    ) -> None:
        q, n = fitted.shape
        self.keys, self.penalties, self.coefs = keys, penalties, np.zeros(len(keys))
        self.outputs, self.sources = ends_of(problem, keys)
        self.starts = np.searchsorted(self.outputs, np.arange(q + 1))
        self.directed = self.sources >= q
        wanted = np.zeros(problem.n_sources, bool)
        wanted[:q] = wanted[self.sources] = True
        used, self.nodes = np.flatnonzero(wanted[q:]), (wanted.cumsum() - 1)[self.sources]
        self.vectors = aligned(q + len(used), n, dtype)
        self.fitted = self.vectors[:q, :n]
        self.fitted[:] = fitted
        for rows in row_blocks(len(used), n, 2**16):
            inputs = problem.inputs.columns(used[rows], dtype).T
            np.multiply(inputs, problem.n**-0.5, out=self.vectors[q:][rows, :n])
        self._problem = problem

    def targets(self) -> np.ndarray:
        """S at each edge."""
        problem, dtype = self._problem, self.vectors.dtype.type
        targets = np.empty(len(self.keys))
        links, arrows = np.flatnonzero(~self.directed), np.flatnonzero(self.directed)
        targets[links] = problem.covariances(self.outputs[links], self.sources[links], dtype)
        targets[arrows] = self.products(problem.output_vectors.astype(dtype, copy=False), arrows)
        return targets

    def lay_out(
        self, sigma: np.ndarray, variances: np.ndarray, targets: np.ndarray
    ) -> tuple[tuple[Joint, Edges, Active], list[tuple[int, int]]]:
        """What the kernels take, and ranges of outputs to call them on."""
        q, n, dtype = min(len(sigma), len(variances)), self.vectors.shape[1], self.vectors.dtype
        tiny = 1e-6 * float(variances.min())
        joint = Joint(sigma, self.vectors, q, variances, *_ROUNDING[dtype.itemsize], tiny)
        slack, slopes = np.zeros((2, len(self.keys)))
        edges = Edges(self.starts, self.nodes, targets, self.penalties, self.coefs, slack, slopes)
        sizes = np.diff(self.starts)
        room = min(sizes.max(), q + n) + 2  # no more nodes than q + n can be independent
        entries, nodes, links = np.empty((3, room), np.int64)
        coefs, goals, link_coefs = np.empty((3, room), dtype)
        factor, signs = aligned(room + 2, room + LANES, dtype), np.empty(room)
        rows = aligned(1, n, dtype), aligned(1, q, dtype)
        active = Active(factor, entries, nodes, signs, coefs, goals, links, link_coefs, *rows)
        work = np.cumsum((sizes + 4.0) * (q + np.minimum(sizes, room) * (n + sizes)))
        cuts = np.flatnonzero(np.diff(work // _OPERATIONS_A_CALL)) + 1
        return (joint, edges, active), [*pairwise([0, *cuts.tolist(), len(sizes)])]

    def stacks(self, chosen: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Some outputs with equally many of the chosen entries, and a row of those for each."""
        entries = np.flatnonzero(chosen)
        outputs, firsts, sizes = np.unique(self.outputs[entries], True, False, True)
        for size in np.unique(sizes):
            alike = np.flatnonzero(sizes == size)
            for block in row_blocks(len(alike), size * max(size, self.vectors.shape[1]), 2**18):
                checkpoint()
                yield outputs[alike[block]], entries[firsts[alike[block], None] + np.arange(size)]

    def release(self) -> None:
        """Free the inputs, most of the memory, before the next working set is built."""
        self.vectors = self.fitted = self.fitted.copy()

    def products(self, rows: np.ndarray, chosen: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The dot product of each chosen edge's source with its output's row."""
        return products_of(self.vectors, self.nodes[chosen], rows, self.outputs[chosen])


def row_blocks(rows: int, width: int, cells: int = 2**22) -> Iterator[slice]:
    """Slices of a matrix, by default large enough for full speed yet quick to interrupt."""
    size = max(1, cells // max(1, width))
    return (slice(first, first + size) for first in range(0, rows, size))


def distinct(*parts: np.ndarray) -> np.ndarray:
    """The keys in any part, sorted. np.unique hashes, and takes ten times as long."""
    keys = np.sort(np.concatenate(parts))
    return np.append(keys[:1], keys[1:].compress(keys[1:] != keys[:-1]))


def look_up(keys: np.ndarray, known: np.ndarray, values: np.ndarray, default: float) -> np.ndarray:
    """The values of ``keys``, given those of the sorted keys ``known``."""
    if not len(known):
        return np.full(len(keys), default)
    position = np.minimum(np.searchsorted(known, keys), len(known) - 1)
    return np.where(known[position] == keys, values[position], default)


def placed(keys: np.ndarray, some: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The values of the sorted ``keys``, given those of ``some``; the others have zero."""
    result = np.zeros(len(keys) + 1)
    if len(keys):
        position = np.searchsorted(keys, some)
        result[np.where(keys.take(position, mode="clip") == some, position, -1)] = values
    return result[:-1]


def ends_of(problem: Problem, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The outputs and the sources. np.divmod takes five times as long."""
    outputs = keys // problem.n_sources
    return outputs, keys - outputs * problem.n_sources


def mirrored(problem: Problem, keys: np.ndarray) -> np.ndarray:
    """The keys of the same edges from their other ends; a directed edge keeps its own."""
    outputs, sources = ends_of(problem, keys)
    return keys + (sources < problem.n_outputs) * (sources - outputs) * (problem.n_sources - 1)


def entries_of(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows, columns and values, without the checks that make ``tocoo`` slow on small matrices."""
    matrix = matrix.tocsr()
    rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    return rows, matrix.indices.astype(np.int64), matrix.data


def keyed(
    problem: Problem, undirected: sparse.sparray | None, directed: sparse.sparray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Sorted keys and values of the entries that two matrices store, the diagonal apart."""
    keys, values = [np.empty(0, np.int64)], [np.empty(0)]
    if undirected is None and directed is None:
        return keys[0], values[0]
    for matrix, shift in (undirected, 0), (directed, problem.n_outputs):
        if matrix is not None:
            rows, columns, data = entries_of(matrix)
            edge = rows != columns + shift
            keys.append((rows * problem.n_sources + columns + shift)[edge])
            values.append(data[edge])
    one_end = np.concatenate(keys)
    both_ends = np.concatenate([one_end, mirrored(problem, one_end)])
    order = both_ends.argsort()
    order = order[np.diff(both_ends[order], prepend=-1) > 0]
    return both_ends[order], np.concatenate(values * 2)[order]


def edges_of(problem: Problem, solution: Solution) -> tuple[np.ndarray, np.ndarray]:
    """Sorted keys and values (-L_ij or -T_ij) of the edges of a solution."""
    keys, values = keyed(problem, solution.precision, solution.direct)
    values[keys % problem.n_sources < problem.n_outputs] *= -1
    return keys[values != 0], values[values != 0]


def solution_of(
    problem: Problem, keys: np.ndarray, values: np.ndarray, diagonal: np.ndarray
) -> Solution:
    """The solution with these edges, as ``edges_of`` gives them, and this diagonal of L."""
    q, width = problem.n_outputs, problem.n_sources
    directed = keys % width >= q
    links = np.concatenate([keys[~directed], np.arange(q) * (width + 1)])
    order = links.argsort(kind="stable")
    weights = np.concatenate([-values[~directed], diagonal])[order]

    def matrix(keys: np.ndarray, data: np.ndarray, columns: int) -> sparse.csr_array:
        starts = np.searchsorted(keys, np.arange(q + 1) * width)
        return sparse.csr_array((data, keys % width, starts), shape=(q, columns))

    return Solution(
        matrix(links[order], weights, q), matrix(keys[directed] - q, values[directed], width - q)
    )
