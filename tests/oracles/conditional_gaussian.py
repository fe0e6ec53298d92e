"""The conditional Gaussian objective, as a semidefinite programme and by its gradients."""

import numpy as np


def standardised(table):
    return (table - table.mean(0)) / table.std(0)


def random_layers(seed, rows, inputs, outputs):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, inputs))
    effects = rng.standard_normal((inputs, outputs)) * (rng.random((inputs, outputs)) < 0.3)
    Y = rng.standard_normal((rows, outputs)) + 0.5 * X @ effects
    Y[:, 1:] += 0.6 * Y[:, :-1]
    return standardised(X), standardised(Y)


def violation(X, Y, precision, direct, alpha_directed, alpha_undirected, diagonal=0.0):
    """The largest violation; penalties may be matrices, and ``direct`` is outputs x inputs."""
    n, q = Y.shape
    covariance = np.linalg.inv(precision)
    fitted = X @ direct.T @ covariance
    gradients = (Y.T @ Y - fitted.T @ fitted) / n - covariance, 2 * (fitted - Y).T @ X / n
    penalties = np.where(np.eye(q), diagonal, alpha_undirected), 2 * np.asarray(alpha_directed)
    return max(
        np.where(
            weights == 0,
            abs(gradient) - penalty,
            abs(gradient + np.copysign(penalty, weights)),
        ).max(initial=0)
        for weights, gradient, penalty in zip(
            (precision, direct), gradients, penalties, strict=True
        )
    )


def by_cvxpy(X, Y, alpha_directed, alpha_undirected):
    """The optimum, precision and direct effects; an infinite penalty is a constraint."""
    import cvxpy as cp

    (n, p), q = X.shape, Y.shape[1]
    L, T = cp.Variable((q, q), symmetric=True), cp.Variable((p, q))
    root = np.linalg.qr(X / n**0.5, mode="r")
    objective = -cp.log_det(L) + cp.trace(Y.T @ Y / n @ L) + 2 * cp.trace(Y.T @ X / n @ T)
    objective += cp.matrix_frac((root @ T).T, L)
    constraints = []
    undirected = np.where(np.eye(q), 0, alpha_undirected)
    for variable, penalty in (L, undirected), (T.T, 2 * np.broadcast_to(alpha_directed, (q, p))):
        barred = np.isinf(penalty)
        objective += cp.sum(cp.multiply(np.where(barred, 0, penalty), cp.abs(variable)))
        constraints.append(cp.multiply(barred, variable) == 0)
    optimum = cp.Problem(cp.Minimize(objective), constraints).solve(cp.CLARABEL)
    return optimum, L.value, -T.value.T
