"""What the user knows beforehand, and whether it can all be true."""

from collections import Counter
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

import numpy as np

from chaingraph.equivalence.problem import Constraints
from chaingraph.errors import InputError, check_whole, listing, unknown


@dataclass(frozen=True)
class Knowledge:
    """Edges that must or must not appear, and an order in time.

    Edges are ``(tail, head)`` pairs of column names. ``tiers`` lists groups of columns, earliest
    first: no edge points into an earlier tier, and a column in no tier is free. A class is allowed
    if one of its DAGs is.
    """

    required_edges: Sequence[tuple[str, str]] = ()
    forbidden_edges: Sequence[tuple[str, str]] = ()
    tiers: Sequence[Sequence[str]] = ()

    def __post_init__(self) -> None:
        for option in "required_edges", "forbidden_edges":
            given = _items(option, getattr(self, option))
            edges = [_names(option, _ordered(option, edge)) for edge in given]
            for edge in edges:
                if len(edge) != 2 or edge[0] == edge[1]:
                    raise InputError(f"{option} takes pairs of two different names, not {edge}.")
            object.__setattr__(self, option, tuple(dict.fromkeys(edges)))
        tiers = _items("tiers", _ordered("tiers", self.tiers))
        object.__setattr__(self, "tiers", tuple(_names("tiers", tier) for tier in tiers))


def _items(option: str, group: object) -> Iterable[object]:
    if isinstance(group, str) or not isinstance(group, Iterable):
        example = "[['a', 'b'], ['c']]" if option == "tiers" else "[('a', 'b')]"
        raise InputError(f"{option} must be a list such as {example}, but has {group!r}.")
    return group


def _names(option: str, group: object) -> tuple[str, ...]:
    return tuple(map(str, _items(option, group)))


def _ordered(option: str, group: object) -> object:
    if isinstance(group, Set):
        raise InputError(f"Order matters in {option}, and the set {group!r} has none. Use a list.")
    return group


def constraints_of(
    knowledge: Knowledge | None, names: Sequence[str], max_parents: int | None
) -> Constraints:
    """Turn names into positions, refusing knowledge that no DAG satisfies."""
    if knowledge is None:
        knowledge = Knowledge()
    if not isinstance(knowledge, Knowledge):
        raise InputError(f"knowledge must be a chaingraph.Knowledge, not {knowledge!r}.")
    if max_parents is not None:
        check_whole("max_parents", max_parents, 0)
    position = {name: i for i, name in enumerate(names)}
    for group in (*knowledge.required_edges, *knowledge.forbidden_edges, *knowledge.tiers):
        for name in group:
            if name not in position:
                raise unknown("searched column", name, names)
    limit = len(names) - 1 if max_parents is None else min(int(max_parents), len(names) - 1)
    _refuse_contradictions(knowledge, limit)

    free = Constraints.none(len(names))
    required, forbidden = free.required, free.forbidden
    for tail, head in knowledge.required_edges:
        required[position[tail], position[head]] = forbidden[position[head], position[tail]] = True
    for tail, head in knowledge.forbidden_edges:
        forbidden[position[tail], position[head]] = True
    earlier: list[int] = []
    for tier in knowledge.tiers:
        members = [position[name] for name in tier]
        forbidden[np.ix_(members, earlier)] = True
        earlier += members
    return Constraints(required, forbidden, limit)


def _refuse_contradictions(knowledge: Knowledge, max_parents: int) -> None:
    def contradiction(text: str) -> InputError:
        return InputError(f"The knowledge contradicts itself: {text}.")

    tier_of: dict[str, int] = {}
    for number, tier in enumerate(knowledge.tiers, 1):
        for name in tier:
            if tier_of.setdefault(name, number) != number:
                raise contradiction(f"{name!r} is in tiers {tier_of[name]} and {number}")

    forbidden = set(knowledge.forbidden_edges)
    order: TopologicalSorter[str] = TopologicalSorter()
    for tail, head in knowledge.required_edges:
        order.add(head, tail)
        if (tail, head) in forbidden:
            raise contradiction(f"{tail} -> {head} is both required and forbidden")
        if tail in tier_of and head in tier_of and tier_of[tail] > tier_of[head]:
            raise contradiction(
                f"{tail} -> {head} is required, but points from tier {tier_of[tail]} "
                f"back to tier {tier_of[head]}"
            )
    try:
        order.prepare()
    except CycleError as error:
        cycle = " -> ".join(error.args[1])
        raise contradiction(f"the required edges form the cycle {cycle}") from None

    for child, count in Counter(head for _, head in knowledge.required_edges).items():
        if count > max_parents:
            parents = listing(tail for tail, head in knowledge.required_edges if head == child)
            raise contradiction(
                f"{child!r} has the required parents {parents}, but max_parents is {max_parents}"
            )
