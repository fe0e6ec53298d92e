"""Separation in chain graphs, as reachability along routes, which may visit a node again.

Routes need no moral graph, so a query takes linear time however many parents a layer has.
On a DAG or an essential graph both Markov properties are d-separation.
"""

from collections.abc import Callable, Iterable, Iterator, Set
from enum import Enum, auto

from chaingraph.graph.pdag import Pdag


class Entry(Enum):
    """How a route came to a node."""

    TAIL = auto()
    HEAD = auto()
    LINE = auto()
    OPENED = auto()  # by an arrowhead and then lines, through a given node


Moves = Iterator[tuple[set[int], Entry]]


def lwf_moves(graph: Pdag, node: int, entry: Entry, is_given: bool) -> Moves:
    """A run of lines must hold a given node just if arrowheads close both ends (Studený 1998)."""
    if entry is Entry.OPENED or (is_given and entry is Entry.HEAD):
        yield graph.neighbours[node], Entry.OPENED
        yield graph.parents[node], Entry.TAIL
    elif not is_given:
        yield graph.neighbours[node], entry
        yield graph.children[node], Entry.HEAD
        if entry is Entry.TAIL:
            yield graph.parents[node], Entry.TAIL


def amp_moves(graph: Pdag, node: int, entry: Entry, is_given: bool) -> Moves:
    """A node must be given just if an arrowhead meets an arrowhead or a line there.

    Levitz, Perlman and Madigan (2001).
    """
    if not is_given:
        yield graph.children[node], Entry.HEAD
    if is_given == (entry is Entry.HEAD):
        yield graph.neighbours[node], Entry.LINE
    if is_given == (entry is not Entry.TAIL):
        yield graph.parents[node], Entry.TAIL


MARKOV_PROPERTIES: dict[str, Callable[[Pdag, int, Entry, bool], Moves]] = {
    "lwf": lwf_moves,
    "amp": amp_moves,
}


def connected(graph: Pdag, starts: Iterable[int], given: Set[int], markov: str = "lwf") -> set[int]:
    """The nodes outside ``given`` that it does not separate from the starts."""
    moves = MARKOV_PROPERTIES[markov]
    seen: dict[Entry, set[int]] = {entry: set() for entry in Entry}
    stack = [(node, Entry.TAIL) for node in starts]
    while stack:
        node, entry = stack.pop()
        for others, onward in moves(graph, node, entry, node in given):
            new = others - seen[onward]
            seen[onward] |= new
            stack.extend((other, onward) for other in new)
    return (seen[Entry.TAIL] | seen[Entry.HEAD] | seen[Entry.LINE]) - given


def lost_independence(small: Pdag, large: Pdag, order: Iterable[int]) -> tuple[int, int] | None:
    """A node and a predecessor that its parents in ``large`` do not separate in ``small``.

    Both are DAGs, and ``order`` is topological for ``large``. These independences imply all the
    others of ``large``, so there is no such pair exactly when ``small`` is a submodel.
    """
    before: set[int] = set()
    for node in order:
        if dependent := connected(small, [node], large.parents[node]) & before:
            return node, min(dependent)
        before.add(node)
    return None
