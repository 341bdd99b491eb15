import pickle
import signal
import time
from threading import Timer

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage
from skimage import data
from sklearn.base import clone

import bovw
from bovw import DenseSIFT
from bovw._core import extract as core
from bovw.reference import extract as reference

COLORS = ("grey", "opponent", "opponent384")
PHOTO = data.astronaut() / np.float32(255)
FACE = PHOTO[60:121, 170:244]


def assert_matches_reference(image, bin_size, step, **options):
    features = DenseSIFT(bin_size, step, max_side=None, **options).extract(image)
    descriptors, positions, angles = reference.dense_sift(image, bin_size, step, **options)
    power = 2 if options.get("root") else 1  # a root magnifies the rounding of tiny entries
    np.testing.assert_allclose(features.descriptors**power, descriptors**power, atol=1e-4)
    np.testing.assert_allclose(features.positions, positions, atol=1e-6)
    if angles is None:
        assert features.angles is None
    else:
        assert angle_between(features.angles, angles).max() < 1e-3


def angle_between(a, b):
    return np.abs((a - b + np.pi) % (2 * np.pi) - np.pi)


def ramp(degrees, slope=0.01, side=48):
    y, x = np.mgrid[:side, :side] - side / 2
    return 0.5 + slope * (x * np.cos(np.radians(degrees)) + y * np.sin(np.radians(degrees)))


@pytest.mark.parametrize("rotation_invariant", [False, True])
@pytest.mark.parametrize("color", COLORS)
@pytest.mark.parametrize(("bin_size", "step"), [(8, 8), (5, 13), (12, 6), (18, 18)])
def test_a_photograph_matches_the_reference(bin_size, step, color, rotation_invariant):
    assert_matches_reference(
        FACE, bin_size, step, color=color, rotation_invariant=rotation_invariant
    )


@given(
    bin_size=st.integers(1, 9),
    step=st.integers(2, 30),
    spare=st.tuples(st.integers(1, 14), st.integers(1, 40)),
    depth=st.sampled_from([(), (3,)]),
    options=st.fixed_dictionaries(
        {
            "color": st.sampled_from(COLORS),
            "root": st.booleans(),
            "smoothing": st.sampled_from([0, 1 / 12, 1 / 6, 0.5]),
            "rotation_invariant": st.booleans(),
        }
    ),
)
def test_any_geometry_matches_the_reference(bin_size, step, spare, depth, options):
    shape = (3 * bin_size + spare[0], 3 * bin_size + spare[1], *depth)
    image = np.random.default_rng(0).random(shape, np.float32)
    assert_matches_reference(image, bin_size, step, **options)


@pytest.mark.parametrize("orientation", range(8))
def test_orientations_are_multiples_of_45_degrees_with_y_down(orientation):
    bins = DenseSIFT(4, 4, smoothing=0).extract(ramp(45 * orientation)).descriptors.reshape(-1, 8)
    assert bins[:, orientation].min() > 0.2
    assert np.delete(bins, orientation, axis=1).max() < 1e-4


def test_entries_go_by_orientation_then_x_then_y():
    image = np.zeros((25, 25))
    image[8, 24] = 1
    [descriptor] = DenseSIFT(8, smoothing=0).extract(image).descriptors
    assert np.unravel_index(descriptor.reshape(16, 8).sum(axis=1).argmax(), (4, 4)) == (1, 3)


def test_positions_are_patch_centres_row_by_row():
    positions = DenseSIFT(2, 3).extract(np.zeros((10, 13))).positions * (13, 10)
    expected = [(x, y) for y in (3.5, 6.5) for x in (3.5, 6.5, 9.5)]
    np.testing.assert_allclose(positions, expected, rtol=1e-6)


@pytest.mark.parametrize(("steps", "each"), [(5, (5, 5, 5)), ([5], (5, 5, 5)), ((3, 4, 6),) * 2])
def test_scales_follow_each_other_and_one_too_large_is_left_out(steps, each):
    sizes = (4, 30, 6)
    parts = [DenseSIFT(*scale).extract(FACE).descriptors for scale in zip(sizes, each, strict=True)]
    assert [len(part) > 0 for part in parts] == [True, False, True]
    np.testing.assert_array_equal(
        DenseSIFT(sizes, steps).extract(FACE).descriptors, np.vstack(parts)
    )


@pytest.mark.parametrize("shape", [(1, 1), (5, 5, 3), (24, 200), (200, 24)])
def test_an_image_smaller_than_a_patch_has_no_descriptors(shape):
    features = DenseSIFT(color="opponent", rotation_invariant=True).extract(np.zeros(shape))
    assert features.descriptors.shape == (0, 192)
    assert features.positions.shape == (0, 2)
    assert features.angles.shape == (0,)


@pytest.mark.parametrize(
    "options",
    [{}, {"contrast_threshold": 0}, {"root": True}, {"color": "opponent"}, {"size": (77, 91)}],
    ids=str,
)
@pytest.mark.parametrize("rotation_invariant", [False, True])
def test_a_constant_image_is_exactly_zero(options, rotation_invariant):
    image = np.full((70, 53, 3), (0.3, 0.7, 0.9))
    features = DenseSIFT(rotation_invariant=rotation_invariant, **options).extract(image)
    assert len(features) > 0
    assert not features.descriptors.any()


def test_contrast_is_on_the_scale_of_the_gradient():
    # Slope 0.01 in 16 bins of 64 pixels over 25², under a window whose mean is 0.7496²: 0.009206.
    def describe(threshold):
        return DenseSIFT(smoothing=0, contrast_threshold=threshold).extract(ramp(30)).descriptors

    np.testing.assert_allclose(np.linalg.norm(describe(0.00920), axis=1), 1, atol=1e-6)
    assert not describe(0.00921).any()


def test_the_faintest_gradients_give_zero_or_unit_length(rng):
    for scale in 10.0 ** np.arange(-44, 0, 2):
        found = DenseSIFT(contrast_threshold=0).extract(scale * rng.random((30, 30))).descriptors
        assert set(np.linalg.norm(found, axis=1).round(5)) <= {0, 1}


@pytest.mark.parametrize("color", COLORS[1:])
@pytest.mark.parametrize("depth", [1, 3])
def test_a_grey_picture_has_no_colour_part(color, depth):
    grey = FACE[..., :1]
    found = DenseSIFT(color=color, contrast_threshold=0).extract(grey.repeat(depth, 2)).descriptors
    np.testing.assert_array_equal(found[:, :128], DenseSIFT().extract(grey).descriptors)
    assert not found[:, 128:].any()


def test_an_edge_between_equally_bright_colours_is_seen_in_colour_only():
    image = np.zeros((25, 25, 3))
    image[:, :12, 0], image[:, 12:, 1] = 0.587, 0.299
    [descriptor] = DenseSIFT(color="opponent").extract(image).descriptors
    assert not descriptor[:128].any()
    assert np.linalg.norm(descriptor[128:]) == pytest.approx(1)


@pytest.mark.parametrize("degrees", [0, 10, 22.5, 100, 200, 350])
def test_the_dominant_angle_is_the_direction_of_the_gradient(degrees):
    angles = DenseSIFT(smoothing=0, rotation_invariant=True).extract(ramp(degrees)).angles
    assert angle_between(angles, np.radians(degrees)).max() < 1e-3


@pytest.mark.parametrize("color", COLORS)
@pytest.mark.parametrize(("bin_size", "step"), [(8, 4), (12, 5), (5, 6)])
def test_a_quarter_turn_keeps_descriptors_and_shifts_angles(color, bin_size, step):
    sift = DenseSIFT(bin_size, step, color=color, rotation_invariant=True)
    before, after = sift.extract(FACE), sift.extract(np.rot90(FACE))
    n_columns = len(np.unique(before.positions[:, 0]))
    moved = np.rot90(np.arange(len(before)).reshape(-1, n_columns)).ravel()
    x, y = before.positions[moved].T
    np.testing.assert_allclose(after.positions, np.column_stack([y, 1 - x]), atol=1e-6)
    np.testing.assert_allclose(after.descriptors, before.descriptors[moved], atol=1e-4)
    assert angle_between(after.angles, before.angles[moved] - np.pi / 2).max() < 1e-3


@pytest.mark.parametrize("degrees", [20, 45, 160])
def test_any_turn_nearly_keeps_the_central_descriptor(degrees):
    sift = DenseSIFT(8, 100, rotation_invariant=True)  # one patch, in the middle
    cosines, errors = [], []
    for y, x in np.ndindex(6, 6):
        tile = PHOTO[70 * y : 70 * y + 65, 70 * x : 70 * x + 65, 1]
        before = sift.extract(tile)
        after = sift.extract(ndimage.rotate(tile, degrees, reshape=False).clip(0, 1))
        cosines.append(np.vdot(before.descriptors, after.descriptors))
        errors.append(angle_between(after.angles, before.angles - np.radians(degrees)))
    assert np.median(cosines) > 0.98
    assert np.median(errors) < np.radians(5)


@pytest.mark.parametrize("rotation_invariant", [False, True])
def test_bytes_do_not_depend_on_threads_or_on_the_rows_read(rng, rotation_invariant):
    sift = DenseSIFT((2, 6), (9, 4), "opponent", None, rotation_invariant=rotation_invariant)
    image = rng.random((900, 50, 3))
    with bovw.threads(1):
        whole = sift.source(image).read()
    rows = rng.permutation(len(whole[0]))
    with bovw.threads(4):
        source = sift.source(image)
        for expected, again, picked in zip(whole, source.read(), source.read(rows), strict=True):
            np.testing.assert_array_equal(again, expected)
            np.testing.assert_array_equal(picked, None if expected is None else expected[rows])


@pytest.mark.parametrize("rotation_invariant", [False, True])
def test_a_tall_image_has_no_seams_between_bands(rng, rotation_invariant):
    assert_matches_reference(rng.random((800, 13)), 4, 6, rotation_invariant=rotation_invariant)


def test_the_far_corner_of_12_megapixels_is_as_exact_as_a_small_image(rng):
    image = rng.random((3000, 4000), np.float32)
    image[-100:, -100:] = 0.5 + 0.02 * PHOTO[60:160, 170:270, 1]
    source = DenseSIFT(8, 4, max_side=None).source(image)
    [last], _, _ = source.read(np.array([len(source) - 1]))
    np.testing.assert_allclose(
        last, reference.dense_sift(image[-48:, -48:], 8, 4)[0][-1], atol=1e-3
    )


def test_ctrl_c_stops_a_long_extraction(rng):
    image = rng.random((3000, 3000), np.float32)
    sift = DenseSIFT([900] * 64, 7, max_side=None, smoothing=2)  # minutes of work
    Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        sift.source(image)
    assert time.monotonic() - start < 5


def test_large_images_are_shrunk_unless_asked_otherwise():
    image = np.zeros((600, 900), np.uint8)
    assert len(DenseSIFT().source(image)) == 44 * 69
    assert len(DenseSIFT(max_side=None).source(image)) == 144 * 219
    assert len(DenseSIFT(size=(425, 25)).source(image)) == 101


def test_a_file_a_pillow_image_and_an_array_agree(tmp_path):
    pixels = data.astronaut()[:60, :80]
    Image.fromarray(pixels).save(tmp_path / "a.png")
    sift = DenseSIFT(color="opponent")
    expected = sift.extract(pixels).descriptors
    for item in (tmp_path / "a.png", Image.fromarray(pixels)):
        np.testing.assert_array_equal(sift.extract(item).descriptors, expected)


def test_copies_and_new_parameters_take_effect():
    sift = DenseSIFT((4, 6), 5, root=True)
    expected = sift.extract(FACE).descriptors
    for copy in (clone(sift), pickle.loads(pickle.dumps(sift))):
        np.testing.assert_array_equal(copy.extract(FACE).descriptors, expected)
    assert sift.set_params(color="opponent").extract(FACE).descriptors.shape[1] == sift.dim == 192


def test_work_that_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setattr("bovw.memory.available_memory", lambda: 20 << 20)
    with pytest.raises(MemoryError, match="max_side"):
        DenseSIFT(8, 1).extract(np.zeros((300, 300)))
    with pytest.raises(MemoryError, match="max_side"):
        DenseSIFT(8, 1, max_side=None).source(np.zeros((1000, 1000)))


@pytest.mark.parametrize(
    "bad",
    [
        {"bin_sizes": ()},
        {"bin_sizes": (8, 0)},
        {"bin_sizes": 8.5},
        {"steps": (4, 6)},
        {"steps": "4"},
        {"color": "gray"},
        {"max_side": 24},
        {"size": 256},
        {"size": (256, 10)},
        {"root": "yes"},
        {"contrast_threshold": -1},
        {"smoothing": float("nan")},
        {"rotation_invariant": 1},
    ],
    ids=str,
)
def test_bad_parameters_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        DenseSIFT(**bad).check_params()


@pytest.mark.parametrize(
    ("scales", "dim", "shape", "cause"),
    [
        (([4], [0]), 128, (20, 20), "positive"),
        (([4, 4], [1]), 128, (20, 20), "one step"),
        (([4], [1]), 100, (20, 20), "dimensions"),
        (([4], [1]), 192, (20, 20, 2), "RGB"),
        (([4], [1]), 128, (20,), "2-D"),
    ],
)
def test_the_core_refuses_wrong_shapes(scales, dim, shape, cause):
    with pytest.raises(ValueError, match=cause):
        core.DenseSift(*scales, dim, 0, 0, False, False).source(np.zeros(shape))
