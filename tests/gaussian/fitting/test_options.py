import numpy as np
import pandas as pd
import pytest

import chaingraph as cg
from tests.gaussian.small_chains import GIVEN, draw, fit, said, weights, with_holes


@pytest.mark.parametrize(
    "options",
    [GIVEN, {}, {"select": "validation"}, {"layer_model": "mrce"}, {"parents": "all"}],
    ids=str,
)
def test_required_edges_are_there_and_forbidden_ones_are_not(options):
    required = [("x5", "y0"), ("z:z2", "z0"), ("y3", "z0")]
    forbidden = [("x0", "y0"), ("y2", "y1"), ("y1", "z1"), ("z0", "x0")]
    model = fit(with_holes(draw()), required_edges=required, forbidden_edges=forbidden, **options)
    found = set(weights(model).index)
    assert found >= {("x5", "y0"), ("z0", "z2"), ("y3", "z0")}
    assert not found & {("x0", "y0"), ("y1", "y2"), ("y1", "z1")}


def test_a_factor_multiplies_the_penalty_of_its_edge():
    layers = draw()
    model = fit(layers, edge_penalties=[("x1", "y1", 2), ("y1", "y0", 0.5)], **GIVEN)
    directed, undirected = np.full((4, 6), 0.1), np.full((4, 4), 0.1)
    directed[1, 1] = 0.2
    undirected[0, 1] = undirected[1, 0] = 0.05
    alone = cg.CGGM(alpha_directed=directed, alpha_undirected=undirected)
    alone.fit(layers["x"], layers["y"])
    np.testing.assert_allclose(model.layers_["y"].coef_, alone.coef_, atol=2e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"select": "bic"}, "select must be"),
        ({"layer_model": None}, "layer_model must be"),
        ({"missing": "mean"}, "missing must be"),
        ({"first_layer": True}, "first_layer must be"),
        ({"transform": "log"}, "transform must be"),
        ({"transform": {"q": "rank-normal"}}, "no layer 'q'"),
        ({"alpha_directed": -1}, "at least 0"),
        ({"alpha_undirected": {"y": np.nan}}, "finite number"),
        ({"alpha_directed": {"yy": 0.1}}, "Did you mean 'y'"),
        ({"parents": "next"}, "parents must be"),
        ({"parents": {"y": ["z"]}}, "must come before"),
        ({"n_jobs": 0}, "n_jobs must be"),
        ({"folds": 1}, "folds must be"),
        ({"select": "cv", "folds": 500}, "at least 500 samples"),
        ({"required_edges": [("x0", "z0")]}, "not a parent"),
        ({"required_edges": [("x0", "x1")]}, "taken as given"),
        ({"required_edges": [("y0", "y0")]}, "are one"),
        ({"required_edges": ("x0", "y0")}, "Each entry"),
        ({"forbidden_edges": "x0 -> y0"}, "must be a list"),
        ({"forbidden_edges": [("x0", "y9")]}, "no variable 'y9'"),
        ({"required_edges": [("y0", "y1")], "forbidden_edges": [("y1", "y0")]}, "two different"),
        ({"edge_penalties": [("x0", "y0", -1)]}, "at least 0"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(cg.InputError, match=message):
        fit(draw(rows=30), **options)


def test_bad_layers_are_named():
    layers = draw(rows=30)
    with pytest.raises(cg.InputError, match="without a colon"):
        fit({"a:b": layers["x"], "y": layers["y"]})
    with pytest.raises(cg.InputError, match="Only 2 samples"):
        fit({"x": layers["x"][:16], "y": layers["y"][14:]})


def test_a_fit_that_stops_short_says_so():
    model = fit(draw(), max_iter=1, tol=1e-10, **GIVEN)
    assert not model.summary_["y"].converged and not model.layers_["y"].converged_
    assert said(model, "KKT violation")


def test_a_penalty_for_edges_that_a_layer_cannot_have_draws_a_notice():
    alphas = {"x": 0.1, "y": 0.1}
    given = fit(draw(), alpha_undirected=alphas)
    assert [text for text in given.notices if "not used" in text] == [
        "alpha_undirected is not used for layer 'x', which is taken as given (see first_layer)."
    ]
    modelled = fit(draw(), alpha_directed=alphas, alpha_undirected=alphas, first_layer="modelled")
    assert [text for text in modelled.notices if "not used" in text] == [
        "alpha_directed is not used for layer 'x', which has no parents."
    ]


def test_excluded_columns_are_as_if_absent_however_the_table_lies():
    layers = {name: table.rename(index="s{}".format) for name, table in draw().items()}
    clean = layers | {"x": layers["x"].drop(columns="x1"), "y": layers["y"].drop(columns="y2")}
    model = cg.GaussianChainGraph(exclude=["x1", "y:y2"]).fit(layers | {"y": layers["y"].T})
    pd.testing.assert_frame_equal(model.edges(), cg.GaussianChainGraph().fit(clean).edges())
    with pytest.raises(cg.InputError, match="no column 'x:y2'"):
        cg.GaussianChainGraph(exclude=["x:y2"]).fit(layers)
