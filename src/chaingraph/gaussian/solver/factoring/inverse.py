"""The factor, the inverse and the determinant of a sparse precision matrix."""

import numpy as np
from scipy import sparse
from scipy.linalg import LinAlgError, cho_solve, lapack, solve_triangular

from chaingraph.gaussian.solver.factoring import dense, elimination
from chaingraph.gaussian.solver.kernels.lanes import aligned, padded
from chaingraph.gaussian.solver.working_set import entries_of
from chaingraph.parallel import checkpoint

_INDEFINITE = "The precision matrix is not positive definite."
_LARGEST_DENSE = 300


class Pattern:
    """An order of elimination for a matrix's entries, and where the factor has its own.

    The first ``n_sparse`` variables of ``order`` have sparse columns. The rest are a dense core.
    """

    def __init__(self, matrix: sparse.csr_array) -> None:
        q = self.size = matrix.shape[0]
        eliminated, sizes, members = np.empty((3, 0), np.int64)
        if q > _LARGEST_DENSE:
            eliminated, sizes, members = _least_degrees(matrix)
        self.n_sparse, self.n_core = len(eliminated), q - len(eliminated)
        self.order = np.concatenate([eliminated, np.delete(np.arange(q), eliminated)])
        self.place = np.argsort(self.order)
        self._keys = np.sort(np.repeat(np.arange(len(sizes)) * q, sizes) + self.place[members])
        self.layout = q, np.concatenate([[0], np.cumsum(sizes)]), self._keys % q
        self.core_start = self.n_sparse + len(members)

    def slots(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Where the flat array of a matrix on this pattern holds these entries."""
        s, ends = self.n_sparse, (self.place[rows], self.place[columns])
        first, last = np.minimum(*ends), np.maximum(*ends)
        inside = s + np.searchsorted(self._keys, first * self.size + last)
        core = self.core_start + (last - s) * self.n_core + first - s
        return np.where(first >= s, core, np.where(first == last, first, inside))

    def flat(self, slots: np.ndarray, entries: np.ndarray) -> np.ndarray:
        values = np.zeros(self.core_start + self.n_core**2)
        values[slots] = entries
        return values

    def core(self, values: np.ndarray) -> np.ndarray:
        """A view of a flat array's core for LAPACK, in which the upper triangle counts."""
        return values[self.core_start :].reshape(self.n_core, self.n_core).T


class Factor:
    """The Cholesky factor of a precision matrix; LinAlgError unless that is positive definite."""

    def __init__(self, precision: sparse.csr_array) -> None:
        pattern, (rows, columns, entries) = Pattern(precision), entries_of(precision)
        self._factorise(pattern, pattern.flat(pattern.slots(rows, columns), entries))

    @classmethod
    def on(cls, pattern: Pattern, values: np.ndarray) -> "Factor":
        """The factor of the matrix in a flat array, which it overwrites."""
        factor = cls.__new__(cls)
        factor._factorise(pattern, values)
        return factor

    def _factorise(self, pattern: Pattern, values: np.ndarray) -> None:
        self._pattern, self._values, self._upper = pattern, values, pattern.core(values)
        self._pivots, self._slots = values[: pattern.n_sparse], np.empty(pattern.size, np.int64)
        if pattern.n_sparse and not elimination.factorise(pattern.layout, values, self._slots):
            raise LinAlgError(_INDEFINITE)
        if pattern.n_core and lapack.dpotrf(self._upper, overwrite_a=True)[1]:
            raise LinAlgError(_INDEFINITE)
        self.logdet = float(np.log(self._pivots).sum() + 2 * np.log(self._upper.diagonal()).sum())

    def solve(self, right: np.ndarray) -> np.ndarray:
        pattern, s = self._pattern, self._pattern.n_sparse
        rows = np.ascontiguousarray(right[pattern.order], float).reshape(len(right), right[0].size)
        if s:
            elimination.substitute(pattern.layout, self._values, rows, False)
            rows[:s] /= self._pivots[:, None]
        if pattern.n_core and rows.size:
            rows[s:] = cho_solve((self._upper, False), rows[s:], check_finite=False)
        return self._backward(rows).reshape(right.shape)

    def colour(self, white: np.ndarray) -> np.ndarray:
        """Turn columns of standard normal noise into columns with this precision."""
        rows, s = np.array(white, order="C"), self._pattern.n_sparse
        rows[:s] /= self._pivots[:, None] ** 0.5
        if self._pattern.n_core:
            rows[s:] = solve_triangular(self._upper, rows[s:], check_finite=False)
        return self._backward(rows)

    def selected(self) -> np.ndarray:
        """The entries of the inverse that lie on the pattern, as a flat array."""
        pattern, inverse = self._pattern, self._values.copy()
        inverse[: pattern.core_start] = 0
        if pattern.n_core:
            lapack.dpotri(pattern.core(inverse), overwrite_c=True)
        if pattern.n_sparse:
            elimination.select(pattern.layout, self._values, inverse, self._slots)
        return inverse

    def write_inverse(self, inverse: np.ndarray) -> None:
        """Use the factor up. Beyond the core, its cost follows the entries of the factor."""
        pattern, s, q = self._pattern, self._pattern.n_sparse, self._pattern.size
        if pattern.n_core:
            upper = lapack.dpotri(self._upper, overwrite_c=True)[0]
            np.add(upper, upper.T, out=inverse[s:q, s:q])
            np.fill_diagonal(inverse[s:q, s:q], upper.diagonal())
        if s:
            factor = *pattern.layout[1:], -self._values[s : pattern.core_start], self._pivots
            row, tiny = aligned(1, q, inverse.dtype), 1e-6 / self._pivots.max()
            for end in range(s, 0, -256):
                checkpoint()
                dense.invert_rows(inverse, factor, max(end - 256, 0), end, row, tiny)
            dense.permute(inverse, pattern.place, np.zeros(q, bool), row)

    def _backward(self, rows: np.ndarray) -> np.ndarray:
        if self._pattern.n_sparse:
            elimination.substitute(self._pattern.layout, self._values, rows, True)
        return rows[self._pattern.place]


def square(q: int, dtype: type = float) -> np.ndarray:
    """Zeros with room for a q x q matrix, in whole lanes both ways."""
    return aligned(padded(q), q, dtype)


def invert(
    precision: sparse.csr_array, right: np.ndarray, inverse: np.ndarray
) -> tuple[np.ndarray, float]:
    """Write the inverse to a ``square``; return it times ``right``, and the log determinant.

    LinAlgError, with nothing written, unless the matrix is positive definite.
    """
    if precision.nnz == precision.shape[0] and (pivots := precision.diagonal()).min() > 0:
        inverse[:] = 0
        np.fill_diagonal(inverse[: len(pivots)], 1 / pivots)
        return right / pivots[:, None], float(np.log(pivots).sum())
    factor = Factor(precision)
    if len(right) <= _LARGEST_DENSE and inverse.dtype == right.dtype:
        factor.write_inverse(inverse)  # one product is far quicker than two triangular solves
        return inverse[: len(right), : len(right)] @ right, factor.logdet
    solved = factor.solve(right)
    factor.write_inverse(inverse)
    return solved, factor.logdet


def _least_degrees(matrix: sparse.csr_array) -> tuple[np.ndarray, ...]:
    """The variables to eliminate in turn, and the size and members of each one's neighbourhood."""
    q, (rows, columns, _) = matrix.shape[0], entries_of(matrix)
    joined, apart = np.zeros((q, q // 64 + 1), np.int64), rows != columns
    for one, other in (rows[apart], columns[apart]), (columns[apart], rows[apart]):
        np.bitwise_or.at(joined, (one, other >> 6), 1 << (other & 63))
    degrees = np.bitwise_count(joined.view(np.uint64)).sum(axis=1, dtype=np.int64)
    parts, left, done = [], q, -1
    while done:
        checkpoint()
        order, starts, members = (
            np.empty(q, np.int64),
            np.zeros(q + 1, np.int64),
            np.empty(8 * q, np.int64),
        )
        done = elimination.eliminate(joined, degrees, left, order, (starts, members))
        parts.append((order[:done], np.diff(starts[: done + 1]), members[: starts[done]]))
        left -= done
    return tuple(map(np.concatenate, zip(*parts, strict=True)))
