"""Stability selection (Meinshausen and Buhlmann 2010) for the edges of a chain graph.

An edge's strength is the largest share of half-samples that select it at any penalty on the path.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from chaingraph.errors import InputError, Notices
from chaingraph.gaussian.chain import GaussianChainGraph
from chaingraph.gaussian.fitting import subsamples
from chaingraph.gaussian.fitting.data import KINDS, ChainData
from chaingraph.gaussian.fitting.layer import edge_keys
from chaingraph.gaussian.fitting.pool import cores, over_resamples
from chaingraph.gaussian.fitting.prepare import prepare
from chaingraph.gaussian.selection.common import light_penalties
from chaingraph.gaussian.solver.problem import Penalty

# Times the light penalty, the size of chance correlations, which halving raises by sqrt(2).
_PATH = (4.0, 2.8, 2.0, 1.4)
_OF_A_SINGLE_FIT = ("select", "folds", "n_jobs", "random_state")


def select_stable_edges(
    layers: Any,
    covariates: Any,
    model: GaussianChainGraph | None,
    n_resamples: int,
    n_jobs: int | None,
    random_state: int,
    notices: Notices,
) -> tuple[tuple[str, ...], dict[str, object], pd.DataFrame]:
    """The nodes, the settings and the table of edges."""
    model = GaussianChainGraph() if model is None else model
    if not isinstance(model, GaussianChainGraph):
        raise InputError(f"model must be a GaussianChainGraph, not a {type(model).__name__}.")
    prepared = prepare(layers, covariates, model.get_params(), notices)
    data, rng = prepared.data, np.random.default_rng(random_state)
    subsamples.check_enough(data, list(data.plans), "Stability selection")
    halves = [subsamples.subsample(data, 0.5, rng) for _ in range(n_resamples)]
    with cores(model.n_jobs if n_jobs is None else n_jobs, large=False):
        found = over_resamples(_fit_half, data, halves, "Fitting halves of the samples")
    tables = [
        _tally(data, name, kind, [[point[kind] for point in half[name]] for half in found])
        for name in data.plans
        for kind in KINDS
    ]
    edges = pd.concat(tables).sort_values("strength", ascending=False, kind="stable")
    nodes = tuple(f"{layer}:{name}" for layer, own in prepared.columns.items() for name in own)
    settings = {k: v for k, v in model.get_params().items() if k not in _OF_A_SINGLE_FIT}
    return nodes, settings | {"random_state": random_state}, edges.reset_index(drop=True)


def _path(data: ChainData, name: str, light: Penalty) -> list[Penalty]:
    """A penalty that is given stays as it is."""
    kinds = data.plans[name].open_kinds
    return [
        replace(light, **{kind: getattr(light, kind) * factor for kind in kinds})
        for factor in (_PATH if kinds else [1.0])
    ]


def _fit_half(data: ChainData, rows: np.ndarray) -> dict[str, list[dict[str, np.ndarray]]]:
    paths = {name: _path(data, name, light) for name, light in light_penalties(data).items()}
    part = data.take(rows)
    under = subsamples.anchor(part, {name: path[-1] for name, path in paths.items()}, None)
    return {
        name: [{kind: edge_keys(fit.solution, kind) for kind in KINDS} for fit in fits]
        for name, fits in subsamples.along_paths(part, under, paths).items()
    }


def _tally(data: ChainData, name: str, kind: str, found: list[list[np.ndarray]]) -> pd.DataFrame:
    """``found`` holds the keys of the edges, by half-sample and by penalty."""
    counts = [pd.Series(np.concatenate(point)).value_counts() for point in zip(*found, strict=True)]
    strength = pd.concat(counts, axis=1).max(axis=1).sort_index() / len(found)
    sources = data.plans[name].parents if kind == "directed" else (name,)
    names = [(layer, column) for layer in sources for column in data.layers[layer].columns]
    rows, columns = np.divmod(strength.index.to_numpy(np.int64), max(len(names), 1))
    tails, heads = (columns, rows) if kind == "directed" else (rows, columns)
    edges = {
        "source_layer": [names[j][0] for j in tails],
        "source": [names[j][1] for j in tails],
        "target_layer": name,
        "target": [data.layers[name].columns[j] for j in heads],
        "kind": kind,
    }
    # Their Theorem 1, which holds above one half.
    selected = np.mean([len(np.unique(np.concatenate(half))) for half in found])
    margin = (2 * strength - 1).where(strength > 0.5) * data.plans[name].possible(kind)
    return pd.DataFrame(edges, dtype=str).assign(
        strength=strength.to_numpy(float), false_edges=(selected**2 / margin).to_numpy(float)
    )
