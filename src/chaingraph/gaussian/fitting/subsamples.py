"""Refit the layers on some of the samples along a path of penalties: folds, StARS, stability."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from chaingraph.errors import InputError, counted
from chaingraph.gaussian.fitting.data import FEW_SAMPLES, KINDS, ChainData
from chaingraph.gaussian.fitting.em import ROUGH_TOL, Estimate, Expectation, rough_estimate
from chaingraph.gaussian.fitting.layer import LayerFit, edge_keys
from chaingraph.gaussian.fitting.pool import over_layers
from chaingraph.gaussian.solver.problem import Penalty, Solution


@dataclass(frozen=True, eq=False)
class Selected:
    edges: dict[str, list[dict[str, np.ndarray]]]  # ``edge_keys`` by layer, penalty and kind
    converged: bool


def shuffled(data: ChainData, rng: np.random.Generator) -> np.ndarray:
    """The samples in use, at random but grouped by the layers they have.

    So any evenly spaced choice from them gets its share of each layer.
    """
    rows = rng.permutation(np.flatnonzero(np.any(list(data.serves.values()), axis=0)))
    return rows[np.lexsort([layer.present[rows] for layer in data.layers.values()])]


def subsample(data: ChainData, share: float, rng: np.random.Generator) -> np.ndarray:
    """The sorted rows of a share of the samples, drawn without replacement."""
    rows = shuffled(data, rng)
    return np.sort(rows[np.arange(rng.random() / share, len(rows), 1 / share).astype(int)])


def check_enough(data: ChainData, names: Sequence[str], purpose: str, least: int = 0) -> None:
    least = max(least, FEW_SAMPLES)
    for name in names:
        if (count := int(data.with_parents(name).sum())) < least:
            raise InputError(
                f"{purpose} needs at least {least} samples that have layer {name!r} and its "
                f"parents, but there are {count}."
            )


def along_paths(
    part: ChainData,
    under: Estimate,
    paths: Mapping[str, Sequence[Penalty]],
    starts: Mapping[str, Solution] | None = None,
) -> dict[str, list[LayerFit]]:
    """Fit each layer at each penalty of its path, from the fit before, with one E-step for all.

    ``under`` is the subsample's own ``rough_estimate``: that of all samples would leak the others.
    """
    expected = Expectation(part, under.network)

    def walk(name: str) -> list[LayerFit]:
        problem, fits = expected.problem(name), []
        solution = (starts or {}).get(name)
        for penalty in paths[name]:
            solution = problem.solve(penalty, solution, ROUGH_TOL)
            fits.append(problem.fit(solution))
        return fits

    return over_layers(walk, list(paths))


def edges_along(
    data: ChainData,
    rows: np.ndarray,
    penalties: Mapping[str, Penalty],
    paths: Mapping[str, Sequence[Penalty]],
) -> Selected:
    """What one subsample selects along each layer's path. EM runs at ``penalties``."""
    part = data.take(rows)
    fits = along_paths(part, rough_estimate(part, penalties), paths)
    edges = {
        name: [{kind: edge_keys(fit.solution, kind) for kind in KINDS} for fit in path]
        for name, path in fits.items()
    }
    return Selected(edges, all(fit.solution.converged for path in fits.values() for fit in path))


def shortfalls(found: Sequence[Selected]) -> Iterator[str]:
    if short := sum(not one.converged for one in found):
        yield (
            f"In {short:,} of {counted(len(found), 'subsample')} a fit did not converge, so some "
            "of the edges counted may be wrong. Raise max_iter, or give larger penalties."
        )
