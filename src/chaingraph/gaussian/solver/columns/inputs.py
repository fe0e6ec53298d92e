"""A standardised view of columns that stay as they were given, so that genotypes stay int8."""

from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property

import numpy as np
from scipy import linalg, sparse

from chaingraph.compiling import wide_vectors
from chaingraph.gaussian.solver.kernels.rows import kernel
from chaingraph.parallel import checkpoint
from chaingraph.tables.values import GAP

_CHUNK_CELLS = 2**17  # a chunk of float64 that stays in the processor's cache
_KEPT_CELLS = 2**21  # up to here a standardised copy is small, and saves time along a path


class Inputs:
    """Side-by-side blocks of columns: centred, cleared of covariates and scaled, on demand.

    A block is float with NaN for a gap, or int8 with ``GAP``; a gap reads as the column's mean.
    The first ``n_samples`` rows are samples. Any further rows, up to ``n_rows``, carry a
    conditional covariance: they are only scaled, and are zero where a block ends before them.

    ``covariates`` is a design for the samples, without an intercept. Regressing it out of inputs
    and outputs alike equals leaving its coefficients unpenalised (Frisch and Waugh). So a column
    here is ``(raw - means - (covariates - covariate_means) @ slopes) / scales``. Unless given,
    ``scales`` makes each column's sum of squares ``n_samples``; a ``constant`` column is zero.

    ``weights`` of the samples have the mean one. Means and slopes are then weighted, and each
    sample's row is multiplied by the root of its weight.
    """

    def __init__(
        self,
        blocks: Sequence[np.ndarray],
        *,
        n_samples: int | None = None,
        n_rows: int | None = None,
        covariates: np.ndarray | None = None,
        means: np.ndarray | None = None,
        scales: np.ndarray | None = None,
        weights: np.ndarray | None = None,
    ) -> None:
        self.blocks = tuple(blocks)
        self.n_samples = min(map(len, blocks)) if n_samples is None else n_samples
        self.n_rows = max([self.n_samples, *map(len, blocks)]) if n_rows is None else n_rows
        self._edges = np.cumsum([0] + [block.shape[1] for block in blocks])
        self.n_columns = int(self._edges[-1])
        design = np.empty((self.n_samples, 0)) if covariates is None else covariates
        self._weights = np.ones(self.n_samples) if weights is None else weights
        self._roots = None if (self._weights == 1).all() else self._weights**0.5
        self.weighted = self._roots is not None
        self.covariate_means = self._weights @ design / self.n_samples
        self.design = (design - self.covariate_means) * self._weights[:, None] ** 0.5
        self.means = np.zeros(self.n_columns)
        self.slopes = np.zeros((design.shape[1], self.n_columns))
        self.deviations = np.zeros(self.n_columns)
        self._gappy = np.zeros(self.n_columns, bool)
        small = self.n_columns * self.n_rows <= _KEPT_CELLS
        self._kept = np.empty((self.n_columns, self.n_rows)) if small else None
        self._measure(means)
        self.constant = self.deviations == 0
        self.scales = np.where(self.constant, 1, self.deviations) if scales is None else scales
        self._factors = ~self.constant / self.scales
        if self._kept is not None:
            self._kept *= self._factors[:, None]
        spread = (self.deviations / self.scales).max(initial=0)
        self.largest_norm = float(spread) * self.n_samples**0.5

    def columns(self, index: np.ndarray | None = None, dtype: type = float) -> np.ndarray:
        """The chosen standardised columns (by default all), as a new rows x columns array."""
        index = np.arange(self.n_columns) if index is None else np.asarray(index, np.int64)
        if self._kept is None:
            return self._standardised(index, dtype).T
        return (self._kept_single if dtype is np.float32 else self._kept)[index].T

    def whole(self) -> np.ndarray:
        """All the standardised columns, not to be written to."""
        return self.columns() if self._kept is None else self._kept.T

    def rows(self, index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Standardised columns as rows, not to be written to, and where these are among them."""
        if self._kept is not None:
            return self._kept, index.astype(np.int64, copy=False)
        used, places = np.unique(index, return_inverse=True)
        return self._standardised(used), places

    def take(self, index: np.ndarray) -> "Inputs":
        """Some columns, in rising order. Consecutive ones share their memory with these."""
        if len(index) == self.n_columns:
            return self
        part, run = copy(self), _run(index)
        vars(part).pop("_kept_single", None)
        spans = zip(self.blocks, self._edges, self._edges[1:], strict=False)
        chosen = [(block, index[(a <= index) & (index < b)] - a) for block, a, b in spans]
        part.blocks = tuple(block.T[_run(own)].T for block, own in chosen if len(own))
        part._edges = np.cumsum([0] + [block.shape[1] for block in part.blocks])
        part.n_columns, part.slopes = len(index), self.slopes[:, run]
        for name in "means", "deviations", "constant", "scales", "_gappy", "_factors", "_kept":
            if (whole := getattr(self, name)) is not None:
                setattr(part, name, whole[run])
        return part

    def lengths(self) -> np.ndarray:
        """The root of each column's sum of squares."""
        return self.deviations / self.scales * self.n_samples**0.5

    def offsets(self) -> np.ndarray:
        """Columns by (mean, slopes on the centred covariates), in standard deviations."""
        return np.c_[self.means, self.slopes.T] / self.scales[:, None]

    def times(self, matrix: sparse.sparray) -> np.ndarray:
        """The product with a sparse inputs x k matrix; only the columns that it uses are read."""
        own = matrix.T.tocsr()
        rows, places = self.rows(own.indices)
        return (
            sparse.csr_array((own.data, places, own.indptr), (own.shape[0], len(rows))) @ rows
        ).T

    def single_precision(self, index: slice) -> np.ndarray:
        """A range of the standardised columns as float32 rows, not to be written to."""
        if self._kept is not None:
            return self._kept_single[index]
        return self._standardised(np.arange(*index.indices(self.n_columns)), np.float32)

    def chunks(self, size: int | None = None) -> Iterator[np.ndarray]:
        """Consecutive ranges of column numbers, small enough to hold as floats."""
        for index in _split(np.arange(self.n_columns), size or self._chunk):
            checkpoint()
            yield index

    @property
    def _chunk(self) -> int:
        return max(1, _CHUNK_CELLS // max(1, self.n_rows))

    @cached_property
    def _kept_single(self) -> np.ndarray:
        return np.asarray(self._kept, np.float32)

    def _measure(self, given_means: np.ndarray | None) -> None:
        """Fill in the means, slopes and deviations, and the copy if one is kept."""
        if len(self.slopes):
            norms = np.linalg.norm(self.design, axis=0)
            norms[norms == 0] = 1  # the rank that pinv sees must not depend on units
            regress = linalg.pinv(self.design / norms, rtol=1e-10) / norms[:, None]
        for index in self.chunks():
            values = self._raw(index)
            samples = values[:, : self.n_samples]
            means = samples @ self._weights / self.n_samples
            self._gappy[index] = gappy = np.isnan(means)
            if gappy.any():
                means[gappy] = _observed_means(samples[gappy], self._weights)
            self.means[index] = means if given_means is None else given_means[index]
            self._centre(values, index)
            before = after = _deviations(values, self.n_samples)
            if len(self.slopes):
                self.slopes[:, index] = regress @ samples.T
                samples -= self.slopes[:, index].T @ self.design.T
                after = _deviations(values, self.n_samples)
            rounding = 1e-14 * abs(self.means[index]) + 1e-9 * before
            self.deviations[index] = np.where(after <= rounding, 0, after)

    def _raw(self, index: np.ndarray) -> np.ndarray:
        """A chunk as float64 rows with NaN for a gap, written to the copy if one is kept."""
        kept = self._kept
        values = np.empty((len(index), self.n_rows)) if kept is None else kept[_run(index)]
        for block, first, last in zip(self.blocks, self._edges, self._edges[1:], strict=False):
            inside = _run(np.flatnonzero((first <= index) & (index < last)))
            part = block.T[_run(index[inside] - first)]
            if part.dtype == np.int8 and part.min(initial=0) == GAP:
                part = np.where(part == GAP, np.nan, part)
            values[inside, : len(block)], values[inside, len(block) :] = part, 0
        return values

    def _centre(self, values: np.ndarray, index: np.ndarray) -> None:
        values[:, : self.n_samples] -= self.means[index, None]
        if self._gappy[index].any():
            np.copyto(values, 0.0, where=np.isnan(values))
        if self._roots is not None:
            values[:, : self.n_samples] *= self._roots

    def _standardised(self, index: np.ndarray, dtype: type = np.float64) -> np.ndarray:
        result: np.ndarray = np.zeros((len(index), self.n_rows), dtype)
        figures = self.means, self._factors, self.n_samples
        for block, first in zip(self.blocks, self._edges, strict=False):
            _standardise(block.T, first, index, figures, result)
        samples = result[:, : self.n_samples]
        if self._roots is not None:
            samples *= self._roots
        if len(self.slopes):
            slopes = (self.slopes[:, index] * self._factors[index]).T
            for out, own in zip(*(_split(a, self._chunk) for a in (samples, slopes)), strict=True):
                out -= own @ self.design.T
        return result


@kernel
def _standardise(
    columns: np.ndarray, first: int, index: np.ndarray, figures: tuple, out: np.ndarray
) -> None:
    """Centre and scale those of the chosen columns that a block holds, from its ``first``."""
    wide_vectors()
    means, factors, n_samples = figures
    for i, j in enumerate(index):
        if first <= j < first + len(columns):
            column, mean, factor = columns[j - first], means[j], factors[j]
            for s in range(len(column)):
                gap = column[s] == GAP if columns.itemsize == 1 else np.isnan(column[s])
                out[i, s] = 0 if gap else (column[s] - (mean if s < n_samples else 0)) * factor


def _run(index: np.ndarray) -> np.ndarray | slice:
    """Consecutive positions as a slice, which spares a copy."""
    consecutive = len(index) and (index[1:] - index[:-1] == 1).all()
    return slice(index[0], index[-1] + 1) if consecutive else index


def _split(items: np.ndarray, size: int) -> Iterator[np.ndarray]:
    return (items[first : first + size] for first in range(0, len(items), size))


def _observed_means(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    seen = ~np.isnan(values)
    return np.where(seen, values, 0) @ weights / np.maximum(seen @ weights, np.finfo(float).tiny)


def _deviations(values: np.ndarray, n: int) -> np.ndarray:
    return np.sqrt(np.vecdot(values, values) / n)
