"""Write the files in ``format_1/``: ``python -m tests.storage.make_format_1``.

They stand for the files that users hold, so once released they are never written again: a change
that stops them loading needs mending in the loader.
"""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import chaingraph as cg

FOLDER = Path(__file__).parent / "format_1"


def study():
    """Markers (two identical), genes (absent for ten samples), a trait, and covariates."""
    rng = np.random.RandomState(0)  # Unlike a Generator's, its stream never changes.
    ids = pd.Index([f"s{i}" for i in range(120)], name="id")
    snps = pd.DataFrame(rng.binomial(2, 0.4, (120, 3)), ids, ["m1", "m2", "m3"])
    snps["m1 copy"] = snps["m1"]
    sex = rng.choice(["F", "M"], 120)
    g1 = snps["m1"] + rng.normal(size=120)
    genes = pd.DataFrame({"g1": g1, "g2": g1 + rng.normal(size=120), "g3": rng.normal(size=120)})
    traits = pd.DataFrame({"weight": genes["g2"] + (sex == "M") + rng.normal(size=120)})
    return {"snps": snps, "genes": genes[10:], "traits": traits}, pd.DataFrame({"sex": sex}, ids)


def results():
    icu, (layers, covariates) = cg.datasets.icu(), study()
    genes, snps = layers["genes"], layers["snps"][10:][["m1", "m2", "m3"]]
    graph = cg.Graph.parse("sta -- type -- can, gender")
    symbols = pd.DataFrame({"gene": ["g1", "g2", "g3"], "symbol": ["Ins1", "=Lép", None]})
    chain = cg.GaussianChainGraph(transform={"traits": "rank-normal"})
    knowledge = cg.Knowledge(tiers=[["can"], ["type"]])
    return {
        "graph": cg.Graph(["a -> b", "é", "<b>"], [("a -> b", "é")], [("é", "<b>")]),
        "search": cg.search(
            icu,
            counts="count",
            method="decs",
            score="bdeu",
            knowledge=knowledge,
            edge_probabilities=True,
        ),
        "eh": cg.eh_search(icu, counts="count"),
        "parameters": cg.parameters(graph, icu, counts="count"),
        "stability": cg.stability(icu, counts="count", n_resamples=5, n_jobs=1),
        "graphical_lasso": cg.GraphicalLasso(alpha=0.3).fit(genes),
        "cggm": cg.CGGM(alpha_directed=0.3, alpha_undirected=0.3).fit(snps, genes),
        "mrce": cg.MRCE(alpha_directed=0.3, alpha_undirected=0.3).fit(snps, genes),
        "chain": chain.fit(layers, covariates, annotations=symbols),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore", cg.DataWarning)
    for name, result in results().items():
        cg.save(result, FOLDER / f"{name}.chaingraph")
