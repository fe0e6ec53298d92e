import random
from collections import Counter
from itertools import product

import numpy as np
import pytest

from chaingraph import InputError
from chaingraph.graph import (
    Graph,
    chickering_sequence,
    compelled_shielded_noncolliders,
    submodel_conditions,
    submodel_witness,
)
from chaingraph.graph.dags import from_parents, to_parents
from tests.oracles import graphs as oracle


def graph_of(dag):
    return from_parents(list("abcdefg")[: len(dag)], dag)


@pytest.mark.parametrize(("n", "n_pairs"), [(3, 42), (4, 3_174)])
def test_the_submodel_test_is_exact(n, n_pairs):
    classes = [(dags[0], graph_of(dags[0]).essential()) for dags in oracle.all_classes(n)]
    found = [small.is_submodel(large) for (_, small), (_, large) in product(classes, repeat=2)]
    assert found == [oracle.is_submodel(a, b) for (a, _), (b, _) in product(classes, repeat=2)]
    assert sum(found) == n_pairs


def test_submodels_on_five_nodes():
    dags = [members[0] for members in oracle.all_classes(5)]
    bits = [oracle.independences(dag) for dag in dags]
    low, high = np.array([divmod(value, 1 << 40) for value in bits]).T
    supermodels = [
        np.flatnonzero(low & ~a | high & ~b == 0) for a, b in zip(low, high, strict=True)
    ]
    assert sum(map(len, supermodels)) == 1_155_888
    rng = random.Random(0)
    for k in rng.sample(range(len(dags)), 500):
        for other in rng.choice(supermodels[k]), rng.randrange(len(dags)):
            assert graph_of(dags[k]).is_submodel(graph_of(dags[other])) == (other in supermodels[k])


def test_a_witness_holds_in_the_second_graph_only():
    rng = random.Random(0)
    for _ in range(500):
        small, large = rng.sample(oracle.all_dags(4), 2)
        second = graph_of(large)
        witness = submodel_witness(graph_of(small), Graph(second.nodes[::-1], second.directed))
        assert (witness is None) == oracle.is_submodel(small, large)
        if witness:
            a, b, *given = map("abcd".index, (witness.a, witness.b, *witness.given))
            assert oracle.d_separated(large, a, b, given)
            assert not oracle.d_separated(small, a, b, given)


@pytest.mark.parametrize("essential", [False, True])
def test_c1_to_c4_are_necessary_but_not_sufficient(essential):
    rng = random.Random(0)
    dags = [rng.choice(members) for members in oracle.all_classes(4)]
    graphs = {dag: graph_of(dag).essential() if essential else graph_of(dag) for dag in dags}
    outcomes = Counter(
        (oracle.is_submodel(a, b), bool(submodel_conditions(graphs[a], graphs[b])))
        for a, b in product(dags, repeat=2)
    )
    assert outcomes == {(True, True): 3_174, (False, True): 48, (False, False): 31_003}


def test_the_counterexample_to_the_conjecture():
    small = Graph.parse("a -> c, a -> d, b -> d")
    large = Graph.parse("b -> a, c -> a, d -> a, d -> c, b -> d")
    assert submodel_conditions(small, large) and not small.is_submodel(large)
    assert str(submodel_witness(small, large)) == "c is independent of b given d"


def test_theorem_3_without_colliders_c1_is_enough():
    dags = [members[0] for members in oracle.all_classes(4) if not oracle.pattern(members[0])[1]]
    graphs = {dag: graph_of(dag) for dag in dags}
    assert len(dags) == 61  # the labelled chordal graphs
    for a, b in product(dags, repeat=2):
        assert submodel_conditions(graphs[a], graphs[b]).c1 == oracle.is_submodel(a, b)


def test_compelled_shielded_noncolliders():
    graph = Graph.parse("x -> q <- b, q -> y <- b")
    assert compelled_shielded_noncolliders(graph) == (("x", "q", "b", "y"),)
    assert graph.count_dags() == 1
    found = [compelled_shielded_noncolliders(graph_of(dag)) for dag in oracle.all_dags(4)]
    assert sum(map(len, found)) == 24  # one DAG for each way to label it


def related_dags(rng):
    """A DAG on six nodes, and the sparsest supermodel of it in a random order."""
    small = tuple(tuple(a for a in range(b) if rng.random() < 0.35) for b in range(6))
    order = rng.sample(range(6), 6)
    large = [()] * 6
    for place, node in enumerate(order):
        before = set(order[:place])
        large[node] = tuple(
            v for v in sorted(before) if not oracle.d_separated(small, node, v, before - {v})
        )
    return small, tuple(large)


def test_chickerings_sequence_obeys_his_theorem():
    rng = random.Random(0)
    for _ in range(150):
        now, large = related_dags(rng)
        first, last = graph_of(now), graph_of(large)
        assert submodel_conditions(first, last)
        steps = chickering_sequence(first, last)
        new = oracle.arrows(large) - oracle.arrows(now)
        assert len(steps) <= sum(1 if b in now[a] else 2 for a, b in new)
        for step in steps:
            a, b = map("abcdef".index, step.edge)
            after = to_parents(step.graph)
            assert oracle.arrows(after) == oracle.arrows(now) - {(b, a)} | {(a, b)}
            if step.kind == "reverse":
                assert set(now[a]) == {b, *now[b]}
            else:
                assert a not in now[b] and b not in now[a]
            assert step.graph.is_submodel(last)
            now = after
        assert now == large


def test_chickerings_sequence_needs_a_submodel_of_dags():
    with pytest.raises(InputError, match="a is independent of b given nothing"):
        chickering_sequence(Graph.parse("a -> b"), Graph.parse("a, b"))
    with pytest.raises(InputError, match="Expected a DAG"):
        chickering_sequence(Graph.parse("a, b"), Graph.parse("a -- b"))
