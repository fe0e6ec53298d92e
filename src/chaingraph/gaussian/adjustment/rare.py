"""Markers with few carriers. Their effects rest on a handful of samples, so one outlier makes one.

Such a marker keeps its place among the columns, but is made constant, and so gets no edge.
"""

from dataclasses import replace

import numpy as np

from chaingraph.errors import InputError, Notices, Option, counted, listing
from chaingraph.tables.prepare.layered.arrays import Layer, column_blocks, gaps_in

_FEWEST_CARRIERS = 10
_SHARE_OF_CARRIERS = 0.05  # in a small study, this is enough
_CALLED = 0.8  # the least share of dosages that lie by a whole number


def are_genotypes(layer: Layer) -> bool:
    """Whether a layer counts alleles: 0, 1 and 2, or dosages most of which lie near those."""
    values, called = layer.values, 0
    for block in column_blocks(values):
        part = np.where(gaps_in(values[:, block]), 0, values[:, block])
        if part.min() < 0 or part.max() > 2:
            return False
        called += part.size if part.dtype == np.int8 else (abs(part - part.round()) < 0.1).sum()
    return bool(called == values.size or (called > _CALLED * values.size and _top(layer) > 1.5))


def rare_markers(layer: Layer, rows: np.ndarray, min_maf: float | None) -> np.ndarray:
    """Marks the markers below ``min_maf`` in these rows; by default, those with few carriers."""
    if min_maf == 0:
        return np.zeros(len(layer.columns), bool)
    rare, ploidy = [], 2 if _top(layer) > 1 else 1
    for block in column_blocks(layer.values):
        part = layer.values[rows, block]
        if min_maf is None:
            called = part.round()
            counts = np.array([(called == k).sum(axis=0, dtype=np.int32) for k in range(3)])
            rare.append(counts.sum(axis=0) - counts.max(axis=0) < fewest_carriers(len(rows)))
        else:
            seen = ~gaps_in(part)
            shares = part.sum(axis=0, where=seen) / np.maximum(ploidy * seen.sum(axis=0), 1)
            rare.append(np.minimum(shares, 1 - shares) < min_maf - 1e-12)
    return np.concatenate(rare)


def fewest_carriers(n_samples: int) -> int:
    return min(_FEWEST_CARRIERS, int(_SHARE_OF_CARRIERS * n_samples))


def silenced(
    layer: Layer, rare: np.ndarray, n_samples: int, min_maf: float | None, notices: Notices
) -> Layer:
    if not rare.any():
        return layer
    cause = f"a minor allele frequency below {min_maf}"
    if min_maf is None:
        cause = f"fewer than {fewest_carriers(n_samples)} carriers"
    if rare.all() and min_maf is not None:
        cause = f"Every marker of layer {layer.name!r} has {cause}. Lower "
        raise InputError(cause, Option("min_maf"), ".")
    names = listing(np.array(layer.columns, object)[rare], 3)
    said = f"In layer {layer.name!r}, gave no edges to {counted(int(rare.sum()), 'marker')} with "
    remedy = ", since one outlier can pass for their effect. To keep them, pass "
    advice = (remedy, Option("min_maf", 0)) if min_maf is None else ()
    notices.add(f"{said}{cause} ({names})", *advice, ".")
    values = layer.values.copy(order="F")
    values[:, rare] = 0
    return replace(layer, values=values)


def _top(layer: Layer) -> float:
    return float(np.fmax.reduce(layer.values, axis=None))
