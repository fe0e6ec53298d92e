import inspect
from dataclasses import asdict

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import chaingraph as cg
from benchmarks.workloads import dag_problem
from chaingraph.equivalence.options import Options
from tests.scores.samples import CASES, random_table

ICU = {"table": cg.datasets.icu(), "counts": "count"}


def test_auto_proves_the_published_class_and_its_lead():
    result = cg.search(**ICU, top=1, edge_probabilities="auto")
    assert (result.method, result.optimal, len(result.models)) == ("exact", True, 1)
    assert result.graph == cg.Graph.parse("sta -- type -- can, gender")
    assert result.lead == pytest.approx(411.358 - 410.272, abs=2e-3)
    assert result.edges().probability.min() > 0.95


@pytest.mark.parametrize("method", ["decs", "ges", "order"])
def test_only_exact_search_claims_a_proof(method):
    result = cg.search(**ICU, method=method)
    assert result.score == pytest.approx(-410.272, abs=1e-3)
    assert not result.optimal


def test_a_bayes_factor_takes_the_place_of_top():
    ranked = [model.score for model in cg.search(**ICU, top=185).models]
    within = cg.search(**ICU, top=2, bayes_factor=1000).models
    assert len(within) == sum(score >= ranked[0] - 6.9078 for score in ranked) > 5


def test_the_lead_is_known_even_when_no_rival_is_within_the_bayes_factor():
    result = cg.search(**ICU, bayes_factor=1.5)
    assert len(result.models) == 1
    assert result.lead == pytest.approx(411.358 - 410.272, abs=2e-3)


@pytest.mark.parametrize("method", ["auto", "exact", "decs", "ges", "order"])
def test_one_variable_has_one_class(method):
    result = cg.search(**ICU, columns=["sta"], method=method, edge_probabilities=True)
    assert [str(model.graph) for model in result.models] == ["sta"]
    assert result.lead is None
    assert result.edges().empty


def test_auto_says_when_it_cannot_prove_and_when_bic_overfits():
    with pytest.warns(cg.DataWarning) as caught:
        result = cg.search(dag_problem("gaussian", 100, degree=1)[0], restarts=0)
    assert not result.optimal
    assert result.notices == tuple(str(warning.message) for warning in caught)
    assert "auto chose method='order'" in result.notices[0]
    assert "bic_multiplier=2" in result.notices[1]


def test_auto_falls_back_when_exact_search_outgrows_its_memory(monkeypatch):
    monkeypatch.setattr("chaingraph.equivalence.exact.subsets.MAX_FAMILIES", 10)
    data = dag_problem("gaussian", 12)[0]
    assert "auto chose" in cg.search(data).notices[0]
    with pytest.raises(cg.InputError, match="so densely"):
        cg.search(data, method="exact")


@pytest.mark.parametrize(("method", "variables"), [("exact", 22), ("decs", 10), ("order", 22)])
def test_a_spent_budget_still_returns_a_class_and_says_so(method, variables):
    result = cg.search(dag_problem("gaussian", variables)[0], method=method, time_limit=1e-9)
    assert (result.stopped, result.optimal) == ("time limit", False)
    assert "another run may differ" in result.notices[-1]


def test_a_spent_budget_keeps_to_the_bayes_factor():
    data = dag_problem("gaussian", 22)[0]
    result = cg.search(data, method="exact", time_limit=1e-9, bayes_factor=1)
    assert [model.score for model in result.models] == pytest.approx([result.score])


@pytest.mark.parametrize("score", ["bic", "bge"])
def test_few_samples_for_the_variables_get_a_notice(score):
    table = random_table("gaussian", 4, seed=0)
    assert "only 6 samples for 4 variables" in cg.search(table[:6], score=score).notices[0]
    assert cg.search(table, score=score).notices == ()


def test_a_parent_limit_is_advised_only_where_it_helps():
    table = random_table("gaussian", 6, seed=0)[:5]
    with pytest.raises(cg.InputError, match="set max_parents to 3"):
        cg.search(table)
    assert cg.search(table, max_parents=3).optimal
    with pytest.raises(cg.InputError, match="Choose fewer columns, or use score='bge'"):
        cg.search(table, method="decs", max_parents=3)


@settings(max_examples=20)
@given(st.sampled_from(CASES), st.integers(0, 1000), st.randoms(use_true_random=False))
def test_the_order_of_rows_and_columns_changes_nothing(case, seed, random):
    table = random_table(case[0], 6, seed)
    shuffled = table.sample(frac=1, random_state=seed)[random.sample(list(table), 6)]
    a, b = (cg.search(t, edge_probabilities=True, **case[1]) for t in (table, shuffled))
    assert [model.graph for model in a.models] == [model.graph for model in b.models]
    pd.testing.assert_frame_equal(a.edges(), b.edges())


@pytest.mark.parametrize(
    "option",
    [
        {"method": "pc"},
        {"top": 0},
        {"top": 2.5},
        {"bayes_factor": 0.5},
        {"time_limit": -1},
        {"threshold": -400},
        {"threshold": "high", "method": "decs"},
        {"restarts": 3, "method": "exact"},
        {"xges": False},
        {"xges": "no", "method": "ges"},
        {"exhaustive": "no", "method": "decs"},
        {"threshold": True, "method": "decs"},
        {"max_parents": -1},
        {"knowledge": [("sta", "can")]},
        {"random_state": "seed"},
        {"edge_probabilities": "yes"},
    ],
    ids=str,
)
def test_a_bad_option_is_named(option):
    with pytest.raises(cg.InputError, match=next(iter(option))):
        cg.search(**ICU, **option)


def test_search_and_its_options_have_the_same_defaults():
    parameters = inspect.signature(cg.search).parameters
    assert asdict(Options()) == {name: parameters[name].default for name in asdict(Options())}
