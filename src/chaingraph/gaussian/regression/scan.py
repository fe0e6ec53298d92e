"""Try every input in the regression of every target, a block of inputs at a time.

With Q an orthonormal basis of a target's given sources and r its residual, the partial correlation
of an input x is x'r / (|r| sqrt(|x|^2 - |Q'x|^2)). So one product with all the bases gives all.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from chaingraph.gaussian.regression.fits import Columns, orthogonalised, residuals, t_of
from chaingraph.gaussian.regression.panel import Panel, Sources
from chaingraph.gaussian.solver.columns.products import correlated
from chaingraph.parallel import checkpoint

SCREENED = 0.7
"""The share of a threshold that a scan of residuals must pass, since it understates a statistic."""

_LARGE_PRODUCT = 10**11
_COLLINEAR = 1e-3  # an input with less than this share of its variance left adds nothing
_BLOCK_CELLS = 2**22
_FEWEST_INPUTS = 256  # in a block: BLAS packs the bases anew for each


def is_large(panel: Panel) -> bool:
    """Whether one product of all the candidates with all the targets takes long."""
    return panel.inputs.n_rows * len(panel.candidates) * len(panel.targets) > _LARGE_PRODUCT


def scan(panel: Panel, given: Sources) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Some of the candidates, and as candidates x targets the t of adding each to ``given``."""
    if not len(panel.candidates) or not len(panel.targets):
        return
    groups = []
    for places, bases in orthogonalised(panel, given):
        bases[:, -1] /= np.maximum(np.linalg.norm(bases[:, -1], axis=1, keepdims=True), 1e-30)
        groups.append((places, np.ascontiguousarray(bases.swapaxes(0, 1), np.float32)))
    size = max(_FEWEST_INPUTS, _BLOCK_CELLS // max(len(panel.targets), len(panel.outputs)))
    for first in range(0, len(panel.candidates), size):
        checkpoint()
        index = panel.candidates[first : first + size]
        rows = panel.inputs.columns(index).T.astype(np.float32)
        rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30)
        statistics = np.empty((len(panel.targets), len(index)), np.float32)
        for places, bases in groups:
            products = (bases.reshape(-1, rows.shape[1]) @ rows.T).reshape(*bases.shape[:2], -1)
            left = 1 - np.einsum("kij,kij->ij", products[:-1], products[:-1])
            left[left < _COLLINEAR] = np.inf
            statistics[places] = t_of(products[-1] / np.sqrt(left), panel.dof - len(bases))
        yield index, statistics.T


def strongest(panel: Panel, given: Sources) -> tuple[np.ndarray, np.ndarray]:
    """For each target, the candidate that would add most to ``given``, and its t."""
    places = np.arange(len(panel.targets))
    best, statistics = np.zeros(len(places), np.int64), np.zeros(len(places))
    for index, block in scan(panel, given):
        top = abs(block).argmax(axis=0)
        better = abs(block[top, places]) > abs(statistics)
        best[better], statistics[better] = index[top[better]], block[top, places][better]
    return best, statistics


def grown(panels: Iterable[Panel], given: Sources, threshold: float) -> Sources:
    """One step forward: each output gains its strongest input, if its t exceeds the threshold."""
    result, sizes = list(given), np.full(len(given), threshold)
    for panel in panels:
        if is_large(panel):
            found = _promising(panel, given, threshold)
        else:
            found = panel.targets, *strongest(panel, given)
        for target, best, t in zip(*found, strict=True):
            if abs(t) > sizes[target]:
                sizes[target] = abs(t)
                result[target] = np.append(given[target], panel.n_outputs + best)
    return result


def _promising(panel: Panel, given: Sources, threshold: float) -> tuple[np.ndarray, ...]:
    """Targets, candidates and their t, where one product with the residuals comes near a threshold.

    That misses only an input of which the given sources explain over half.
    """
    least = SCREENED * threshold / np.hypot(threshold, panel.dof**0.5)
    inputs, left = panel.inputs.take(panel.candidates), residuals(panel, given).T
    index, places, _ = correlated(inputs, left, least)
    targets, found = panel.targets[places], panel.candidates[index]
    pairs = zip(targets, panel.n_outputs + found, strict=True)
    sets = [np.append(given[target], [source, target]) for target, source in pairs]
    correlations = Columns(panel, sets).partial_correlations(sets)[0]
    return targets, found, t_of(correlations, panel.dof + 1 - np.array([*map(len, sets)], int))
