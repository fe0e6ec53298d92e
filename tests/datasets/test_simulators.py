import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from chaingraph import InputError
from chaingraph.datasets.simulators import simulate_chain


def test_the_cggm_truth_has_the_papers_sizes_densities_and_weights():
    chain = simulate_chain("cggm")
    assert [table.shape for table in chain.layers.values()] == [(600, 500), (600, 100), (600, 50)]
    for layer, count in ("genes", 200), ("traits", 25):
        direct, precision = chain.direct[layer].to_numpy(), chain.precision[layer].to_numpy()
        assert np.count_nonzero(direct) == count
        weights = np.r_[direct[direct != 0], -precision[np.triu(precision, 1) != 0]]
        assert weights.min() >= 0.8 and weights.max() <= 1.2
        assert_allclose(precision.sum(axis=1), 0.3)
    traits, genes = np.nonzero(chain.direct["traits"].to_numpy())
    assert abs(traits / 50 - genes / 100).max() < 0.15


def test_in_the_regression_truth_an_input_reaches_a_few_outputs_of_one_community():
    chain = simulate_chain("regression")
    for layer, active, reach, community in ("genes", 250, 5, 17), ("traits", 80, 8, 13):
        reached = [np.flatnonzero(c) for c in chain.coef[layer].to_numpy().T if c.any()]
        assert [len(rows) for rows in reached] == [reach] * active
        assert max(np.ptp(rows) for rows in reached) < community


@pytest.mark.parametrize("truth", ["cggm", "regression"])
def test_least_squares_on_many_samples_finds_the_stated_model(truth):
    chain = simulate_chain(truth, n_samples=40_000, sizes=(10, 12, 8))
    for parent, layer in ("snps", "genes"), ("genes", "traits"):
        X, Y = chain.layers[parent].to_numpy(float), chain.layers[layer].to_numpy()
        coef = np.linalg.lstsq(X, Y)[0]
        assert_allclose(coef.T, chain.coef[layer], atol=0.05)
        assert_allclose(np.linalg.inv(np.cov((Y - X @ coef).T)), chain.precision[layer], atol=0.2)
        assert_allclose(chain.precision[layer] @ chain.coef[layer], chain.direct[layer], atol=1e-9)


@given(st.sampled_from(["cggm", "regression"]), st.tuples(*[st.integers(1, 14)] * 3))
def test_any_sizes_give_a_graph_whose_components_are_the_layers(truth, sizes):
    chain = simulate_chain(truth, n_samples=3, sizes=sizes)
    assert len(chain.graph.components()) == sizes[0] + 2
    assert len(chain.graph.directed) + len(chain.graph.undirected) == len(chain.edges())


def test_missing_only_hides_rows_of_the_middle_layer():
    whole, partial = (simulate_chain(n_samples=20, missing=share) for share in (0, 0.25))
    assert partial.layers["genes"].equals(whole.layers["genes"].iloc[:15])
    assert partial.layers["traits"].equals(whole.layers["traits"])
    assert (
        not simulate_chain(n_samples=20, random_state=1)
        .layers["genes"]
        .equals(whole.layers["genes"])
    )


@pytest.mark.parametrize(
    "option",
    [{"truth": "lr"}, {"sizes": (5, 5)}, {"sizes": (5, 0, 5)}, {"missing": 1}, {"n_samples": 0}],
)
def test_bad_options_are_named(option):
    with pytest.raises(InputError, match=next(iter(option))):
        simulate_chain(**option)
