"""From a user's tables and options to the data of a fit: align, adjust, and plan each layer."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from chaingraph import progress
from chaingraph.errors import Notices, Option, counted
from chaingraph.gaussian.adjustment.columns import regressed, take_rows
from chaingraph.gaussian.fitting.adjust import with_hidden_factors, with_kinship, without_rare
from chaingraph.gaussian.fitting.data import ChainData, Plan, samples_serving
from chaingraph.gaussian.fitting.options import KINDS, ChainOptions, edge_factors, penalties_of
from chaingraph.gaussian.fitting.study import ADJUSTMENTS, Study, align
from chaingraph.gaussian.model.annotation import match_annotations
from chaingraph.gaussian.model.network import Component, Given, Network
from chaingraph.gaussian.model.transform import RankNormal
from chaingraph.gaussian.solver.columns.inputs import Inputs
from chaingraph.tables.prepare.layered.arrays import Layer, column_blocks, gaps_in
from chaingraph.tables.prepare.layered.covariates import Coding


@dataclass(frozen=True, eq=False)
class Prepared:
    """``columns`` still has the copies of identical markers, which ``data`` has not."""

    data: ChainData
    columns: dict[str, tuple[str, ...]]
    aliases: dict[str, dict[str, tuple[str, ...]]]
    transforms: dict[str, RankNormal]
    coding: Coding
    annotations: dict[str, pd.DataFrame]
    n_samples: dict[str, int]
    n_gaps: dict[str, int]


def prepare(
    tables: Mapping[str, object],
    covariates: object,
    options: ChainOptions,
    notices: Notices,
    annotations: object = None,
    kinship: object = None,
) -> Prepared:
    advance = progress.current()  # by shares of the work, which come to one
    study = align(tables, covariates, options, notices)
    advance(0.3)
    for adjust in ADJUSTMENTS:
        study = adjust(study, options, notices)
    read, layers, design = study.read, dict(study.layers), study.covariates
    n_samples = {layer.name: int(layer.present.sum()) for layer in read.layers}
    n_gaps = {layer.name: _count_gaps(layer) for layer in read.layers}
    serves = samples_serving(layers, study.parents)
    baseline: list[Given | Component] = []
    for name in layers.keys() - study.parents:
        child = next((child for child, above in study.parents.items() if name in above), None)
        rows = np.flatnonzero(layers[name].present if child is None else serves[child])
        layers[name], given = _as_given(layers[name], rows, design, n_gaps[name], notices)
        baseline.append(given)
    plans = _plans(study, options, notices)
    advance(0.3)
    for name, plan in plans.items():
        means, intercepts, slopes, scales = regressed(layers[name], serves[name], design)
        layer_model = options.layer_model if plan.parents else "cggm"
        blank = Given(name, layers[name].columns, means, scales)
        component = blank.modelled(plan.parents, plan.n_inputs, layer_model)
        baseline.append(replace(component, intercept=intercepts, covariate_coef=slopes))
    data = ChainData(layers, design, plans, Network(tuple(baseline)), options)
    _report_samples(data, n_gaps, notices)
    matched = match_annotations(annotations, study.columns, notices, read.described)
    data = without_rare(data, next(iter(study.layers.values())), notices)
    data = with_kinship(with_hidden_factors(data, notices), kinship, study.ids, matched, notices)
    described = study.columns, study.aliases, study.transforms, read.coding, matched
    return Prepared(data, *described, n_samples, n_gaps)


def _count_gaps(layer: Layer) -> int:
    blocks = column_blocks(layer.values)
    cells = sum(np.count_nonzero(gaps_in(layer.values[:, block])) for block in blocks)
    return int(cells - (~layer.present).sum() * len(layer.columns))


def _as_given(
    layer: Layer, rows: np.ndarray, design: np.ndarray, n_gaps: int, notices: Notices
) -> tuple[Layer, Given]:
    view = Inputs([take_rows(layer, rows).values], covariates=design[rows])
    if n_gaps:
        notices.add(f"Filled {counted(n_gaps, 'gap')} in layer {layer.name!r} with column means.")
    if n_gaps and layer.values.dtype != np.int8:
        values = np.where(np.isnan(layer.values), view.means, layer.values)
        layer = replace(layer, values=values)
    return layer, Given(layer.name, layer.columns, view.means, view.scales)


def _plans(study: Study, options: ChainOptions, notices: Notices) -> dict[str, Plan]:
    columns, parents = {name: layer.columns for name, layer in study.layers.items()}, study.parents
    factors = edge_factors(options, columns, study.aliases, parents)
    alphas: dict[str, dict[str, float]] = {name: {} for name in columns}
    for kind in KINDS:
        option = Option(f"alpha_{kind}")
        for name, alpha in penalties_of(options, kind, list(columns)).items():
            alphas[name][kind] = alpha
            used = parents.get(name) or (kind == "undirected" and name in parents)
            if not used and isinstance(getattr(options, option.name), Mapping):
                given = "is taken as given (see ", Option("first_layer"), ")."
                cause = ("has no parents.",) if name in parents else given
                notices.add(option, f" is not used for layer {name!r}, which ", *cause)
    inputs = {name: sum(len(columns[parent]) for parent in parents[name]) for name in parents}
    return {
        name: Plan(above, inputs[name], len(columns[name]), alphas[name], factors.get(name, {}))
        for name, above in parents.items()
    }


def _report_samples(data: ChainData, n_gaps: dict[str, int], notices: Notices) -> None:
    for name in data.plans:
        parts = []
        if lacking := data.n_used(name) - data.n_observed(name):
            parts.append(f"the {counted(lacking, 'sample')} without it but with a later layer")
        if n_gaps[name] and name in data.uncertain:
            parts.append(counted(n_gaps[name], "gap"))
        if parts:
            notices.add(f"In layer {name!r}, EM stands in for {' and for '.join(parts)}.")
        if unused := int(data.layers[name].present.sum()) - data.n_observed(name):
            notices.add(
                f"Layer {name!r} is fitted without {counted(unused, 'sample')}, for lack of "
                f"{next(iter(data.layers))!r}, which is taken as given."
            )
