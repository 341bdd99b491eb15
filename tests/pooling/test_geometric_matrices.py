from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import bovw
from bovw.pooling.geometric import GeometricMatrices
from bovw.reference import geometric as reference

WHOLE = np.array([[-np.inf, np.inf] * 3], np.float32)


def coded(rng, n, n_words):
    """Places and values are coarse, so that they tie and fall on the edges of boxes."""
    codes = rng.integers(1, 9, (n, n_words)) * (rng.random((n, n_words)) < 0.3) / 8
    places = rng.integers(0, 5, (n, 3)) / 4
    return SimpleNamespace(
        codes=sparse.csr_array(codes), positions=places[:, :2], angles=places[:, 2], places=places
    )


def boxes(rng, *shape):
    low = rng.integers(-2, 4, (*shape, 3))
    return np.stack([low, low + rng.integers(1, 8, low.shape)], axis=-1).reshape(*shape, 6) / 4


def check_products(rng, images, regions, explicit, n_classes):
    X = np.array([explicit(image.codes.toarray(), image.places, regions) for image in images])
    blocks = regions.shape[-2]
    X = X.reshape(len(X), blocks, -1, X.shape[2]).swapaxes(1, 2).reshape(X.shape)  # word by word
    matrices = GeometricMatrices(images, regions)
    u, v = (rng.standard_normal((n_classes, size)) for size in X.shape[1:])
    assert matrices.shape == X.shape
    assert_allclose(matrices.pool(v), np.einsum("nkm,cm->cnk", X, v), atol=1e-4)
    assert_allclose(matrices.score(u), np.einsum("nkm,ck->cnm", X, u), atol=1e-4)


sizes = {
    "seed": st.integers(0, 1000),
    "n_words": st.sampled_from([1, 7, 100]),
    "blocks": st.integers(1, 6),
    "n_classes": st.sampled_from([1, 3, 17]),
}


@given(n=st.integers(1, 30), **sizes)
def test_sum_pooled_products_are_those_of_eq_10(seed, n, n_words, blocks, n_classes):
    rng = np.random.default_rng(seed)
    images = [coded(rng, n, n_words) for _ in range(5)]
    check_products(rng, images, boxes(rng, blocks), reference.pyramid_matrix, n_classes)


@given(columns=st.integers(1, 20), **sizes)
def test_max_pooled_products_are_those_of_eq_14(seed, columns, n_words, blocks, n_classes):
    rng = np.random.default_rng(seed)
    images = [coded(rng, n, n_words) for n in (20, 20, 0, 1, 33)]
    check_products(rng, images, boxes(rng, columns, blocks), reference.partition_matrix, n_classes)


def test_receptive_fields_give_the_products_of_eq_12(rng):
    def explicit(codes, places, regions):
        return reference.field_matrix(codes, places, regions[:, 0])

    check_products(rng, [coded(rng, 12, 3)], boxes(rng, 7000, 1), explicit, 2)


def test_equal_weights_are_sum_pooling(rng):
    image = coded(rng, 25, 10)
    pooled = GeometricMatrices([image], WHOLE).pool(np.ones((1, 25)))
    assert_allclose(pooled[0, 0], image.codes.sum(axis=0))


def test_normalised_matrices_pool_to_unit_length_and_blank_ones_stay_zero(rng):
    images = [coded(rng, 25, 10), coded(rng, 0, 10)]
    pooled = GeometricMatrices(images, boxes(rng, 4, 3), normalize=True).pool(np.full((1, 4), 0.5))
    assert_allclose(np.linalg.norm(pooled[0], axis=1), [1, 0], rtol=1e-6)


@pytest.mark.parametrize("shape", [(3,), (4, 3)])
def test_an_image_gives_the_same_bytes_in_any_batch_on_any_threads(rng, shape):
    images, regions = [coded(rng, 25, 10) for _ in range(20)], boxes(rng, *shape)
    for image in images[5:]:
        image.positions, image.angles = images[4].positions, images[4].angles
    batch = GeometricMatrices(images, regions, normalize=True)
    u, v = (rng.standard_normal((2, size)) for size in batch.shape[1:])
    with bovw.threads(4):
        pooled, scored = batch.pool(v), batch.score(u)
    for i, image in enumerate(images):
        alone = GeometricMatrices([image], regions, normalize=True)
        assert_array_equal(alone.pool(v)[:, 0], pooled[:, i])
        assert_array_equal(alone.score(u)[:, 0], scored[:, i])


def test_wrong_shapes_and_negative_codes_never_reach_memory(rng):
    with pytest.raises(ValueError, match="shapes"):
        GeometricMatrices([coded(rng, 5, 4), coded(rng, 6, 4)], WHOLE).pool(np.ones((1, 5)))
    with pytest.raises(ValueError, match="shapes"):
        GeometricMatrices([coded(rng, 5, 4)], WHOLE[None]).score(np.ones((1, 5)))
    image = coded(rng, 9, 9)
    image.codes = -image.codes
    with pytest.raises(ValueError, match="negative"):
        GeometricMatrices([image], WHOLE)
