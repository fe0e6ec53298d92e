import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

from chaingraph.gaussian.solver.kernels import cholesky
from chaingraph.gaussian.solver.kernels.heaps import keep_largest
from chaingraph.gaussian.solver.kernels.lanes import (
    aligned,
    beyond,
    load,
    lowest,
    singles,
    store,
    total,
    transpose,
    zeros,
)


def exercise(matrix, whole):
    store(matrix, 1, 3, 2 * load(matrix, 0, 5) - load(matrix, 2, 1) * load(matrix, 3, 0) + 0.5)
    transpose(matrix, 0, 16)
    store(whole, 0, 0, zeros(whole) - load(whole, 1, 0) + load(whole, 2, 0))
    bits = beyond(load(matrix, 4, 0), load(matrix, 5, 0) * load(matrix, 5, 0))
    return bits, lowest(bits), total(load(matrix, 17, 0)), total(singles(whole, 0, 16))


@pytest.mark.parametrize("dtype", [np.float32, float])
def test_compiled_lanes_do_what_their_numpy_does(dtype):
    rng = np.random.default_rng(0)
    plain = rng.normal(size=(32, 32)).astype(dtype), rng.integers(-99, 99, (3, 32), np.int16)
    plain[0][4, 0] = np.nan
    compiled = [array.copy() for array in plain]
    assert njit(exercise)(*compiled) == pytest.approx(exercise(*plain), abs=1e-5, nan_ok=True)
    for found, expected in zip(compiled, plain, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-6)


@njit
def after_changes(factor, k, gone, last, answer):
    cholesky.factorise(factor, k, 1e-13)
    cholesky.delete(factor, k, gone)
    for i in range(k + 1):
        factor[k - 1, i] = last[i]
    independent = cholesky.append(factor, k - 1, 1e-13)
    cholesky.admit(factor, k - 1)
    cholesky.substitute(factor, k, answer)
    return independent


@given(seed=st.integers(0, 10**6), k=st.integers(2, 50), twin=st.booleans())
def test_a_system_is_solved_after_one_unknown_goes_and_another_comes(seed, k, twin):
    rng = np.random.default_rng(seed)
    rows, gone = rng.normal(size=(k + 1, 80)), int(rng.integers(1, k))
    if twin:
        rows[gone] = rows[0]
    products, right = rows @ rows.T, rows @ rng.normal(size=80)
    factor, answer = aligned(k + 2, k + 18), np.empty(k)
    factor[:k, :k], factor[:k, k] = np.triu(products[:k, :k]), right[:k]
    kept = np.delete(np.arange(k + 1), gone)
    assert after_changes(factor, k, gone, np.r_[products[k, kept], right[k]], answer)
    expected = np.linalg.solve(products[np.ix_(kept, kept)], right[kept])
    np.testing.assert_allclose(answer, expected, atol=1e-9)


@given(seed=st.integers(0, 10**6), width=st.integers(1, 50), room=st.integers(1, 9))
def test_each_heap_ends_with_the_largest_entries_of_its_column(seed, width, room):
    block = np.random.default_rng(seed).normal(size=(40, width)).astype(np.float32)
    heaps = np.zeros(width * room, np.float32), np.full(width * room, -1)
    keep_largest(block, 7, np.zeros((1, width), np.float32), np.arange(width + 1) * room, heaps)
    expected = np.sort(np.argsort(abs(block), axis=0)[-room:].T)
    np.testing.assert_array_equal(np.sort(heaps[1].reshape(width, room)) - 7, expected)
