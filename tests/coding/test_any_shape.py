"""Properties of the coders on words of any number, dimension and spectrum."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bovw
from bovw._core import coding as core
from bovw._core import search
from bovw.reference import coding as reference


@st.composite
def problems(draw, most_words, most_dim):
    n_words, dim = draw(st.integers(1, most_words)), draw(st.integers(1, most_dim))
    decay = draw(st.sampled_from([0, 0.5, 1]))
    rows = np.random.default_rng([n_words, dim]).normal(size=(n_words + 13, dim))
    rows = (rows / (1.0 + np.arange(dim)) ** decay).astype(np.float32)
    return rows[:13], rows[13:]


@given(problems(900, 140), st.sampled_from([0.1, 0.5, 1.5]), st.booleans())
def test_the_screen_hides_no_word_from_the_lasso(problem, alpha, signed):
    X, words = problem
    X = X / np.linalg.norm(X, axis=1, keepdims=True)
    coder = bovw.SparseCoding(words, alpha, signed=signed).fit(X)
    codes = coder.transform(X).toarray()
    assert np.max(reference.lasso_violation(X, coder.words_, codes, alpha, signed)) < 1e-4


@given(problems(200, 60), st.integers(1, 20), st.data())
def test_a_dilated_search_finds_the_nearest_word_of_the_cluster(problem, n_parents, data):
    X, words = problem
    parents, dilation = words[:n_parents] / 2, data.draw(st.integers(1, len(words)))
    index = search.WordIndex(words, search.Clusters(words, parents, dilation))
    expected = reference.dilated(reference.hard_assignment, X, words, parents, dilation)
    np.testing.assert_array_equal(core.hard_assignment(index).code_densely(X), expected)


@given(problems(50, 30), st.sampled_from([0.01, 1]), st.sampled_from([2, 50]))
def test_full_llc_and_its_quantisation_error_match_the_reference(problem, alpha, sigma):
    X, words = problem
    coder, expected = core.full_llc(words, alpha, sigma), reference.full_llc(X, words, alpha, sigma)
    np.testing.assert_allclose(coder.code_densely(X), expected, atol=1e-3)
    error = reference.quantisation_error(X, words, expected)
    assert coder.quantisation_error(words, X) == pytest.approx(error, rel=1e-3, abs=1e-5)
