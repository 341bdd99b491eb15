import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import data

import bovw
from bovw import DenseColor
from bovw.reference import extract as reference

FACE = data.astronaut()[60:121, 170:244] / np.float32(255)


def assert_matches_reference(image, bin_size, step):
    features = DenseColor(bin_size, step, max_side=None).extract(image)
    descriptors, positions = reference.dense_color(image, bin_size, step)
    np.testing.assert_allclose(features.descriptors, descriptors, atol=2e-6)
    np.testing.assert_allclose(features.positions, positions, atol=1e-6)


@pytest.mark.parametrize(("bin_size", "step"), [(1, 1), (4, 4), (8, 4), (5, 3), (2, 17), (15, 1)])
@pytest.mark.parametrize("image", [FACE, FACE[..., 1]], ids=["colour", "grey"])
def test_a_photograph_matches_the_reference(image, bin_size, step):
    assert_matches_reference(image, bin_size, step)


@given(st.integers(1, 6), st.integers(1, 9), st.integers(0, 12), st.integers(0, 40))
def test_noise_of_any_shape_matches_the_reference(bin_size, step, more_rows, more_columns):
    shape = 4 * bin_size + more_rows, 4 * bin_size + more_columns, 3
    assert_matches_reference(np.random.default_rng(0).random(shape, np.float32), bin_size, step)


def test_black_and_red_stripes_by_hand():
    image = np.zeros((8, 8, 3))
    image[::2, :, 0] = 1
    [descriptor] = DenseColor(2, 2).extract(image).descriptors
    halves = np.array([0.299, 2**-0.5, 6**-0.5]) / 2
    expected = [*halves - (0.5, 0, 0), *(halves**2 + 1e-5) ** 0.25 / 2]
    np.testing.assert_allclose(descriptor, np.tile(expected, 16), atol=1e-6)


@pytest.mark.parametrize("bin_size", [1, 3, 7])
def test_only_patches_of_a_single_colour_are_flat(bin_size):
    image = np.full((45, 61, 3), (200, 31, 77), np.uint8)
    image[5, 5, 2] += 1
    assert_matches_reference(image / np.float32(255), bin_size, 2)
    is_flat = ~DenseColor(bin_size, 2).extract(image).descriptors.any(axis=1)
    assert 0 < is_flat.sum() < len(is_flat)


def test_scales_follow_each_other_and_one_that_does_not_fit_gives_nothing():
    together = DenseColor((4, 16, 8), (4, 4, 6)).extract(FACE)
    apart = [DenseColor(*scale).extract(FACE).descriptors for scale in [(4, 4), (8, 6)]]
    np.testing.assert_array_equal(together.descriptors, np.vstack(apart))
    assert len(DenseColor(16).extract(FACE)) == 0


def test_any_rows_can_be_read_alone():
    source, rows = DenseColor().source(FACE), np.array([500, 0, 269, 270, 5])
    for some, everything in zip(source.read(rows)[:2], source.read()[:2], strict=True):
        np.testing.assert_array_equal(some, everything[rows])


def test_a_size_without_room_for_a_patch_is_refused():
    with pytest.raises(ValueError, match="needs 32 pixels"):
        DenseColor(8, max_side=31).check_params()


def test_it_tells_apart_what_differs_only_in_colour(rng):
    tints = {"warm": (0.3, 0.1, 0), "cold": (0, 0.2, 0.3)}
    labels = list(tints) * 8
    images = [0.5 * rng.random((32, 32, 1)) + tints[label] for label in labels]
    encoder = bovw.Encoder(DenseColor(2, 2), bovw.HardAssignment(8))
    model = bovw.ImageClassifier(encoder, random_state=0).fit(images[:8], labels[:8])
    assert list(model.predict(images[8:])) == labels[8:]
