import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

from benchmarks import workloads
from chaingraph.gaussian.solver.ascent import refit, solve
from chaingraph.gaussian.solver.columns.inputs import Inputs
from chaingraph.gaussian.solver.kernels.heaps import keep_largest
from chaingraph.gaussian.solver.kernels.sweeps import sweep
from chaingraph.gaussian.solver.problem import Penalty, Problem, Solution
from tests.oracles.conditional_gaussian import by_cvxpy, random_layers, standardised, violation


def problem_of(X, Y):
    return Problem(Inputs([X]) if X.size else None, Y)


def dense(solution):
    return solution.precision.toarray(), solution.direct.toarray()


@pytest.mark.parametrize(
    ("name", "optimum"),
    [
        ("paper", 57.6883529),
        ("paper_hard", -22.7614172),
        ("medium", 727.0849020),
        ("glasso500", 459.7352191),
        ("glasso500_hard", 308.9531790),
    ],
)
def test_the_referee_finds_the_reference_optimum(name, optimum):
    drawn = workloads.gaussian_problem(name)
    penalty = Penalty(drawn.alpha_directed, drawn.alpha_undirected)
    solution = solve(problem_of(drawn.X, drawn.Y), penalty)
    precision, direct = dense(solution)
    objective, kkt = workloads.objective_and_kkt(drawn, precision, -direct.T)
    assert objective == pytest.approx(optimum, abs=1e-6)
    assert kkt <= 1e-4
    assert (solution.objective, solution.kkt) == pytest.approx((objective, kkt), abs=1e-9)
    assert solution.n_iter < 80  # without over-relaxation paper_hard takes 270


@pytest.mark.parametrize("shape", [(30, 4, 3), (6, 9, 4), (200, 2, 5)])
def test_tiny_problems_agree_with_cvxpy(shape):
    X, Y = random_layers(1, *shape)
    optimum, precision, direct = by_cvxpy(X, Y, 0.1, 0.05)
    solution = solve(problem_of(X, Y), Penalty(0.1, 0.05), tol=1e-9)
    assert solution.objective == pytest.approx(optimum, abs=1e-6)
    np.testing.assert_allclose(np.hstack(dense(solution)), np.c_[precision, direct], atol=5e-3)


@given(
    seed=st.integers(0, 10**6),
    shape=st.tuples(st.integers(3, 60), st.integers(0, 50), st.integers(1, 30)),
    alphas=st.lists(st.floats(0.02, 0.9), min_size=4, max_size=4),
    diagonal=st.sampled_from([0.0, 0.1]),
)
def test_any_problem_is_certified_from_any_start(seed, shape, alphas, diagonal):
    X, Y = random_layers(seed, *shape)
    problem, solution = problem_of(X, Y), None
    for pair in alphas[:2], alphas[2:]:
        solution = solve(problem, Penalty(*pair, diagonal=diagonal), tol=1e-6, start=solution)
        precision, direct = dense(solution)
        assert solution.converged
        assert violation(X, Y, precision, direct, *pair, diagonal) <= solution.kkt + 1e-9
        assert (precision == precision.T).all()
        assert np.linalg.eigvalsh(precision)[0] > 0


@pytest.mark.parametrize("max_iter", [1, 2, 3, 6])
def test_a_fit_cut_short_is_positive_definite_honest_and_no_worse_than_its_start(max_iter):
    X, Y = random_layers(2, 15, 40, 25)
    problem = problem_of(X, Y)
    start = solve(problem, Penalty(0.3, 0.3))
    solution = solve(problem, Penalty(0.02, 0.02), max_iter=max_iter, start=start)
    drawn = workloads.GaussianProblem(X, Y, 0.02, 0.02)
    before, after = (
        workloads.objective_and_kkt(drawn, s.precision.toarray(), -s.direct.T.toarray())
        for s in (start, solution)
    )
    assert not solution.converged
    assert after[0] <= before[0] + 1e-9
    assert (solution.objective, solution.kkt) == pytest.approx(after, rel=1e-5)


def test_work_cut_into_pieces_for_ctrl_c_gives_the_same_answer(monkeypatch):
    X, Y = random_layers(8, 40, 60, 50)
    monkeypatch.setattr("chaingraph.gaussian.solver.working_set._OPERATIONS_A_CALL", 1e5)
    monkeypatch.setattr("chaingraph.gaussian.solver.problem.MOST_KEPT", 7)
    solution = solve(problem_of(X, Y), Penalty(0.2, 0.2), tol=1e-8)
    assert violation(X, Y, *dense(solution), 0.2, 0.2) <= 1e-8


def test_a_rough_fit_of_a_dense_network_has_the_objective_in_fewer_sweeps():
    drawn = workloads.gaussian_problem("glasso500_hard")
    problem = Problem(None, drawn.Y)
    full, rough = (solve(problem, Penalty(0, drawn.alpha_undirected), rough=r) for r in (0, 1))
    assert rough.n_iter < 0.7 * full.n_iter and not rough.converged
    assert 0 < rough.objective - full.objective < 1e-4 * problem.n_outputs


def test_a_start_at_the_optimum_needs_no_sweep():
    problem = problem_of(*random_layers(3, 50, 20, 10))
    start = solve(problem, Penalty(0.1, 0.1))
    assert solve(problem, Penalty(0.1, 0.1), start=start).n_iter == 0


def test_a_start_loses_the_edges_that_are_now_forbidden():
    problem = problem_of(*random_layers(3, 50, 20, 10))
    start = solve(problem, Penalty(0.1, 0.1))
    barred = sparse.coo_array(([np.inf], ([0], [1])), shape=(10, 10))
    solution = solve(problem, Penalty(0.1, 0.1, None, barred), start=start)
    assert start.precision[0, 1] != 0
    assert solution.converged and solution.precision[0, 1] == solution.precision[1, 0] == 0


def test_the_largest_penalties_are_where_the_first_edges_enter():
    X, Y = random_layers(4, 40, 30, 8)
    problem = problem_of(X, Y)
    top = Penalty(1.0001 * abs(X.T @ Y / 40).max(), abs(np.triu(Y.T @ Y / 40, 1)).max())
    counts = [
        (solution.direct.nnz, solution.precision.nnz - 8)
        for a, b in [(1, 1), (0.99, 1), (1, 0.99)]
        for solution in [solve(problem, Penalty(a * top.directed, b * top.undirected))]
    ]
    assert counts == [(0, 0), (1, 0), (0, 2)]


def hard_case(name):
    rng = np.random.default_rng(0)
    X, Y = rng.standard_normal((20, 300)), rng.standard_normal((20, 40))
    if name == "copies":
        X = np.repeat(rng.standard_normal((100, 10)), 40, axis=1)
        X[:, ::2] += 1e-8 * rng.standard_normal((100, 200))
        Y = rng.standard_normal((100, 20)) + X[:, ::20]
        Y[:, 1], Y[:, 3], Y[:, 4], Y[:, 9] = (
            Y[:, 0],
            Y[:, 2] + 1e-7 * X[:, 0],
            Y[:, 5:7].sum(1),
            X[:, 1],
        )
    if name == "hub of outputs":
        X, Y = np.empty((500, 0)), rng.standard_normal((500, 220))
        Y[:, 1:] += 0.4 * Y[:, :1]
    if name == "hub of inputs":
        X, Y = rng.standard_normal((600, 300)), rng.standard_normal((600, 3))
        Y[:, 0] += X[:, :220].sum(1)
    if name == "one output":
        X, Y = rng.standard_normal((50, 200)), rng.standard_normal((50, 1))
    if name == "two rows":
        X, Y = X[:2], Y[:2]
    return standardised(X), standardised(Y)


@pytest.mark.parametrize(
    ("name", "alpha", "least_degree"),
    [
        ("wide", 1e-2, 15),
        ("wide", 1e-3, 15),
        ("wide", 1e-5, 15),
        ("copies", 0.1, 2),
        ("copies", 0.01, 10),
        ("hub of outputs", 0.15, 200),
        ("hub of inputs", 0.01, 200),
        ("one output", 0.01, 40),
        ("two rows", 0.1, 1),
    ],
)
def test_hard_cases_are_certified(name, alpha, least_degree):
    X, Y = hard_case(name)
    solution = solve(problem_of(X, Y), Penalty(alpha, alpha))
    precision, direct = dense(solution)
    assert solution.converged
    assert violation(X, Y, precision, direct, alpha, alpha) <= 1e-4
    assert np.linalg.eigvalsh(precision)[0] > 0
    assert np.count_nonzero(np.c_[precision, direct], axis=1).max() > least_degree
    # Each signature is a compilation of several seconds, so there is one for each precision.
    precisions = [signature[1][0].dtype for signature in sweep.signatures]
    assert len(precisions) == len(set(precisions)) and len(keep_largest.signatures) == 1


@pytest.mark.parametrize(
    ("rows", "factor", "alphas"), [(80, 30, (0.2, 0.008)), (8, 0, (0.5, 0.006))]
)
def test_a_slow_problem_is_neither_left_to_crawl_nor_over_relaxed(rows, factor, alphas):
    X, Y = random_layers(9, rows, 20, 25)
    Y = standardised(Y + factor * np.random.default_rng(0).standard_normal((rows, 1)))
    solution = solve(problem_of(X, Y), Penalty(*alphas))
    assert violation(X, Y, *dense(solution), *alphas) <= 1e-4


@pytest.mark.parametrize("name", ["wide", "copies"])
def test_a_problem_without_a_minimum_stops_early_and_says_why(name):
    solution = solve(problem_of(*hard_case(name)), Penalty(0, 0))
    assert not solution.converged and solution.n_iter < 150
    assert "combinations of other columns" in solution.obstacle
    assert np.linalg.eigvalsh(solution.precision.toarray())[0] > 0


def test_a_refit_on_every_edge_is_least_squares():
    X, Y = random_layers(5, 60, 6, 4)
    full = Solution(sparse.csr_array(np.ones((4, 4))), sparse.csr_array(np.ones((4, 6))))
    problem = problem_of(X, Y)
    solution = refit(problem, full, tol=1e-10)
    coef = np.linalg.lstsq(X, Y)[0]
    covariance = np.cov(Y - X @ coef, rowvar=False, bias=True)
    precision, direct = dense(solution)
    np.testing.assert_allclose(precision, np.linalg.inv(covariance), atol=1e-7)
    np.testing.assert_allclose(direct, precision @ coef.T, atol=1e-7)
    expected = stats.multivariate_normal(cov=covariance).logpdf(Y - X @ coef).sum()
    assert -len(Y) / 2 * (solution.loss + Y.shape[1] * np.log(2 * np.pi)) == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize("warm", [False, True])
def test_a_refit_is_stationary_on_its_support_and_zero_off_it(warm):
    X, Y = random_layers(6, 80, 100, 15)
    X[:, 1] = X[:, 0]
    problem = problem_of(X, Y)
    support = solve(problem, Penalty(0.2, 0.2))
    support.direct[[0], [0]] = support.direct[[0], [1]] = 1
    start = solve(problem, Penalty(0.1, 0.1)) if warm else None
    solution = refit(problem, support, start=start, tol=1e-8)
    undirected, directed = (np.where(matrix == 0, np.inf, 0) for matrix in dense(support))
    assert solution.converged
    assert violation(X, Y, *dense(solution), directed, undirected) < 1e-7


def test_a_refit_of_copies_exists_only_with_a_diagonal_penalty():
    problem = problem_of(*hard_case("copies"))
    support = solve(problem, Penalty(0.2, 0.2))
    assert not refit(problem, support).converged
    assert refit(problem, support, diagonal=1e-2).converged


def test_memory_stays_far_below_inputs_times_outputs():
    rng = np.random.default_rng(7)
    n, p, q = 100, 200_000, 500
    X = rng.integers(3, size=(p, n), dtype=np.int8).T
    Y = standardised(rng.standard_normal((n, q)) + 2 * X[:, -q:])
    solve(problem_of(X[:, -q:], Y), Penalty(0.5, 0.5))  # compiling takes memory of its own
    tracemalloc.start()
    solution = solve(problem_of(X, Y), Penalty(0.5, 0.5))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert solution.converged and (solution.direct[:, -q:].diagonal() > 0).all()
    assert peak < 8 * n * p < 4 * p * q  # neither the genotypes as floats, nor all the slopes
