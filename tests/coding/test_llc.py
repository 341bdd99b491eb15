import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bovw
from bovw.reference import coding as reference


@pytest.mark.parametrize("variant", ["simplex", "signed", "clipped"])
@pytest.mark.parametrize("shift", [0, 300])
def test_codes_match_the_reference(smooth_data, variant, shift):
    X, words = smooth_data(60, 50) + np.float32(shift), smooth_data(301, 50, 1) + np.float32(shift)
    codes = bovw.LLC(words, 5, variant).fit_transform(X).toarray()
    np.testing.assert_allclose(codes, reference.llc(X, words, 5, variant), atol=2e-5)
    assert (codes.min() < 0) == (variant == "signed")


@pytest.mark.parametrize("n_words", [10, 90])
def test_the_full_form_matches_the_reference(smooth_data, n_words):
    X, words = smooth_data(20, 16), smooth_data(n_words, 16, seed=1)
    for coder in (
        bovw.LLC(words, variant="full", alpha=0.01, sigma=0.5),
        bovw.LLC(words, variant="full"),
    ):
        codes = coder.fit_transform(X)
        expected = reference.full_llc(X, words, coder.alpha_, coder.sigma_)
        np.testing.assert_allclose(codes, expected, atol=1e-5)


def test_a_point_in_a_triangle_gets_its_barycentric_coordinates():
    codes = bovw.LLC([[0, 0], [1, 0], [0, 1]], 3).fit_transform([[0.2, 0.3], [2, 2], [1, 0]])
    expected = [[0.5, 0.2, 0.3], [0, 0.5, 0.5], [0, 1, 0]]
    np.testing.assert_allclose(codes.toarray(), expected, atol=1e-6)


@given(
    dim=st.integers(1, 12),
    n_neighbors=st.integers(1, 40),
    coarse=st.booleans(),
    nearness=st.sampled_from([1, 1e-3, 1e-7]),
    seed=st.integers(0, 999),
)
def test_simplex_codes_are_optimal_on_degenerate_words(dim, n_neighbors, coarse, nearness, seed):
    rng = np.random.default_rng(seed)
    words, noise = rng.normal(size=(n_neighbors, dim)), rng.normal(size=(10, dim))
    words = (words.round() if coarse else words).astype(np.float32)
    X = (words[0] + nearness * noise).astype(np.float32)
    codes = bovw.LLC(words, n_neighbors).fit_transform(X).toarray().astype(float)
    assert codes.min() >= 0
    np.testing.assert_allclose(codes.sum(axis=1), 1, atol=1e-5)
    # On a simplex, the objective is above its minimum by at most the gap to the best vertex.
    gradient = 2 * (codes @ words - X) @ words.T
    gap = (gradient * codes).sum(axis=1) - gradient.min(axis=1)
    assert gap.max() < 1e-4 * dim
