"""Between Graphs and the searches, which hold a DAG as the parents of each position."""

from collections.abc import Hashable, Sequence
from itertools import combinations
from typing import TYPE_CHECKING

from chaingraph.graph import pdag
from chaingraph.graph.core import Graph

if TYPE_CHECKING:
    import numpy as np

Dag = tuple[tuple[int, ...], ...]
"""The sorted parents of each variable."""


def from_parents(names: Sequence[str], dag: Sequence[Sequence[int]]) -> Graph:
    return Graph(names)._with((a, b) for b, parents in enumerate(dag) for a in parents)


def to_parents(graph: Graph) -> Dag:
    """One DAG with the graph's arrows and unshielded colliders; InputError if there is none."""
    return _as_dag(graph._member, len(graph.nodes))


def class_key(dag: Sequence[Sequence[int]]) -> Hashable:
    """The skeleton and unshielded colliders, which equivalent DAGs share (Verma and Pearl 1991)."""
    skeleton = frozenset(
        (a, b) if a < b else (b, a) for b, parents in enumerate(dag) for a in parents
    )
    colliders = frozenset(
        (pair, child)
        for child, parents in enumerate(dag)
        for pair in combinations(sorted(parents), 2)
        if pair not in skeleton
    )
    return skeleton, colliders


def allowed_member(
    essential: Graph, required: "np.ndarray", forbidden: "np.ndarray", max_parents: int
) -> Dag | None:
    """A DAG of the class that obeys the knowledge, if there is one.

    ``required[i, j]`` and ``forbidden[i, j]`` speak of ``i -> j``.
    """
    graph = essential._pdag.copy()
    for tail, head in _known_arrows(graph, required, forbidden):
        graph.orient(tail, head)
    member = pdag.extension(graph)
    if member is None:
        return None
    arrows = pdag.arrows_of(member)
    dag = _as_dag(member, len(essential.nodes))
    # Reversing a covered edge swaps two parent counts, so the largest is the same across a class.
    obeys = (
        max(map(len, dag), default=0) <= max_parents
        and not any(forbidden[arrow] for arrow in arrows)
        and sum(required[arrow] for arrow in arrows) == required.sum()
    )
    return dag if obeys and class_key(dag) == class_key(to_parents(essential)) else None


def oriented(essential: Graph, required: "np.ndarray", forbidden: "np.ndarray") -> Graph:
    """Add the arrows that all allowed DAGs share to an essential graph that has such a DAG."""
    graph = essential._pdag.copy()
    if not pdag.orient_and_close(graph, _known_arrows(graph, required, forbidden)):
        return essential
    return essential._with(graph.arrows(), graph.lines())


def _known_arrows(
    graph: pdag.Pdag, required: "np.ndarray", forbidden: "np.ndarray"
) -> list[pdag.Pair]:
    arrows = []
    for a, b in graph.lines():
        if required[a, b] or forbidden[b, a]:
            arrows.append((a, b))
        elif required[b, a] or forbidden[a, b]:
            arrows.append((b, a))
    return arrows


def _as_dag(parents: pdag.Parents, n_nodes: int) -> Dag:
    return tuple(tuple(sorted(parents.get(node, ()))) for node in range(n_nodes))
