"""The default recipe, on the inputs that a model with fixed scales is most likely to fail on."""

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

import bovw
from bovw.classify.targets import as_targets
from bovw.io import images
from bovw.pipeline.channel import choose_weights

LABELS = np.arange(8) % 2
SMALL = {"coder.vocabulary": 8, "encoder.sample_size": 2000, "random_state": 0}


def streaks(shape, seed):
    rng, blurs = np.random.default_rng(seed), [(2, 0.5), (0.5, 2)]
    waves = [gaussian_filter(rng.normal(size=shape), blurs[label]) for label in LABELS]
    return [(128 + 100 * wave).clip(0, 255).astype(np.uint8) for wave in waves]


@pytest.fixture(scope="module")
def model():
    return bovw.recipe("default", SMALL).fit(streaks((20, 20), 0), LABELS)


def test_tiny_grey_images_reach_every_channel(model):
    new = streaks((20, 20), 1)
    assert all(c.encoder.transform(new).any(axis=1).all() for c in model.channels_)
    np.testing.assert_array_equal(model.predict(new), LABELS)


def test_a_model_of_grey_images_is_not_misled_by_colour(model):
    tinted = [np.dstack([grey, grey, grey // 2]) for grey in streaks((20, 20), 1)]
    np.testing.assert_array_equal(model.predict(tinted), LABELS)


def test_a_blank_image_has_a_zero_signature(model):
    with pytest.warns(UserWarning, match="zero signature"):
        assert not model.transform([np.full((200, 400, 3), (9, 200, 31), np.uint8)]).any()


def test_a_file_is_decoded_once_for_all_channels(model, tmp_path, monkeypatch):
    pixels, decoded, decode = streaks((40, 40), 2)[0], [], images.decode_file
    Image.fromarray(pixels).save(tmp_path / "a.png")
    monkeypatch.setattr(images, "decode_file", lambda *args: decoded.append(1) or decode(*args))
    np.testing.assert_array_equal(model.transform([tmp_path / "a.png"]), model.transform([pixels]))
    assert len(decoded) == 1


def test_a_loaded_model_sets_up_only_for_its_first_image(model, tmp_path, monkeypatch):
    made = []
    for stage in (bovw.LLC, bovw.FisherVector, bovw.PCA, bovw.SpatialCoordinates):
        make = stage._make_kernel
        monkeypatch.setattr(stage, "_make_kernel", lambda self, f=make: made.append(1) or f(self))
    bovw.save(model, tmp_path / "m.bovw")
    loaded, (first, second, *_) = bovw.load(tmp_path / "m.bovw"), streaks((20, 20), 3)
    loaded.predict([first])
    n_made = len(made)
    loaded.predict([second])
    assert len(made) == n_made > 0


def stripes(seed):
    phases = np.random.default_rng(seed).integers(8, size=len(LABELS))
    upright = [np.tile((np.arange(128) + phase) % 8 < 4, (128, 1)) for phase in phases]
    return [image.T if label else image for image, label in zip(upright, LABELS, strict=True)]


def specks(seed):
    """So few patches are not flat that PCA has fewer descriptors than axes."""
    found = np.zeros((len(LABELS), 128, 128))
    for image, label in zip(found, LABELS, strict=True):
        image[-label, -label] = 0.5 + seed / 4
    return list(found)


def faintest(seed):
    """Under the contrast threshold of the second channel."""
    return [20_000 + image.astype(np.uint16) for image in streaks((20, 20), seed)]


@pytest.mark.parametrize("make", [faintest, stripes, specks])
@pytest.mark.filterwarnings("error")
def test_a_channel_with_too_little_to_learn_from_does_not_stop_the_others(make):
    settings = SMALL | {"channels.1.coder.vocabulary": 512}
    fitted = bovw.recipe("default", settings).fit(make(0), LABELS)
    np.testing.assert_array_equal(fitted.predict(make(1)), LABELS)
    assert bovw.explain(fitted, make(1)[1]).label == 1


@pytest.mark.filterwarnings("ignore:no descriptors")
def test_such_a_channel_can_be_stored_and_tuned(tmp_path):
    paths = [tmp_path / f"{index}.png" for index in range(len(LABELS))]
    for path, image in zip(paths, faintest(0), strict=True):
        Image.fromarray(image).save(path)
    fitted = bovw.recipe("default", SMALL).fit(paths, LABELS, store=tmp_path / "store")
    np.testing.assert_array_equal(fitted.predict(faintest(1)), LABELS)
    assert bovw.tune(fitted, paths, LABELS, grid={}).best.score == 1


def test_images_that_are_blank_in_every_channel_are_refused():
    with pytest.raises(ValueError, match="no descriptors to learn from"):
        bovw.recipe("default", SMALL).fit(np.ones((len(LABELS), 20, 20)), LABELS)


@pytest.mark.parametrize("shape", [(10, 1000), (200, 24)])
def test_thin_images_reach_every_channel(model, shape):
    thin = streaks(shape, 0)[:1]
    assert all(channel.encoder.transform(thin).any() for channel in model.channels_)


def test_a_classifier_of_signatures_gets_the_same_weights(model):
    svm = bovw.recipe("default", SMALL | {"classifier": "LinearSVC"})
    svm.fit(streaks((20, 20), 0), LABELS)
    assert [c.weight for c in svm.channels_] == [c.weight for c in model.channels_]
    np.testing.assert_array_equal(svm.predict(streaks((20, 20), 1)), LABELS)


def test_the_one_channel_that_tells_a_few_images_apart_gets_the_weight():
    """A mixture fitted to few images sets the Fisher vectors of one class against each other."""
    labels = LABELS[:6]
    same, itself = labels[:, None] == labels, np.eye(6, dtype=np.float32)
    opposed = np.where(same, 1.45 * itself - 0.45, 0)
    alike = np.where(same, 0.9 * itself + 0.1, 0)
    channels, targets = bovw.recipe("default").chosen_channels(), as_targets(labels, 6, None)
    matrices = [opposed, alike, opposed, opposed]
    assert choose_weights(channels, matrices, targets, np.arange(6), None)[1] > 0.9
