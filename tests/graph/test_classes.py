import random
from itertools import combinations, islice, pairwise, permutations, product
from math import factorial

import numpy as np
import pytest

from chaingraph import InputError
from chaingraph.graph import Graph, all_classes
from chaingraph.graph.dags import allowed_member, class_key, from_parents, oriented, to_parents
from tests.oracles import graphs as oracle


def names(n):
    return [str(v) for v in range(n)]


def common_graph(dags):
    directed, undirected = (
        [(str(a), str(b)) for a, b in edges] for edges in oracle.shared_edges(dags)
    )
    return Graph(names(len(dags[0])), directed, undirected)


@pytest.mark.parametrize(
    ("n", "n_dags", "n_classes"), [(3, 25, 11), (4, 543, 185), (5, 29281, 8782)]
)
def test_all_classes_and_their_sizes(n, n_dags, n_classes):
    sizes = {graph: graph.count_dags() for graph in all_classes(names(n))}
    assert (sum(sizes.values()), len(sizes)) == (n_dags, n_classes)
    assert sizes == {common_graph(dags): len(dags) for dags in oracle.all_classes(n)}


def test_all_classes_states_its_limit():
    with pytest.raises(InputError, match="at most 5"):
        all_classes(names(6))


def test_each_member_gives_its_class_and_the_class_lists_each_member():
    for dags in oracle.all_classes(4) + oracle.all_classes(5)[::20]:
        essential = common_graph(dags)
        members = [from_parents(essential.nodes, dag) for dag in dags]
        assert all(member.essential() == essential for member in members)
        assert sorted(map(str, essential.dags())) == sorted(map(str, members))
        assert to_parents(essential) in dags
        assert members[0].count_dags() == len(dags) and members[0].is_equivalent(members[-1])


def test_class_keys_tell_classes_apart():
    keys = [{class_key(dag) for dag in dags} for dags in oracle.all_classes(4)]
    assert {len(found) for found in keys} == {1} and len(set.union(*keys)) == 185


def test_only_dags_and_essential_graphs_count_as_classes():
    classes = {common_graph(dags) for dags in oracle.all_classes(4)}
    classes |= {from_parents(names(4), dag) for dag in oracle.all_dags(4)}
    pairs = list(combinations(names(4), 2))
    for kinds in product("-<> ", repeat=6):
        marked = list(zip(pairs, kinds, strict=True))
        graph = Graph(
            names(4),
            [pair if kind == ">" else pair[::-1] for pair, kind in marked if kind in "<>"],
            [pair for pair, kind in marked if kind == "-"],
        )
        if graph not in classes:
            with pytest.raises(InputError):
                graph.count_dags()


def random_chordal(rng, n):
    """A connected DAG in which each node's parents are all joined."""
    dag = [()]
    for node in range(1, n):
        last = rng.randrange(node)
        dag.append((*(v for v in dag[last] if rng.random() < 0.8), last))
    return from_parents(names(n), dag)


def test_clique_picking_counts_what_listing_finds():
    rng = random.Random(0)
    for _ in range(60):
        graph = random_chordal(rng, rng.randrange(6, 11))
        if graph.count_dags() < 1_000:
            assert len(set(graph.dags())) == sum(1 for _ in graph.dags()) == graph.count_dags()


@pytest.mark.parametrize("n", [6, 40])
def test_large_classes_have_their_known_sizes(n):
    """He, Jia and Yu (2015), Theorem 3."""
    pairs = list(combinations(names(n), 2))
    assert Graph(names(n), undirected=pairs).count_dags() == factorial(n)
    assert Graph(names(n), undirected=pairs[1:]).count_dags() == (
        2 * factorial(n - 1) - factorial(n - 2)
    )
    assert Graph(names(n), undirected=pairs[2:]).count_dags() == (n * n - n - 4) * factorial(n - 3)


def test_a_tree_has_one_dag_for_each_root():
    nodes = names(3_000)
    for lines in pairwise(nodes), [(nodes[0], leaf) for leaf in nodes[1:]]:
        tree = Graph(nodes, undirected=lines)
        assert tree.count_dags() == 3_000
        assert len(set(islice(tree.dags(), 3))) == 3


def test_a_long_strip_of_triangles():
    """A DAG is fixed by its first two nodes, which are any of the 2n - 3 edges, either way."""
    for n in 4, 7, 2_000:
        strip = from_parents(names(n), [range(max(v - 2, 0), v) for v in range(n)])
        assert strip.count_dags() == 4 * n - 6
        assert n > 10 or len(set(strip.dags())) == 4 * n - 6


def test_knowledge_picks_and_orients_as_brute_force_does():
    rng = random.Random(0)
    large = [dags for dags in oracle.all_classes(5) if len(dags) > 4]
    n_allowed = 0
    for dags in rng.choices(large, k=1_500) + oracle.all_classes(4):
        n = len(dags[0])
        pairs = list(permutations(range(n), 2))
        must, never = set(rng.sample(pairs, rng.randrange(3))), set(rng.sample(pairs, 2))
        required, forbidden = np.zeros((2, n, n), dtype=bool)
        for matrix, chosen in (required, must), (forbidden, never):
            for pair in chosen:
                matrix[pair] = True
        limit = rng.choice([2, 4, 4])
        allowed = [
            dag
            for dag in dags
            if must <= oracle.arrows(dag)
            and not never & oracle.arrows(dag)
            and max(map(len, dag)) <= limit
        ]
        essential = common_graph(dags)
        assert allowed_member(essential, required, forbidden, limit) in (allowed or [None])
        if allowed:
            n_allowed += 1
            known = oriented(essential, required, forbidden)
            assert known == common_graph(allowed) and known.essential() == essential
    assert n_allowed > 300


def test_meeks_fourth_rule():
    essential = Graph.parse("0 -- 1, 2 -- 3 -- 1, 2 -- 0 -- 3")
    required = np.zeros((4, 4), dtype=bool)
    required[2, 3] = required[3, 1] = True
    assert oriented(essential, required, required.T) == Graph.parse("2 -> 3 -> 1 <- 0, 2 -- 0 -- 3")
