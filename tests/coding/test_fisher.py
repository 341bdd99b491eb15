import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix
from sklearn import mixture as sklearn_mixture
from sklearn.frozen import FrozenEstimator
from sklearn.utils.estimator_checks import check_estimator

import bovw
from bovw.reference import mixture as reference


def random_mixture(rng, n_words, dim):
    means = rng.normal(size=(n_words, dim)) * 3 / np.sqrt(dim)
    parts = means, rng.uniform(0.5, 2, (n_words, dim)), rng.dirichlet(np.full(n_words, 5))
    return tuple(part.astype("f") for part in parts)


def draw(rng, mixture, n):
    owners = rng.integers(len(mixture[0]), size=n)
    return rng.normal(mixture[0][owners], np.sqrt(mixture[1][owners])).astype("f")


def fitted(mixture, **parameters):
    return bovw.FisherVector(mixture, **parameters).fit(mixture[0])


def test_a_case_worked_by_hand():
    mixture = [[1.0], [100.0]], [[4.0], [1.0]], [0.25, 0.75]
    X = [[5.0], [3.0]]  # z = 2 and 1, both in the first component
    raw = np.array([3 / (2 * 0.5), 0, 3 / (2 * np.sqrt(0.5)), 0])
    assert_allclose(fitted(mixture, improved=False).aggregate(X), raw, rtol=1e-6)
    assert_allclose(fitted(mixture).aggregate(X), np.sqrt(raw / raw.sum()), rtol=1e-6)


@given(st.integers(1, 70), st.integers(1, 90), st.integers(1, 500), st.integers(0, 99))
def test_posteriors_and_vectors_match_the_reference(n_words, dim, n, seed):
    rng = np.random.default_rng(seed)
    mixture = random_mixture(rng, n_words, dim)
    X, coder = draw(rng, mixture, n), fitted(mixture, improved=False)
    exact = reference.posteriors(X, mixture, least=0)
    assert_allclose(coder.transform(X).toarray(), exact, rtol=2e-4, atol=1.001e-6)
    expected = reference.fisher_vector(X, mixture, improved=False)
    assert_allclose(coder.aggregate(X), expected, atol=1e-4 * abs(expected).max())
    assert fitted(mixture).aggregate(X) @ reference.fisher_vector(X, mixture) > 0.99999


def test_narrow_components_far_from_the_origin_and_each_other_lose_nothing(rng):
    means = np.array([[1e4, 1e4], [1e4 + 0.02, 1e4], [-3e4, 5], [-3e4, 5.01]], "f")
    mixture = means, np.full((4, 2), 1e-4, "f"), np.full(4, 0.25, "f")
    X, coder = draw(rng, mixture, 500), fitted(mixture, improved=False)
    assert_allclose(coder.transform(X).toarray(), reference.posteriors(X, mixture), atol=1e-5)
    assert_allclose(coder.aggregate(X), reference.fisher_vector(X, mixture, False), atol=1e-5)


def test_a_million_descriptors_lose_nothing(rng):
    means, variances, weights = random_mixture(rng, 3, 4)
    mixture = means + 100, variances, weights
    X = draw(rng, mixture, 1000) + np.float32(0.5)
    found = fitted(mixture, improved=False).aggregate(np.tile(X, (1000, 1)))
    assert_allclose(found, reference.fisher_vector(X, mixture, False), atol=2e-6)


@pytest.mark.parametrize("improved", [True, False])
def test_extremes_stay_finite(improved):
    mixture = np.eye(3), np.full((3, 3), 1e-30), [0.5, 0.5, 0]
    coder, X = fitted(mixture, improved=improved), [[1e15, -1e15, 0], [0, 0, 1]]
    assert_allclose(coder.transform(X).toarray(), [[0.5, 0.5, 0]] * 2)
    vector = coder.aggregate(X).reshape(2, 3, 3)
    assert np.isfinite(vector).all()
    assert vector.any(axis=(0, 2)).tolist() == [True, True, False]


def test_flat_patches_count_but_add_nothing(rng):
    mixture = random_mixture(rng, 4, 5)
    X, coder = draw(rng, mixture, 50), fitted(mixture, improved=False)
    assert_allclose(coder.aggregate(np.vstack([0 * X, X])), coder.aggregate(X) / 2, rtol=1e-6)
    assert_array_equal(coder.aggregate(0 * X), np.zeros(40))
    assert_array_equal(coder.aggregate(X[:0]), np.zeros(40))


@pytest.mark.parametrize("improved", [True, False])
@pytest.mark.parametrize(
    "layout",
    [
        bovw.SpatialPyramid((1, (3, 1), 4)),
        bovw.AnglePyramid((1, 3)),
        bovw.ReceptiveFields(n_fields=5),
        bovw.RandomPartitions((2,), n_partitions=2),
    ],
)
def test_each_region_holds_the_vector_of_its_descriptors(rng, layout, improved):
    mixture = random_mixture(rng, 6, 11)
    X, places = draw(rng, mixture, 1000), rng.random((1000, 3), "f") * np.float32([0.7, 1, 6])
    sets = [bovw.Features(X, places[:, :2], places[:, 2])]
    coder = bovw.FisherVector(mixture, improved)
    encoder = bovw.Encoder(coder=coder, layout=layout, normalize=False, random_state=0).fit(sets)
    plain = encoder.transform(sets)[0]
    boxes = encoder.layout_.regions_
    for box, found in zip(boxes, plain.reshape(len(boxes), -1), strict=True):
        inside = ((places >= box[::2]) & (places < box[1::2])).all(axis=1)
        assert_allclose(found, reference.fisher_vector(X[inside], mixture, improved), atol=5e-4)
    unit = encoder.set_params(normalize=True).fit_transform(sets)[0]
    assert_allclose(unit, plain / np.linalg.norm(plain), atol=1e-6)


def test_signatures_have_the_same_bytes_at_any_thread_count_and_in_any_batch(rng):
    sets = rng.normal(size=(3, 3000, 12))
    encoder = bovw.Encoder(coder=bovw.FisherVector(5), sample_size=1000, random_state=0).fit(sets)
    with bovw.threads(1):
        batch = encoder.transform(sets)
    with bovw.threads(4):
        assert_array_equal(encoder.transform(sets[1:2]), batch[1:2])


@pytest.mark.parametrize("form", ["estimator", "frozen", "arrays", "set_params"])
def test_an_imported_mixture_is_used_as_given_and_saved(rng, tmp_path, form):
    theirs = sklearn_mixture.GaussianMixture(3, covariance_type="diag", random_state=0)
    theirs.fit(rng.normal(size=(300, 4)))
    mixture = theirs.means_, theirs.covariances_, theirs.weights_
    coder = bovw.FisherVector(
        {"frozen": FrozenEstimator(theirs), "arrays": mixture}.get(form, theirs)
    )
    if form == "set_params":
        coder = bovw.FisherVector().set_params(vocabulary=theirs)
    assert coder.region_length(4) == 24
    sets = rng.normal(1, size=(2, 40, 4))
    bovw.save(bovw.Encoder(coder=coder).fit(sets), tmp_path / "model.bovw")
    encoder = bovw.load(tmp_path / "model.bovw")
    assert_array_equal(encoder.coder_.variances_, theirs.covariances_.astype("f"))
    posteriors = encoder.coder_.transform(sets[0]).toarray()
    assert_allclose(posteriors, theirs.predict_proba(sets[0]), atol=1e-5)
    expected = [reference.fisher_vector(X, mixture) for X in sets]
    assert_allclose(encoder.transform(sets), expected, atol=1e-4)


def test_a_frozen_mixture_of_ours_is_shared(rng):
    mixture = bovw.GaussianMixture(3, random_state=0).fit(rng.normal(size=(300, 4)))
    encoder = bovw.Encoder(coder=bovw.FisherVector(FrozenEstimator(mixture)))
    coder = encoder.fit(rng.normal(5, size=(2, 40, 4))).coder_
    assert_array_equal(coder.words_, mixture.words_)
    assert_array_equal(coder.variances_, mixture.variances_)


def test_bare_words_become_the_means(rng):
    X = rng.normal(size=(400, 3)).astype("f")
    coder = bovw.FisherVector(X[:3]).fit(X)
    expected = reference.mixture_around(X, X[:3], 1e-4)
    for found, part in zip((coder.words_, coder.variances_, coder.weights_), expected, strict=True):
        assert_allclose(found, part, rtol=1e-5)


ONES = np.ones((2, 3))


@pytest.mark.parametrize(
    ("vocabulary", "cause"),
    [
        ((ONES, [0.5, 0.5], ONES), r"\(means, variances, weights\)"),
        ((ONES, 0 * ONES, [0.5, 0.5]), "variances must be"),
        ((ONES, ONES, [1, 1]), "sum to 1"),
        ((ONES, ONES, [np.nan, 1]), "sum to 1"),
        ((ONES[:, :2], ONES[:, :2], [0.5, 0.5]), "3 dimensions, but the words have 2"),
        (sklearn_mixture.GaussianMixture(3, covariance_type="tied"), "'diag'; got 'tied'"),
        (0, "vocabulary"),
    ],
)
def test_a_bad_mixture_is_refused_with_the_cause(vocabulary, cause):
    with pytest.raises(ValueError, match=cause):
        bovw.FisherVector(vocabulary).fit(np.eye(3))


@pytest.mark.parametrize("pooling", [bovw.Max(), bovw.Avg(top_n=3), bovw.AxMin()])
def test_other_poolings_are_refused_before_any_data(pooling):
    with pytest.raises(ValueError, match="FisherVector sums signed offsets"):
        bovw.Encoder(coder=bovw.FisherVector(), pooling=pooling).check_params()


def test_the_wrong_dimension_is_refused(rng):
    coder = fitted(random_mixture(rng, 2, 3))
    with pytest.raises(ValueError, match="4 features"):
        coder.aggregate(np.ones((5, 4)))
    with pytest.raises(ValueError, match="need descriptors"):
        coder.pooling_kernel(bovw.Avg()).pool(csr_matrix(np.eye(2)))


def test_the_recipe_knows_its_length_and_refuses_chi_squared():
    assert bovw.recipe("fisher").encoder.signature_length() == 4 * 2 * 128 * 66
    with pytest.raises(ValueError, match=r"negative|signed"):
        bovw.recipe("fisher", {"classifier.kernel": "chi2_rbf"})


def test_it_is_a_scikit_learn_estimator():
    check_estimator(bovw.FisherVector(2), on_skip=None)
