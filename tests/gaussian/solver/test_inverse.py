import numpy as np
import pytest
from scipy import sparse

from chaingraph.gaussian.solver.inverse import invert


def network(size, degree):
    links = sparse.random_array((size, size), density=degree / 2 / size, random_state=size)
    return (links + links.T).toarray()


SHAPES = [(1, 0), (30, 4), (300, 0), (300, 1), (530, 5), (250, 30)]


@pytest.mark.parametrize(("size", "degree"), SHAPES)
def test_inverse_and_determinant_equal_numpy(size, degree):
    links = network(size, degree)
    precision = links + (0.1 - np.linalg.eigvalsh(links)[0]) * np.eye(size)
    inverse, logdet = invert(sparse.csr_array(precision))
    np.testing.assert_allclose(inverse, np.linalg.inv(precision), atol=1e-10)
    assert logdet == pytest.approx(np.linalg.slogdet(precision)[1])


@pytest.mark.parametrize(("size", "degree"), SHAPES)
def test_a_slightly_indefinite_matrix_is_refused(size, degree):
    links = network(size, degree)
    precision = links - (1e-6 + np.linalg.eigvalsh(links)[0]) * np.eye(size)
    with pytest.raises(np.linalg.LinAlgError):
        invert(sparse.csr_array(precision))
