"""What holds for every coder."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import cluster
from sklearn.frozen import FrozenEstimator

import bovw
from bovw.reference import coding as reference

SEARCHING = {
    "hard": (bovw.HardAssignment, {}, reference.hard_assignment),
    "lcsa": (bovw.LcSA, {"sigma": 0.3}, lambda x, w: reference.lcsa(x, w, 5, 0.3)),
    "llc": (bovw.LLC, {}, lambda x, w: reference.llc(x, w, 5)),
    "lasso": (
        bovw.SparseCoding,
        {"alpha": 0.3, "normalize_words": False},
        lambda x, w: reference.sparse_coding(x, w, 0.3),
    ),
    "signed lasso": (
        bovw.SparseCoding,
        {"alpha": 0.3, "normalize_words": False, "signed": True},
        lambda x, w: reference.sparse_coding(x, w, 0.3, signed=True),
    ),
}
CODERS = {
    **{name: entry[:2] for name, entry in SEARCHING.items()},
    "soft": (bovw.SoftAssignment, {}),
    "signed llc": (bovw.LLC, {"variant": "signed"}),
    "full llc": (bovw.LLC, {"variant": "full"}),
}


@pytest.fixture(params=CODERS)
def make(request):
    kind, params = CODERS[request.param]
    return lambda vocabulary: kind(vocabulary, random_state=0, **params)


def dense(codes):
    return codes.toarray() if sparse.issparse(codes) else codes


@pytest.mark.parametrize("name", SEARCHING)
@pytest.mark.parametrize("vocabulary", [144, bovw.HierarchicalKMeans(9, 16)])
def test_dilated_codes_match_the_reference(smooth_data, name, vocabulary):
    kind, params, twin = SEARCHING[name]
    coder = kind(vocabulary, dilation=25, random_state=0, **params).fit(smooth_data(1500, 24))
    X = smooth_data(60, 24, seed=1)
    assert len(coder.parents_) == (12 if vocabulary == 144 else 9)
    expected = reference.dilated(twin, X, coder.words_, coder.parents_, 25)
    np.testing.assert_allclose(coder.transform(X).toarray(), expected, atol=5e-4)


@pytest.mark.parametrize("name", SEARCHING)
def test_dilation_to_all_words_is_the_exact_result(smooth_data, name):
    kind, params, _ = SEARCHING[name]
    X = smooth_data(600, 24)
    exact, full, narrow = (
        kind(64, dilation=dilation, random_state=0, **params).fit_transform(X)
        for dilation in (None, 64, 6)
    )
    assert (exact != full).nnz == 0 < (exact != narrow).nnz


def test_codes_are_the_same_bytes_at_any_thread_count(make, smooth_data):
    X = smooth_data(1000, 24)
    with bovw.threads(1):
        alone = dense(make(40).fit_transform(X))
    with bovw.threads(4):
        assert dense(make(40).fit_transform(X)).tobytes() == alone.tobytes()


def test_identical_words_and_a_zero_descriptor_give_finite_codes(make, smooth_data):
    words = np.vstack([smooth_data(4, 8)] * 2 + [np.zeros((1, 8))])
    X = np.vstack([words, smooth_data(9, 8, seed=1)])
    assert np.isfinite(dense(make(words).fit_transform(X))).all()
    assert np.isfinite(dense(make(np.ones((6, 8))).fit_transform(X))).all()


def test_the_quantisation_error_is_that_of_the_codes(make, smooth_data):
    X = smooth_data(500, 21)
    coder = make(30).fit(X)
    expected = reference.quantisation_error(X, coder.words_, dense(coder.transform(X)))
    assert coder.quantisation_error(X) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: X.astype(np.float16),
        lambda X: X.astype(np.float64),
        lambda X: X.astype(np.uint8),
        lambda X: X.astype(">f4"),
    ],
)
def test_any_layout_or_type_gives_the_result_of_its_float32_copy(make, rng, convert):
    X = rng.integers(0, 256, (60, 10)).astype(np.float32)
    other = convert(X)
    other.flags.writeable = False
    np.testing.assert_array_equal(
        dense(make(8).fit_transform(other)), dense(make(8).fit_transform(X))
    )


@pytest.mark.parametrize(
    ("X", "cause"),
    [
        (np.zeros((0, 6)), "0 sample"),
        (np.full((9, 6), np.nan), "NaN"),
        (np.full((9, 6), np.inf), "infinity"),
        (np.full((9, 6), 1e20), "limit"),
        (np.full((9, 6), 1e-25), "scale them above"),
        (np.ones((9, 7)), "7 dimensions, but the words have 6"),
    ],
)
def test_bad_descriptors_are_refused_with_the_cause(make, X, cause):
    with pytest.raises(ValueError, match=cause):
        make(np.eye(6)).fit(X)


def test_no_descriptors_give_no_codes(make):
    assert make(np.eye(6)).fit(np.eye(6)).transform(np.zeros((0, 6))).shape == (0, 6)


def test_sparse_codes_are_canonical_float32_csr(smooth_data):
    X = smooth_data(300, 30)
    for coder in (bovw.LcSA(64, 5), bovw.LcSA(64, 30, 0.01), bovw.SparseCoding(64, 0.001)):
        codes = coder.fit_transform(X)
        assert (codes.format, codes.dtype, codes.has_canonical_format) == ("csr", "float32", True)
        assert codes.data.all()


def test_a_frozen_or_foreign_vocabulary_is_used_as_it_is(smooth_data):
    X = smooth_data(200, 8)
    ours, theirs = bovw.KMeans(6).fit(X), cluster.KMeans(6, n_init=1).fit(X)
    for fitted, words in ((ours, ours.words_), (theirs, theirs.cluster_centers_)):
        coder = bovw.HardAssignment(FrozenEstimator(fitted)).fit(X + 1)
        np.testing.assert_array_equal(coder.words_, words)


@pytest.mark.parametrize(
    ("coder", "cause"),
    [
        (bovw.LcSA(4, n_neighbors=5), "n_neighbors is 5, but only 4"),
        (bovw.LLC(64, dilation=3), "n_neighbors is 5, but only 3"),
        (bovw.LLC(64, variant="sined"), "did you mean 'signed'"),
        (bovw.LLC(64, alpha=0.1), "only to variant"),
        (bovw.SparseCoding(64, alpha=0), "alpha"),
        (bovw.SoftAssignment(64, sigma="best"), "sigma"),
        (bovw.HardAssignment(2**21), "vocabulary must be"),
        (bovw.HardAssignment(bovw.KMeans(0)), "n_words"),
    ],
)
def test_bad_parameters_are_named_before_any_data(coder, cause):
    with pytest.raises(ValueError, match=cause):
        coder.check_params()


def test_fitted_centres_of_scikit_learns_survive_cloning_and_saving(smooth_data, tmp_path):
    X = smooth_data(200, 8)
    theirs = cluster.KMeans(6, n_init=1, random_state=0).fit(X)
    bovw.save(bovw.Encoder(coder=bovw.LcSA(theirs)).fit([X + 1]), tmp_path / "model")
    words = bovw.load(tmp_path / "model").coder_.words_
    np.testing.assert_array_equal(words, theirs.cluster_centers_)


def test_features_are_coded_as_their_descriptors(smooth_data):
    features = bovw.Features(smooth_data(50, 8))
    coder = bovw.LLC(6).fit(features)
    assert (coder.transform(features) != coder.transform(features.descriptors)).nnz == 0


def test_a_failed_fit_leaves_the_coder_unfitted(smooth_data):
    X = smooth_data(50, 8)
    coder = bovw.LcSA(6).fit(X)
    with pytest.raises(ValueError, match="distinct"):
        coder.fit(X[:3])
    with pytest.raises(ValueError, match="not fitted"):
        coder.transform(X)
