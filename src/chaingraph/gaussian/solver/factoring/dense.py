"""The kernels that write the whole inverse of a sparse factor, in a matrix of whole lanes."""

import numpy as np

from chaingraph.gaussian.solver.kernels.lanes import LANES, load, store, transpose
from chaingraph.gaussian.solver.kernels.rows import combine, combine_along, kernel, unsigned


@kernel
def invert_rows(
    inverse: np.ndarray, factor: tuple, begin: int, end: int, row: np.ndarray, tiny: float
) -> None:
    """Fill rows and columns ``end - 1`` down to ``begin`` of the inverse of F D F'.

    ``factor`` is -F below its unit diagonal, in CSC form, and D. Each row is a combination of
    later ones (Takahashi's recurrence), so the cost follows the entries of F.
    """
    starts, nodes, coefs, pivots = factor
    for j in range(end - 1, begin - 1, -1):
        column, values = nodes[starts[j] : starts[j + 1]], coefs[starts[j] : starts[j + 1]]
        last = j - j % LANES + LANES
        combine(row, inverse, column, values, last, tiny)
        for i in range(last, len(inverse), LANES):
            store(inverse, j, i, load(row, 0, i))
        for c in range(j + 1, last):
            inverse[j, c] = inverse[c, j] = combine_along(inverse, c, column, values)
        inverse[j, j] = 1 / pivots[j] + combine_along(inverse, j, column, values)
        if j + LANES == last:
            for i in range(last, len(inverse), LANES):
                transpose(inverse, j, i)


@kernel
def permute(matrix: np.ndarray, place: np.ndarray, done: np.ndarray, row: np.ndarray) -> None:
    """Turn matrix into matrix[place][:, place] without a second copy, one cycle at a time."""
    q = len(place)
    for start in range(q):
        if not done[start]:
            for i in range(q):
                row[0, i] = matrix[start, unsigned(place[i])]
            j, source = start, place[start]
            while source != start:
                for i in range(q):
                    matrix[j, i] = matrix[source, unsigned(place[i])]
                j, source = source, place[source]
                done[j] = True
            for i in range(q):
                matrix[j, i] = row[0, i]
