"""What the rules for choosing penalties share."""

from dataclasses import dataclass, field
from math import log, sqrt

import pandas as pd

from chaingraph.gaussian.fitting.data import ChainData
from chaingraph.gaussian.fitting.em import Estimate
from chaingraph.gaussian.solver.problem import Penalty, Solution

_HEAVIEST_LIGHT = 0.5


@dataclass(frozen=True, eq=False)
class Selection:
    """A final fit, and how its penalties were reached.

    ``certified`` has the penalised solutions behind any refit. ``thresholds`` is by layer and kind.
    """

    estimate: Estimate
    penalties: dict[str, Penalty]
    certified: dict[str, Solution]
    paths: dict[str, pd.DataFrame] = field(default_factory=dict)
    thresholds: dict[str, dict[str, float]] = field(default_factory=dict)
    notices: tuple[str, ...] = ()


def open_layers(data: ChainData) -> list[str]:
    return [name for name, plan in data.plans.items() if plan.open_kinds]


def light_penalties(data: ChainData) -> dict[str, Penalty]:
    """Where every rule starts: about sqrt(ln(columns) / n), the size of chance correlations."""
    penalties = {}
    for name, plan in data.plans.items():
        n = data.n_observed(name)
        directed = min(_HEAVIEST_LIGHT, sqrt(log(2 + plan.n_inputs) / n))
        undirected = min(_HEAVIEST_LIGHT, 0.75 * sqrt(log(2 + plan.n_outputs) / n))
        if data.regression:
            directed *= 2  # the slopes of B are multiplied by the precision matrix
        # EM spreads the evidence of n samples over all those that it uses.
        share = n / data.n_used(name)
        penalties[name] = plan.penalty(directed * share, undirected * share)
    return penalties


def path_table(rows: list[dict[str, float]], chosen: int) -> pd.DataFrame:
    table = pd.DataFrame(rows).assign(chosen=lambda table: table.index == chosen)
    return table.sort_values(["n_undirected", "n_directed"], kind="stable", ignore_index=True)


def at_sparse_edge(rule: str, layer: str, kind: str) -> str:
    return (
        f"In layer {layer!r}, the choice by {rule} lies at the sparse edge of its grid: it found "
        f"no {kind} edges. Give alpha_{kind} to see the strongest candidates."
    )


def at_dense_edge(rule: str, layer: str, kind: str, alpha: float) -> str:
    return (
        f"In layer {layer!r}, the choice by {rule} lies at the dense edge of its grid, with "
        f"alpha_{kind}={alpha:.3g}. A smaller one may do better: give it to compare."
    )
