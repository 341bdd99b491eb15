import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import bovw
from bovw.encoder import fit_encoders, transform_encoders


@pytest.fixture
def images(rng):
    return [gaussian_filter(rng.random((90, 100 + 5 * i)), 1) for i in range(6)]


@pytest.fixture
def encoder():
    sift, layout = bovw.DenseSIFT((4, 6), 3), bovw.SpatialPyramid((1, 2))
    return bovw.Encoder(sift, bovw.SparseCoding(40), bovw.AxMin(top_n=3), layout, random_state=0)


@pytest.fixture
def sets(smooth_data):
    return [smooth_data(100 + 30 * seed, 12, seed) for seed in range(5)]


class Columns:
    """A user's extractor: each column's first pixels."""

    def __init__(self):
        self.calls = []

    def extract(self, image):
        self.calls.append(image.dtype)
        return image[:5].T


def test_signatures_are_the_same_bytes_at_any_thread_count_and_in_any_batch(encoder, images):
    with bovw.threads(1):
        batch = encoder.fit_transform(images)
    with bovw.threads(4):
        assert clone(encoder).fit_transform(images).tobytes() == batch.tobytes()
        assert encoder.transform(images[2:3]).tobytes() == batch[2].tobytes()
    np.testing.assert_allclose(np.linalg.norm(batch, axis=1), 1, rtol=1e-6)


def test_images_their_features_and_descriptor_files_give_one_signature(encoder, images, tmp_path):
    features = encoder.extractor.extract(images[0])
    np.savez(tmp_path / "a.npz", descriptors=features.descriptors, positions=features.positions)
    signatures = encoder.fit(images).transform([images[0], features, tmp_path / "a.npz"])
    assert (signatures == signatures[0]).all()


def test_a_blank_and_a_tiny_image_get_zero_rows_and_a_warning(encoder, images, tmp_path):
    Image.new("L", (80, 80), 200).save(tmp_path / "blank.png")
    Image.fromarray(np.eye(5, dtype=np.uint8) * 255).save(tmp_path / "tiny.png")
    inputs = [tmp_path / "blank.png", *images, tmp_path / "tiny.png"]
    with pytest.warns(UserWarning, match=r"blank\.png, .*tiny\.png"):
        signatures = encoder.fit_transform(inputs)
    assert signatures.any(axis=1).tolist() == [False] + [True] * 6 + [False]
    with pytest.raises(ValueError, match="no descriptors to learn from"):
        encoder.fit([inputs[0], inputs[-1]])


def test_csr_output_equals_dense_over_several_chunks(sets):
    encoder = bovw.Encoder(coder=bovw.HardAssignment(200), random_state=0).fit(sets)
    many = [rows[i : i + 3] for rows in sets for i in range(60)]
    dense = encoder.transform(many)
    compressed = encoder.set_params(output="csr").transform(many)
    assert compressed.nnz == np.count_nonzero(dense)
    np.testing.assert_array_equal(compressed.toarray(), dense)
    assert encoder.transform([]).shape == (0, 200)


def test_batches_of_tokens_may_be_arrays_grids_or_memory_maps(rng, tmp_path):
    grids = rng.normal(size=(4, 6, 8, 5)).astype(np.float16)
    np.save(tmp_path / "grids.npy", grids)
    encoder = bovw.Encoder(coder=bovw.LcSA(8), layout=bovw.SpatialPyramid((1, 2))).fit(grids)
    signatures = encoder.transform(np.load(tmp_path / "grids.npy", mmap_mode="r"))
    top_right = encoder.coder_.transform(grids[0, :3, 4:].reshape(-1, 5)).toarray().max(axis=0)
    regions = signatures[0].reshape(5, 8)
    np.testing.assert_allclose(
        regions[2] / regions[2].max(), top_right / top_right.max(), atol=1e-6
    )
    flat = clone(encoder).set_params(layout=None).fit(grids)
    np.testing.assert_array_equal(flat.transform(grids.reshape(4, 48, 5)), flat.transform(grids))
    with pytest.raises(ValueError, match="input 0 has no positions"):
        encoder.transform(grids.reshape(4, 48, 5))


def test_a_set_of_a_million_descriptors_is_averaged_accurately():
    rows = np.tile(np.eye(2, dtype=np.float32), (500_000, 1))
    coder = bovw.LcSA([[1, 0], [0, 1]], 2, sigma=1.0)
    signature = bovw.Encoder(None, coder, bovw.Avg(), normalize=False).fit_transform([rows])
    np.testing.assert_allclose(signature, [[0.5, 0.5]], rtol=1e-6)


def test_the_sample_is_filled_from_very_unequal_or_mostly_flat_sets(rng):
    large = rng.normal(size=(5000, 3)) * (rng.random((5000, 1)) < 0.1)
    inputs = [large] + [np.ones((1, 3))] * 50
    encoder = bovw.Encoder(coder=bovw.HardAssignment(100), sample_size=400).fit(inputs)
    assert np.abs(encoder.coder_.words_).sum(axis=1).min() > 0


def test_the_vocabulary_learns_from_no_more_than_the_sample(sets):
    with pytest.raises(ValueError, match="only 23 distinct"):
        bovw.Encoder(coder=bovw.HardAssignment(24), sample_size=23).fit(sets)


@pytest.mark.parametrize("output", ["dense", "csr"])
def test_several_poolings_come_from_one_coding_pass(images, output):
    encoder = bovw.Encoder(Columns(), bovw.LcSA(9), output=output, random_state=0).fit(images)
    poolings = [bovw.Max(), bovw.Gamma(0.3), bovw.MixOrd((1, 2))]
    encoder.extractor.calls.clear()
    together = list(encoder.transform_poolings(images, poolings))
    assert encoder.extractor.calls == [np.float32] * len(images)
    for pooling, found in zip(poolings, together, strict=True):
        alone = clone(encoder).set_params(pooling=pooling).fit_transform(images)
        assert type(found) is type(alone)
        assert (found != alone).sum() == 0


def test_encoders_share_what_is_equal_and_give_their_own_results(images):
    shared = Columns()
    encoders = [
        bovw.Encoder(shared, bovw.LcSA(n_words), pooling, random_state=0)
        for n_words, pooling in ((9, bovw.Max()), (9, bovw.Avg()), (7, bovw.Max()))
    ]
    fit_encoders(encoders, images)
    assert encoders[0].coder_ is encoders[1].coder_ is not encoders[2].coder_
    shared.calls.clear()
    together = transform_encoders(encoders, images)
    assert len(shared.calls) == len(images)
    for encoder, found in zip(encoders, together, strict=True):
        np.testing.assert_array_equal(found, clone(encoder).fit_transform(images))


def test_registration_finds_the_nearest_parameter(smooth_data):
    sets = [smooth_data(400, 12, seed) for seed in range(4)]
    encoder = bovw.Encoder(coder=bovw.LcSA(64), random_state=0).fit(sets)
    same = bovw.register_pooling(encoder, sets, bovw.MaxExp(80), bovw.MaxExp)
    assert same.pooling.n_bar == pytest.approx(80, rel=0.01)
    for kind, name in ((bovw.Gamma, "gamma"), (bovw.AxMin, "beta")):
        pooling, distance = bovw.register_pooling(encoder, sets, bovw.MaxExp(80), kind)
        nearby = [kind(getattr(pooling, name) * factor) for factor in (1, 0.9, 1.1)]
        target, *others = encoder.transform_poolings(sets, [bovw.MaxExp(80), *nearby])
        distances = [np.linalg.norm(other - target) / 2 for other in others]
        assert distance == pytest.approx(distances[0], rel=1e-3)
        assert distances[0] < min(distances[1:])


def test_a_fitted_encoder_survives_pickling_saving_and_concurrent_use(encoder, images, tmp_path):
    expected = encoder.fit_transform(images)
    bovw.save(encoder, tmp_path / "encoder.bovw")
    for copy in (pickle.loads(pickle.dumps(encoder)), bovw.load(tmp_path / "encoder.bovw")):
        with ThreadPoolExecutor(4) as pool:
            for found in pool.map(copy.transform, [images] * 4):
                np.testing.assert_array_equal(found, expected)


def test_refitting_forgets_the_old_model(sets):
    encoder = bovw.Encoder(coder=bovw.LcSA(8), random_state=0).fit(sets)
    narrower = [rows[:, :5] for rows in sets]
    found = encoder.set_params(coder__vocabulary=6, pooling=bovw.Avg()).fit_transform(narrower)
    np.testing.assert_array_equal(found, clone(encoder).fit_transform(narrower))


def test_errors_name_the_input_and_the_cause(sets):
    encoder = bovw.Encoder(coder=bovw.LcSA(8))
    with pytest.raises(NotFittedError):
        encoder.transform(sets)
    encoder.fit(sets)
    for bad, cause in [
        (np.ones((3, 5)), "input 5 has descriptors of 5 dimensions, not 12"),
        (np.full((3, 12), np.nan), "input 5: descriptors contain NaN"),
        (np.ones(12), r"input 5: .*shape \(12,\)"),
        ("photo.jpg", "photo.jpg: an encoder without an extractor"),
    ]:
        with pytest.raises(ValueError, match=cause):
            encoder.transform([*sets, bad])


def test_signatures_that_cannot_fit_are_refused_before_the_work(sets):
    encoder = bovw.Encoder(coder=bovw.LcSA(64), layout=bovw.SpatialPyramid((250,)))
    features = bovw.Features(sets[0], np.zeros((100, 2)))
    with pytest.raises(MemoryError, match=r"16\.0 TB.*csr"):
        encoder.fit([features]).transform([features] * 1_000_000)


def test_a_tiny_image_is_not_enlarged_into_features(rng, images):
    sift = bovw.DenseSIFT(4, size=(48, 48))
    encoder = bovw.Encoder(sift, bovw.HardAssignment(8)).fit(images)
    with pytest.warns(UserWarning, match="signature: input 0$"):
        signatures = encoder.transform([rng.random((5, 5)), rng.random((8, 8))])
    assert signatures.any(axis=1).tolist() == [False, True]


def test_empty_codes_do_not_pass_in_silence(sets):
    with pytest.raises(ValueError, match="alpha=5 leaves every training descriptor"):
        bovw.Encoder(coder=bovw.SparseCoding(8, alpha=5)).fit(sets)
    encoder = bovw.Encoder(coder=bovw.SparseCoding(8)).fit(sets)
    with pytest.warns(UserWarning, match="too faint.*: input 1$"):
        encoder.transform([sets[0], sets[0] / 255])


@pytest.mark.parametrize("nothing", [None, [], np.array([]), np.empty((0, 0))])
def test_an_extractor_need_not_be_copyable_nor_find_anything(images, nothing):
    class Detector:
        def __init__(self):
            self.handle = threading.Lock()

        def extract(self, image):
            return image[:, :6] if image.any() else nothing

    encoder = bovw.Encoder(Detector(), bovw.HardAssignment(4))
    with pytest.warns(UserWarning, match="input 6"):
        model = bovw.ImageClassifier(encoder).fit([*images, 0 * images[0]], [0, 1] * 3 + [0])
    fitted = model.channels_[0].encoder
    assert fitted.extractor is encoder.extractor
    assert fitted.coder is not encoder.coder
    assert not hasattr(clone(fitted), "coder_")


def test_poolings_may_come_from_a_generator(sets):
    encoder = bovw.Encoder(coder=bovw.HardAssignment(4), pooling=bovw.Gamma(0.5)).fit(sets)
    _, second = encoder.transform_poolings(sets, (bovw.Gamma(gamma) for gamma in (0.2, 0.5)))
    np.testing.assert_array_equal(second, encoder.transform(sets))


def test_a_class_in_place_of_a_stage_is_named(images):
    with pytest.raises(ValueError, match=r"write DenseSIFT\(\)"):
        bovw.Encoder(bovw.DenseSIFT).fit(images)
    with pytest.raises(ValueError, match=r"write KMeans\(\)"):
        bovw.Encoder(coder=bovw.LcSA(bovw.KMeans)).fit(images)
