"""Keep the largest entries of each column, while blocks of a matrix go by."""

import numpy as np

from chaingraph.gaussian.solver.kernels.lanes import LANES, beyond, load, lowest
from chaingraph.gaussian.solver.kernels.rows import kernel


@kernel
def keep_largest(
    block: np.ndarray, offset: int, floors: np.ndarray, starts: np.ndarray, heaps: tuple
) -> None:
    """Push each entry of a column that exceeds its floor in size onto that column's heap.

    A heap holds sizes and row numbers from ``offset``. The floors are one row, and each rises to
    the smallest size on its heap.
    """
    sizes, rows = heaps
    width = block.shape[1]
    for i in range(len(block)):
        for left in range(0, width, LANES):
            if left + LANES <= width:
                hits = beyond(load(block, i, left), load(floors, 0, left))
            else:
                hits = (1 << width - left) - 1
            while hits:
                j, hits = left + lowest(hits), hits & hits - 1
                size = abs(block[i, j])
                if size > floors[0, j]:
                    base, end = starts[j], starts[j + 1]
                    at, child = base, base + 1
                    while child < end:
                        child += sizes[min(child + 1, end - 1)] < sizes[child]
                        if sizes[child] >= size:
                            break
                        sizes[at], rows[at] = sizes[child], rows[child]
                        at, child = child, 2 * child - base + 1
                    sizes[at], rows[at] = size, offset + i
                    floors[0, j] = sizes[base]
