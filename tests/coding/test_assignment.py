"""Hard, soft and locality-constrained soft assignment."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bovw
from bovw.reference import coding as reference


@pytest.fixture
def data(smooth_data):
    return smooth_data(500, 50), smooth_data(301, 50, seed=1)


def test_hard_assignment_matches_the_reference(data):
    X, words = data
    codes = bovw.HardAssignment(words).fit_transform(X)
    np.testing.assert_array_equal(codes.toarray(), reference.hard_assignment(X, words))


@pytest.mark.parametrize("shift", [0, 300])
def test_soft_codes_match_the_reference(data, shift):
    X, words = (rows + np.float32(shift) for rows in data)
    local = bovw.LcSA(words, 7, 0.2).fit_transform(X).toarray()
    np.testing.assert_allclose(local, reference.lcsa(X, words, 7, 0.2), atol=2e-6)
    full = bovw.SoftAssignment(words, 0.2).fit_transform(X)
    np.testing.assert_allclose(full, reference.soft_assignment(X, words, 0.2), atol=5e-6)


def test_a_far_outlier_among_the_words_costs_no_accuracy(rng):
    X, words = np.split(rng.normal(size=(300, 48)).astype(np.float32), [236])
    words[0] += 1e5
    codes = bovw.SoftAssignment(words, 2).fit_transform(X)
    np.testing.assert_allclose(codes, reference.soft_assignment(X, words, 2), atol=5e-6)


def test_distant_groups_do_not_blur_the_choice_of_parent(rng):
    X = rng.normal(size=(600, 48)).astype(np.float32)
    X[::2, 0] += 1e4
    coder = bovw.HardAssignment(bovw.HierarchicalKMeans(8, 8), dilation=16, random_state=0).fit(X)
    expected = reference.dilated(reference.hard_assignment, X, coder.words_, coder.parents_, 16)
    np.testing.assert_array_equal(coder.transform(X).toarray(), expected)


def test_lcsa_over_all_words_is_soft_assignment(data):
    X, words = data
    local = bovw.LcSA(words, len(words), 0.3).fit_transform(X).toarray()
    np.testing.assert_allclose(local, bovw.SoftAssignment(words, 0.3).fit_transform(X), atol=2e-6)


@pytest.mark.parametrize("sigma", [1e-6, 1e-200])
def test_a_tiny_sigma_is_hard_assignment(data, sigma):
    X, words = data
    hard = reference.hard_assignment(X, words)
    np.testing.assert_array_equal(bovw.LcSA(words, 5, sigma).fit_transform(X).toarray(), hard)
    np.testing.assert_array_equal(bovw.SoftAssignment(words, sigma).fit_transform(X), hard)


@pytest.mark.parametrize("kind", [bovw.LcSA, bovw.SoftAssignment])
def test_auto_sigma_minimises_the_quantisation_error_at_any_scale(data, kind):
    X, words = data
    coder = kind(words).fit(X)
    for factor in (0.85, 1.15):
        other = kind(words, sigma=coder.sigma_ * factor).fit(X)
        assert coder.quantisation_error(X) < other.quantisation_error(X)
    assert kind(words * 512).fit(X * 512).sigma_ == pytest.approx(512 * coder.sigma_, rel=1e-3)


def test_auto_neighbours_do_no_worse_than_any_fixed_count(data):
    X, words = data
    best = bovw.LcSA(words, "auto").fit(X)
    errors = [bovw.LcSA(words, n).fit(X).quantisation_error(X) for n in (1, 3, 8, 32)]
    assert best.quantisation_error(X) <= min(errors) < errors[0]
    assert best.transform(X).getnnz(axis=1).max() == best.n_neighbors_


@given(
    n_words=st.integers(1, 70),
    dim=st.integers(1, 20),
    sigma=st.sampled_from([0.5, 3, 1e200]),
    seed=st.integers(0, 999),
)
def test_soft_codes_of_any_shape_match_the_reference(n_words, dim, sigma, seed):
    rows = np.random.default_rng(seed).normal(size=(n_words + 9, dim)).astype(np.float32)
    X, words = rows[:9], rows[9:]
    expected = reference.soft_assignment(X, words, min(sigma, 1e9))
    np.testing.assert_allclose(
        bovw.SoftAssignment(words, sigma).fit_transform(X), expected, atol=2e-5
    )
    local = bovw.LcSA(words, n_words, sigma).fit_transform(X)
    np.testing.assert_allclose(local.toarray(), expected, atol=2e-5)
