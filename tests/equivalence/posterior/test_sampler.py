import json
import time
from itertools import count, permutations

import numpy as np
import pandas as pd
import pytest

import chaingraph as cg
from benchmarks.workloads import dag_problem
from chaingraph import parallel
from chaingraph.equivalence.heuristic.order import search
from chaingraph.equivalence.posterior.sampler import tables
from chaingraph.equivalence.posterior.spread import Sample
from chaingraph.equivalence.problem import Found
from tests.equivalence.posterior.test_probabilities import KNOWLEDGE, brute_force, by_name
from tests.scores.samples import CASE_IDS, CASES, random_table


def sampled(table, **options):
    return cg.edge_probabilities(table, method="sample", **options)


@pytest.mark.parametrize(("kind", "options"), CASES, ids=CASE_IDS)
def test_it_matches_brute_force_with_every_score_and_knowledge(kind, options):
    table, known = random_table(kind, 4, seed=3), KNOWLEDGE[CASES.index((kind, options)) % 3]
    found = sampled(table, **options, **by_name(table, **known))
    assert found.attrs["converged"]
    np.testing.assert_allclose(found, brute_force(table, options, **known), atol=0.02)
    assert all(found.iloc[edge] == 1 for edge in known.get("required", ()))
    assert all(found.iloc[edge] == 0 for edge in known.get("forbidden", ()))


def test_it_matches_the_exact_sums_on_a_hidden_scale():
    table = random_table("mixed", 5, seed=1, rows=150)
    table["q"] = table["q"].map(dict(enumerate(["red", "blue", "green", "pink"])))
    table.iloc[::7, 1] = np.nan
    np.testing.assert_allclose(sampled(table), cg.edge_probabilities(table), atol=0.02)


@pytest.mark.parametrize(
    "options",
    [
        {"prior": "uniform", "bic_multiplier": 0.3},
        {"prior": "sparse", "max_parents": 2, "knowledge": cg.Knowledge([(0, 1)], [(2, 3)])},
    ],
    ids=["dense", "limited"],
)
@pytest.mark.parametrize("candidates", [2, 5])
def test_a_long_run_shows_no_bias_whatever_the_candidates(options, candidates, monkeypatch):
    monkeypatch.setattr(tables, "_MOST_CANDIDATES", candidates)
    monkeypatch.setattr("chaingraph.equivalence.posterior.sampler.agreement._AGREED", 0)
    data = dag_problem("gaussian", 6, rows=25)[0]
    found = sampled(data, steps=1_000_000, **options)
    exact = cg.edge_probabilities(data, **options)
    np.testing.assert_allclose(found, exact, atol=0.01)
    assert found.sum(axis=None) == pytest.approx(exact.sum(axis=None), abs=0.015)


def test_it_crosses_between_modes_that_hold_mc3():
    data = dag_problem("gaussian", 17, seed=1)[0]
    exact = cg.edge_probabilities(data)
    assert abs(sampled(data, steps=10**6) - exact).max(axis=None) < 0.03
    with pytest.warns(cg.DataWarning, match="chains disagree"):
        single_edges = cg.edge_probabilities(data, method="mc3", steps=10**6)
    assert abs(single_edges - exact).max(axis=None) > 0.1


def test_two_parents_that_help_only_together_are_found_without_being_candidates(monkeypatch):
    monkeypatch.setattr(tables, "_MOST_CANDIDATES", 0)
    monkeypatch.setattr(search, "order_search", lambda *_, **__: Found((((), (), ()),)))
    marker, rest, noise = np.linalg.qr(np.random.default_rng(0).normal(size=(20_000, 3)))[0].T
    table = pd.DataFrame({"gene": marker + 0.01 * rest, "marker": marker, "y": 0.2 * rest + noise})
    known = cg.Knowledge(tiers=[["marker"], ["gene"], ["y"]])
    found = sampled(table, knowledge=known, bic_multiplier=8)
    assert (found.loc[["gene", "marker"], "y"] > 0.99).all()


def test_parents_may_lie_in_any_word_of_a_mask():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 70))).add_prefix("v")
    free = [sorted(table)[v] for v in (0, 63, 64, 69)]
    table[free] = random_table("gaussian", 4, seed=3, rows=80).to_numpy()
    known = cg.Knowledge((), sorted(set(permutations(table, 2)) - set(permutations(free, 2))))
    found = sampled(table, knowledge=known, prior="uniform").loc[free, free]
    np.testing.assert_allclose(found, brute_force(table[free], {}), atol=0.02)


@pytest.mark.parametrize("options", [{"max_parents": 0}, {"columns": ["q"]}])
def test_where_no_edge_is_allowed_none_is_drawn(options):
    found = sampled(random_table("gaussian", 3, seed=0), **options)
    assert found.sum(axis=None) == 0 == found.attrs["standard_error"]


def test_each_edge_has_an_error_of_the_right_size(tmp_path):
    data = dag_problem("gaussian", 9, rows=60)[0]
    found, exact = sampled(data), cg.edge_probabilities(data)
    errors = pd.DataFrame(json.loads(json.dumps(found.attrs))["standard_errors"])
    off = (found - exact).stack()
    assert errors[["arrow", "edge"]].max(axis=None) == found.attrs["standard_error"]
    arrows = off[list(zip(errors.source, errors.target, strict=True))].to_numpy()
    edges = arrows + off[list(zip(errors.target, errors.source, strict=True))].to_numpy()
    for wrong, stated in (arrows, errors.arrow), (edges, errors.edge):
        assert 0.5 < np.linalg.norm(wrong) / np.linalg.norm(stated) < 1.5


def test_chains_stuck_apart_count_once_each():
    halves = np.zeros((4, 2, 2, 2))
    halves[:2, :, 0, 1] = halves[2:, :, 1, 0] = 1
    assert Sample(halves).arrow_errors[0, 1] == pytest.approx(np.std([0, 0, 1, 1], ddof=1) / 2)
    assert Sample(halves).edge_errors[0, 1] == 0


def test_the_seed_alone_decides_the_answer(monkeypatch):
    data, runs = dag_problem("gaussian", 5, rows=40)[0], []
    for threads, seed in (1, 0), (3, 0), (1, 1):
        monkeypatch.setattr(parallel, "_count", lambda n_jobs, threads=threads: threads)
        runs.append(sampled(data, random_state=seed))
    assert runs[0].equals(runs[1])
    assert not runs[0].equals(runs[2])


def test_it_stops_when_time_is_up_and_says_what_is_unsure(monkeypatch):
    monkeypatch.setattr(time, "monotonic", count().__next__)
    with pytest.warns(cg.DataWarning, match=r"disagree on \d+ pairs.*time_limit"):
        found = cg.edge_probabilities(dag_problem("gaussian", 22, rows=100)[0], time_limit=5)
    assert (found.attrs["method"], found.attrs["converged"]) == ("sample", False)


@pytest.mark.parametrize("method", ["exact", "mc3"])
def test_a_time_limit_is_refused_where_nothing_heeds_it(method):
    with pytest.raises(cg.InputError, match="time_limit is an option"):
        cg.edge_probabilities(random_table("gaussian", 3, seed=0), method=method, time_limit=1)
