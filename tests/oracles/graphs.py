"""DAGs, equivalence classes and d-separation by brute force, for up to five nodes.

A DAG is a tuple that holds the sorted parents of each of the nodes 0, 1, ...
"""

from functools import cache
from itertools import combinations, permutations


def subsets(items):
    items = list(items)
    return [chosen for size in range(len(items) + 1) for chosen in combinations(items, size)]


@cache
def all_dags(n):
    """Every subgraph of every complete order."""
    dags = set()
    for order in permutations(range(n)):
        partial = [()]
        for node in range(n):
            choices = subsets(sorted(order[: order.index(node)]))
            partial = [(*dag, parents) for dag in partial for parents in choices]
        dags.update(partial)
    return sorted(dags)


def arrows(dag):
    return {(parent, child) for child, parents in enumerate(dag) for parent in parents}


def pattern(dag):
    """The skeleton and the unshielded colliders."""
    skeleton = frozenset(map(frozenset, arrows(dag)))
    colliders = frozenset(
        (a, child, b)
        for child, parents in enumerate(dag)
        for a, b in combinations(sorted(parents), 2)
        if frozenset((a, b)) not in skeleton
    )
    return skeleton, colliders


@cache
def all_classes(n):
    """Each equivalence class, as the list of its DAGs."""
    classes = {}
    for dag in all_dags(n):
        classes.setdefault(pattern(dag), []).append(dag)
    return list(classes.values())


def shared_edges(dags):
    """The arrows that all these DAGs have, and their other edges as sorted pairs."""
    directed = set.intersection(*map(arrows, dags))
    return directed, {tuple(sorted(edge)) for edge in arrows(dags[0]) - directed}


def d_separated(dag, a, b, given):
    """Separation in the moral graph of the ancestors (Lauritzen and others 1990)."""
    ancestors = {a, b, *given}
    while more := {parent for node in ancestors for parent in dag[node]} - ancestors:
        ancestors |= more
    families = [{node, *dag[node]}.difference(given) for node in ancestors]
    reached = {a}
    while more := {v for family in families if family & reached for v in family} - reached:
        reached |= more
    return b not in reached


@cache
def statements(n):
    """Every (a, b, given) with a < b."""
    return [
        (a, b, given)
        for a, b in combinations(range(n), 2)
        for given in subsets(v for v in range(n) if v not in (a, b))
    ]


@cache
def independences(dag):
    """A bit for each of ``statements`` that holds. A submodel has all its supermodel's bits."""
    return sum(
        1 << place
        for place, (a, b, given) in enumerate(statements(len(dag)))
        if a not in dag[b] and b not in dag[a] and d_separated(dag, a, b, given)
    )


def is_submodel(small, large):
    return not independences(large) & ~independences(small)
