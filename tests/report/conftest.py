import matplotlib
import numpy as np
import pandas as pd
import pytest

import chaingraph as cg

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    from matplotlib import pyplot

    pyplot.close("all")


@pytest.fixture(scope="session")
def icu():
    return cg.search(cg.datasets.icu(), counts="count", method="decs", edge_probabilities=True)


@pytest.fixture(scope="session")
def awkward_names():
    return ["$\\frac$ & $", "</script><b>", "<!-- {{ 7 }}", '_é "q" @x']


@pytest.fixture(scope="session")
def awkward_table(awkward_names):
    values = np.random.default_rng(0).normal(size=(300, 4)).cumsum(axis=1)
    return pd.DataFrame(values, columns=awkward_names)


@pytest.fixture(scope="session")
def awkward_chain(awkward_table):
    layers = {"<i>$\\in$": awkward_table.iloc[:, :2], "</script>": awkward_table.iloc[:, 2:]}
    return cg.GaussianChainGraph().fit(layers)


@pytest.fixture(scope="session")
def layers():
    return cg.datasets.simulate_chain(n_samples=300, sizes=(30, 16, 8)).layers


@pytest.fixture(scope="session")
def chain(layers):
    genes = layers["genes"].columns
    symbols = pd.DataFrame({"probe": genes, "Symbol": [f"Sym{i}" for i in range(len(genes))]})
    model = cg.GaussianChainGraph(alpha_directed=0.12, alpha_undirected=0.12, parents="all")
    return model.fit(layers, annotations=symbols)
