"""A score that is equal across a class is one function h of a set of variables."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from chaingraph.progress import Advance

_MOST_KNOWN = 20_000


def unwatched(amount: float) -> None:
    """The ``advance`` of a caller that follows no progress."""


class SetScore(ABC):
    """The local score of v given parents P is h(P + v) - h(P), and h of the empty set is 0."""

    @property
    @abstractmethod
    def n_variables(self) -> int: ...

    @abstractmethod
    def _compute(self, members: list[int]) -> float:
        """h of one sorted set that is not empty."""

    @cached_property
    def _known(self) -> dict[frozenset[int], float]:
        return {}

    def of_set(self, members: Sequence[int]) -> float:
        """h of one set. It is remembered, since the classes of a ranking share most families."""
        key, known = frozenset(members), self._known
        if (value := known.get(key)) is None:
            if len(known) == _MOST_KNOWN:
                known.clear()
            value = known[key] = self._compute(sorted(key)) if key else 0.0
        return value

    @abstractmethod
    def of_all_sets(self, advance: Advance = unwatched) -> np.ndarray:
        """h of every set, indexed by bit mask.

        ``advance`` is told, many times a second, how many more sets are done. It may raise.
        """

    @abstractmethod
    def work_per_set(self) -> float:
        """About how many steps of a nanosecond or two ``of_all_sets`` takes for each set."""

    @abstractmethod
    def reordered(self, order: Sequence[int]) -> "SetScore":
        """The same score, in which variable i is the present variable ``order[i]``."""

    def local(self, child: int, parents: Sequence[int]) -> float:
        return self.of_set([*parents, child]) - self.of_set(parents)

    def of_dag(self, dag: Sequence[Sequence[int]]) -> float:
        """The score of the DAG in which variable v has the parents ``dag[v]``."""
        return sum(self.local(child, parents) for child, parents in enumerate(dag))
