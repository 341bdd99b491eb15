import _thread
import threading
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import bovw
from bovw import kernels
from bovw.reference import kernels as reference

every_measure = pytest.mark.parametrize("name", ["linear", "intersection", "chi2_distances"])


def wide_csr(X):
    matrix = sparse.csr_array(X)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


STORAGES = (np.asarray, sparse.csr_matrix, wide_csr)


def signatures(rng, n, dim, density=0.3):
    return rng.random((n, dim), np.float32) * (rng.random((n, dim), np.float32) < density)


@every_measure
@pytest.mark.parametrize("density", [0.05, 1])
@pytest.mark.parametrize(
    ("n", "m", "dim"),
    [(1, 1, 1), (1, 60, 9001), (30, 7, 2051), (13, 20, 17000), (67, 70, 1100), (530, 515, 11)],
)
def test_any_mix_of_storage_matches_the_reference(rng, name, n, m, dim, density):
    X, Y = signatures(rng, n, dim, density), signatures(rng, m, dim, density / 2)
    expected = getattr(reference, name)(X, Y)
    for left in STORAGES:
        for right in STORAGES:
            found = getattr(kernels, name)(left(X), right(Y))
            assert found.dtype == np.float32
            assert_allclose(found, expected, rtol=1e-5)


@every_measure
@pytest.mark.parametrize("store", STORAGES[:2])
@pytest.mark.parametrize("density", [0.1, 1])
@pytest.mark.parametrize(("n", "dim"), [(3, 50), (300, 30), (70, 1100), (12, 40_000)])
def test_x_with_itself_is_symmetric_at_any_thread_count(rng, name, store, n, dim, density):
    X = signatures(rng, n, dim, density)
    results = []
    for count in (1, 4):
        with bovw.threads(count):
            results.append(getattr(kernels, name)(store(X)))
    assert_array_equal(results[0], results[0].T)
    assert_array_equal(*results)
    assert_allclose(results[0], getattr(reference, name)(X), rtol=1e-5)


@every_measure
@given(data=st.data(), dim=st.integers(1, 40))
def test_values_of_any_size_match_the_reference(name, data, dim):
    values = st.just(0.0) | st.floats(2.0**-50, 2.0**49, width=32)
    X, Y = (
        data.draw(arrays(np.float32, (data.draw(st.integers(0, 12)), dim), elements=values))
        for _ in range(2)
    )
    left, right = (data.draw(st.sampled_from(STORAGES)) for _ in range(2))
    found = getattr(kernels, name)(left(X), right(Y))
    assert_allclose(found, getattr(reference, name)(X, Y), rtol=1e-4)


def test_linear_takes_signed_values(rng):
    X, Y = (rng.standard_normal((n, 700)) * (rng.random((n, 700)) < 0.2) for n in (40, 30))
    for store in STORAGES:
        assert_allclose(kernels.linear(store(X), Y), X @ Y.T, atol=2e-5)


@every_measure
def test_half_a_million_dimensions_keep_float32_accuracy(rng, name):
    X = signatures(rng, 5, 500_000, density=0.9)
    expected = np.vstack([getattr(reference, name)(row[None], X) for row in X])
    assert_allclose(getattr(kernels, name)(X), expected, rtol=5e-7)


@pytest.mark.parametrize("store", STORAGES)
def test_chi2_of_twins_is_zero_and_of_near_twins_is_accurate(rng, store):
    X = (1000 + rng.random((9, 3000))).astype(np.float32)
    X[1], X[2], X[3] = X[0], 0, 0
    found = kernels.chi2_distances(store(X))
    assert found[0, 1] == found[2, 3] == 0
    assert_allclose(found, reference.chi2_distances(X), rtol=1e-5)


def test_chi2_rbf_takes_rho_from_the_training_signatures(rng):
    train, test = signatures(rng, 8, 30), signatures(rng, 3, 30)
    rho = reference.chi2_distances(train)[~np.eye(8, dtype=bool)].mean() ** -0.5
    assert_allclose(kernels.chi2_rbf(train), reference.chi2_rbf(train, rho=rho), rtol=1e-5)
    expected = reference.chi2_rbf(test, train, rho=rho)
    assert_allclose(kernels.chi2_rbf(test, train), expected, rtol=1e-5)
    assert_allclose(kernels.chi2_rbf([[1, 0]], [[0, 1]], rho=0.5), [[np.exp(-0.5)]], rtol=1e-6)
    assert_array_equal(kernels.chi2_rbf(np.zeros((2, 3))), np.ones((2, 2)))
    assert_array_equal(kernels.chi2_rbf(np.eye(2), rho=1e200), np.eye(2))


def test_columns_past_two_to_the_31_work():
    X = sparse.csr_array(([2, 3, 4], [5, 2**33, 2**33], [0, 2, 3]), (2, 2**33 + 1), np.float32)
    assert_array_equal(kernels.linear(X), [[13, 12], [12, 16]])


def test_unsorted_and_repeated_entries_are_summed_and_left_as_they_were():
    X = sparse.csr_array(([1, 2, 3, 4], [2, 0, 2, 2], [0, 3, 4]), (2, 3), np.float32)
    assert_array_equal(kernels.intersection(X), [[6, 4], [4, 4]])
    assert_array_equal(X.indices, [2, 0, 2, 2])
    assert_array_equal(X.data, [1, 2, 3, 4])


def test_views_are_read_in_place(rng):
    X = signatures(rng, 40, 20_000)
    X.flags.writeable = False
    for view in (X[::-2, 3:], wide_csr(X)):
        tracemalloc.start()
        found = kernels.linear(view)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < X.nbytes / 20
        assert_array_equal(found, kernels.linear(view.copy()))
    assert_array_equal(kernels.linear(X[:, ::2]), kernels.linear(X[:, ::2].copy()))


@every_measure
@pytest.mark.parametrize("store", STORAGES[:2])
@pytest.mark.parametrize(("rows", "column"), [(1, 7), (20, 7), (20, -1)])
@pytest.mark.parametrize(
    ("value", "message"), [(np.nan, "NaN"), (np.inf, "infinity"), (1e20, "limit"), (-1, "Negative")]
)
def test_a_bad_value_on_either_side_is_refused(name, store, rows, column, value, message):
    bad, zeros = np.ones((rows, 3000), np.float32), np.zeros((9, 3000), np.float32)
    bad[-1, column] = value
    for pair in ((bad, zeros), (zeros, bad), (bad, zeros[:1])):
        if (name, value) == ("linear", -1):
            assert not kernels.linear(*map(store, pair)).any()
            continue
        with pytest.raises(ValueError, match=message):
            getattr(kernels, name)(*map(store, pair))


@pytest.mark.parametrize("column", [-1, 0, 3, 2**20])
def test_a_corrupt_csr_matrix_is_refused(column):
    X = sparse.csr_array(np.ones((2, 3), np.float32))
    assert X.has_canonical_format
    X.indices[-1] = column
    with pytest.raises(ValueError, match="out of order or out of range"):
        kernels.linear(X)


def test_wrong_shapes_and_parameters_are_named():
    with pytest.raises(ValueError, match="X has 3 columns but Y has 4"):
        kernels.linear(np.ones((2, 3)), np.ones((2, 4)))
    with pytest.raises(ValueError, match="2D array"):
        kernels.linear(np.ones(3))
    with pytest.raises(ValueError, match="rho must be"):
        kernels.chi2_rbf(np.ones((2, 3)), rho=0)
    with pytest.raises(ValueError, match="square"):
        kernels.default_rho(np.ones((2, 3)))


def test_a_matrix_that_cannot_fit_is_refused():
    with pytest.raises(MemoryError, match="3,000,000 x 3,000,000 kernel matrix"):
        kernels.linear(np.ones((3_000_000, 1), np.float32))


def test_ctrl_c_stops_a_matrix_that_would_take_hours(rng):
    X = np.broadcast_to(signatures(rng, 1, 10_000_000, density=1), (3000, 10_000_000))
    threading.Timer(0.1, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        kernels.intersection(X)
