import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bovw
from bovw.reference import coding as reference


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize(("dim", "alpha"), [(128, 0.3), (67, 0.02), (20, 0.001)])
def test_codes_meet_the_optimality_conditions_on_every_word(smooth_data, dim, alpha, signed):
    X, words = smooth_data(500, dim), smooth_data(1001, dim, seed=1)
    coder = bovw.SparseCoding(words, alpha, signed).fit(X)
    codes = coder.transform(X).toarray()
    assert reference.lasso_violation(X, coder.words_, codes, alpha, signed) < 2e-5
    assert (codes.min() < 0) == signed


@pytest.mark.parametrize("signed", [False, True])
def test_codes_match_the_reference(smooth_data, signed):
    X, words = smooth_data(40, 32), smooth_data(200, 32, seed=1)
    codes = bovw.SparseCoding(words, 0.2, signed).fit_transform(X).toarray()
    np.testing.assert_allclose(codes, reference.sparse_coding(X, words, 0.2, signed), atol=5e-4)


@pytest.mark.parametrize("decay", [0, 0.7])
def test_codes_are_optimal_on_slow_spectra_which_are_screened_in_bytes(rng, decay):
    rows = rng.normal(size=(2300, 120)) / (1.0 + np.arange(120)) ** decay + 0.3
    X = rows[:300] / np.linalg.norm(rows[:300], axis=1, keepdims=True)
    coder = bovw.SparseCoding(rows[300:], 0.2).fit(X)
    assert reference.lasso_violation(X, coder.words_, coder.transform(X).toarray(), 0.2) < 2e-5


def test_ties_enter_together():
    codes = bovw.SparseCoding(np.eye(2), alpha=0.2).fit_transform([[1, 1]])
    np.testing.assert_allclose(codes.toarray(), [[0.9, 0.9]], atol=1e-6)


def test_negative_correlations_and_a_zero_descriptor_give_the_zero_code():
    assert bovw.SparseCoding(np.eye(2), 0.2).fit_transform([[-1, -2], [0, 0]]).nnz == 0


def test_a_copy_of_each_word_leaves_the_objective_as_it_was(smooth_data):
    X, words = smooth_data(200, 32), smooth_data(100, 32, seed=1)
    objectives = [
        reference.lasso_objective(X, w, bovw.SparseCoding(w, 0.1).fit_transform(X).toarray(), 0.1)
        for w in (words, np.vstack([words, words]))
    ]
    np.testing.assert_allclose(*objectives, atol=1e-6)


def test_words_are_scaled_to_unit_length_unless_asked_not_to():
    words, x = np.diag([2.0, 4.0]), [[1, 1]]
    np.testing.assert_allclose(bovw.SparseCoding(words, 0.2).fit_transform(x).data, 0.9, rtol=1e-6)
    raw = bovw.SparseCoding(words, 0.2, normalize_words=False).fit_transform(x)
    np.testing.assert_allclose(raw.data, [1.9 / 4, 3.9 / 16], rtol=1e-6)


@pytest.mark.parametrize("scale", [1e-4, 1, 512])
@pytest.mark.parametrize("normalize_words", [True, False])
def test_the_default_alpha_gives_the_same_codes_at_any_scale(smooth_data, scale, normalize_words):
    X, words = smooth_data(100, 32), smooth_data(100, 32, seed=1)
    unit = bovw.SparseCoding(words, 0.3).fit(X)
    coder = bovw.SparseCoding(words * scale, normalize_words=normalize_words).fit(X * scale)
    assert abs(coder.transform(X * scale) - unit.transform(X)).max() < 1e-3
    error = coder.quantisation_error(X * scale)
    assert error == pytest.approx(scale**2 * unit.quantisation_error(X), rel=1e-3)


@settings(max_examples=150)
@given(
    n_words=st.integers(1, 200),
    dim=st.integers(1, 40),
    alpha=st.sampled_from([1e-4, 0.01, 0.3, 5]),
    kind=st.sampled_from(["plain", "coarse", "near copies", "shifted"]),
    signed=st.booleans(),
    seed=st.integers(0, 999),
)
def test_codes_are_optimal_on_degenerate_words(n_words, dim, alpha, kind, signed, seed):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(n_words + 30, dim))
    if kind == "coarse":
        rows = rows.round()
    elif kind == "near copies":
        rows = rows[rng.integers(0, 20, len(rows))] + 10 ** -rng.uniform(1, 7) * rows
    elif kind == "shifted":
        rows += 30
    rows = (rows / (np.linalg.norm(rows, axis=1).max() or 1)).astype(np.float32)
    coder = bovw.SparseCoding(rows[30:], alpha, signed).fit(rows)
    codes = coder.transform(rows[:30]).toarray()
    assert signed or codes.min() >= 0
    assert reference.lasso_violation(rows[:30], coder.words_, codes, alpha, signed) < 1e-4


def test_the_default_alpha_codes_descriptors_that_are_far_from_every_word(rng):
    X = rng.normal(size=(700, 1024))
    codes = bovw.SparseCoding(64, random_state=0).fit(X[:600]).transform(X[600:])
    assert 1 < codes.nnz / 100 < 20
    assert np.mean(codes.getnnz(axis=1) > 0) > 0.9
