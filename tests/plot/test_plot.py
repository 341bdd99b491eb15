import warnings
from io import BytesIO

import numpy as np
import pytest

import bovw
from bovw import plot

NAMES = [r"$\nonsense$ <b>", "from $5 to $10"]


def stripes(upright, shift=0):
    wave = np.tile(0.5 + 0.4 * np.sin(np.arange(48) * 0.8 + shift), (48, 1))
    return wave if upright else wave.T


IMAGES = [stripes(index % 2, index) for index in range(8)]


@pytest.fixture(scope="module")
def model():
    extractor = bovw.DenseSIFT(bin_sizes=(4, 6), size=(48, 48))
    encoder = bovw.Encoder(extractor, bovw.HardAssignment(2))
    return bovw.GeometricPoolingClassifier(encoder, random_state=0).fit(IMAGES, NAMES * 4)


def drawn(figure):
    figure.savefig(BytesIO(), format="png", dpi=30)
    return figure


def test_a_words_patches_all_show_its_pattern(model):
    directions = []
    for word in (0, 1):
        patches = [
            a.images[0].get_array() for a in drawn(plot.word_patches(model, IMAGES, word)).axes
        ]
        assert len(patches) == 4
        assert {patch.shape for patch in patches} <= {(16, 16), (24, 24)}
        directions.append({bool(np.ptp(patch[0]) > 0.1) for patch in patches})
    assert directions in ([{True}, {False}], [{False}, {True}])


def test_a_patch_is_cut_at_its_descriptors_place_and_scale(rng):
    image, extractor = rng.random((40, 60)), bovw.DenseSIFT(bin_sizes=(4, 6), steps=(5, 7))
    features = extractor.extract(image)
    # The second row of the larger scale, which has 4 x 6 patches; the third column.
    words = features.descriptors[[len(features) - 24 + 6 + 2, 0]]
    encoder = bovw.Encoder(extractor, bovw.HardAssignment(words)).fit([image])
    patch = plot.word_patches(encoder, [image], 0).axes[0].images[0].get_array()
    expected = image[7 - 3 : 7 + 21, 14 - 3 : 14 + 21]
    np.testing.assert_allclose(patch, (expected - expected.min()) / np.ptp(expected), atol=1e-6)


def test_usage_warns_only_of_a_collapsed_vocabulary(rng):
    sets = list(rng.normal(size=(4, 200, 3)))
    encoder = bovw.Encoder(coder=bovw.HardAssignment(16), random_state=0).fit(sets)
    with warnings.catch_warnings(action="error"):
        shares = drawn(plot.word_usage(encoder, sets)).axes[0].patches[0].get_data().values
    counts = encoder.coder_.transform(np.vstack(sets)).toarray().sum(axis=0)
    np.testing.assert_allclose(shares, np.sort(counts)[::-1] / 8)
    with pytest.warns(UserWarning, match="collapsed.* 1 effective words of 16; 15 unused"):
        plot.word_usage(encoder, [one + 100 for one in sets])


def test_names_stay_text(model):
    figure = drawn(plot.geometric_weights(model))
    assert [axes.get_title() for axes in figure.axes[:2]] == NAMES
    np.testing.assert_array_equal(figure.axes[1].images[0].get_array(), model.weight_maps()[1])
    figure = drawn(plot.evidence(bovw.explain(model, IMAGES[0]), IMAGES[0]))
    assert figure.get_suptitle().startswith(NAMES[0])


def test_equal_weights_on_receptive_fields_draw_flat():
    encoder = bovw.Encoder(bovw.DenseSIFT(), bovw.LcSA(4, 2), layout=bovw.ReceptiveFields(9))
    machine = bovw.SupportTensorMachine(max_iter=0)
    model = bovw.GeometricPoolingClassifier(encoder, machine, random_state=0).fit(IMAGES, NAMES * 4)
    shown = drawn(plot.geometric_weights(model, NAMES[1])).axes[0].images[0].get_array()
    assert shown.min() == pytest.approx(shown.max(), rel=1e-5)


def test_arrows_end_at_the_reconstructions():
    assert len(drawn(plot.quantisation_flow()).axes) == 9
    words = np.array([[1.0, 0], [-1, 0]])
    figure = drawn(plot.quantisation_flow({NAMES[0]: bovw.HardAssignment(words)}))
    arrows = figure.axes[0].collections[0]
    np.testing.assert_allclose(arrows.X + arrows.U, np.sign(arrows.X), atol=1e-6)
    np.testing.assert_allclose(arrows.Y + arrows.V, 0, atol=1e-6)


def test_what_cannot_be_drawn_is_refused(model):
    with pytest.raises(ValueError, match="word must"):
        plot.word_patches(model, IMAGES, 2)
    with pytest.raises(ValueError, match="no pixels"):
        plot.word_patches(model, ["a.npy"], 0)
    with pytest.raises(ValueError, match="fitted"):
        plot.word_usage(bovw.recipe(), IMAGES)
    with pytest.raises(ValueError, match="only a GeometricPoolingClassifier"):
        plot.geometric_weights(bovw.recipe())
    with pytest.raises(ValueError, match="no class 'cat'"):
        plot.geometric_weights(model, ["cat"])
