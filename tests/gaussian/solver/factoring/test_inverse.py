import numpy as np
import pytest
from scipy import sparse

from chaingraph.gaussian.solver.factoring.inverse import Factor, Pattern, invert, square


def network(size, degree):
    links = sparse.random_array((size, size), density=degree / 2 / size, random_state=size)
    return (links + links.T).toarray()


SHAPES = [(1, 0), (30, 4), (300, 0), (300, 1), (400, 0), (400, 1), (530, 5), (250, 30)]


@pytest.mark.parametrize(("size", "degree"), SHAPES)
def test_inverse_and_determinant_equal_numpy(size, degree):
    links = network(size, degree)
    precision = links + (0.1 - np.linalg.eigvalsh(links)[0]) * np.eye(size)
    inverse = square(size)
    solved, logdet = invert(sparse.csr_array(precision), precision[:, :3], inverse)
    np.testing.assert_allclose(solved, np.eye(size)[:, :3], atol=1e-10)
    np.testing.assert_allclose(inverse[:size, :size], np.linalg.inv(precision), atol=1e-10)
    assert not inverse[size:].any() and not inverse[:, size:].any()
    assert logdet == pytest.approx(np.linalg.slogdet(precision)[1])


@pytest.mark.parametrize(("size", "degree"), SHAPES)
def test_a_slightly_indefinite_matrix_is_refused(size, degree):
    links = network(size, degree)
    precision = links - (1e-6 + np.linalg.eigvalsh(links)[0]) * np.eye(size)
    with pytest.raises(np.linalg.LinAlgError):
        invert(sparse.csr_array(precision), links, square(size))


@pytest.mark.parametrize(("size", "degree"), SHAPES)
def test_a_factor_solves_colours_and_gives_the_inverse_on_its_pattern(size, degree):
    links = network(size, degree)
    precision = links + (0.1 - np.linalg.eigvalsh(links)[0]) * np.eye(size)
    matrix, inverse = sparse.csr_array(precision), np.linalg.inv(precision)
    factor, entries = Factor(matrix), precision.nonzero()
    np.testing.assert_allclose(factor.solve(np.eye(size)[:, :7]), inverse[:, :7], atol=1e-10)
    np.testing.assert_allclose(factor.solve(np.ones(size)), inverse.sum(axis=1), atol=1e-10)
    root = factor.colour(np.eye(size))
    np.testing.assert_allclose(root @ root.T, inverse, atol=1e-10)
    selected = factor.selected()[Pattern(matrix).slots(*entries)]
    np.testing.assert_allclose(selected, inverse[entries], atol=1e-10)
