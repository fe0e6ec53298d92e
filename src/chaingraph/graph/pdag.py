"""Partially directed graphs on the nodes 0, 1, ...: the form that the algorithms work on."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping

Pair = tuple[int, int]
Parents = Mapping[int, set[int]]
"""A DAG as the parents of each node. Its keys are in topological order."""


class Pdag:
    """Arrows and undirected lines. A node with no edge takes no room, and is in no result."""

    def __init__(self, arrows: Iterable[Pair] = (), lines: Iterable[Pair] = ()) -> None:
        self.parents: defaultdict[int, set[int]] = defaultdict(set)
        self.children: defaultdict[int, set[int]] = defaultdict(set)
        self.neighbours: defaultdict[int, set[int]] = defaultdict(set)
        for tail, head in arrows:
            self.orient(tail, head)
        for a, b in lines:
            self.join(a, b)

    def copy(self) -> "Pdag":
        return Pdag(self.arrows(), self.lines())

    def nodes(self) -> list[int]:
        sides = (self.parents, self.children, self.neighbours)
        return sorted({node for side in sides for node, others in side.items() if others})

    def arrows(self) -> list[Pair]:
        return arrows_of(self.parents)

    def lines(self) -> list[Pair]:
        return [(a, b) for a, others in self.neighbours.items() for b in others if a < b]

    def adjacent(self, a: int, b: int) -> bool:
        return b in self.neighbours[a] or b in self.parents[a] or b in self.children[a]

    def orient(self, tail: int, head: int) -> None:
        """Add an arrow, in place of the line if there is one."""
        self.neighbours[tail].discard(head)
        self.neighbours[head].discard(tail)
        self.children[tail].add(head)
        self.parents[head].add(tail)

    def join(self, tail: int, head: int) -> None:
        """Add a line, in place of the arrow from tail to head if there is one."""
        self.children[tail].discard(head)
        self.parents[head].discard(tail)
        self.neighbours[tail].add(head)
        self.neighbours[head].add(tail)


def arrows_of(dag: Parents) -> list[Pair]:
    return [(tail, head) for head, tails in dag.items() for tail in tails]


def reach(starts: Iterable[int], step: Mapping[int, set[int]]) -> set[int]:
    """The starts, and all that repeated steps lead to."""
    found = set(starts)
    stack = list(found)
    while stack:
        new = step[stack.pop()] - found
        found |= new
        stack.extend(new)
    return found


def line_components(graph: Pdag) -> Iterator[set[int]]:
    """The sets of nodes that lines connect."""
    seen: set[int] = set()
    for node in graph.nodes():
        if node not in seen:
            component = reach([node], graph.neighbours)
            seen |= component
            yield component


def extension(graph: Pdag) -> Parents | None:
    """Direct every line with no cycle and no new unshielded collider, if that can be done.

    Dor and Tarsi (1992): take away sinks, one at a time.
    """
    rest = graph.copy()
    queue = deque(reversed(rest.nodes()))
    waiting, n_nodes = set(queue), len(queue)
    sinks: dict[int, set[int]] = {}
    while queue:
        node = queue.popleft()
        waiting.remove(node)
        if rest.children[node]:
            continue
        lines = rest.neighbours[node]
        around = rest.parents[node] | lines
        if all(a == b or rest.adjacent(a, b) for a in lines for b in around):
            sinks[node] = around
            for other in around:
                rest.children[other].discard(node)
                rest.neighbours[other].discard(node)
            queue.extend(sorted(around - waiting))
            waiting |= around
    return dict(reversed(sinks.items())) if len(sinks) == n_nodes else None


def essential(dag: Parents) -> Pdag:
    """Keep the arrows that every equivalent DAG shares (Chickering 1995)."""
    rank = {node: place for place, node in enumerate(dag)}
    graph = Pdag()
    for node, parents in dag.items():
        if not parents:
            continue
        last = max(parents, key=rank.__getitem__)
        compelled = graph.parents[last]
        if not (compelled <= parents and parents - {last} <= dag[last]):
            compelled = parents
        for parent in parents:
            if parent in compelled:
                graph.orient(parent, node)
            else:
                graph.join(parent, node)
    return graph


def is_forced(graph: Pdag, a: int, b: int) -> bool:
    """Whether one of Meek's (1995) four rules turns the line a -- b into a -> b."""
    if any(not graph.adjacent(c, b) for c in graph.parents[a]):
        return True
    if not graph.children[a].isdisjoint(graph.parents[b]):
        return True
    between = graph.neighbours[a] & graph.parents[b]
    if any(c < d and not graph.adjacent(c, d) for c in between for d in between):
        return True
    return any(
        not graph.adjacent(c, b) for d in between for c in graph.parents[d] & graph.neighbours[a]
    )


def orient_and_close(graph: Pdag, arrows: Iterable[Pair]) -> list[Pair]:
    """Direct these lines, then all that Meek's rules force. Return every arrow that was made."""
    made = list(arrows)
    for tail, head in made:
        graph.orient(tail, head)
    for _, head in made:  # grows as it is read
        # Every rule that uses this arrow directs a line at one of these nodes.
        for node in (head, *graph.children[head]):
            for other in list(graph.neighbours[node]):
                for a, b in ((node, other), (other, node)):
                    if is_forced(graph, a, b):
                        graph.orient(a, b)
                        made.append((a, b))
                        break
    return made


def extensions(graph: Pdag) -> Iterator[list[Pair]]:
    """The arrows of each DAG that a graph closed under Meek's rules stands for.

    The rules are complete, so either direction of any line leads to a DAG.
    """
    graph = graph.copy()
    lines = sorted(graph.lines())
    choices: list[tuple[int, bool, list[Pair]]] = []
    start = 0
    while True:
        for place in range(start, len(lines)):
            a, b = lines[place]
            if b in graph.neighbours[a]:
                choices.append((place, True, orient_and_close(graph, [(a, b)])))
        yield graph.arrows()
        first_way = False
        while not first_way:
            if not choices:
                return
            start, first_way, made = choices.pop()
            for tail, head in made:
                graph.join(tail, head)
        a, b = lines[start]
        choices.append((start, False, orient_and_close(graph, [(b, a)])))
