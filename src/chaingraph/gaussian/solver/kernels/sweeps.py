"""Visit the outputs in turn: to raise the dual of the joint problem, or for separate lassos."""

import numpy as np

from chaingraph.gaussian.solver.kernels.lanes import LANES, load, store, total, transpose, zeros
from chaingraph.gaussian.solver.kernels.lasso import Active, Edges, Joint, lasso, refresh
from chaingraph.gaussian.solver.kernels.rows import (
    combine_along,
    dot,
    helper,
    kernel,
    signed,
)

LEAST_RESIDUAL = 1e-9  # as a share of the output's variance; there the fit counts as exact


@helper
def _step(rows: np.ndarray, j: int, goal: np.ndarray, extra: float, weights: np.ndarray) -> float:
    """Move row j to goal[0] and the share ``extra`` beyond; return the weighted square distance."""
    squares = zeros(rows)
    for i in range(0, rows.shape[1], LANES):
        change = load(goal, 0, i) - load(rows, j, i)
        store(rows, j, i, load(goal, 0, i) + extra * change)
        squares = squares + change * change * load(weights, 0, i)
    return total(squares)


@kernel
def sweep(
    outputs: tuple[int, int],
    joint: Joint,
    edges: Edges,
    active: Active,
    state: tuple[np.ndarray, np.ndarray, np.ndarray],
    pace: tuple[float, float],
) -> float:
    """Maximise the dual over a range of columns in turn; the input block of W stays at Sxx.

    The ``state`` is the residual variances, a row of their inverses, and a row of ones.
    Returns the square distance moved, in units of the residual variances. Each step is lengthened
    by the share ``momentum`` where that provably keeps W positive definite.

    A residual variance (the Schur complement of W_jj) that would fall steeply, or below zero, is
    held at a floor by raising W_jj for now. That is exact ascent for the problem with
    L_jj <= 1 / floor, and is why any positive definite start will do, feasible or not.
    """
    sigma, vectors, variances, fit = joint.sigma, joint.vectors, joint.variances, active.fit
    (residuals, weights, ones), (momentum, drift), row = state, pace, active.row
    moved, zero = 0.0, signed(0)
    for j in range(*outputs):
        count, steady = lasso(j, joint, edges, active, drift)
        links, coefs, first = active.links[:count], active.link_coefs, j - j % LANES
        extra = momentum if steady else 0.0  # where a bound was met, going beyond would break it
        refresh(sigma, j, j)
        explained = dot(fit, zero, fit, zero) + combine_along(row, zero, links, coefs)
        before = dot(fit, zero, vectors, j) + combine_along(sigma, j, links, coefs)
        residual = variances[j] - explained
        raised = sigma[j, j] + dot(vectors, j, vectors, j) - variances[j]
        risk = 2 * (1 + extra) * (explained - before) + extra * abs(raised)
        if 2 * extra * risk >= (1 - extra * extra) * residual:
            extra = 0.0
        floor = max(0.3 * residuals[j], min(-0.5 * residual, variances[j]))
        if residual < max(floor, LEAST_RESIDUAL * variances[j]):
            residual, extra = max(floor, LEAST_RESIDUAL * variances[j]), 0.0
        row[0, j] = sigma[j, j] + residual - residuals[j]  # so that this change counts too
        residuals[j], weights[0, j] = residual, 1 / residual
        distance = _step(vectors, j, fit, extra, ones) + _step(sigma, j, row, extra, weights)
        moved += distance / residual
        sigma[j, j] = explained + residual - dot(vectors, j, vectors, j)
        for c in range(first, j):
            sigma[c, j] = sigma[j, c]
        if j + 1 == min(first + LANES, joint.q):
            for column in range(0, len(sigma), LANES):
                if column != first:
                    transpose(sigma, first, column)
    return moved


@kernel
def regress(
    outputs: tuple[int, int], joint: Joint, edges: Edges, active: Active, residuals: np.ndarray
) -> None:
    """Solve the lassos of a range of outputs, and write their residuals.

    With no ``sigma`` and the outputs themselves in ``vectors``, W is S.
    """
    for j in range(*outputs):
        lasso(j, joint, edges, active, 1e30)
        for i in range(residuals.shape[1]):
            residuals[j, i] = joint.vectors[j, i] - active.fit[0, i]
