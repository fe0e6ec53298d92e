"""How often ``orient`` directs the edges of marker -> g1 -> g2 -> g3 -> g4 correctly."""

import warnings

import numpy as np
import pandas as pd

import chaingraph as cg
from benchmarks.measure import print_table

GENES = ["g1", "g2", "g3", "g4"]
TRUTH = {("genes:g1", "genes:g2"), ("genes:g2", "genes:g3"), ("genes:g3", "genes:g4")}
CASES = [(0.5, 0.0), (0.1, 0.0), (0.5, 0.5), (0.5, 1.0)]


def draw(seed: int, marker_effect: float, hidden_effect: float) -> dict[str, pd.DataFrame]:
    """500 samples with unit noise. Each gene adds 0.5 per standard deviation of the one before."""
    rng = np.random.default_rng(seed)
    marker, hidden = rng.binomial(2, 0.5, 500), rng.normal(size=500)
    genes, cause, effect = {}, marker, marker_effect
    for name in GENES:
        noise = rng.normal(size=500) + hidden_effect * hidden
        genes[name] = cause = effect * (cause - cause.mean()) / cause.std() + noise
        effect = 0.5
    shuffled = pd.DataFrame(genes)[rng.permutation(GENES)]
    return {"markers": pd.DataFrame({"marker": marker}), "genes": shuffled}


def share_correct(marker_effect: float, hidden_effect: float, seeds: int = 200) -> float:
    """Undirected and missing edges count as wrong."""
    correct = 0
    for seed in range(seeds):
        layers = draw(seed, marker_effect, hidden_effect)
        result = cg.orient(cg.GaussianChainGraph().fit(layers), layers, module=1)
        correct += len(TRUTH & set(result.models[0].oriented.directed))
    return correct / (seeds * len(TRUTH))


if __name__ == "__main__":
    warnings.simplefilter("ignore", cg.DataWarning)
    print_table(
        ["marker's effect", "hidden cause's effect on every gene", "directed correctly"],
        ([*case, f"{share_correct(*case):.1%}"] for case in CASES),
    )
