"""The arrays' regressions against least squares, likelihoods and simulation written out here."""

import numpy as np
import pytest
from scipy import linalg, stats

from chaingraph.gaussian.regression.linkage import Linkage, q_values
from chaingraph.gaussian.regression.panel import Panel
from chaingraph.gaussian.regression.relatives import Spectrum, Whitened
from chaingraph.gaussian.regression.scan import grown, scan, strongest
from chaingraph.gaussian.solver.columns import products
from chaingraph.gaussian.solver.columns.inputs import Inputs
from tests.gaussian.small_chains import small_cross
from tests.oracles.least_squares import last_t


def panel_of(X, Y):
    return Panel.whole(Inputs([X]), Inputs([Y]).columns(), len(X) - 1)


def test_a_scan_gives_the_t_of_least_squares():
    rng = np.random.default_rng(0)
    X, Y = rng.binomial(2, 0.3, (50, 9)).astype(float), rng.standard_normal((50, 4))
    Y[:, 1] += X[:, 5] + Y[:, 0]
    given = [np.array(own, np.int64) for own in ([], [0, 6], [1, 3, 4], [12])]
    columns, expected = np.c_[Y, X], np.zeros((9, 4))
    for i, j in np.ndindex(9, 4):
        if 4 + i not in given[j]:
            expected[i, j] = last_t(columns[:, [*given[j], 4 + i]], Y[:, j])
    found = np.vstack([block for _, block in scan(panel_of(X, Y), given)])
    assert found == pytest.approx(expected, abs=1e-3)
    best, t = strongest(panel_of(X, Y), given)
    assert best.tolist() == abs(expected).argmax(axis=0).tolist()
    assert t == pytest.approx(expected[best, range(4)], abs=1e-3)


def test_q_values_are_those_of_benjamini_and_hochberg_over_all_candidates():
    p_values = np.random.default_rng(0).random(40) ** 6
    expected = stats.false_discovery_control(np.r_[p_values, np.ones(60)])[:40]
    assert q_values(p_values, lambda p: 100 * p) == pytest.approx(expected)


def test_linkage_bounds_the_chance_loci_and_is_well_below_the_number_of_markers():
    markers = Inputs([small_cross("null").layers["snps"].to_numpy(float)])
    noise = Inputs([np.random.default_rng(0).standard_normal((400, 3000))]).columns()
    passed = abs(markers.columns().T @ noise) / 400**0.5 > stats.norm.isf(1e-3 / 2)
    runs = (np.diff(passed.astype(int), axis=0, prepend=0) == 1).sum() / 3000
    assert 0.8 * (bound := Linkage.of(markers).expected(1e-3)) < runs < 1.05 * bound
    assert bound < 0.5 * 1e-3 * 1000


def test_a_variance_share_maximises_the_restricted_likelihood():
    rng, family = np.random.default_rng(1), np.arange(90) // 6
    kinship = (family[:, None] == family) / 2 + np.eye(90) / 2
    X, covariate = rng.standard_normal((90, 2)), rng.standard_normal((90, 1))
    Y = X + np.linalg.cholesky(0.6 * kinship + 0.4 * np.eye(90)) @ rng.standard_normal((90, 2))
    inputs, outputs = (Inputs([block], covariates=covariate) for block in (X, Y))
    panel, spectrum = Panel.whole(inputs, outputs.columns(), 88), Spectrum.of(kinship, covariate)
    shares = spectrum.shares(panel, [np.array([2]), np.array([3])])
    beside = linalg.null_space(np.c_[np.ones(90), covariate].T)
    kinship /= np.trace(beside.T @ kinship @ beside) / 88

    def deviance(j, share):
        contrasts = linalg.null_space(np.c_[np.ones(90), covariate, X[:, j]].T)
        spread = contrasts.T @ (share * kinship + (1 - share) * np.eye(90)) @ contrasts
        left = contrasts.T @ Y[:, j]
        return np.linalg.slogdet(spread)[1] + 87 * np.log(left @ np.linalg.solve(spread, left))

    grid = np.arange(0, 0.99, 0.01)
    expected = [grid[np.argmin([deviance(j, share) for share in grid])] for j in range(2)]
    assert min(expected) > 0.1
    assert shares == pytest.approx(expected, abs=0.011)


@pytest.mark.parametrize("shard", [2**23, 500])
@pytest.mark.parametrize("rescale", [False, True])
def test_whitened_genotypes_keep_their_correlations_in_parts(monkeypatch, shard, rescale):
    monkeypatch.setattr(products, "_SHARD_CELLS", shard)
    rng, family = np.random.default_rng(0), np.arange(60) // 6
    spectrum = Spectrum.of((family[:, None] == family) + np.eye(60), np.empty((60, 0)))
    view = Whitened(Inputs([rng.integers(3, size=(60, 40), dtype=np.int8)]), spectrum, 0.8)
    view = view.rescaled() if rescale else view
    rows, chosen = rng.standard_normal((3, 60)), np.arange(7, 33)
    columns = view.columns(chosen)
    true = abs(rows @ columns) / np.outer(*(np.linalg.norm(a, axis=1) for a in (rows, columns.T)))
    sources, places, sizes = products.correlated(view.take(chosen), rows, 0.1)
    assert len(sizes) == (true > 0.1).sum()
    np.testing.assert_allclose(sizes, true[places, sources], atol=1e-5)


def test_a_large_layer_grows_by_the_inputs_that_a_full_scan_finds(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 300))
    Y = 0.35 * X[:, :100] + rng.normal(size=(200, 100))
    panel = Panel.whole(Inputs([X]), Y - Y.mean(axis=0), 199)
    given = [np.array([(j + 1) % 100, 300]) for j in range(100)]
    full = [own.tolist() for own in grown([panel], given, panel.convincing)]
    monkeypatch.setattr("chaingraph.gaussian.regression.scan._LARGE_PRODUCT", 0)
    assert [own.tolist() for own in grown([panel], given, panel.convincing)] == full
    assert 60 < sum(len(own) == 3 for own in full) < 100
