import struct
import tracemalloc
import zlib

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageFile
from scipy.ndimage import gaussian_filter

from bovw import read_image
from bovw.io.images import Flipped, as_image


@pytest.fixture
def colour(rng):
    return rng.integers(0, 256, (30, 40, 3), dtype=np.uint8)


def saved(pixels, path, **options):
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)
    return path


def write_png(path, size, depth, colour_type, rows, transparent=None):
    """For the kinds of PNG that Pillow reads but does not write."""
    chunks = [(b"IHDR", struct.pack(">IIBBBBB", *size, depth, colour_type, 0, 0, 0))]
    chunks += [(b"tRNS", struct.pack(f">{len(transparent)}H", *transparent))] if transparent else []
    chunks += [(b"IDAT", zlib.compress(b"".join(b"\0" + row for row in rows))), (b"IEND", b"")]
    framed = [
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        for kind, data in chunks
    ]
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))
    return path


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
@pytest.mark.parametrize("options", [{}, {"grey": True, "max_side": 9}, {"size": (50, 7)}])
def test_every_form_of_a_picture_gives_the_same_pixels(tmp_path, colour, suffix, options):
    path = saved(colour, tmp_path / f"é 猫 {{1}}{suffix}")
    expected = as_image(path, **options)
    assert expected.dtype == np.float32
    assert expected.flags.c_contiguous
    with Image.open(path) as image:
        array = np.array(image)
        forms = [str(path), image, array, np.asfortranarray(array), read_image(path)]
        forms += [array.astype(dtype) for dtype in (np.float16, np.float64, np.int64)]
        for form in [*forms, array.repeat(2, axis=1)[:, ::2]]:
            np.testing.assert_array_equal(as_image(form, **options), expected)


def test_the_callers_array_is_left_alone(colour):
    pixels = colour / np.float32(255)
    as_image(pixels, grey=True)[:] = 0
    as_image(pixels[..., 0])[:] = 0
    np.testing.assert_array_equal(pixels, colour / np.float32(255))


def test_only_a_ready_array_goes_uncopied(colour):
    ready = as_image(colour)
    assert as_image(ready, copy=False) is ready
    for item, options in [(ready * 2, {}), (ready, {"grey": True}), (ready, {"max_side": 9})]:
        expected = as_image(item, **options)
        np.testing.assert_array_equal(as_image(item, copy=False, **options), expected)


def test_grey_is_luma_and_exact_for_equal_channels(colour):
    expected = colour @ [0.299, 0.587, 0.114] / 255
    np.testing.assert_allclose(as_image(colour, grey=True), expected, atol=1e-6)
    grey = colour[..., :1]
    np.testing.assert_array_equal(as_image(grey.repeat(3, 2), grey=True), as_image(grey))


def test_sizes_and_flips(colour):
    assert as_image(colour, max_side=20).shape == (15, 20, 3)
    assert as_image(colour, max_side=500).shape == (30, 40, 3)
    assert as_image(np.ones((1, 900)), max_side=10).shape == (1, 10)
    assert as_image(colour, min_side=80).shape == (60, 80, 3)
    assert as_image(colour, min_side=35).shape == (30, 40, 3)
    assert as_image(Flipped(colour), min_side=80, max_side=60).shape == (45, 60, 3)
    small = as_image(colour, size=(8, 5))
    assert small.shape == (5, 8, 3)
    np.testing.assert_array_equal(as_image(Flipped(colour), size=(8, 5)), small[:, ::-1])


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("bits", [12, 16])
def test_deep_grey_keeps_all_levels(tmp_path, suffix, bits):
    levels = np.arange(1 << bits, dtype=np.uint16).reshape(64, -1)
    image = read_image(saved(levels, tmp_path / f"deep{suffix}"))
    np.testing.assert_allclose(image, levels / levels.max(), atol=1e-7)


def test_twelve_bit_colour_in_a_sixteen_bit_file_keeps_all_levels(tmp_path, rng):
    levels = rng.integers(0, 4096, (6, 5, 3)).astype(">u2")
    rows = [row.tobytes() for row in levels]
    path = write_png(tmp_path / "deep.png", (5, 6), 16, 2, rows, transparent=list(levels[0, 0]))
    expected = levels / 4095
    expected[0, 0] = 1
    np.testing.assert_allclose(read_image(path), expected, atol=1e-7)


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize(
    ("dtype", "shape"), [("<u2", (6, 5, 3)), (">u2", (6, 5, 3)), (">f4", (6, 5)), (">i2", (6, 5))]
)
def test_deep_tiffs_in_either_byte_order(tmp_path, rng, dtype, shape, compression):
    levels = rng.integers(0, 4096, shape).astype(dtype)
    tifffile.imwrite(tmp_path / "deep.tif", levels, byteorder=dtype[0], compression=compression)
    np.testing.assert_allclose(read_image(tmp_path / "deep.tif"), levels / 4095, atol=1e-7)


def test_deep_planes_are_refused_and_not_misread(tmp_path):
    planes = np.ones((3, 6, 5), np.uint16)
    tifffile.imwrite(tmp_path / "deep.tif", planes, photometric="rgb", planarconfig="separate")
    with pytest.raises(ValueError, match="separate planes"):
        read_image(tmp_path / "deep.tif")


def test_a_deep_tiff_may_have_zero_for_white(tmp_path):
    levels = np.array([[0, 65535]], np.uint16)
    path = saved(levels, tmp_path / "scan.tif", tiffinfo={262: 0})
    assert read_image(path).tolist() == [[1, 0]]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0.25, 0.5], [0.25, 0.5]),
        ([51, 204], [0.2, 0.8]),
        ([0.5, 2.5], [0.2, 1]),
        ([-3, 0, 1], [0, 0.75, 1]),
    ],
)
def test_floats_are_never_clipped(tmp_path, values, expected):
    path = saved(np.array([values], np.float32), tmp_path / "float.tif")
    np.testing.assert_allclose(read_image(path), [expected], atol=1e-7)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".jpg"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_read_upright(tmp_path, suffix, orientation):
    upright = np.kron(np.arange(6).reshape(2, 3) * 50, np.ones((8, 8))).astype(np.uint8)
    turned = upright.T if orientation > 4 else upright
    steps = [(1, 1), (1, -1), (-1, -1), (-1, 1), (1, 1), (-1, 1), (-1, -1), (1, -1)]
    down, across = steps[orientation - 1]
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    path = saved(turned[::down, ::across].copy(), tmp_path / f"turned{suffix}", exif=exif)
    with path.open("rb") as file, Image.open(file) as image:
        for item in (path, image):
            np.testing.assert_allclose(as_image(item, max_side=24), upright / 255, atol=0.01)


def test_transparency_shows_white(tmp_path):
    rgba = np.array([[[255, 0, 0, 255], [0, 0, 0, 0], [0, 0, 0, 51]]], np.uint8)
    expected = [[[1, 0, 0], [1, 1, 1], [0.8, 0.8, 0.8]]]
    palette = Image.fromarray(np.array([[0, 1, 2]], np.uint8))
    palette.putpalette(rgba[..., :3].tobytes())
    indexed = saved(palette, tmp_path / "palette.png", transparency=rgba[..., 3].tobytes())
    for item in (rgba, saved(rgba, tmp_path / "rgba.png"), indexed):
        np.testing.assert_allclose(as_image(item), expected, atol=1e-6)
    four_bits = write_png(tmp_path / "grey.png", (2, 1), 4, 0, [b"\x30"], transparent=[3])
    assert read_image(four_bits).tolist() == [[1, 0]]


@pytest.mark.parametrize("suffix", [".jpg", ".tif"])
def test_cyan_ink_is_cyan(tmp_path, suffix):
    path = saved(Image.new("CMYK", (8, 8), (255, 0, 0, 0)), tmp_path / f"ink{suffix}")
    np.testing.assert_allclose(read_image(path)[4, 4], [0, 1, 1], atol=0.01)


def test_a_large_jpeg_is_decoded_small_and_looks_the_same(tmp_path, rng, monkeypatch):
    scene = gaussian_filter(rng.random((60, 80, 3)), (1, 1, 0))
    photo = Image.fromarray((scene * 255).astype(np.uint8)).resize((2400, 1800))
    path = saved(photo, tmp_path / "photo.jpg", quality=95)
    decoded = []
    prepare = ImageFile.ImageFile.load_prepare
    monkeypatch.setattr(
        ImageFile.ImageFile, "load_prepare", lambda self: (decoded.append(self.size), prepare(self))
    )
    small = as_image(path, max_side=100)
    assert decoded == [(300, 225)]
    np.testing.assert_allclose(small, as_image(np.asarray(photo), max_side=100), atol=0.015)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [13_300, 100_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    path = write_png(tmp_path / "huge.png", (side, side), 8, 0, [bytes(side)])
    pillow_limit = Image.MAX_IMAGE_PIXELS
    tracemalloc.start()
    with pytest.raises(ValueError, match=r"huge\.png.*175,000,000 pixels"):
        read_image(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 << 20
    assert pillow_limit == Image.MAX_IMAGE_PIXELS


@pytest.mark.parametrize(("share", "cause"), [(0, "empty"), (0.002, "not an"), (0.6, "truncated")])
def test_a_cut_file_is_named_with_the_cause(tmp_path, colour, share, cause):
    path = saved(colour, tmp_path / "cut.jpg")
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(ValueError, match=rf"cut\.jpg: .*{cause}"):
        read_image(path)


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        (np.zeros((3, 20, 20)), "channels last"),
        (np.zeros((0, 4)), "pixels"),
        (np.full((2, 2), np.nan), "NaN"),
        (np.full((2, 2), 1e300), "infinity"),
        (None, "NoneType"),
    ],
)
def test_what_is_no_image_is_refused(item, cause):
    with pytest.raises(ValueError, match=cause):
        as_image(item)


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from([".png", ".jpg", ".tif", ".gif"]), st.integers(0, 300), st.integers(0, 255))
def test_a_damaged_file_gives_a_picture_or_an_error(tmp_path, colour, suffix, position, byte):
    path = saved(colour, tmp_path / f"damaged{suffix}")
    content = bytearray(path.read_bytes())
    content[position] = byte
    path.write_bytes(content)
    try:
        outcome = as_image(path, max_side=32)
    except ValueError as error:
        outcome = str(error)
    assert path.name in outcome if isinstance(outcome, str) else outcome.max() <= 1
