import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import cluster
from sklearn.utils.estimator_checks import check_estimator

import bovw
from bovw.reference import mixture as reference
from bovw.reference.search import nearest


def fitted(words, **parameters):
    return bovw.VLAD(words, **parameters).fit(words)


def test_a_case_worked_by_hand():
    words, X = [[1, 1], [10, 10], [-9, 9]], [[2, 1], [3, 5], [10, 8]]
    assert_array_equal(fitted(words, intra_normalize=False).aggregate(X), [3, 4, 0, -2, 0, 0])
    assert_allclose(fitted(words).aggregate(X), np.array([0.6, 0.8, 0, -1, 0, 0]) / np.sqrt(2))


@given(
    st.integers(1, 70),
    st.integers(1, 90) | st.sampled_from([384, 1537]),
    st.integers(1, 300),
    st.sampled_from([0, 1000]),
    st.booleans(),
)
def test_it_matches_the_reference(n_words, dim, n, offset, intra_normalize):
    rng = np.random.default_rng(n)
    words, X = (rng.normal(offset, size=(rows, dim)).astype("f") for rows in (n_words, n))
    coder = fitted(words, intra_normalize=intra_normalize)
    assert_array_equal(coder.transform(X).toarray(), np.eye(n_words)[nearest(X, words, 1)[:, 0]])
    expected = reference.vlad(X, words, intra_normalize)
    assert_allclose(coder.aggregate(X), expected, atol=1e-5 * abs(expected).max())


@pytest.mark.parametrize("n_words", [6, 40, 100])
def test_words_that_nearly_tie_are_told_apart(rng, n_words):
    far = np.repeat(rng.normal(size=(2, 384)) * 1000, n_words // 2, axis=0)
    words, X = (far + rng.normal(size=(2, *far.shape)) * 0.01).astype("f")
    assert_array_equal(fitted(words).transform(X).indices, nearest(X, words, 1)[:, 0])


def test_descriptors_on_their_words_and_copied_words_give_zeros():
    words = np.array([[0.1, 0.7], [0.1, 0.7], [3, 3]], "f")
    X = np.vstack([np.repeat(words[2:], 1000, axis=0), [[0.1, 1]]])
    assert_array_equal(fitted(words).aggregate(X), [0, 1, 0, 0, 0, 0])


def test_a_million_descriptors_lose_nothing(rng):
    words, X = (rng.normal(100, size=(rows, 4)).astype("f") for rows in (3, 1000))
    found = fitted(words, intra_normalize=False).aggregate(np.tile(X, (1000, 1)))
    assert_allclose(found, 1000 * reference.vlad(X, words, False), rtol=1e-6)


def test_a_grid_is_pooled_region_by_region(rng):
    words, grids = rng.normal(size=(5, 9)).astype("f"), rng.normal(size=(2, 20, 20, 9)).astype("f")
    encoder = bovw.Encoder(coder=bovw.VLAD(words), layout=bovw.SpatialPyramid((1, (2, 1))))
    for grid, found in zip(grids, encoder.fit_transform(grids), strict=True):
        parts = [reference.vlad(part.reshape(-1, 9), words) for part in (grid, *np.split(grid, 2))]
        assert_allclose(found, np.concatenate(parts) / np.sqrt(3), atol=1e-6)
        assert_allclose(encoder.coder_.aggregate(grid), parts[0], atol=1e-6)


def test_imported_centres_are_used_as_given_and_saved(rng, tmp_path):
    theirs = cluster.KMeans(4, n_init=1, random_state=0).fit(rng.normal(size=(100, 3)))
    sets = rng.normal(1, size=(2, 30, 3))
    bovw.save(bovw.Encoder(coder=bovw.VLAD(theirs)).fit(sets), tmp_path / "model.bovw")
    expected = [reference.vlad(X, theirs.cluster_centers_) for X in sets]
    assert_allclose(bovw.load(tmp_path / "model.bovw").transform(sets), expected, atol=1e-5)


@pytest.mark.parametrize("name", ["vlad", "fisher"])
def test_the_recipes_tell_faint_stripes_apart(rng, name):
    def stripes(n):
        waves = np.sin(np.arange(64) * rng.uniform(0.5, 1, (n, 1, 1)))
        images = 0.5 + 0.02 * waves + rng.uniform(-0.1, 0.1, (n, 64, 64))
        return [*images, *images.transpose(0, 2, 1)], ["upright"] * n + ["level"] * n

    model = bovw.recipe(name, {"coder.vocabulary": 4}).set_params(random_state=0).fit(*stripes(4))
    images, labels = stripes(3)
    assert_array_equal(model.predict(images), labels)


def test_the_deep_recipe_classifies_stored_tokens(rng):
    labels = np.arange(20) % 2
    tokens = [bovw.Features(rng.normal(label, size=(30, 16))) for label in labels]
    model = bovw.recipe("deep").fit(tokens[:12], labels[:12])
    assert_array_equal(model.predict(tokens[12:]), labels[12:])


def test_other_poolings_are_refused_before_any_data():
    with pytest.raises(ValueError, match=r"VLAD sums signed offsets.*Max\(\)"):
        bovw.Encoder(coder=bovw.VLAD(), pooling=bovw.Max()).check_params()


def test_it_is_a_scikit_learn_estimator():
    check_estimator(bovw.VLAD(2), on_skip=None)
