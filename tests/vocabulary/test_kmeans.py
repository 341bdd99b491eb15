import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import cluster

import bovw
from bovw.reference import search
from bovw.reference import vocabulary as reference


def test_each_round_is_one_of_lloyds(smooth_data):
    X = smooth_data(1500, 48)
    before, after = (bovw.KMeans(100, n, random_state=0).fit(X).words_ for n in (2, 3))
    np.testing.assert_allclose(after, reference.kmeans_round(X, before), atol=1e-6)


def test_it_stops_at_a_fixed_point_as_good_as_scikit_learns(smooth_data):
    X = smooth_data(3000, 16)
    model = bovw.KMeans(80, max_iter=300, random_state=0).fit(X)
    assert model.n_iter_ < 300
    np.testing.assert_allclose(model.words_, reference.kmeans_round(X, model.words_), atol=1e-6)
    peer = cluster.KMeans(80, n_init=1, random_state=0).fit(X).inertia_ / len(X)
    assert reference.kmeans_objective(X, model.words_) < 1.02 * peer


def test_separate_clusters_are_all_found(rng):
    centres = 100 * rng.normal(size=(12, 5))
    X = np.repeat(centres, 50, axis=0) + rng.normal(size=(600, 5))
    words = bovw.KMeans(12, random_state=0).fit(X).words_
    assert search.squared_distances(centres, words).min(axis=1).max() < 1


@pytest.mark.parametrize("vocabulary", [bovw.KMeans(8), bovw.HierarchicalKMeans(2, 4)])
def test_too_few_distinct_rows_is_an_error_with_both_counts(vocabulary):
    with pytest.raises(ValueError, match=r"8 words .* only 3 distinct"):
        vocabulary.fit(np.tile(np.eye(3), (100, 1)))


@pytest.mark.parametrize("vocabulary", [bovw.KMeans(150), bovw.HierarchicalKMeans(10, 15)])
def test_one_seed_gives_the_same_bytes_at_any_thread_count(smooth_data, vocabulary):
    def words(threads, seed):
        with bovw.threads(threads):
            return vocabulary.set_params(random_state=seed).fit(smooth_data(3000, 40)).words_

    assert words(1, 0).tobytes() == words(4, 0).tobytes() != words(1, 1).tobytes()


def test_children_are_means_within_their_parent(smooth_data):
    X = smooth_data(900, 8)
    tree = bovw.HierarchicalKMeans(4, 5, max_iter=200, random_state=0).fit(X)
    owners = search.nearest(X, tree.parents_, 1)[:, 0]
    for parent, children in enumerate(tree.words_.reshape(4, 5, 8)):
        moved = reference.kmeans_round(X[owners == parent], children)
        np.testing.assert_allclose(children, moved, atol=1e-6)


@given(n_parents=st.integers(1, 9), n_children=st.integers(1, 9), seed=st.integers(0, 999))
def test_words_are_distinct_however_repetitive_the_data(n_parents, n_children, seed):
    rng, n_words = np.random.default_rng(seed), n_parents * n_children
    rows = rng.normal(size=(n_words + seed % 3, 3)) ** 3
    X = np.repeat(rows, rng.integers(1, 30, len(rows)), axis=0)
    for vocabulary in (bovw.KMeans(n_words), bovw.HierarchicalKMeans(n_parents, n_children)):
        words = vocabulary.set_params(random_state=seed).fit(X).words_
        assert len(np.unique(words, axis=0)) == len(words) == n_words


@given(n_words=st.integers(1, 200), dim=st.integers(1, 100), decay=st.sampled_from([0, 0.5, 1]))
def test_a_round_of_any_shape_is_one_of_lloyds(n_words, dim, decay):
    X = np.random.default_rng([n_words, dim]).normal(size=(500, dim))
    X = (X / (1.0 + np.arange(dim)) ** decay).astype(np.float32)
    before, after = (bovw.KMeans(n_words, n, random_state=0).fit(X).words_ for n in (1, 2))
    used = np.unique(search.nearest(X, before, 1))
    np.testing.assert_allclose(after[used], reference.kmeans_round(X, before[used]), atol=1e-6)
