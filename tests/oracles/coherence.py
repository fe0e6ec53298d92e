"""DECS and the EH procedure on a list of every model, and undirected fits by general optimisers."""

from functools import cache
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from tests.oracles import graphs


@cache
def _independences(n):
    bits = [graphs.independences(dags[0]) for dags in graphs.all_classes(n)]
    return np.array([divmod(value, 1 << 40) for value in bits])


def decs(n, scores, threshold, allowed, exhaustive):
    """Return the rounds, and the allowed accepted classes as places in ``all_classes``."""
    edges = np.array([len(graphs.arrows(dags[0])) for dags in graphs.all_classes(n)])
    bits = _independences(n)
    accepted, rounds = list(np.flatnonzero(edges == comb(n, 2))), []
    undetermined, refused = edges < comb(n, 2), np.zeros(len(edges), dtype=bool)
    size = comb(n, 2) - 1
    while True:
        batch = np.flatnonzero(undetermined & (edges == size))
        passed = [k for k in batch if scores[k] >= threshold(size)]
        for k in batch:
            if k in passed:
                undetermined &= (bits & ~bits[k]).any(axis=1)
            else:
                refused |= ~(bits[k] & ~bits).any(axis=1)
        undetermined &= ~refused
        accepted += passed
        rounds.append((size, len(passed), len(batch) - len(passed)))
        answer = [k for k in accepted if allowed[k]]
        settled = len(rounds) > 1 and len(passed) == len(batch) and answer and not exhaustive
        if settled or not undetermined.any():
            break
        size = edges[undetermined].min()
    if not answer and (implied := ~refused & allowed).any():
        answer = np.flatnonzero(implied & (edges == edges[implied].min()))
    return rounds, sorted(answer, key=lambda k: -scores[k])


def eh(pairs, accepts):
    """Table 1 of Ali and Massie. Return the minimal accepted sets, and the number of tests."""
    undetermined = set(map(frozenset, graphs.subsets(pairs)))
    accepted, n_tested = [], 0
    while undetermined:
        fewest, most = min(map(len, undetermined)), max(map(len, undetermined))
        minimal, maximal = ([m for m in undetermined if len(m) == k] for k in (fewest, most))
        for model in minimal if len(minimal) < len(maximal) else maximal:
            n_tested += 1
            if accepts(model):
                accepted.append(model)
                undetermined = {m for m in undetermined if not m >= model}
            else:
                undetermined = {m for m in undetermined if not m <= model}
    return {m for m in accepted if not any(other < m for other in accepted)}, n_tested


def log_linear_deviance(table, pairs):
    """A multinomial regression of the cells on indicators of the cliques' margins."""
    counts = table.astype("category").groupby(list(table), observed=False).size()
    cells, y = counts.index.to_frame(index=False), counts.to_numpy(float)
    joined = set(map(frozenset, pairs))
    design = np.hstack(
        [
            pd.get_dummies(cells.groupby(list(nodes), observed=True).ngroup()).to_numpy(float)
            for nodes in graphs.subsets(table)[1:]
            if joined >= set(map(frozenset, combinations(nodes, 2)))
        ]
    )

    def loss(weights):
        eta = design @ weights
        return logsumexp(eta) - y @ eta / y.sum(), design.T @ (softmax(eta) - y / y.sum())

    fit = minimize(loss, np.zeros(design.shape[1]), jac=True, options={"gtol": 1e-9})
    seen = y[y > 0]
    deviance = 2 * (seen @ np.log(seen / y.sum()) + y.sum() * fit.fun)
    return deviance, len(y) - np.linalg.matrix_rank(design)


def gaussian_deviance(table, pairs):
    """Iterative proportional scaling of the precision matrix, an edge at a time."""
    sample = table.corr().to_numpy()
    precision = np.eye(len(sample))
    blocks = [np.ix_(*[table.columns.get_indexer(list(pair))] * 2) for pair in pairs]
    for block in blocks * 30:
        fitted = np.linalg.inv(precision)
        precision[block] += np.linalg.inv(sample[block]) - np.linalg.inv(fitted[block])
    return -len(table) * np.linalg.slogdet(precision @ sample)[1], comb(len(sample), 2) - len(pairs)
