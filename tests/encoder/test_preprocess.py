import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bovw
from bovw._core import preprocess as core
from bovw.reference import preprocess as reference


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("shift", [0, 1000])
def test_pca_matches_the_reference(smooth_data, whiten, shift):
    X = smooth_data(500, 37) * 10 + np.float32(shift)
    found, expected = bovw.PCA(9, whiten).fit_transform(X), reference.pca(X, 9, whiten)
    np.testing.assert_allclose(found * np.sign((found * expected).sum(axis=0)), expected, atol=2e-4)


def test_whitening_a_direction_without_variance_stays_finite(rng):
    X = np.hstack([rng.normal(size=(50, 2)), np.ones((50, 1))])
    assert np.abs(bovw.PCA(whiten=True).fit_transform(X)).max() < 5


def test_unit_length_matches_the_reference_and_keeps_zero(rng):
    X = (rng.normal(size=(4, 19)) * [[1], [0], [1e-30], [1e12]]).astype(np.float32)
    np.testing.assert_allclose(
        bovw.UnitLength().fit_transform(X), reference.unit_length(X), rtol=1e-6
    )


def test_spatial_coordinates_match_the_reference(rng):
    features = bovw.Features(rng.normal(size=(300, 5)), rng.random((300, 2)))
    found = bovw.SpatialCoordinates(0.4).fit_transform(features).descriptors
    expected = reference.spatial_coordinates(features.descriptors, features.positions, 0.4)
    np.testing.assert_allclose(found, expected, rtol=1e-6)
    with pytest.raises(ValueError, match="positions"):
        bovw.SpatialCoordinates().fit_transform(features.descriptors)


def test_an_encoder_applies_its_steps_before_learning_and_coding(smooth_data, rng):
    sets = [bovw.Features(smooth_data(300, 20, seed), rng.random((300, 2))) for seed in range(3)]
    steps = [bovw.PCA(6, whiten=True), bovw.UnitLength(), bovw.SpatialCoordinates(0.3)]
    encoder = bovw.Encoder(None, bovw.LcSA(16), bovw.Avg(), preprocess=steps, normalize=False)
    signature = encoder.fit_transform(sets)[0]
    features = sets[0]
    for step in encoder.preprocess_:
        features = step.transform(features)
    assert encoder.coder_.words_.shape == (16, 8)
    codes = encoder.coder_.transform(features.descriptors).toarray()
    np.testing.assert_allclose(signature, codes.mean(axis=0), atol=1e-6)


def test_a_covariance_that_cannot_fit_is_refused(rng, monkeypatch):
    monkeypatch.setattr("bovw.memory.available_memory", lambda: 1 << 30)
    with pytest.raises(MemoryError, match="PCA of 16,384 dimensions"):
        bovw.PCA(2).fit(rng.random((3, 16_384)))


@given(
    n=st.integers(1, 600),
    dim=st.integers(1, 70),
    scale=st.sampled_from([1e-8, 1, 1e10]),
    weight=st.floats(0.01, 0.99),
)
def test_steps_of_any_shape_and_scale_match_their_definitions(n, dim, scale, weight):
    rng = np.random.default_rng([n, dim])
    X = (rng.normal(size=(n, dim)) * scale).astype(np.float32)
    positions = rng.random((n, 2), np.float32)
    mean, axes = X[0], rng.normal(size=(rng.integers(1, dim + 1), dim)).astype(np.float32)
    projected = core.projection(mean, axes).apply(X, None)
    np.testing.assert_allclose(projected, (X.astype(float) - mean) @ axes.T, atol=1e-4 * scale)
    np.testing.assert_allclose(core.unit_length().apply(X, None), reference.unit_length(X), 2e-6)
    extended = core.spatial_coordinates(weight).apply(X, positions)
    np.testing.assert_allclose(extended, reference.spatial_coordinates(X, positions, weight), 1e-5)
