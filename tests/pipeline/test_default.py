"""The default recipe, on the inputs that a model with fixed scales is most likely to fail on."""

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

import bovw
from bovw.io import images

LABELS = np.arange(8) % 2


def streaks(shape, seed):
    rng, blurs = np.random.default_rng(seed), [(2, 0.5), (0.5, 2)]
    waves = [gaussian_filter(rng.normal(size=shape), blurs[label]) for label in LABELS]
    return [(128 + 100 * wave).clip(0, 255).astype(np.uint8) for wave in waves]


@pytest.fixture(scope="module")
def model():
    small = {"coder.vocabulary": 8, "encoder.sample_size": 2000, "random_state": 0}
    return bovw.recipe("default", small).fit(streaks((20, 20), 0), LABELS)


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
