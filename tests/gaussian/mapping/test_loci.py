from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import chaingraph as cg
from benchmarks.scenarios import cross_problem
from chaingraph.gaussian.mapping import signals
from chaingraph.gaussian.model.positions import positions_in

GIVEN = {"alpha_directed": 0.2, "alpha_undirected": 0.2}


@cache
def fitted(form="plain", **options):
    cross = cross_problem(form, 0, genes=80)
    model = cg.GaussianChainGraph(**options).fit(cross.layers, annotations=cross.annotations)
    return cross, model


def causes(cross, loci):
    """For each row, the true marker near its lead, if there is one."""
    pairs = zip(loci["lead"], loci["target"], strict=True)
    found = [
        [m for m, g in cross.loci if g == gene and cross.near(m, lead)] for lead, gene in pairs
    ]
    return pd.Series([own[0] if own else None for own in found], loci.index)


def one_gene(seed=0, rows=300):
    """Two chromosomes with a cause on each, and an identical copy of the first cause."""
    snps = cross_problem("null", seed, rows, genes=20).layers["snps"].iloc[:, :200]
    noise = np.random.default_rng(seed).standard_normal(rows)
    gene = (0.7 * snps["snp40"] - 0.7 * snps["snp150"] + noise).to_frame("gene")
    return {"snps": snps.assign(copy=snps["snp40"]), "genes": gene}


def test_sets_hold_the_causes_and_effects_passed_along_are_left_out():
    cross, model = fitted()
    loci = model.loci("genes")
    true = causes(cross, loci).dropna()
    assert len(true) >= 0.9 * max(len(loci), len(cross.loci))
    assert np.mean([cause in loci["markers"][row] for row, cause in true.items()]) >= 0.9
    assert set(loci["effect"]) == {"direct"} and set(model.loci("traits")["effect"]) == {"total"}


def test_a_marker_is_as_probable_as_its_likelihood_beside_the_other_signal():
    layers = one_gene()
    loci = cg.GaussianChainGraph().fit(layers).loci()
    (first,) = loci[loci["correlation"] > 0].itertuples()
    (second,) = loci[loci["correlation"] < 0].itertuples()
    snps, y = layers["snps"], layers["genes"]["gene"]
    designs = {
        name: np.c_[np.ones(300), snps[[name, first.lead]]] for name in snps.iloc[:, 100:200]
    }
    left = pd.Series({name: np.linalg.lstsq(X, y)[1][0] for name, X in designs.items()})
    weights = (left.min() / left.sort_values()) ** (297.5 / 2)
    weights /= weights.sum()
    assert second.markers == tuple(weights.index[: (weights.cumsum() < 0.95).sum() + 1])
    assert second.lead_probability == pytest.approx(weights.iloc[0], abs=2e-3)
    assert {"snp40", "copy"} <= set(first.markers) and "kind" not in loci


def test_more_coverage_and_a_higher_rate_only_add():
    model = fitted()[1]
    narrow, wide = (model.loci(coverage=share)["markers"] for share in (0.5, 0.99))
    assert all(b[: len(a)] == a for a, b in zip(narrow, wide, strict=True))
    assert wide.map(len).sum() > narrow.map(len).sum()
    assert model.loci(fdr=1)["q_value"].max() > 0.05 >= model.loci()["q_value"].max()


def test_cis_is_within_the_window_of_the_set():
    model = fitted()[1]
    for window in 0, 5e6, 1e9:
        loci = model.loci("genes", window=window)
        near = loci["target_position"].between(loci["start"] - window, loci["end"] + window)
        near &= loci["chromosome"] == loci["target_chromosome"]
        assert list(loci["kind"]) == list(np.where(near, "cis", "trans"))
    assert model.loci("traits")["kind"].isna().all()


def test_the_hotspot_is_found_and_named_in_effects():
    cross, model = fitted()
    marker = pd.Series([marker for marker, _ in cross.loci]).mode()[0]
    top = model.hotspots().iloc[0]
    chromosome, position = cross.annotations["snps"].loc[marker]
    assert top["chromosome"] == chromosome and top["start"] <= position <= top["end"]
    assert top["n_targets"] == len(top["targets"]) and top["p_value"] < 0.01
    effects = model.effects("snps", "genes")
    chromosomes = "chr" + effects["source_chromosome"].astype(str)
    assert (effects["source_locus"].str.partition(":")[0] == chromosomes).all()
    assert effects["source_locus"].nunique() < effects["source"].nunique()
    assert "locus" in str(model.explain(top["targets"][0]))


def test_correlated_genes_with_no_cause_make_no_hotspot():
    cross, found = cross_problem("null", 1, rows=100, genes=150), 0
    for seed in range(8):
        shared = np.random.default_rng(seed).standard_normal((100, 6)).repeat(25, axis=1)
        layers = {"snps": cross.layers["snps"], "genes": cross.layers["genes"] / 2 + shared}
        model = cg.GaussianChainGraph(alpha_directed=1, alpha_undirected=1)
        found += len(model.fit(layers, annotations=cross.annotations).hotspots())
        assert len(model.hotspots(level=1)) >= len(model.hotspots())
    assert found <= 1


def test_small_hotspots_do_not_hide_a_larger_one():
    cross = cross_problem("null", 2, rows=150, genes=60)
    snps, causes = cross.layers["snps"], np.repeat(np.arange(50, 1000, 100), [9] + [3] * 9)
    genes = cross.layers["genes"] + 1.5 * np.c_[snps.to_numpy()[:, causes], np.zeros((150, 24))]
    model = cg.GaussianChainGraph(alpha_directed=1, alpha_undirected=1)
    model.fit({"snps": snps, "genes": genes}, annotations=cross.annotations["snps"])
    top = model.hotspots().iloc[0]
    assert "snp50" in top["markers"] and top["n_targets"] == 9 and top["p_value"] < 0.01


@pytest.mark.parametrize("case", ["pedigree", "markers", "factors", "covariates", "mrce", "gaps"])
def test_loci_follow_the_adjustments_of_the_fit(case):
    form = {"pedigree": "families", "markers": "families", "factors": "batch"}.get(case, "plain")
    cross, rng = cross_problem(form, 0, rows=300, genes=60), np.random.default_rng(0)
    layers, extra = {name: cross.layers[name] for name in ("snps", "genes")}, {}
    if form == "families":
        extra["kinship"] = cross.kinship if case == "pedigree" else "snps"
    elif case == "covariates":  # it follows a marker, which would pass for a hotspot
        extra["covariates"] = (layers["snps"]["snp500"] + rng.standard_normal(300)).to_frame("diet")
        layers["genes"] += extra["covariates"].to_numpy() * rng.normal(0, 1, 60)
    elif case == "gaps":
        layers["genes"] = layers["genes"].mask(rng.random((300, 60)) < 0.002)[:280]
    options = {"factors": {"hidden_factors": 3}, "mrce": {"layer_model": "mrce"}}.get(case, {})
    model = cg.GaussianChainGraph(**GIVEN, **options)
    loci = model.fit(layers, annotations=cross.annotations, **extra).loci()
    true = causes(cross, loci).notna().sum()
    assert true >= 0.6 * len(cross.loci)
    assert case == "mrce" or true >= 0.85 * len(loci)  # MRCE's effects include those passed along


def test_with_a_kinship_a_locus_needs_no_edge_on_any_chromosome():
    cross = cross_problem("families", 0, rows=200, genes=20)
    snps = cross.layers["snps"].iloc[:, :400]
    genes = cross.layers["genes"].iloc[:, :1] + 3 * snps[["snp250"]].to_numpy()
    model = cg.GaussianChainGraph(alpha_directed=1)
    model.fit({"snps": snps, "genes": genes}, annotations=cross.annotations["snps"], kinship="snps")
    assert "snp250" in model.loci()["markers"][0]


def test_the_hidden_factors_of_genes_leave_the_total_loci_of_a_trait_alone():
    layers, rng = one_gene(), np.random.default_rng(1)
    trait = layers["genes"]
    noise = pd.DataFrame(rng.standard_normal((300, 30)), trait.index).add_prefix("g")
    layers |= {"genes": noise + 0.3 * trait.to_numpy(), "traits": trait}
    plain, adjusted = (
        cg.GaussianChainGraph(**GIVEN, hidden_factors=count).fit(layers).loci("traits")
        for count in (0, 1)
    )
    assert len(plain) == 2
    pd.testing.assert_frame_equal(adjusted, plain)


def test_a_large_genome_finds_loci_without_edges_from_one_scan(monkeypatch):
    monkeypatch.setattr("chaingraph.gaussian.regression.scan._LARGE_PRODUCT", 0)
    monkeypatch.delattr(signals.SignalSearch, "_propose")
    places = cross_problem("null", 0, rows=10, genes=20).annotations["snps"][:200]
    loci = cg.GaussianChainGraph(alpha_directed=1).fit(one_gene(), annotations=places).loci()
    assert len(loci) == 2 and {"snp40", "snp150"} <= set(loci["markers"].sum())


def test_a_forbidden_marker_is_in_no_set():
    model = cg.GaussianChainGraph(forbidden_edges=[("snp150", "gene")]).fit(one_gene())
    markers = model.loci(coverage=0.999)["markers"].sum()
    assert "snp150" not in markers and {"snp149", "snp151"} & set(markers)


def test_a_saved_model_answers_the_same(tmp_path):
    model = fitted()[1]
    cg.save(model, tmp_path / "saved")
    loaded = cg.load(tmp_path / "saved")
    pd.testing.assert_frame_equal(loaded.loci(coverage=0.9), model.loci(coverage=0.9))
    pd.testing.assert_frame_equal(loaded.hotspots(), model.hotspots())
    pd.testing.assert_frame_equal(loaded.effects(), model.effects())


def test_no_signal_gives_empty_tables():
    cross = cross_problem("null", 0, rows=60, genes=2)
    model = cg.GaussianChainGraph().fit(cross.layers, annotations=cross.annotations)
    assert list(model.loci(fdr=1e-9))[:9] == list(fitted()[1].loci())[:9]
    assert model.loci(fdr=1e-9).empty and model.hotspots().empty


def test_what_cannot_be_answered_says_why():
    layers = one_gene()
    model = cg.GaussianChainGraph().fit(layers)
    scaled = cg.GaussianChainGraph().fit(layers | {"snps": layers["snps"] * 7.3})
    old = cg.load(Path(__file__).parents[2] / "storage" / "format_1" / "chain.chaingraph")
    for call, words in (
        (model.hotspots, "need the positions"),
        (lambda: model.loci(window=5), "needs the positions"),
        (lambda: model.loci(coverage=95), "coverage must be at most 0.999"),
        (lambda: model.loci("gen"), "Did you mean 'gene'"),
        (scaled.loci, "genotypes from 0 to 2"),
        (old.loci, "Fit it again"),
    ):
        with pytest.raises(cg.InputError, match=words):
            call()


@pytest.mark.parametrize(
    "columns",
    [
        {"chromosome": [2, 10], "position": [1_500_000, 250_000]},
        {"Chr": ["chr2", "chr10"], "cM": [3.0, 1.0], "Mbp": [1.5, 0.25]},
        {"seqnames": ["II", "X"], "start": [1_400_000, 200_000], "end": [1_600_000, 300_000]},
    ],
)
def test_positions_in_any_usual_spelling(columns):
    places = positions_in(pd.DataFrame(columns, ["a", "b"]), ["b", "a", "unknown"])
    assert list(places.chromosome) == ["10", "2", ""]
    np.testing.assert_array_equal(places.position, [250_000, 1_500_000, np.nan])
