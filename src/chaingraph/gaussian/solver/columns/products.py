"""X'R, the products of all inputs with many vectors: the one calculation that costs n p q.

It is approximate, with a bound on the error, and is never held whole. Many inputs are cut into
*shards*, each a task for a thread or for a worker of a cluster. The cuts depend only on the size of
the data, so the answer is the same wherever the tasks run.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from chaingraph.gaussian.solver.columns import genotypes
from chaingraph.gaussian.solver.columns.inputs import Inputs
from chaingraph.gaussian.solver.working_set import row_blocks
from chaingraph.parallel import Result, Shards, checkpoint, over_shards

FLOAT32 = 2.0**-24

_SHARD_CELLS, _MOST_SHARDS = 2**23, 256
_COARSEST = 0.2  # the share of the threshold that looking up may be wrong by

Blocks = Iterator[tuple[int, int, np.ndarray]]
"""The first source, the first vector, and a block of sources by vectors that may be written to."""


@dataclass(frozen=True, eq=False)
class Shard:
    inputs: Inputs
    first: int

    @cached_property
    def genotypes(self) -> genotypes.Genotypes:
        return genotypes.Genotypes(self.inputs)

    def blocks(self, vectors: np.ndarray, units: np.ndarray | None) -> Blocks:
        if units is None:
            found = blocks_of(self.inputs.single_precision, self.inputs.n_columns, vectors)
            return ((self.first + first, 0, block) for first, _, block in found)
        return ((self.first, *found) for found in self.genotypes.products(vectors, units))


def blocks_of(rows: Callable[[slice], np.ndarray], count: int, vectors: np.ndarray) -> Blocks:
    cells = max(2**22, 800 * len(vectors))  # BLAS packs the vectors anew for each block
    for index in row_blocks(count, max(vectors.shape), cells):
        checkpoint()
        yield index.start, 0, rows(index) @ vectors.T


class Products:
    """Those of the inputs with rows of ``vectors``, to be compared with about ``threshold``.

    ``errors`` bounds the error in each vector's products.
    """

    def __init__(self, inputs: Inputs, vectors: np.ndarray, threshold: float) -> None:
        self._shards, counts = _cut(inputs)
        n, self._units = inputs.n_samples, None
        # A float32 dot product of length n is off by at most about n roundings of |x| |r|.
        self.errors = (vectors.shape[1] + 3) * FLOAT32 * inputs.largest_norm * norms(vectors)
        if counts:
            whole, units = genotypes.rounded(vectors, n)
            errors = inputs.largest_norm * norms(vectors[:, :n] - whole[:, :n] * units[:, None])
            errors += (n + 3) * FLOAT32 * genotypes.largest_term(inputs) * n**0.5 * norms(vectors)
            if errors.max(initial=0) < _COARSEST * threshold:
                self._vectors, self._units, self.errors = whole, units, errors
        if self._units is None:
            self._vectors = vectors.astype(np.float32, order="C")

    def reduced(self, task: Callable[[Blocks, Any], Result], argument: object) -> list[Result]:
        """``task(blocks, argument)`` for the blocks of each shard."""
        return over_shards(_reduce, self._shards, (task, self._vectors, self._units, argument))


def correlated(inputs: Inputs, rows: np.ndarray, least: float) -> tuple[np.ndarray, ...]:
    """The inputs and the rows that correlate beyond ``least``, and the sizes, to about 0.0002."""
    lengths = np.maximum(inputs.lengths(), 1e-30)
    bars = np.where(inputs.constant, np.inf, least * lengths).astype(np.float32)
    units = rows / np.maximum(norms(rows), 1e-30)[:, None]
    found = Products(inputs, units, bars.min(initial=np.inf)).reduced(_beyond, bars)
    sources, places, sizes = map(np.concatenate, zip(*found, strict=True))
    return sources, places, sizes / lengths[sources]


def norms(rows: np.ndarray) -> np.ndarray:
    return np.sqrt(np.vecdot(rows, rows))


def _beyond(blocks: Blocks, bars: np.ndarray) -> tuple[np.ndarray, ...]:
    parts = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
    for first, left, block in blocks:
        own = bars[first : first + len(block)]
        cells = np.flatnonzero(np.abs(block, out=block) > own.min())
        (sources, places), sizes = np.divmod(cells, block.shape[1]), block.ravel()[cells]
        kept = sizes > own[sources]
        parts.append((first + sources[kept], left + places[kept], sizes[kept]))
    return tuple(map(np.concatenate, zip(*parts, strict=True)))


def _reduce(shard: Shard, job: tuple) -> Any:
    task, vectors, units, argument = job
    return task(shard.blocks(vectors, units), argument)


_cuts: WeakKeyDictionary[Inputs, tuple[Shards, bool]] = WeakKeyDictionary()


def _cut(inputs: Inputs) -> tuple[Shards, bool]:
    """The shards, a power of two to keep the cores even, and whether to look their products up."""
    wanted = min(inputs.n_columns * inputs.n_rows / _SHARD_CELLS, inputs.n_columns / 2)
    if wanted <= 1:
        return Shards([Shard(inputs, 0)]), False
    if inputs not in _cuts:
        count = min(2 ** int(np.ceil(np.log2(wanted))), _MOST_SHARDS)
        parts = np.array_split(np.arange(inputs.n_columns), count)
        shards = Shards([Shard(inputs.take(index), int(index[0])) for index in parts])
        _cuts[inputs] = shards, all(genotypes.are_counts(shard.inputs) for shard in shards.items)
    return _cuts[inputs]
