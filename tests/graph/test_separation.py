from itertools import combinations

import numpy as np
import pytest

from chaingraph import InputError
from chaingraph.graph import Graph
from chaingraph.graph.dags import from_parents
from tests.oracles import graphs as oracle

NAMES = list("abcdef")


@pytest.mark.parametrize("markov", ["lwf", "amp"])
def test_both_properties_are_d_separation_on_a_class(markov):
    for dag, *_ in oracle.all_classes(4) + oracle.all_classes(5)[::150]:
        member = from_parents(NAMES[: len(dag)], dag)
        for graph in member, member.essential():
            for a, b, given in oracle.statements(len(dag)):
                found = graph.separated(
                    NAMES[a], NAMES[b], [NAMES[v] for v in given], markov=markov
                )
                assert found == oracle.d_separated(dag, a, b, given)


@pytest.mark.parametrize(
    ("text", "lwf", "amp"),
    [("x3 -> x2, x1 -- x2", ["x2"], []), ("x3 -> x2, x1 -- x2, x4 -> x1", ["x2", "x4"], ["x4"])],
)
def test_figure_1_of_mccarter_and_kim(text, lwf, amp):
    graph = Graph.parse(text)
    assert graph.separated("x1", "x3", lwf) and not graph.separated("x1", "x3", lwf, markov="amp")
    assert graph.separated("x1", "x3", amp, markov="amp") and not graph.separated("x1", "x3", amp)


@pytest.mark.parametrize("markov", ["lwf", "amp"])
def test_separation_is_zero_partial_correlation_in_a_generic_gaussian(markov):
    """LWF puts the arrows in the natural parameters, AMP in the regression coefficients."""
    rng = np.random.default_rng(0)
    for _ in range(40):
        layer = np.sort(rng.integers(3, size=6))
        precision, effects = 4 * np.eye(6), np.zeros((6, 6))
        directed, undirected = [], []
        for a, b in combinations(range(6), 2):
            if rng.random() < 0.45:
                if layer[a] == layer[b]:
                    precision[a, b] = precision[b, a] = rng.uniform(0.4, 0.8)
                    undirected.append((NAMES[a], NAMES[b]))
                else:
                    effects[b, a] = rng.uniform(0.5, 1.5)
                    directed.append((NAMES[a], NAMES[b]))
        residual = np.eye(6) - (np.linalg.solve(precision, effects) if markov == "lwf" else effects)
        covariance = np.linalg.inv(residual.T @ precision @ residual)
        graph = Graph(NAMES, directed, undirected)
        for a, b, given in oracle.statements(6):
            partial = np.linalg.inv(covariance[np.ix_((a, b, *given), (a, b, *given))])[0, 1]
            found = graph.separated(NAMES[b], NAMES[a], [NAMES[v] for v in given], markov=markov)
            assert found == (abs(partial) < 1e-11)


def test_sets_of_nodes():
    graph = Graph.parse("a -> mid -> b, mid -> c, d -> c")
    assert graph.separated(["a"], {"b", "c"}, given="mid")
    assert not graph.separated(["a", "d"], ["b", "c"], given=["mid"])


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        (("a", "z"), {}, "no node 'z'"),
        (("a", 1), {}, "text, such as '1'"),
        (("a", "a"), {}, "overlap"),
        (("a", "b", ["b"]), {}, "overlap"),
        (("a", "b"), {"markov": "mvr"}, "markov must be"),
    ],
)
def test_bad_queries(arguments, options, cause):
    with pytest.raises(InputError, match=cause):
        Graph.parse("a -> b").separated(*arguments, **options)
