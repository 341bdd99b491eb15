import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bovw
from bovw.reference import search as reference


def assert_exact(X, words, n_neighbors):
    X, words = X.astype(np.float32), words.astype(np.float32)
    distances, found = bovw.NearestWords(n_neighbors).fit(words).search(X)
    truth = reference.squared_distances(X, words)
    expected = np.sort(truth, axis=1)[:, :n_neighbors]
    np.testing.assert_allclose(np.take_along_axis(truth, found, 1), expected, rtol=3e-6)
    np.testing.assert_allclose(distances, expected, rtol=3e-6)
    assert all(len(set(row)) == n_neighbors for row in found)


@pytest.mark.parametrize("n_neighbors", [1, 5, 20, 50, 300, 701])
@pytest.mark.parametrize("dim", [2, 67, 128])
def test_neighbours_equal_brute_force(smooth_data, dim, n_neighbors):
    assert_exact(smooth_data(101, dim), smooth_data(701, dim, seed=1), n_neighbors)


@pytest.mark.parametrize(("scale", "shift"), [(1e-8, 0), (512, 0), (1, 1000), (1e10, 1e12)])
def test_neighbours_are_exact_at_any_scale_and_offset(smooth_data, scale, shift):
    X, words = smooth_data(80, 96), smooth_data(900, 96, seed=1)
    assert_exact(X * scale + shift, words * scale + shift, 5)


def test_outliers_among_words_and_descriptors_change_nothing(smooth_data):
    X, words = smooth_data(80, 96), smooth_data(900, 96, seed=1)
    words[3] *= 1e4
    X[::2] *= np.logspace(-6, 6, 40, dtype=np.float32)[:, None]
    assert_exact(X, words, 5)


def test_neighbours_are_exact_on_noise_and_in_long_lists(rng):
    assert_exact(rng.normal(size=(30, 384)), rng.normal(size=(600, 384)), 5)
    assert_exact(rng.normal(size=(30, 3)), rng.normal(size=(40_000, 3)), 5)


@pytest.mark.parametrize("decay", [0, 0.5, 0.8])
@pytest.mark.parametrize("length", [0.01, 1, 100])
def test_slow_spectra_which_are_screened_in_bytes_are_exact(rng, decay, length):
    rows = rng.normal(size=(2300, 120)) / (1.0 + np.arange(120)) ** decay
    spikes = np.vstack([np.eye(120)[:20], np.repeat(np.eye(60), 2, axis=1)[:20]])
    X = np.vstack([rows[:300], rows[-50:], spikes, -spikes])
    assert_exact(X * length, rows[300:], 5)


def test_a_descriptor_whose_nearness_lies_in_the_trailing_axes_is_found(rng):
    words = np.hstack([rng.normal(size=(1000, 8)), np.zeros((1000, 56))])
    words[:20, 8:] = rng.normal(size=(20, 56)) / 4
    assert_exact(words[:20] * np.r_[np.full(8, 0.5), np.full(56, 4)], words, 1)


def test_ties_go_to_the_lower_index(smooth_data):
    words = np.tile(smooth_data(300, 64), (3, 1))
    _, found = bovw.NearestWords(3).fit(words).search(words[:300])
    np.testing.assert_array_equal(found, np.arange(300)[:, None] + [0, 300, 600])


@given(
    n_words=st.integers(1, 400) | st.integers(768, 900),
    dim=st.integers(1, 90),
    n_neighbors=st.integers(1, 45),
    decay=st.sampled_from([0, 0.5, 1, 3]),
    coarse=st.booleans(),
    seed=st.integers(0, 999),
)
def test_any_shape_and_spectrum_is_exact(n_words, dim, n_neighbors, decay, coarse, seed):
    rows = np.random.default_rng(seed).normal(size=(n_words + 13, dim))
    rows /= (1.0 + np.arange(dim)) ** decay
    rows = rows.round() if coarse else rows
    assert_exact(rows[:13], rows[13:], min(n_neighbors, n_words))


def test_more_neighbours_than_words_is_refused():
    with pytest.raises(ValueError, match="n_neighbors is 3, but only 2 words"):
        bovw.NearestWords(3).fit(np.eye(2))


@given(
    n_words=st.integers(40, 1200),
    dim=st.integers(22, 260),
    decay=st.sampled_from([0, 0.5, 1]),
    length=st.sampled_from([0, 1e-3, 1, 30]),
    kind=st.sampled_from(["sphere", "signs", "spikes"]),
    n_neighbors=st.sampled_from([1, 5, 30]),
)
def test_words_of_one_length_which_suit_bytes_are_exact(
    n_words, dim, decay, length, kind, n_neighbors
):
    rows = np.random.default_rng([n_words, dim]).normal(size=(n_words + 13, dim))
    # Signs make all rounding errors alike, and spikes make the largest bytes.
    rows = {"sphere": rows, "signs": np.sign(rows), "spikes": rows**7}[kind]
    rows /= (1.0 + np.arange(dim)) ** decay
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    assert_exact(np.vstack([rows[:13], rows[-6:], -rows[-6:]]) * length, rows[13:], n_neighbors)
