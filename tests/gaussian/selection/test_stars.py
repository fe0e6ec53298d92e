import numpy as np
import pandas as pd

from tests.gaussian.small_chains import assert_same_edges, fit


def test_each_penalty_stops_just_before_its_edges_become_unstable():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 20))
    y = rng.normal(size=(200, 16))
    y[:, 1] += y[:, 0]
    y[:, 2] += x[:, 0]
    layers = {"x": pd.DataFrame(x).add_prefix("x"), "y": pd.DataFrame(y).add_prefix("y")}
    model = fit(layers, select="stars")
    path = model.path_["y"]
    for kind in "directed", "undirected":
        alphas, instability = path[f"alpha_{kind}"], path[f"instability_{kind}"]
        chosen = getattr(model.summary_["y"], f"alpha_{kind}")
        assert instability[alphas >= chosen].max() <= 0.05
        assert instability[alphas[alphas < chosen].idxmax()] > 0.05
    assert ("x:x0", "y:y2") in model.graph_.directed and ("y:y0", "y:y1") in model.graph_.undirected
    assert len(model.edges()) < 15
    assert_same_edges(model, fit(layers, select="stars", n_jobs=2))
