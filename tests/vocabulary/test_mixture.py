import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import mixture as sklearn_mixture
from sklearn.utils.estimator_checks import check_estimator

import bovw
from bovw._core import mixture as core
from bovw.reference import mixture as reference


def arrays(model):
    return model.words_, model.variances_, model.weights_


def overlapping(rng, n, dim, n_clusters=5):
    centres = rng.normal(size=(n_clusters, dim)) * 3 / np.sqrt(dim)
    return (centres[rng.integers(n_clusters, size=n)] + rng.normal(size=(n, dim))).astype("f")


@given(st.integers(1, 20), st.integers(1, 45), st.integers(0, 3), st.integers(0, 99))
def test_rounds_match_the_reference(n_words, dim, rounds, seed):
    X = overlapping(np.random.default_rng(seed), 900, dim)
    words = bovw.KMeans(n_words, random_state=0).fit(X).words_
    expected = reference.mixture_around(X, words, 0.01)
    for _ in range(rounds):
        expected = reference.em_round(X, expected, 0.01)
    *found, n_rounds = core.fit_mixture(X, words, 0.01, rounds, 0)
    assert n_rounds == rounds
    for ours, theirs in zip(found, expected, strict=True):
        assert_allclose(ours, theirs, rtol=1e-3, atol=1e-4)
    likelihood = core.mean_log_likelihood(*found, X)
    assert likelihood == pytest.approx(reference.log_likelihood(X, found), rel=1e-5)


def test_it_finds_a_known_mixture_as_well_as_scikit_learn(rng):
    means, deviations = np.array([[0, 0], [6, 1], [12, -5]]), np.array([[1, 2], [0.5, 1], [2, 1]])
    owners = rng.choice(3, 20_000, p=[0.5, 0.3, 0.2])
    X = rng.normal(means[owners], deviations[owners])
    model = bovw.GaussianMixture(3, random_state=0).fit(X)
    order = np.argsort(model.words_[:, 0])
    assert_allclose(model.words_[order], means, atol=0.1)
    assert_allclose(np.sqrt(model.variances_[order]), deviations, rtol=0.05)
    assert_allclose(model.weights_[order], [0.5, 0.3, 0.2], atol=0.02)
    assert 1 < model.n_iter_ < model.max_iter
    peer = sklearn_mixture.GaussianMixture(3, covariance_type="diag", random_state=0).fit(X)
    assert model.score(X) == pytest.approx(peer.score(X), abs=1e-3)


def test_one_seed_gives_the_same_bytes_at_any_thread_count(rng):
    X, fits = overlapping(rng, 20_000, 10), []
    for n in (1, 4):
        with bovw.threads(n):
            fits.append(bovw.GaussianMixture(12, max_iter=4, random_state=3).fit(X))
    for one, other in zip(*map(arrays, fits), strict=True):
        assert_array_equal(one, other)


@pytest.mark.parametrize(("scale", "offset"), [(2.0**-30, 0), (2.0**40, 0), (1, 4096)])
def test_the_fit_follows_the_scale_and_the_place_of_the_data(rng, scale, offset):
    X = np.round(overlapping(rng, 3000, 6) * 256) / 256
    plain, moved = (
        bovw.GaussianMixture(4, max_iter=5, tol=0, random_state=0).fit(data)
        for data in (X, X * scale + offset)
    )
    assert_allclose((moved.words_ - offset) / scale, plain.words_, atol=5e-3)
    assert_allclose(moved.variances_ / scale**2, plain.variances_, rtol=5e-3)


def test_repeated_rows_and_a_constant_dimension_rest_on_the_floor():
    X = np.repeat([[0, 0, 7], [1, 100, 7], [2, 500, 7]], 50, axis=0)
    model = bovw.GaussianMixture(3, variance_floor=0.01, random_state=0).fit(X)
    spread = X.var(axis=0)
    assert_allclose(model.variances_, [0.01 * np.array([*spread[:2], spread.mean()])] * 3, 1e-6)
    assert_allclose(model.weights_, 1 / 3)


def test_a_component_that_nothing_is_near_stays_finite(rng):
    X = rng.normal(size=(200, 2))
    means, variances, weights, _ = core.fit_mixture(X, np.array([[0, 0], [1e6, 0]]), 1e-4, 3, 0)
    assert_array_equal(weights, [1, 0])
    assert_allclose(means, [X.mean(axis=0), [1e6, 0]], atol=1e-6)
    assert_allclose(variances, [X.var(axis=0)] * 2, rtol=1e-5)


@pytest.mark.parametrize(
    ("parameters", "X", "cause"),
    [
        ({"n_words": 8}, np.tile(np.eye(3), (100, 1)), "8 words.*only 3 distinct"),
        ({}, np.empty((0, 3)), "0 sample"),
        ({}, [[np.nan]], "NaN"),
        ({"variance_floor": 0}, np.eye(3), "variance_floor"),
        ({"tol": -1}, np.eye(3), "tol"),
        ({"max_iter": 0}, np.eye(3), "max_iter"),
    ],
)
def test_bad_input_is_refused_with_the_cause(parameters, X, cause):
    with pytest.raises(ValueError, match=cause):
        bovw.GaussianMixture(**parameters).fit(X)


def test_the_core_refuses_wrong_shapes():
    ones = np.ones((2, 3))
    with pytest.raises(ValueError, match="dimension"):
        core.fit_mixture(np.ones((5, 4)), ones, 1e-4, 1, 0)
    with pytest.raises(ValueError, match="dimension"):
        core.mean_log_likelihood(ones, ones, np.ones(2), np.ones((5, 4)))
    with pytest.raises(ValueError, match="do not match"):
        core.posteriors(ones, ones, np.ones(3))


def test_it_is_a_scikit_learn_estimator():
    check_estimator(bovw.GaussianMixture(2), on_skip=None)
