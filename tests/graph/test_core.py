import contextlib
import pickle
import random
from itertools import combinations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chaingraph import InputError
from chaingraph.graph import Graph


@st.composite
def graphs(draw):
    awkward = st.text(' -<>,;"\\\n\ta\ud83d\ude00', max_size=4)
    nodes = draw(st.lists(st.text(max_size=4) | awkward, unique=True, max_size=6))
    directed, undirected = [], []
    for a, b in combinations(nodes, 2):
        kind = draw(st.integers(0, 3))
        [[], directed, directed, undirected][kind].append((a, b) if kind == 1 else (b, a))
    return Graph(nodes, directed, undirected)


def test_parse_reads_chains_and_both_arrows():
    graph = Graph.parse('a->c<-b\n c -- "d, e", HLA-A--genes:x ,f,')
    assert graph.nodes == ("a", "c", "b", "d, e", "HLA-A", "genes:x", "f")
    assert graph.directed == (("a", "c"), ("b", "c"))
    assert graph.undirected == (("HLA-A", "genes:x"), ("c", "d, e"))
    assert str(Graph.parse("a -> c, c -- d, e")) == "a -> c, c -- d, e"


@given(graphs())
def test_any_names_survive_printing_and_pickling(graph):
    for copy in Graph.parse(str(graph)), pickle.loads(pickle.dumps(graph)):
        assert copy == graph and hash(copy) == hash(graph)
        assert set(copy.nodes) == set(graph.nodes)
        assert (copy.directed, copy.undirected) == (graph.directed, graph.undirected)


def test_any_text_gives_a_graph_or_an_input_error():
    rng = random.Random(0)
    pieces = ["a", "b", "c", "->", "<-", "--", "-", ",", " ", '"', "\\", "\n", "\0", "\\u", ">"]
    read = 0
    for _ in range(10_000):
        with contextlib.suppress(InputError):
            graph = Graph.parse("".join(rng.choices(pieces, k=rng.randrange(8))))
            read += 1
            assert Graph.parse(str(graph)) == graph
    assert 1_000 < read < 9_000


@pytest.mark.parametrize("text", ["a ->", "-> a", "a b", "a <-> b", "a --> b", "a - b", '"a', 3])
def test_unreadable_text_is_refused(text):
    with pytest.raises(InputError):
        Graph.parse(text)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((["a", "a"],), "repeated: 'a'"),
        (("abc",), "list of names"),
        (([1, 2],), "must be text"),
        ((["age", "b"], [("aeg", "b")]), "no node 'aeg'"),
        ((["a"], [("a", "a")]), "itself"),
        ((["a", "b"], ("a", "b")), "pair of names"),
        ((["a", "b"], [("a", "b", "a")]), "pair of names"),
        ((["a", "b"], None), "list of pairs"),
        ((["a", "b"], [("a", "b"), ("b", "a")]), "two edges"),
        ((["a", "b"], [("b", "a")], [("a", "b")]), "two edges"),
    ],
)
def test_bad_nodes_and_edges_are_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Graph(*arguments)


def test_a_graph_is_a_value():
    graph = Graph.parse("b -- a, c")
    assert len({graph, Graph(["c", "a", "b"], undirected=[("a", "b"), ("b", "a")])}) == 1
    assert graph not in (Graph.parse("b -- a, d"), Graph.parse("b -> a, c"), str(graph))
    with pytest.raises(AttributeError):
        graph.nodes = ()
    with pytest.raises(AttributeError):
        del graph.directed


def test_components_follow_their_parents_and_the_moral_graph_joins_those():
    graph = Graph.parse("z <- y1 -- y2 <- x2, x1 -> y1, w")
    components = graph.components()
    assert set(components) == {("z",), ("y1", "y2"), ("x1",), ("x2",), ("w",)}
    place = {node: k for k, nodes in enumerate(components) for node in nodes}
    assert all(place[a] < place[b] for a, b in graph.directed)
    assert graph.moral() == Graph.parse("z -- y1 -- y2 -- x2 -- x1 -- y1, w")


def test_distance_counts_the_pairs_that_differ():
    for one, other in product(["a, b", "a -> b", "b -> a", "a -- b"], repeat=2):
        first, second = Graph.parse(one + ", c -> d"), Graph.parse("d -> c, " + other)
        assert first.distance(second) == 1 + (one != other)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a -> b -> c -> a", "cycle that follows"),
        ("a -- b -- c -- d -- a", "no DAG"),
        ("a -> b -- c <- d", "no DAG"),
        ("a -> b -- c", "force 'b' -> 'c'"),
        ("a -> b, a -- c", "leaves open"),
    ],
)
def test_class_methods_refuse_what_is_no_class(text, cause):
    graph = Graph.parse(text)
    empty = Graph(graph.nodes)
    for call in graph.count_dags, graph.dags:
        with pytest.raises(InputError, match=cause):
            call()
    for method, pair in product(
        [Graph.is_submodel, Graph.is_equivalent], [(graph, empty), (empty, graph)]
    ):
        with pytest.raises(InputError, match=cause):
            method(*pair)


@pytest.mark.parametrize("text", ["a -> b -> c -> a", "a -> b -- c -- a", "a -> b -- c -> a"])
def test_chain_graph_methods_refuse_a_cycle(text):
    graph = Graph.parse(text)
    for call in graph.components, graph.moral, lambda: graph.separated("a", "c"):
        with pytest.raises(InputError, match="cycle"):
            call()


def test_two_graphs_need_the_same_nodes():
    for method in Graph.distance, Graph.is_submodel, Graph.is_equivalent:
        with pytest.raises(InputError, match="only one has 'b', 'c'"):
            method(Graph.parse("a, b"), Graph.parse("a, c"))
        with pytest.raises(InputError, match="Expected a Graph"):
            method(Graph.parse("a, b"), "a, b")


def test_a_set_is_a_line_but_no_arrow():
    assert Graph(["a", "b"], undirected=[{"a", "b"}]) == Graph.parse("a -- b")
    with pytest.raises(InputError, match="A set has no order"):
        Graph(["a", "b"], directed=[{"a", "b"}])


def test_a_number_for_a_name_is_shown_as_text():
    with pytest.raises(InputError, match="such as '0', not 0"):
        Graph.parse("0 -> 1").separated(0, 1)
