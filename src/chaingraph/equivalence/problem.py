"""What every search method is given, and what it hands back."""

from dataclasses import dataclass

import numpy as np

from chaingraph.graph.dags import Dag
from chaingraph.scores.base import SetScore


@dataclass(frozen=True, eq=False)
class Constraints:
    """Knowledge by position: ``required[i, j]`` and ``forbidden[i, j]`` speak of ``i -> j``.

    Some DAG satisfies them. Tiers, the diagonal and the reverse of each required edge are in
    ``forbidden``; ``max_parents`` is at most one less than the number of variables.
    """

    required: np.ndarray
    forbidden: np.ndarray
    max_parents: int

    @classmethod
    def none(cls, n_variables: int) -> "Constraints":
        diagonal = np.eye(n_variables, dtype=bool)
        return cls(np.zeros_like(diagonal), diagonal, n_variables - 1)

    @property
    def restricts_edges(self) -> bool:
        return bool(self.forbidden.sum() > len(self.forbidden))


@dataclass(frozen=True, eq=False)
class Problem:
    names: tuple[str, ...]
    score: SetScore
    constraints: Constraints


@dataclass(frozen=True)
class Found:
    """One allowed DAG of each class found, best first, and why the search ended early if it did."""

    dags: tuple[Dag, ...]
    stopped: str | None = None  # "time limit" or "interrupted"
