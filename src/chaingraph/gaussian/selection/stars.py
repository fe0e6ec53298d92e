"""StARS (Liu, Roeder and Wasserman 2010): the lightest penalty whose edges subsamples agree on.

An edge found in a share f of the subsamples has the instability 2f(1 - f). Both penalties fall
along one path, and each stops before the mean instability of its own kind first passes 0.05.
"""

from dataclasses import dataclass, replace

import numpy as np

from chaingraph.gaussian.fitting import subsamples
from chaingraph.gaussian.fitting.data import KINDS, ChainData
from chaingraph.gaussian.fitting.em import estimate
from chaingraph.gaussian.fitting.layer import edge_keys
from chaingraph.gaussian.fitting.pool import over_resamples
from chaingraph.gaussian.selection import common
from chaingraph.gaussian.solver.problem import Penalty

_SUBSAMPLES = 20
_INSTABILITY = 0.05
_RATIO = 0.8


@dataclass(frozen=True, eq=False)
class _Job:
    rows: np.ndarray
    penalties: dict[str, Penalty]
    paths: dict[str, list[Penalty]]


def select_by_stars(data: ChainData, rng: np.random.Generator) -> common.Selection:
    names, penalties = common.open_layers(data), common.light_penalties(data)
    subsamples.check_enough(data, names, "select='stars'")
    n = min(data.n_observed(name) for name in names)
    share = min(0.8, 10 / n**0.5)
    paths = {name: _path(data, name, penalties[name]) for name in names}
    jobs = [
        _Job(subsamples.subsample(data, share, rng), dict(penalties), paths)
        for _ in range(_SUBSAMPLES)
    ]
    found = over_resamples(_edges_along, data, jobs, "Fitting subsamples")
    tables, stops = {}, {}
    for name, path in paths.items():
        rows = [_row(data, name, p, [f[name][k] for f in found]) for k, p in enumerate(path)]
        stops[name] = {kind: _stop(rows, kind) for kind in data.plans[name].open_kinds}
        alphas = {kind: getattr(path[max(stop, 0)], kind) for kind, stop in stops[name].items()}
        penalties[name] = replace(penalties[name], **alphas)
        chosen = {
            f"{column}_{kind}": rows[max(stop, 0)][f"{column}_{kind}"]
            for kind, stop in stops[name].items()
            for column in ("alpha", "n", "instability")
        }
        rows.append(rows[0] | chosen)
        for row in rows:
            row["criterion"] = max(row[f"instability_{kind}"] for kind in stops[name])
        table = common.path_table(rows[::-1], 0)
        tables[name] = table.drop_duplicates([f"alpha_{kind}" for kind in KINDS], ignore_index=True)
    final = estimate(data, penalties, tol=data.tol)
    notices = []
    for name in names:
        for kind, stop in stops[name].items():
            if not len(edge_keys(final.solutions[name], kind)):
                notices.append(common.at_sparse_edge("StARS", name, kind))
            elif stop == len(paths[name]) - 1:
                notices.append(
                    common.at_dense_edge("StARS", name, kind, getattr(penalties[name], kind))
                )
    return common.Selection(final, penalties, final.solutions, tables, notices=tuple(notices))


def _path(data: ChainData, name: str, light: Penalty) -> list[Penalty]:
    """From penalties that leave no edge, down to a little under the light ones."""
    plan = data.plans[name]
    lightest = min(getattr(light, kind) for kind in plan.open_kinds)
    top = int(np.ceil(np.log(lightest / (1 + data.regression)) / np.log(_RATIO)))
    factors = _RATIO ** np.arange(-top, 2.0)
    return [
        replace(light, **{k: getattr(light, k) * float(f) for k in plan.open_kinds})
        for f in factors
    ]


def _edges_along(data: ChainData, job: _Job) -> dict[str, list[dict[str, np.ndarray]]]:
    part = data.take(job.rows)
    fits = subsamples.along_paths(part, subsamples.anchor(part, job.penalties, None), job.paths)
    return {
        name: [{kind: edge_keys(fit.solution, kind) for kind in KINDS} for fit in path]
        for name, path in fits.items()
    }


def _row(
    data: ChainData, name: str, penalty: Penalty, edges: list[dict[str, np.ndarray]]
) -> dict[str, float]:
    row = {}
    for kind in KINDS:
        keys = np.concatenate([found[kind] for found in edges])
        shares = np.unique(keys, return_counts=True)[1] / len(edges)
        row[f"alpha_{kind}"] = getattr(penalty, kind)
        row[f"n_{kind}"] = round(len(keys) / len(edges))
        row[f"instability_{kind}"] = (
            2 * shares @ (1 - shares) / max(1, data.plans[name].possible(kind))
        )
    return row


def _stop(rows: list[dict[str, float]], kind: str) -> int:
    worst = np.maximum.accumulate([row[f"instability_{kind}"] for row in rows])
    return int((worst <= _INSTABILITY).sum()) - 1
