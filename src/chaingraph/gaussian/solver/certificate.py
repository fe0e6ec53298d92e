"""The objective of a solution and its distance from optimality, from its own matrices alone."""

from dataclasses import dataclass, replace

import numpy as np

from chaingraph.gaussian.solver.factoring.inverse import invert
from chaingraph.gaussian.solver.problem import Problem, Solution, products_of
from chaingraph.gaussian.solver.screening import Screen, Support
from chaingraph.gaussian.solver.working_set import distinct, ends_of, look_up, mirrored, solution_of

SINGLE_ROUNDING = 2e-6  # what an inverse in float32 adds to the violation, for each variance


@dataclass(frozen=True, eq=False)
class Point:
    """The diagonal of L, and the edges as ``edges_of`` gives them."""

    keys: np.ndarray
    values: np.ndarray
    diagonal: np.ndarray


def certify(
    problem: Problem, screen: Screen | Support, ridge: float, point: Point, sigma: np.ndarray
) -> tuple[Solution, np.ndarray]:
    """Return the solution at a point, and the outputs' fitted values; write their covariance given
    the inputs to ``sigma``. The ``ridge`` is the penalty on the diagonal.

    LinAlgError, with nothing written, unless L is positive definite.
    """
    solution = solution_of(problem, point.keys, point.values, point.diagonal)
    push = np.zeros(problem.output_vectors.shape)
    if solution.direct.nnz:
        push = problem.inputs.times(solution.direct.T * problem.n**-0.5).T
    fitted, logdet = invert(solution.precision, push, sigma)
    suspects, outside = screen.look(point.keys, sigma, fitted)
    keys = np.concatenate([point.keys, suspects])
    keys = distinct(np.minimum(keys, mirrored(problem, keys)))
    values, penalties = look_up(keys, point.keys, point.values, 0.0), screen.penalties(keys)

    outputs, sources = ends_of(problem, keys)
    links = sources < problem.n_outputs
    ends, slopes = (outputs[links], sources[links]), np.empty(len(keys))
    covariances = problem.covariances(*ends)
    slopes[links] = covariances - sigma[ends] - products_of(fitted, ends[0], fitted, ends[1])
    if not links.all():
        rows, places = problem.inputs.rows(sources[~links] - problem.n_outputs)
        residuals = problem.vectors - fitted
        slopes[~links] = products_of(rows, places, residuals, outputs[~links]) * problem.n**-0.5

    loss = point.diagonal @ problem.variances - 2 * values[links] @ covariances - logdet
    loss += np.vdot(push, fitted) - 2 * np.vdot(push, problem.output_vectors)
    if np.isinf(penalties).any():  # a warm start may have edges that are not allowed
        return replace(solution, kkt=np.inf, objective=np.inf, loss=float(loss)), fitted
    objective = loss + 2 * penalties @ abs(values) + ridge * point.diagonal.sum()
    excess = abs(slopes - penalties * np.sign(values)) - penalties * (values == 0)
    variances = problem.variances + ridge
    explained = sigma.diagonal()[: len(fitted)] + np.vecdot(fitted, fitted)
    kkt = max(outside, ((2 - links) * excess).max(initial=0), abs(variances - explained).max())
    if sigma.dtype == np.float32 and len(point.keys):
        kkt += SINGLE_ROUNDING * variances.max()
    return replace(solution, kkt=float(kkt), objective=float(objective), loss=float(loss)), fitted
