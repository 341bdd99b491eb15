import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from bovw.io.images import as_image

SIZES = st.tuples(st.integers(1, 70), st.integers(1, 70))


@given(SIZES, SIZES, st.sampled_from([1, 3]), st.booleans())
def test_resizing_is_pillows_bicubic(before, after, depth, grey):
    pixels = np.random.default_rng(0).integers(0, 256, (*before, depth), dtype=np.uint8)
    values = pixels @ [[0.299], [0.587], [0.114]] if grey and depth == 3 else pixels
    planes = [Image.fromarray(np.float32(plane / 255)) for plane in np.moveaxis(values, 2, 0)]
    expected = np.dstack([plane.resize(after, Image.Resampling.BICUBIC) for plane in planes])
    image = as_image(pixels, size=after, grey=grey)
    np.testing.assert_allclose(np.atleast_3d(image), expected.clip(0, 1), atol=2e-6)
    np.testing.assert_array_equal(image, as_image(as_image(pixels), size=after, grey=grey))


@given(SIZES, SIZES, st.integers(0, 255))
def test_a_constant_image_stays_exactly_constant(before, after, level):
    image = as_image(np.full((*before, 3), level, np.uint8), size=after)
    assert (image == np.float32(level) / 255).all()
