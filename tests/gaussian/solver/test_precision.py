"""The ascent begins in float32, which must never cost an answer its accuracy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chaingraph.gaussian.solver.ascent import refit, solve
from chaingraph.gaussian.solver.columns.inputs import Inputs
from chaingraph.gaussian.solver.dual import Dual
from chaingraph.gaussian.solver.problem import Penalty, Problem
from tests.oracles.conditional_gaussian import random_layers, standardised, violation


@pytest.fixture
def types(monkeypatch):
    """The type of each sweep."""
    seen, sweep = [], Dual.sweep
    monkeypatch.setattr(Dual, "sweep", lambda dual: (seen.append(dual.sigma.dtype), sweep(dual))[1])
    return seen


def solved(X, Y, alpha, tol):
    solution = solve(Problem(Inputs([X]) if X.size else None, Y), Penalty(alpha, alpha), tol=tol)
    found = violation(X, Y, solution.precision.toarray(), solution.direct.toarray(), alpha, alpha)
    assert solution.converged and found <= solution.kkt + 1e-9 <= tol + 1e-9
    return solution


def test_an_ordinary_problem_stays_in_single_precision(types):
    solved(*random_layers(1, 60, 40, 70), 0.2, 1e-5)
    assert set(types) == {np.dtype("f4")}


def test_near_copies_are_finished_in_double_precision(types):
    X, Y = random_layers(2, 200, 5, 20)
    Y[:, 1] = Y[:, 0] + 1e-3 * Y[:, 2]
    solved(X, standardised(Y), 2e-4, 1e-5)
    assert types[0] == np.float32 and types[-1] == np.float64


@given(seed=st.integers(0, 10**6), alpha=st.floats(0.01, 0.3), rows=st.integers(8, 80))
def test_markers_that_are_copies_and_sums_of_each_other_are_certified(seed, alpha, rows):
    rng = np.random.default_rng(seed)
    X = (rng.random((rows, 60)) < 0.03).cumsum(axis=1) + (np.arange(rows) % 2)[:, None]
    X = (X % 2)[:, (X % 2).std(axis=0) > 0]
    Y = X[:, rng.integers(X.shape[1], size=18)] + 0.3 * rng.normal(size=(rows, 18))
    solved(standardised(X), standardised(Y), alpha, 1e-5)


@pytest.mark.parametrize("unit", [1e-15, 1e-3, 1e3, 1e15])
def test_units_beyond_single_precision_change_nothing(unit):
    Y = random_layers(3, 50, 0, 20)[1]
    usual = solve(Problem(None, Y), Penalty(0, 0.1), tol=1e-6).precision.toarray()
    scaled = solve(Problem(None, Y * unit), Penalty(0, 0.1 * unit**2), tol=1e-6 * unit**2)
    assert scaled.converged
    np.testing.assert_allclose(scaled.precision.toarray() * unit**2, usual, atol=1e-4)


def test_the_covariances_of_a_long_chain_fade_to_zero_and_not_to_subnormal_numbers(monkeypatch):
    tiniest, sweep = [], Dual.sweep

    def watched(dual):
        tiniest.append(abs(dual.sigma[dual.sigma != 0]).min())
        return sweep(dual)

    monkeypatch.setattr(Dual, "sweep", watched)
    steps = abs(np.subtract.outer(*[np.arange(200)] * 2))
    solution = solve(Problem.from_covariance(0.4**steps, 100), Penalty(0, 0.3))
    assert solution.converged and solution.count("undirected") == 199
    assert min(tiniest) ** 2 > np.finfo(np.float32).tiny


@pytest.mark.parametrize("seed", [0, 9, 29, 65])
def test_inputs_that_single_precision_cannot_tell_apart_are_fitted_and_refitted(seed):
    rng = np.random.default_rng(seed)
    n, p, q = rng.integers(10, 120), rng.integers(1, 12), rng.integers(2, 40)
    gap = 10 ** rng.uniform(-5, -1)
    X = standardised(rng.normal(size=(n, p)).repeat(6, 1) + gap * rng.normal(size=(n, 6 * p)))
    Y = X[:, rng.integers(6 * p, size=q)] * rng.uniform(0, 3)
    Y += rng.normal(size=(n, q)) * 10 ** rng.uniform(-1.5, 0)
    Y += (
        rng.normal(size=(n, 1)) * rng.uniform(0, 3) + (seed % 3 == 0) * (X[:, :1] - X[:, 1:2]) / gap
    )
    problem = Problem(Inputs([X]), standardised(Y))
    solution = solve(problem, Penalty(*10 ** rng.uniform(-3, -0.5, 2)))
    assert solution.converged and refit(problem, solution, diagonal=0.01).converged
