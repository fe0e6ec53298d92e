"""Candidate parent sets, and the knowledge that limits them, as bit masks."""

from dataclasses import dataclass
from math import comb

import numpy as np

from chaingraph.equivalence.problem import Constraints


@dataclass(frozen=True, eq=False)
class Allowed:
    """For each variable, the parents that it must have and those that it must not have."""

    required: np.ndarray
    forbidden: np.ndarray
    max_parents: int

    @classmethod
    def by(cls, constraints: Constraints) -> "Allowed":
        bits = 1 << np.arange(len(constraints.required))
        return cls(
            bits @ constraints.required, bits @ constraints.forbidden, constraints.max_parents
        )

    def n_families(self) -> int:
        n, total = len(self.required), 0
        for needed, barred in zip(self.required.tolist(), self.forbidden.tolist(), strict=True):
            free = n - (needed | barred).bit_count()
            room = self.max_parents - needed.bit_count()
            total += sum(comb(free, size) for size in range(room + 1))
        return total


@dataclass(frozen=True, eq=False)
class Families:
    """Allowed families with their local scores.

    Any DAG that uses a family lies at least that family's ``deficit`` below the best DAG. Every
    allowed family that a DAG less than ``slack`` below the best can use is here.
    """

    children: np.ndarray
    parents: np.ndarray
    scores: np.ndarray
    deficits: np.ndarray
    slack: float
