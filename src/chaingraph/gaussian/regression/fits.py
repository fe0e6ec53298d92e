"""Many small regressions at once: those of equal size share each call to LAPACK."""

from collections.abc import Iterator, Sequence

import numpy as np

from chaingraph.gaussian.regression.panel import Panel, Sources
from chaingraph.gaussian.solver.working_set import row_blocks
from chaingraph.parallel import checkpoint

JITTER = 1e-10
"""The share added to each sum of squares, so that collinear columns can be inverted."""


class Columns:
    """The columns of a panel that some sets of sources use, each read once."""

    def __init__(self, panel: Panel, sets: Sequence[np.ndarray]) -> None:
        self._used = np.unique(np.concatenate([np.empty(0, np.int64), *sets]))
        self._rows = panel.vectors(self._used).T

    def __getitem__(self, sources: np.ndarray) -> np.ndarray:
        """One row for each source."""
        return self._rows[np.searchsorted(self._used, sources)]

    def stacks(self, sets: Sequence[np.ndarray]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The numbers of some sets of one size, and their columns as sets x size x rows."""
        sizes = np.array([len(members) for members in sets], int)
        for size in np.unique(sizes):
            alike = np.flatnonzero(sizes == size)
            for block in row_blocks(len(alike), size * self._rows.shape[1], 2**19):
                checkpoint()
                yield alike[block], self[np.array([sets[k] for k in alike[block]])]

    def partial_correlations(self, sets: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """That of the last two members of each set, and in two rows what is left of each."""
        corners = np.empty((len(sets), 2, 2))
        for numbers, stack in self.stacks(sets):
            corners[numbers] = np.linalg.cholesky(gram(stack))[:, -2:, -2:]
        lengths = np.array([corners[:, 0, 0], np.hypot(corners[:, 1, 0], corners[:, 1, 1])])
        return corners[:, 1, 0] / lengths[1], lengths


def gram(rows: np.ndarray) -> np.ndarray:
    """The products of the rows of a matrix, or of each in a stack, made positive definite."""
    products = rows @ rows.swapaxes(-1, -2)
    diagonal = np.einsum("...ii->...i", products)
    diagonal += JITTER * (diagonal + 1)
    return products


def families(panel: Panel, given: Sources) -> list[np.ndarray]:
    """For each target of a panel, its given sources and then itself."""
    return [np.append(given[target], target) for target in panel.targets]


def orthogonalised(panel: Panel, given: Sources) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Places among the targets, and for each an orthogonal basis of its family, in rows.

    The rows have length one, but for the last, which is the target's residual.
    """
    sets = families(panel, given)
    for places, stack in Columns(panel, sets).stacks(sets):
        lower = np.linalg.cholesky(gram(stack))
        bases = np.linalg.inv(lower) @ stack
        bases[:, -1] *= lower[:, -1, -1:]
        yield places, bases


def residuals(panel: Panel, given: Sources) -> np.ndarray:
    """What the given sources leave of each target, as rows x targets."""
    result = np.empty((len(panel.targets), len(panel.outputs)))
    for places, bases in orthogonalised(panel, given):
        result[places] = bases[:, -1]
    return result.T


def t_of(correlations: np.ndarray, dof: np.ndarray | int) -> np.ndarray:
    """The t statistic of partial correlations with ``dof`` degrees of freedom."""
    left = np.maximum(1 - correlations**2, np.finfo(correlations.dtype).eps)
    return correlations * np.sqrt(np.maximum(dof, 0).astype(correlations.dtype) / left)
