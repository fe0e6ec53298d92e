from collections import Counter

import numpy as np
import pandas as pd
import pytest

import chaingraph as cg
from tests.gaussian.small_chains import draw


def collider_and_pair(rows=400):
    a, b, c, d, e = np.random.default_rng(0).normal(size=(5, rows))
    return pd.DataFrame({"a": a, "b": b, "c": a + b + c, "d": d, "e": d + e})


def test_the_bootstrap_finds_strength_and_direction():
    result = cg.stability(collider_and_pair(), n_resamples=40, bic_multiplier=2)
    edges = result.edges().set_index(["source", "target"])
    assert result.graph == cg.Graph.parse("a -> c <- b, d -- e")
    assert edges.loc[("a", "c"), "strength"] == edges.loc[("d", "e"), "strength"] == 1
    assert edges.loc[("a", "c"), "direction"] > 0.9
    assert edges.loc[("d", "e"), "direction"] == pytest.approx(0.5, abs=0.1)


def test_the_bootstrap_agrees_with_resampling_the_people_by_hand():
    counts = cg.datasets.icu()
    people, seen = counts.loc[counts.index.repeat(counts.pop("count"))], Counter()
    for seed in range(200):
        graph = cg.search(people.sample(frac=1, replace=True, random_state=seed), top=1).graph
        seen.update(map(frozenset, graph.directed + graph.undirected))
    result = cg.stability(cg.datasets.icu(), counts="count", n_resamples=400)
    for edge in result.edges().itertuples():
        by_hand = seen[frozenset((edge.source, edge.target))] / 200
        assert edge.strength == pytest.approx(by_hand, abs=0.12)


def test_knowledge_directs_every_resample():
    knowledge = cg.Knowledge(tiers=[["e"], ["d"]])
    edges = cg.stability(collider_and_pair(), n_resamples=5, knowledge=knowledge).edges()
    assert edges.query("source == 'e' and target == 'd'").direction.tolist() == [1]


def test_resamples_that_lose_a_rare_value_are_counted():
    table = collider_and_pair(60).assign(rare=[0.5, 1.5] + [0.0] * 58)
    result = cg.stability(table, n_resamples=50)
    assert f"{50 - result.n_resamples} of 50 resamples" in result.notices[-1]
    with pytest.raises(cg.InputError, match="'rare' was constant"):
        cg.stability(table[1:], n_resamples=50)


def test_stability_selection_keeps_true_edges_and_few_false_ones():
    drawn = cg.datasets.simulate_chain(sizes=(200, 30, 12), missing=0.2)
    keys = ["source_layer", "source", "target_layer", "target", "kind"]
    true = set(drawn.edges()[keys].itertuples(index=False))
    stable = cg.stability(drawn.layers, n_resamples=20).edges(min_strength=0.9)
    for kind in "directed", "undirected":
        own = stable[(stable.kind == kind) & (stable.target_layer == "genes")]
        found = set(own[keys].itertuples(index=False))
        wanted = {edge for edge in true if edge[2:5:2] == ("genes", kind)}
        assert len(found & wanted) > 0.6 * len(wanted)
        assert len(found - wanted) <= own.false_edges.max()


@pytest.mark.parametrize(
    ("truth", "layer_model", "sizes"),
    [("cggm", "cggm", (150, 36, 16)), ("regression", "mrce", (40, 18, 8))],
)
def test_the_stable_edges_of_a_simulation_are_its_true_ones(truth, layer_model, sizes):
    chain = cg.datasets.simulate_chain(truth, sizes=sizes, n_samples=500, random_state=7)
    model = cg.GaussianChainGraph(layer_model=layer_model)
    found = cg.stability(chain.layers, model=model, n_resamples=12).edges(min_strength=0.6)
    true = chain.edges()
    assert len(found.merge(true)) > 0.9 * max(len(found), len(true))


def test_a_required_edge_is_in_every_half():
    rng = np.random.default_rng(0)
    layers = {name: pd.DataFrame(rng.normal(size=(200, 4))).add_prefix(name) for name in "xy"}
    model = cg.GaussianChainGraph(required_edges=[("x0", "y1"), ("y2", "y3")])
    edges = cg.stability(layers, model=model, n_resamples=20).edges(min_strength=1)
    assert set(zip(edges.source, edges.target, strict=True)) == {("x0", "y1"), ("y2", "y3")}


def test_noise_has_no_stable_edges():
    rng = np.random.default_rng(0)
    layers = {name: pd.DataFrame(rng.normal(size=(200, 15))) for name in "xy"}
    assert cg.stability(layers, n_resamples=30).edges(min_strength=0.8).empty


def test_fits_that_stop_short_are_counted():
    assert "did not converge" not in " ".join(cg.stability(draw(), n_resamples=3).notices)
    result = cg.stability(draw(), n_resamples=3, model=cg.GaussianChainGraph(max_iter=1))
    assert "In 3 of 3 subsamples a fit did not converge" in " ".join(result.notices)


def test_stable_edges_are_annotated_and_drawn_by_symbol():
    symbols = pd.DataFrame({"probe": ["y0", "y1", "y2"], "Symbol": ["Ins1", "Twin", "Twin"]})
    result = cg.stability(draw(), annotations=symbols, n_resamples=4)
    assert set(result.edges().query("target == 'y0'").target_Symbol) == {"Ins1"}
    drawn = {text.get_text() for text in cg.plot(result).axes[0].texts}
    assert {"Ins1", "Twin (y1)", "Twin (y2)"} <= drawn


def test_identical_markers_keep_all_their_names():
    layers = draw()
    result = cg.stability(layers | {"x": layers["x"].assign(twin=layers["x"].x0)}, n_resamples=4)
    assert set(result.edges().query("source == 'x0'").source_aliases) == {"x0, twin"}


@pytest.mark.parametrize("data", [collider_and_pair(), cg.datasets.diabetes()], ids=type)
def test_threads_and_saving_change_nothing(data, tmp_path):
    one, two = (cg.stability(data, n_resamples=8, n_jobs=n_jobs) for n_jobs in (1, 2))
    cg.save(two, tmp_path / "saved")
    pd.testing.assert_frame_equal(one.edges(), cg.load(tmp_path / "saved").edges())


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (cg.datasets.diabetes(), {"score": "bge"}, "none of a search's"),
        (cg.datasets.diabetes(), {"columns": np.array(["age", "sex"])}, "none of a search's"),
        (cg.datasets.diabetes(), {"model": "cggm"}, "must be a GaussianChainGraph"),
        (collider_and_pair(), {"model": cg.GaussianChainGraph()}, "dict of layers"),
        (collider_and_pair(), {"n_resamples": 1}, "n_resamples"),
    ],
)
def test_options_of_the_other_kind_are_refused(data, options, message):
    with pytest.raises(cg.InputError, match=message):
        cg.stability(data, **options)
