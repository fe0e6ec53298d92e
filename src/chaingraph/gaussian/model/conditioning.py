"""Condition a network on whichever cells each sample has.

Given the unmodelled layers, the modelled ones are jointly Gaussian with the moralised precision K.
The gaps m of a sample start at their means given the parents. With g the gradient there of minus
the log density, one Newton step -K_mm^-1 g_m is the conditional mean, and K_mm^-1 the conditional
covariance. Samples with the same gaps share one factorisation.

A layer that a sample lacks, with all its descendants, integrates to one and is left out.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag, cholesky, lapack

from chaingraph.gaussian.model.network import Component, Equation, Network, Values
from chaingraph.tables.prepare.layered.arrays import gaps_in


@dataclass(frozen=True, eq=False)
class Posterior:
    """The modelled layers given the observed cells, and the log density of each sample's cells.

    ``means`` holds the observed values too. ``informs[layer]`` marks the samples that have a cell
    in that layer or below it: the others say nothing about its parameters.
    """

    means: dict[str, np.ndarray]
    log_likelihood: np.ndarray
    informs: dict[str, np.ndarray]
    _blocks: tuple["_Block", ...]

    def extra_rows(self, component: Component) -> dict[str, np.ndarray]:
        """Rows R, split by layer, for the M-step of a component and its modelled parents.

        R'R is their conditional covariance, summed over the samples that inform the component.
        """
        names = [name for name in (*component.parents, component.name) if name in self.means]
        sizes = [self.means[name].shape[1] for name in names]
        blocks = [block for block in self._blocks if component.name in block.columns]
        places = [block.places(names, sizes) for block in blocks]
        used = np.unique(np.concatenate([np.empty(0, int), *(there for _, there in places)]))
        total = np.zeros((len(used), len(used)))
        for block, (here, there) in zip(blocks, places, strict=True):
            at = np.searchsorted(used, there)
            total[np.ix_(at, at)] += block.covariance[np.ix_(here, here)]
        rows = np.zeros((len(used), sum(sizes)))
        rows[:, used] = cholesky(total, check_finite=False)
        return dict(zip(names, np.split(rows, np.cumsum(sizes)[:-1], axis=1), strict=True))


@dataclass(frozen=True, eq=False)
class _Block:
    """The conditional covariance of ``columns``, summed over samples that inform those layers."""

    columns: dict[str, np.ndarray]
    covariance: np.ndarray

    def places(self, names: Sequence[str], sizes: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """Where the named layers' columns lie: in this block, and side by side at full width."""
        spans = _spans(self.columns)
        offsets = np.cumsum([0, *sizes])
        here = [np.arange(spans[name].start, spans[name].stop) for name in names]
        there = [self.columns[name] + offsets[k] for k, name in enumerate(names)]
        return np.concatenate(here), np.concatenate(there)


def condition(
    network: Network, values: Values, covariates: np.ndarray, *, covariances: bool = False
) -> Posterior:
    """Condition on the observed cells. ``covariances`` is needed for ``extra_rows``.

    ``values`` has every modelled layer and its parents. ``covariates`` has a row for each sample,
    and no columns if there are none.
    """
    equations = {c.name: Equation(network, c) for c in network.components}
    missing = {name: gaps_in(values[name]) for name in equations}
    means, residuals = _fill_forward(equations, values, missing, covariates)
    gradients, log_likelihood = _gradients(equations, residuals)
    informs = _informs(network, missing)
    blocks = []
    for live, rows in _by_live_layers(equations, informs):
        columns, pattern = _gap_columns(live, missing, rows)
        gradient = np.hstack([gradients[name][np.ix_(rows, at)] for name, at in columns.items()])
        precision = _joint_precision(live, columns)
        step, gain, covariance = _newton_steps(precision, pattern, gradient, covariances)
        for name, span in _spans(columns).items():
            means[name][np.ix_(rows, columns[name])] += step[:, span]
            size = means[name].shape[1]
            gain += (live[name].factor.logdet - size * np.log(2 * np.pi)) / 2
        log_likelihood[rows] += gain
        if covariances:
            blocks.append(_Block(columns, covariance))
    for name, equation in equations.items():
        if (rows := np.flatnonzero(~informs[name])).size:
            parents = {p: means.get(p, values[p])[rows] for p in equation.weights}
            means[name][rows] = equation.mean(parents, covariates[rows])
    return Posterior(means, log_likelihood, informs, tuple(blocks))


def variances(network: Network, values: Values, layer: str) -> np.ndarray:
    """The conditional variance of each cell of a modelled layer; zero where it is observed."""
    equations = {c.name: Equation(network, c) for c in network.components}
    missing = {name: gaps_in(values[name]) for name in equations}
    wanted, above = missing[layer].any(axis=1), network.ancestral([layer])
    needed = {
        name: wanted & (informs | (name in above))
        for name, informs in _informs(network, missing).items()
    }
    result = np.zeros(missing[layer].shape)
    for live, rows in _by_live_layers(equations, needed):
        columns, pattern = _gap_columns(live, missing, rows)
        diagonal = np.zeros(pattern.shape)
        for same, at, lower in _factors(_joint_precision(live, columns), pattern):
            root = lapack.dtrtri(lower, lower=True, overwrite_c=True)[0]
            diagonal[same[:, None], at] = np.einsum("ij,ij->j", root, root)
        result[np.ix_(rows, columns[layer])] = diagonal[:, _spans(columns)[layer]]
    return result


def _fill_forward(
    equations: dict[str, Equation], values: Values, missing: Values, covariates: np.ndarray
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """Fill each gap with its mean given the filled parents, and return the residuals too."""
    filled: dict[str, np.ndarray] = {}
    residuals = {}
    for name, equation in equations.items():
        mean = equation.mean({**values, **filled}, covariates)
        filled[name] = np.where(missing[name], mean, values[name])
        residuals[name] = filled[name] - mean
    return filled, residuals


def _gradients(
    equations: dict[str, Equation], residuals: Values
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The gradient of each sample's energy r'Lr/2, summed over layers, and minus that energy."""
    gradients: dict[str, np.ndarray] = {}
    energies = []
    for name, equation in equations.items():
        pull = equation.component.precision @ residuals[name].T
        energies.append(np.einsum("ij,ji->i", residuals[name], pull) / 2)
        for parent in equation.weights.keys() & equations.keys():
            gradients[parent] -= (equation.direct(parent).T @ residuals[name].T).T
        gradients[name] = pull.T
    return gradients, -np.sum(energies, axis=0)


def _informs(network: Network, missing: Values) -> dict[str, np.ndarray]:
    informs = {name: np.logical_not(mask.all(axis=1)) for name, mask in missing.items()}
    for component in reversed(network.components):
        for parent in informs.keys() & component.parents:
            informs[parent] |= informs[component.name]
    return informs


def _by_live_layers(
    equations: dict[str, Equation], needed: Values
) -> Iterator[tuple[dict[str, Equation], np.ndarray]]:
    """Group the samples by the layers whose equations they need."""
    table = np.column_stack([needed[name] for name in equations])
    for rows in equal_rows(table):
        yield {n: e for n, e in equations.items() if needed[n][rows[0]]}, rows


def equal_rows(mask: np.ndarray) -> list[np.ndarray]:
    """Group the rows of a boolean table that are equal, leaving out those that are all false."""
    groups = defaultdict(list)
    packed = np.packbits(mask, axis=1)
    for row in np.flatnonzero(packed.any(axis=1)).tolist():
        groups[packed[row].tobytes()].append(row)
    return [np.array(rows) for rows in groups.values()]


def _gap_columns(
    live: dict[str, Equation], missing: Values, rows: np.ndarray
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The columns in which these samples have any gap, and the gaps in them, side by side."""
    masks = {name: missing[name][rows] for name in live}
    columns = {name: np.flatnonzero(mask.any(axis=0)) for name, mask in masks.items()}
    return columns, np.hstack([masks[name][:, at] for name, at in columns.items()])


def _spans(columns: dict[str, np.ndarray]) -> dict[str, slice]:
    ends = np.cumsum([0, *map(len, columns.values())])
    return {name: slice(ends[k], ends[k + 1]) for k, name in enumerate(columns)}


def _joint_precision(live: dict[str, Equation], columns: dict[str, np.ndarray]) -> np.ndarray:
    """K on the chosen columns: each layer adds [[D'L^-1 D, -D'], [-D, L]] on (parents, itself)."""
    spans = _spans(columns)
    precision = block_diag(
        *(live[name].component.precision[at][:, at].toarray() for name, at in columns.items())
    )
    for name, equation in live.items():
        direct = {
            parent: equation.direct(parent)[:, columns[parent]].toarray()
            for parent in equation.weights
            if parent in live and columns[parent].size
        }
        for parent, block in direct.items():
            precision[spans[name], spans[parent]] -= block[columns[name]]
            precision[spans[parent], spans[name]] -= block[columns[name]].T
            spread = equation.factor.solve(block)
            for other, other_block in direct.items():
                precision[spans[other], spans[parent]] += other_block.T @ spread
    return precision


def _factors(
    precision: np.ndarray, pattern: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each pattern of gaps: its samples, its columns and the Cholesky factor of K on them."""
    for same in equal_rows(pattern):
        at = np.flatnonzero(pattern[same[0]])
        lower, failed = lapack.dpotrf(precision[at[:, None], at].T, lower=True, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError("The joint precision matrix is not positive definite.")
        yield same, at, lower


def _newton_steps(
    precision: np.ndarray, pattern: np.ndarray, gradient: np.ndarray, covariances: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each sample's step, what integrating its gaps adds to its log density, and the covariance."""
    step = np.zeros(pattern.shape)
    gain = pattern.sum(axis=1) * np.log(2 * np.pi) / 2
    total = np.zeros(precision.shape if covariances else (0, 0))
    for same, at, lower in _factors(precision, pattern):
        cells = same[:, None], at
        step[cells] = -lapack.dpotrs(lower, gradient[cells].T, lower=True)[0].T
        gain[same] -= np.log(lower.diagonal()).sum()
        if covariances:
            total[at[:, None], at] += len(same) * lapack.dpotri(lower, lower=True)[0]
    gain -= np.vecdot(gradient, step) / 2
    return step, gain, total + np.tril(total, -1).T
