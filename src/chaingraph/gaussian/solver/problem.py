"""What the solver is given and what it returns, all on the scale of the fit.

With S = A'A / n for the side-by-side inputs and outputs A, precision L and ``direct`` = -T', it
minimises

    -logdet L + tr(Syy L) + 2 tr(Sxy' T) + tr(L^-1 T' Sxx T)
        + undirected * sum(|L_ij|, i != j) + 2 * directed * sum(|T_ij|) + diagonal * tr(L)
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import linalg, sparse

from chaingraph.gaussian.solver.columns.inputs import Inputs
from chaingraph.gaussian.solver.kernels.lanes import padded
from chaingraph.gaussian.solver.kernels.rows import mirror_upward, pair_products

MOST_KEPT = 4000
"""With more outputs than this, memory comes first: the solver holds one q x q matrix at most."""


class Problem:
    """Inputs (None for a graphical lasso), centred rows x outputs, and the divisor ``n`` of S.

    Products are kept, so use one Problem for a whole path of penalties.
    """

    def __init__(self, inputs: Inputs | None, outputs: np.ndarray, n: float | None = None) -> None:
        self.inputs = Inputs([], n_samples=len(outputs)) if inputs is None else inputs
        self.outputs = np.asfortranarray(outputs)
        self.n = len(outputs) if n is None else n
        self.n_inputs = self.inputs.n_columns
        self.n_outputs = outputs.shape[1]
        self.n_sources = self.n_outputs + self.n_inputs

    @classmethod
    def from_covariance(cls, covariance: np.ndarray, n: float) -> "Problem":
        """The graphical lasso of a symmetric, positive semidefinite matrix."""
        problem = cls(None, np.empty((1, len(covariance))), n)
        problem.covariance = np.ascontiguousarray(covariance, dtype=float)
        return problem

    @cached_property
    def covariance(self) -> np.ndarray | None:
        """Syy, perhaps with zeros after it; None if it is too large to keep.

        With more outputs than rows it is in float32, since few of its entries will be wanted
        exactly. Those then come from the rows.
        """
        if self.n_outputs > MOST_KEPT:
            return None
        if self.n_outputs <= len(self.outputs):
            return self.outputs.T @ self.outputs / self.n
        columns = np.zeros((len(self.outputs), padded(self.n_outputs)), np.float32, order="F")
        columns[:, : self.n_outputs] = self.outputs
        products = linalg.blas.ssyrk(1 / self.n, columns, trans=True).T
        mirror_upward(products)
        return products

    @cached_property
    def variances(self) -> np.ndarray:
        each = np.arange(self.n_outputs)
        return self.covariances(each, each)

    def covariances(self, rows: np.ndarray, columns: np.ndarray, dtype: type = float) -> np.ndarray:
        """Some entries of Syy, as accurate as this type or more so."""
        if self.covariance is not None and np.can_cast(dtype, self.covariance.dtype):
            return self.covariance.take(rows * len(self.covariance) + columns)
        return products_of(self.outputs.T, rows, self.outputs.T, columns) / self.n

    @cached_property
    def shortened(self) -> "Problem | None":
        """The same S from only as many rows as columns, where that saves time."""
        p, columns = self.n_inputs, self.n_sources
        if not p or len(self.outputs) < 3 * columns or columns**2 > 2000 * self.n_outputs:
            return None
        rows = linalg.qr(np.hstack([self.inputs.columns(), self.outputs]), mode="r")[0][:columns]
        return Problem(
            Inputs([rows[:, :p]], means=np.zeros(p), scales=np.ones(p)), rows[:, p:], self.n
        )

    @cached_property
    def vectors(self) -> np.ndarray:
        """One row an output, scaled so that dot products are entries of S."""
        return np.multiply(self.outputs.T, self.n**-0.5, order="C")

    @property
    def output_vectors(self) -> np.ndarray:
        """``vectors``; without inputs they have no length, since the covariance says everything."""
        return self.vectors if self.n_inputs else np.empty((self.n_outputs, 0))

    def input_vectors(self, index: np.ndarray) -> np.ndarray:
        """One row for each chosen input, to match ``output_vectors``."""
        vectors = self.inputs.columns(index).T
        vectors *= self.n**-0.5
        return vectors


def products_of(left: np.ndarray, a: np.ndarray, right: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The dot products of the rows ``left[a]`` with the rows ``right[b]``."""
    products = np.zeros(len(a))
    if right.size:
        pair_products(left, a, right, b, products)
    return products


@dataclass(frozen=True)
class Penalty:
    """The penalties, with optional factors for single edges: 0 forces one and inf forbids it.

    A factor is a stored entry, so an explicit zero counts; every other edge has the factor 1.
    A layer of a chain graph applies the penalties to its outputs divided by any ``units``.
    """

    directed: float = 0.0
    undirected: float = 0.0
    directed_weights: sparse.coo_array | None = None  # outputs x inputs
    undirected_weights: sparse.coo_array | None = None  # outputs x outputs; either triangle will do
    diagonal: float = 0.0
    units: np.ndarray | None = None

    def times(self, first: float, second: float) -> "Penalty":
        return replace(self, directed=self.directed * first, undirected=self.undirected * second)


@dataclass(frozen=True)
class Solution:
    """A symmetric positive definite precision and direct effects, with their certificate."""

    precision: sparse.csr_array = field(repr=False)  # outputs x outputs
    direct: sparse.csr_array = field(repr=False)  # outputs x inputs
    kkt: float = np.nan  # the largest violation of the optimality conditions
    converged: bool = False
    objective: float = np.nan
    loss: float = np.nan  # the objective without its penalties
    n_iter: int = 0  # sweeps over the outputs
    obstacle: str = field(default="", repr=False)  # why it did not converge, where that is known

    def count(self, kind: str) -> int:
        """The number of directed or of undirected edges."""
        if kind == "directed":
            return int(np.count_nonzero(self.direct.data))
        return int(np.count_nonzero(self.precision.data) - self.precision.shape[0]) // 2


def in_units(matrix: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> sparse.csr_array:
    """Multiply each entry by a factor of its row and one of its column."""
    result = matrix.tocsr().astype(float)
    result.sum_duplicates()
    result.data *= np.repeat(rows, np.diff(result.indptr)) * columns[result.indices]
    result.eliminate_zeros()
    return result
