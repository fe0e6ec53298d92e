"""Textbook local scores of a variable given its parents, on a DataFrame with one row a sample.

Float columns are Gaussian and all others discrete.
"""

from collections import Counter
from math import lgamma, log, pi, prod

import numpy as np
import pandas as pd


def _counts(table, columns):
    return Counter(zip(*(table[c] for c in columns), strict=True) if columns else [()] * len(table))


def discrete_bic(table, child, parents, multiplier=1.0):
    margins = _counts(table, list(parents))
    cells = _counts(table, [*parents, child])
    likelihood = sum(n * log(n / margins[cell[:-1]]) for cell, n in cells.items())
    k = (table[child].nunique() - 1) * prod(table[p].nunique() for p in parents)
    return likelihood - multiplier * k / 2 * log(len(table))


def bdeu(table, child, parents, prior_size=1.0):
    by_parents = prior_size / prod(table[p].nunique() for p in parents)
    by_cell = by_parents / table[child].nunique()
    margins, cells = _counts(table, list(parents)), _counts(table, [*parents, child])
    return sum(lgamma(by_parents) - lgamma(by_parents + n) for n in margins.values()) + sum(
        lgamma(by_cell + n) - lgamma(by_cell) for n in cells.values()
    )


def gaussian_bic(table, child, parents, multiplier=1.0):
    m, y = len(table), table[child].to_numpy()
    design = np.c_[np.ones(m), table[list(parents)].to_numpy(float)]
    residual = y - design @ np.linalg.lstsq(design, y)[0]
    likelihood = -m / 2 * (log(2 * pi * (residual @ residual) / m) + 1)
    return likelihood - multiplier * (len(parents) + 2) / 2 * log(m)


def mixed_bic(table, child, parents, multiplier=1.0):
    """The margin's BIC, plus the gain of a regression of indicators on indicators.

    Each discrete variable's indicators carry independent noise with 1/m of their covariance.
    """
    m, gaussian = len(table), table.dtypes.map(lambda dtype: dtype.kind == "f")
    margin = (gaussian_bic if gaussian[child] else discrete_bic)(table, child, [], multiplier)
    if not parents:
        return margin
    names = [child, *parents]
    blocks = [
        table[[name]] if gaussian[name] else pd.get_dummies(table[name], drop_first=True)
        for name in names
    ]
    owner = np.repeat(names, [block.shape[1] for block in blocks])
    covariance = np.cov(np.hstack(blocks).astype(float).T)
    covariance *= 1 + ((owner[:, None] == owner) & ~gaussian[owner].to_numpy()) / m
    w = blocks[0].shape[1]
    own, cross, rest = covariance[:w, :w], covariance[:w, w:], covariance[w:, w:]
    residual = own - cross @ np.linalg.solve(rest, cross.T)
    gain = m / 2 * log(np.linalg.det(own) / np.linalg.det(residual))
    return margin + gain - multiplier * cross.size / 2 * log(m)


def bge(table, child, parents):
    """The marginal likelihood of a conjugate regression, as a multivariate t density of the child.

    With alpha_mu = 1, alpha_w = n + 2 and prior scale T = diag(variances) / 2, the normal-Wishart
    prior gives a residual variance that is inverse gamma((parents + 3) / 2, T_child / 2), slopes
    with precision T_parents and an intercept with precision 1, in units of that variance.
    """
    m, centred = len(table), table - table.mean()
    y, x = centred[child].to_numpy(), centred[list(parents)].to_numpy()
    shape = np.eye(m) + 1 + x / (table[list(parents)].var().to_numpy() / 2) @ x.T
    scale, freedom = table[child].var() / 2, len(parents) + 3
    return (
        lgamma((freedom + m) / 2)
        - lgamma(freedom / 2)
        - m / 2 * log(pi * scale)
        - np.linalg.slogdet(shape)[1] / 2
        - (freedom + m) / 2 * log(1 + y @ np.linalg.solve(shape, y) / scale)
    )


def local_score(table, child, parents, score="bic", bic_multiplier=1.0, prior_size=1.0):
    """The local score that ``chaingraph.search`` should use with these options."""
    if score == "bdeu":
        return bdeu(table, child, parents, prior_size)
    if score == "bge":
        return bge(table, child, parents)
    kinds = {dtype.kind == "f" for dtype in table.dtypes}
    bic = mixed_bic if len(kinds) == 2 else gaussian_bic if True in kinds else discrete_bic
    return bic(table, child, parents, bic_multiplier)
