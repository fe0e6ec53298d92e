"""Which targets are linked to which markers in total, and how many would be by chance.

Correlated genes are linked by chance together, so the count at a marker has a long tail. Permuting
the samples of all genes at once shows it (Breitling et al. 2008), at the price of a whole scan for
each permutation, nearly all of it spent on markers with no gene. So only markers that have a gene
are drawn here: a random direction, turned until one random gene passes the threshold. With q genes
and a threshold of probability a, P(count > k) = q a E[(count > k) / count] over such draws.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.special import chdtrc, chdtri, ndtri

from chaingraph import progress
from chaingraph.gaussian.mapping.genome import Genome, unit_rows
from chaingraph.gaussian.model.locus_map import Linkages
from chaingraph.gaussian.regression.panel import Panel
from chaingraph.gaussian.solver.columns.products import correlated

_CHANCE_LINKAGES = 0.05  # for one gene in the whole genome
_LEVELS = np.array([1, 1e-2, 1e-4])  # stricter ones find hotspots of few genes with large effects
_DROP = 3 * np.log(10)  # 1.5 in LOD, the usual support interval
_DRAWS = 500


def linked_cells(panel: Panel, genome: Genome) -> np.ndarray:
    """Rows of targets, columns and statistics: those that pass, and are near their own peak."""
    outputs = panel.outputs[:, panel.targets]
    return _around_peaks(passing(panel, outputs, genome.threshold(_CHANCE_LINKAGES)), genome)


def passing(panel: Panel, columns: np.ndarray, least: float) -> np.ndarray:
    """Scan some columns, one for each target, with a single product and nothing given.

    Returns rows of targets, markers and chi-squared statistics, where those exceed ``least``.
    """
    dof, markers = panel.dof - 1.5, panel.inputs.take(panel.candidates)
    with progress.step("scanning the markers", share=0.4 * len(panel.targets) / panel.n_outputs):
        index, place, sizes = correlated(markers, columns.T, np.sqrt(-np.expm1(-least / dof)))
    statistics = -dof * np.log1p(-np.minimum(sizes**2, 1 - 1e-7))
    return np.stack([panel.targets[place], panel.candidates[index], statistics])


def peaks(cells: np.ndarray, groups: np.ndarray) -> Iterator[tuple[int, int]]:
    """The target and the marker of the best cell in each group."""
    order = np.lexsort((-cells[2], groups))
    best = order[np.unique(groups[order], return_index=True)[1]]
    return zip(*cells[:2, best].astype(int).tolist(), strict=True)


def linkages(cells: list[np.ndarray], panel: Panel, genome: Genome, seed: int) -> Linkages:
    """From the ``linked_cells`` of all panels. Any one panel gives the genes' correlations."""
    targets, columns, statistics = np.hstack([np.empty((3, 0)), *cells])
    shape = panel.n_outputs, len(genome.copies)
    found = sparse.csr_array((statistics, (targets.astype(int), columns.astype(int))), shape)
    p_values = chdtrc(1, genome.threshold(_CHANCE_LINKAGES)) * _LEVELS
    tails = chance_counts(panel, chdtri(1, p_values), np.random.default_rng(seed))
    chance = panel.n_outputs * genome.linkage.expected(p_values)[:, None] * tails
    n_tests = _CHANCE_LINKAGES / float(p_values[0])
    return Linkages(
        genome.by_marker(found).astype(np.float32), chdtri(1, p_values), chance, n_tests
    )


def chance_counts(panel: Panel, thresholds: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """By threshold and k, E[(count > k) / count]. The last entry serves all larger counts."""
    genes = unit_rows(panel.outputs.T).T
    n, dof = panel.inputs.n_samples, panel.dof
    chosen = genes[:, rng.integers(panel.n_outputs, size=_DRAWS)].T
    others = np.zeros_like(chosen)
    others[:, :n] = rng.standard_normal((_DRAWS, n), np.float32)
    others -= chosen * np.vecdot(others, chosen)[:, None]
    # As long as a unit vector would be in the space that the covariates leave.
    others *= (n / dof) ** 0.5 / np.linalg.norm(others, axis=1, keepdims=True)
    along, across, counts = chosen @ genes, others @ genes, []
    for threshold in thresholds:
        drawn = ndtri(chdtrc(1, threshold) / 2 * (np.arange(_DRAWS) + 0.5) / _DRAWS) ** 2
        left = np.exp(-drawn / (dof - 1.5)).astype(np.float32)[:, None]
        squares = (np.sqrt(1 - left) * along + np.sqrt(left) * across) ** 2
        counts.append(np.maximum((squares > -np.expm1(-threshold / (dof - 1.5))).sum(axis=1), 1))
    sizes = np.arange(1, np.max(counts) + 2)
    shares = np.array([np.bincount(own, minlength=len(sizes) + 1)[1:] for own in counts]) / sizes
    # One more draw, of the count in question, keeps the estimate from being zero.
    return (shares[:, ::-1].cumsum(axis=1)[:, ::-1] + 1 / sizes) / (_DRAWS + 1)


def by_chromosome(cells: np.ndarray, genome: Genome) -> np.ndarray:
    """A number for each pair of a target and a chromosome."""
    chromosomes = genome.chromosome_numbers
    keys = cells[0] * (chromosomes.max() + 1) + chromosomes[cells[1].astype(int)]
    return np.unique(keys, return_inverse=True)[1]


def _around_peaks(cells: np.ndarray, genome: Genome) -> np.ndarray:
    """The cells that are within the drop of their target's best on their chromosome."""
    group = by_chromosome(cells, genome)
    best = np.zeros(len(group))
    np.maximum.at(best, group, cells[2])
    return cells[:, cells[2] >= best[group] - _DROP]
