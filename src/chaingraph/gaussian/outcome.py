"""From a selection to what a fitted chain graph keeps, in the user's columns."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from chaingraph.errors import Notices, Option
from chaingraph.gaussian.fitting.prepare import Prepared
from chaingraph.gaussian.inference.findings import Findings
from chaingraph.gaussian.model.network import Component, Given, Network
from chaingraph.gaussian.model.summary import BEHIND_REFIT, RETURNED, LayerSummary
from chaingraph.gaussian.model.variables import twins
from chaingraph.gaussian.selection.common import Selection
from chaingraph.gaussian.selection.predictor import Predictor, Steps
from chaingraph.gaussian.solver.ascent import shortfall


def with_copies(prepared: Prepared, network: Network) -> Network:
    """The network with the copies of identical markers back in their places, without edges."""
    layers: list[Given | Component] = []
    for layer in network.layers:
        columns = prepared.columns[layer.name]
        if isinstance(layer, Given):
            at = twins(columns, layer.columns, prepared.aliases.get(layer.name, {}))
            layers.append(Given(layer.name, columns, layer.means[at], layer.scales[at]))
        else:
            parents = ((prepared.columns[p], network[p].columns) for p in layer.parents)
            fitted = [pd.Index(given, object).isin(kept) for given, kept in parents]
            used, old = np.concatenate([[], *fitted]), layer.weights
            entries = old.data, np.flatnonzero(used)[old.indices], old.indptr
            weights = sparse.csr_array(entries, (len(columns), len(used)))
            layers.append(replace(layer, weights=weights))
    return Network(tuple(layers))


def summary(
    prepared: Prepared, findings: Findings, predictor: Predictor | None, name: str
) -> LayerSummary:
    data, plan, selection = prepared.data, prepared.data.plans.get(name), findings.selection
    users = [name] if plan else [child for child, p in data.plans.items() if name in p.parents]
    record = LayerSummary(
        name,
        modelled=plan is not None,
        parents=plan.parents if plan else (),
        n_variables=len(prepared.columns[name]),
        n_samples=prepared.n_samples[name],
        n_used=int(np.any([data.serves[user] for user in users], axis=0).sum()),
        n_gaps=prepared.n_gaps[name],
        transform="rank-normal" if name in prepared.transforms else None,
    )
    if plan is None:
        return record
    solution, penalty = selection.estimate.solutions[name], selection.penalties[name]
    thresholds = selection.thresholds.get(name, {})
    penalised = selection.penalised.get(name, solution)
    steps = predictor.steps.get(name, Steps()) if predictor else Steps()
    return replace(
        record,
        predictor_blend=steps.blend,
        predictor_boost=steps.boost,
        selection=data.options.select if plan.open_kinds else "given",
        alpha_directed=penalty.directed if plan.parents else None,
        alpha_undirected=penalty.undirected,
        threshold_directed=thresholds.get("directed"),
        threshold_undirected=thresholds.get("undirected"),
        n_directed=solution.count("directed"),
        n_undirected=solution.count("undirected"),
        kkt=penalised.kkt,
        converged=penalised.converged,
        n_iter=solution.n_iter,
        certifies=RETURNED if penalised is solution else BEHIND_REFIT,
        refit_kkt=None if penalised is solution else solution.kkt,
        n_factors=data.n_factors.get(name, 0),
        variance_share=float(np.median(findings.shares[name])) if name in findings.shares else None,
        checks={check: str(text) for check, text in findings.checks[name].items()},
    )


def report(selection: Selection, tol: float, notices: Notices) -> None:
    """Warn of choices at the edge of a grid, and of anything that stopped short."""
    for text in selection.notices:
        notices.add(text)
    for name, final in selection.estimate.solutions.items():
        for solution in selection.penalised.get(name, final), final:
            if not solution.converged:
                notices.add(f"In layer {name!r}: ", shortfall(solution, tol))
    if (em := selection.estimate.em) and not em.converged:
        notices.add(
            f"EM stopped after {em.n_steps} steps while its objective still rose, by "
            f"{em.objective[-1] - em.objective[-2]:.2g} in the last. Much is missing: compare "
            "with ", Option("missing", "drop"), ", or with larger penalties.",
        )  # fmt: skip
