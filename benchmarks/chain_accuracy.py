"""How well the chain graph recovers edges and predicts, on simulated and real data.

python -m benchmarks.chain_accuracy [recovery] [missing] [split] [real] [--data ../shared/data]
"""

import argparse
import warnings
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

import chaingraph as cg
from benchmarks.measure import print_table, timed
from benchmarks.workloads import chain_problem

NAMES = "snps", "genes", "traits"
MOUSE = dict(zip(NAMES, ("genotypes.csv.gz", "islet_expression.csv", "clinical.csv"), strict=True))
EDGE_SETS = "among genes", "markers to genes", "among traits", "genes to traits"


def simulated(seed, rows=400):
    arrays, truth = chain_problem(seed, rows)
    return {name: pd.DataFrame(a) for name, a in zip(NAMES, arrays, strict=True)}, truth


def f1_scores(model, truth):
    """F1 of each of EDGE_SETS."""
    pairs = []
    for name, (precision, direct) in zip(NAMES[1:], truth, strict=True):
        layer = model.layers_[name]
        pairs += [(np.triu(layer.precision_, 1), np.triu(precision, 1))]
        pairs += [(layer.direct_.toarray().T, direct)]
    return [2 * np.count_nonzero(a * b) / np.count_nonzero([a, b]) for a, b in pairs]


def half_hidden(seed):
    """400 training rows of which 200 lack the genes, 1,000 complete test rows, and the truth."""
    layers, truth = simulated(seed, 1400)
    training = {name: table[: 200 if name == "genes" else 400] for name, table in layers.items()}
    return training, {name: table[400:] for name, table in layers.items()}, truth


def mouse(folder):
    return {name: pd.read_csv(folder / "btbr" / file, index_col=0) for name, file in MOUSE.items()}


def mouse_split(folder):
    """The mice in all layers, with every fifth held out and gaps filled with training means."""
    layers = mouse(folder)
    ids = sorted(set.intersection(*(set(table.index) for table in layers.values())))
    training = {name: table.loc[ids].drop(ids[::5]) for name, table in layers.items()}
    test = {name: table.loc[ids[::5]] for name, table in layers.items()}
    return [{n: t.fillna(training[n].mean()) for n, t in part.items()} for part in (training, test)]


def split_errors(model, training, test):
    """Each layer given the one before: squared error in units of the training variance."""
    for parent, name in pairwise(NAMES):
        error = model.predict(name, given={parent: test[parent]}) - test[name]
        yield ((error / training[name].std(ddof=0)) ** 2).to_numpy().mean()


def recovery(options):
    def row(select):
        scores, seconds = [], []
        for seed in range(options.seeds):
            layers, truth = simulated(seed)
            model, took = _fit(layers, select=select)
            scores.append(f1_scores(model, truth))
            seconds.append(took)
        return select, *np.mean(scores, axis=0).round(3), f"{np.mean(seconds):.1f}"

    print_table(["select", *(f"F1 {s}" for s in EDGE_SETS), "seconds"], map(row, options.select))


def missing(options):
    def row(seed):
        training, test, truth = half_hidden(seed)
        models = [_fit(training, missing=way)[0] for way in ("drop", "em")]
        drop, em = (model.score(test) for model in models)
        scores = (f"{np.mean(f1_scores(model, truth)):.3f}" for model in models)
        return seed, f"{drop:.2f}", f"{em:.2f}", f"{em - drop:+.2f}", *scores

    header = ["seed", "held-out log-likelihood, drop", "EM", "gain", "mean F1, drop", "EM"]
    print_table(header, map(row, range(options.seeds)))


def split(options):
    training, test = mouse_split(options.data)

    def row(select):
        model, seconds = _fit(training, select=select)
        return select, *(f"{e:.3f}" for e in split_errors(model, training, test)), f"{seconds:.1f}"

    header = ["select", "expression given genotypes", "traits given expression", "seconds"]
    print_table(header, map(row, ("validation", "cv", "ebic")))


def real(options):
    covariates = pd.read_csv(options.data / "btbr" / "covariates.csv", index_col=0)
    tumours = {
        name: pd.read_csv(options.data / "tcga" / f"{name}.csv", index_col=0)
        for name in ("mirna", "protein", "mrna")
    }
    cases = {
        "mouse": (mouse(options.data), None),
        "mouse, sex and batch": (mouse(options.data), covariates[["Sex", "islet_batch"]]),
        "tcga": (tumours, None),
    }

    def rows():
        for case, tables in cases.items():
            model, seconds = _fit(*tables)
            for name in model.layers_:
                layer = model.summary_[name]
                counts = layer.n_samples, layer.n_used, layer.n_directed, layer.n_undirected
                yield case, name, *counts, f"{layer.kkt:.0e}", f"{seconds:.1f}"

    header = ["data", "layer", "samples", "used", "directed", "undirected", "KKT", "seconds in all"]
    print_table(header, rows())


def _fit(layers, covariates=None, **options):
    return timed(lambda: cg.GaussianChainGraph(**options).fit(layers, covariates))


def main():
    cases = {case.__name__: case for case in (recovery, missing, split, real)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=", ".join(cases))
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--select", nargs="+", default=["ebic"], help="the rules for recovery")
    options = parser.parse_args()
    warnings.simplefilter("ignore", cg.DataWarning)
    _fit(cg.datasets.diabetes())  # compiles the kernels
    for name in options.cases or cases:
        if name in ("split", "real") and not options.data.is_dir():
            print(f"\n{name}: the data in {options.data} are absent")
        else:
            cases[name](options)


if __name__ == "__main__":
    main()
