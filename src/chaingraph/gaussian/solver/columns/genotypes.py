"""Products of genotypes with many vectors, by looking sums up (Arlazarov and others 1970).

Five samples' genotypes take one of 243 patterns. With the vectors rounded to 16-bit integers, a
table holds each pattern's product with 32 of them in one cache line. So one addition does the work
of 160 multiplications, several times faster than BLAS. The products of the *rounded* vectors are
exact, so the rounding is known.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from chaingraph.compiling import wide_vectors
from chaingraph.gaussian.solver.columns.inputs import Inputs
from chaingraph.gaussian.solver.kernels.lanes import LANES, aligned, load, singles, store, zeros
from chaingraph.gaussian.solver.kernels.rows import helper, kernel, signed
from chaingraph.parallel import checkpoint
from chaingraph.tables.values import GAP

_DIGITS, _PATTERNS = 5, 3**5
_VECTORS = 2 * LANES
_GROUPS = 10  # of five samples, in one table, whose common patterns then stay in the nearest cache
_TABLES = 10  # whose entries add up in 16 bits
_SAMPLES = _DIGITS * _GROUPS
_LARGEST_SUM = 2**15 - 1 - _SAMPLES * _TABLES


def are_counts(inputs: Inputs) -> bool:
    """Whether the inputs are allele counts, in samples of equal weight."""
    if len(inputs.blocks) != 1 or inputs.weighted:
        return False
    [block] = inputs.blocks
    whole = block.dtype == np.int8 and len(block) == inputs.n_samples
    return whole and bool(((block.view(np.uint8) <= 2) | (block == GAP)).all())


def largest_term(inputs: Inputs) -> float:
    """A bound on the terms that add up to an entry of a standardised column."""
    terms = 3 + abs(inputs.design).max(axis=0) @ abs(inputs.slopes)
    return float((terms / inputs.scales)[~inputs.constant].max(initial=0))


def rounded(vectors: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """The first n entries of each row as whole multiples of a unit, and those units.

    They are as fine as they can be without the sum of ``_TABLES`` tables passing 16 bits.
    """
    padded = np.zeros((len(vectors), n + -n % _SAMPLES), np.float32)
    padded[:, :n] = vectors[:, :n]
    sums = np.add.reduceat(abs(padded), np.arange(0, n, _SAMPLES * _TABLES), axis=1)
    units = np.maximum(sums.max(axis=1) / _LARGEST_SUM, 1e-30)
    return np.rint(padded / units[:, None]).astype(np.int16), units


class Genotypes:
    """Inputs that ``are_counts``. A standardised column is its factor times the counts less one,
    with zero for a gap, plus a few terms for its gaps, its mean and the covariates."""

    def __init__(self, inputs: Inputs) -> None:
        counts, n = inputs.blocks[0].T, inputs.n_samples
        gaps, digits = counts == GAP, np.ones((len(counts), n + -n % _SAMPLES), np.uint8)
        np.copyto(digits[:, :n], counts.view(np.uint8), where=~gaps)
        patterns = np.zeros((len(counts), digits.shape[1] // _DIGITS), np.uint8)
        for digit in reversed(range(_DIGITS)):
            patterns *= 3
            patterns += digits[:, digit::_DIGITS]
        self._patterns = patterns.reshape(len(counts), -1, _GROUPS).swapaxes(0, 1).copy()
        self._design = np.c_[np.ones(n), inputs.design].T
        self._factors = (~inputs.constant / inputs.scales).astype(np.float32)
        markers, samples = np.divmod(np.flatnonzero(gaps), n)
        filled = sparse.csr_array((inputs.means[markers] - 1, (markers, samples)), counts.shape)
        centred = sparse.csr_array(np.c_[1 - inputs.means, -inputs.slopes.T])
        terms = sparse.hstack([filled, centred], format="csr", dtype=np.float32)
        self._terms = terms.indptr.astype(np.int64), terms.indices.astype(np.int64), terms.data

    def products(self, whole: np.ndarray, units: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """For ``rounded`` vectors: where a block of them starts, and markers by those vectors.

        Each block is overwritten by the next.
        """
        n, markers = self._design.shape[1], (self._patterns, self._factors)
        table = aligned(_GROUPS * _PATTERNS, _VECTORS, np.int16)
        sums, block = (aligned(len(self._factors), _VECTORS, t) for t in (np.int16, np.float32))
        for first in range(0, len(whole), _VECTORS):
            checkpoint()
            count = min(_VECTORS, len(whole) - first)
            lanes = np.arange(first, first + _VECTORS).clip(max=len(whole) - 1)
            tile, steps = np.ascontiguousarray(whole[lanes].T), units[lanes]
            values = tile[:n] * steps
            bases = np.vstack([values, self._design @ values], dtype=np.float32)
            _multiply(markers, self._terms, (tile, steps[None], bases), (table, sums), block)
            yield first, block if count == _VECTORS else block[:, :count].copy()


@helper
def _tabulate(table: np.ndarray, tile: np.ndarray, first: int) -> None:
    """The products of each pattern of each group of samples from the ``first``."""
    for group in range(_GROUPS):
        top, size, sample = group * _PATTERNS, 1, first + group * _DIGITS
        lowest = zeros(tile)
        for digit in range(_DIGITS):
            lowest = lowest - load(tile, sample + digit, 0)
        store(table, top, 0, lowest)
        for digit in range(_DIGITS):
            for row in range(top, top + 2 * size):
                store(table, row + size, 0, load(table, row, 0) + load(tile, sample + digit, 0))
            size *= 3


@helper
def _look_up(sums: np.ndarray, table: np.ndarray, patterns: np.ndarray) -> None:
    # Always so. The test tells the compiler the lengths of the rows.
    if table.shape[1] == sums.shape[1] == _VECTORS and patterns.shape[1] == _GROUPS:
        for j in range(len(sums)):
            lanes = load(sums, j, 0)
            for group in range(_GROUPS):
                lanes = lanes + load(table, group * _PATTERNS + signed(patterns[j, group]), 0)
            store(sums, j, 0, lanes)


@kernel
def _multiply(
    markers: tuple, terms: tuple, vectors: tuple, scratch: tuple, block: np.ndarray
) -> None:
    wide_vectors()
    (patterns, factors), (starts, rows, weights) = markers, terms
    (tile, units, bases), (table, sums) = vectors, scratch
    for begin in range(0, len(patterns), _TABLES):
        for part in range(begin, min(begin + _TABLES, len(patterns))):
            _tabulate(table, tile, part * _SAMPLES)
            _look_up(sums, table, patterns[part])
        for j in range(len(block)):
            for left in 0, LANES:
                lanes = load(block, j, left) if begin else zeros(block)
                for e in range(starts[j], starts[j] if begin else starts[j + 1]):
                    lanes = lanes + factors[j] * weights[e] * load(bases, rows[e], left)
                found = load(units, 0, left) * singles(sums, j, left)
                store(block, j, left, lanes + factors[j] * found)
            store(sums, j, 0, zeros(sums))
