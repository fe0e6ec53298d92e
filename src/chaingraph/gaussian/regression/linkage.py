"""Error rates over loci: linked markers are one hypothesis (Brzyski et al. 2017).

Along a genome, a chance locus begins where a marker passes a threshold z and the one before it does
not. If their statistics have the correlation cos(a), that has a probability of at most
4 T(z, tan(a / 2)), with Owen's function T. The sum over neighbours bounds the expected number of
chance loci (Worsley 1982). It holds in any order of the columns, and is tightest in map order.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, owens_t

from chaingraph.gaussian.solver.columns.inputs import Inputs
from chaingraph.gaussian.solver.columns.products import norms

_STEPS = 64  # values of tan(a / 2) from 0 to 1, to which the pairs are rounded up


@dataclass(frozen=True, eq=False)
class Linkage:
    """How many pairs of neighbouring columns there are at each distance."""

    counts: np.ndarray

    @classmethod
    def of(cls, inputs: Inputs, order: np.ndarray | None = None) -> "Linkage":
        correlations = neighbour_correlations(inputs, order)
        distances = np.sqrt((1 - correlations) / (1 + correlations))
        return cls(np.bincount(np.ceil(distances * _STEPS).astype(int), minlength=_STEPS + 1))

    def expected(self, p_values: np.ndarray) -> np.ndarray:
        """The number of loci in which, by chance, some marker reaches a p-value for one target."""
        p_values, steps = np.asarray(p_values, float), np.flatnonzero(self.counts)
        thresholds = -ndtri(np.maximum(p_values, 1e-300) / 2)
        crossings = 4 * owens_t(thresholds[..., None], steps / _STEPS) @ self.counts[steps]
        return p_values + np.minimum(crossings, p_values * self.counts.sum())


def neighbour_correlations(inputs: Inputs, order: np.ndarray | None = None) -> np.ndarray:
    """The size of the correlation of each column with the one before it."""
    order = np.arange(inputs.n_columns) if order is None else order
    parts = [np.empty(0)]
    for chunk in inputs.chunks():
        rows = inputs.columns(order[max(chunk[0] - 1, 0) : chunk[-1] + 1]).T
        sizes = np.maximum(norms(rows), 1e-30)
        parts.append(abs(np.vecdot(rows[1:], rows[:-1])) / (sizes[1:] * sizes[:-1]))
    return np.minimum(np.concatenate(parts), 1)


def q_values(p_values: np.ndarray, expected: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Benjamini and Hochberg's step-up, given how many of all candidates reach a p-value by chance.

    A candidate that is not among ``p_values`` counts as no discovery. So the rate holds for the
    reported rows, however they were chosen (Blanchard and Roquain 2008).
    """
    order = np.argsort(p_values, kind="stable")
    rates = expected(p_values[order]) / np.arange(1, len(order) + 1)
    result = np.empty(len(order))
    result[order] = np.minimum.accumulate(rates[::-1])[::-1]
    return np.clip(result, p_values, 1)
