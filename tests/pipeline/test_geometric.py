import logging
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bovw
from bovw import GeometricPoolingClassifier, SupportTensorMachine
from bovw.reference import geometric as reference

WORDS = np.eye(4, dtype=np.float32)
every_form = pytest.mark.parametrize(
    "layout",
    [
        None,
        bovw.SpatialPyramid((1, 2)),
        bovw.ReceptiveFields(n_fields=30, random_state=0),
        bovw.RandomPartitions((1, 2), n_partitions=5, random_state=0),
    ],
    ids=lambda layout: type(layout).__name__,
)


def grids(rng, n):
    """6 x 6 grids of words 0 to 2, with a patch of word 3 at the top right or the bottom left."""
    y, cells = np.arange(n) % 2, rng.integers(0, 3, (n, 6, 6))
    cells[y == 0, :2, 4:] = cells[y == 1, 4:, :2] = 3
    return list(WORDS[cells] + 0.1 * rng.random((n, 6, 6, 4), np.float32)), y


def model_of(layout, **options):
    encoder = bovw.Encoder(coder=bovw.LcSA(WORDS, 2, sigma=0.5), layout=layout, **options)
    return GeometricPoolingClassifier(encoder, SupportTensorMachine(C=10))


def stripes(rng, n):
    y, images = np.arange(n) % 2, []
    for upright in y:
        waves = np.sin(np.arange(rng.integers(40, 60)) / 2 + rng.random())
        image = 0.4 + 0.3 * waves + 0.2 * rng.random((50, len(waves)))
        images.append(image if upright else image.T)
    return images, np.array(["level", "upright"])[y]


@every_form
def test_each_form_learns_where_a_word_matters(rng, layout):
    model = model_of(layout).fit(*grids(rng, 60))
    assert model.score(*grids(rng, 40)) >= 0.95
    assert (np.diff(model.classifier_.objectives_[0]) <= 0).all()
    assert model.weight_maps(12).shape == (2, 12, 12)


@every_form
def test_public_weights_score_the_explicit_matrix(rng, layout):
    X, y = grids(rng, 20)
    model = model_of(layout, normalize=False).fit(X, y)
    coded = model.encoder_.codes(X[:1])[0]
    places = np.column_stack([coded.positions, np.zeros(36)])
    build = reference.partition_matrix if model.regions_.ndim == 3 else reference.pyramid_matrix
    matrix = build(coded.codes.toarray(), places, model.regions_)
    scores = np.einsum(
        "ck,km,cm->c", model.word_weights_.reshape(2, -1), matrix, model.pooling_weights_
    )
    expected = np.diff(scores + model.classifier_.intercept_)
    assert_allclose(model.decision_function(X[:1]), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("layout", "pooling", "baseline_layout"),
    [
        (bovw.RandomPartitions((1, 2, 4), 1, jitter=0), bovw.Max(), bovw.SpatialPyramid((1, 2, 4))),
        (None, bovw.Avg(), None),
    ],
    ids=["one grid partition is the max-pooled pyramid", "equal weights are average pooling"],
)
def test_special_cases_are_the_baselines(rng, layout, pooling, baseline_layout):
    (X, y), (new, _) = grids(rng, 30), grids(rng, 10)
    model = model_of(layout).set_params(classifier__max_iter=0).fit(X, y)
    encoder = model_of(baseline_layout, pooling=pooling).encoder
    baseline = bovw.ImageClassifier(encoder, SupportTensorMachine(C=10)).fit(X, y)
    assert_allclose(model.decision_function(new), baseline.decision_function(new), atol=2e-3)


def test_the_map_of_a_grid_shows_the_corners_that_matter(rng):
    drawn = model_of(None).fit(*grids(rng, 60)).weight_maps(6)[1]
    top_right, bottom_left = drawn[:2, 4:].mean(), drawn[4:, :2].mean()
    assert top_right * bottom_left < 0
    assert min(abs(top_right), abs(bottom_left)) > 2 * abs(drawn[2:4]).max()


def test_the_map_of_fields_adds_the_weights_of_those_that_hold_a_point(rng):
    model = model_of(bovw.ReceptiveFields(n_fields=30, random_state=0)).fit(*grids(rng, 20))
    point = np.array([[0.75, 0.25, 0]])
    holds = [reference.inside(point, box)[0] for box in model.regions_[:, 0]]
    expected = model.pooling_weights_[:, holds].sum(1) * np.linalg.norm(
        model.word_weights_[:, 0], axis=1
    )
    assert_allclose(model.weight_maps(2)[:, 0, 1], expected, rtol=1e-4)


@pytest.mark.parametrize(
    "name", ["geo-grid", "geo-pyramid", "receptive-fields", "random-partitions", "spm-svm"]
)
def test_recipes_train_and_survive_saving(rng, tmp_path, name):
    settings = {"coder.vocabulary": 16, "extractor.size": (40, 40), "flip": True}
    model = bovw.recipe(name, settings).set_params(random_state=0).fit(*stripes(rng, 8))
    X, y = stripes(rng, 6)
    assert_array_equal(model.predict(X), y)
    bovw.save(model, tmp_path / "model.bovw")
    for copy in (bovw.load(tmp_path / "model.bovw"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize(("layout", "size"), [(None, (256, 256)), (bovw.ReceptiveFields(), None)])
def test_only_the_grid_forms_resize_and_they_say_so(rng, caplog, layout, size):
    encoder = bovw.Encoder(bovw.DenseSIFT(4, 16), bovw.HardAssignment(4), layout=layout)
    with caplog.at_level(logging.INFO, "bovw"):
        model = GeometricPoolingClassifier(encoder, random_state=0).fit(*stripes(rng, 4))
    assert model.encoder_.extractor.size == size
    assert ("resized to 256 x 256" in caplog.text) == (size is not None)
    assert encoder.extractor.size is None


def test_another_grid_is_refused_by_name(rng):
    X, y = grids(rng, 10)
    with pytest.raises(ValueError, match=r"one grid.* 9 has 30 descriptors and the grid has 36"):
        model_of(None).fit([*X[:9], X[9][1:]], y)
    with pytest.raises(ValueError, match=r" 1 has its descriptors at other positions"):
        model_of(None).fit(X, y).predict([X[0], X[1].reshape(4, 9, 4)])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"encoder__pooling": bovw.AxMin()}, "leave the pooling out"),
        ({"encoder__coder": bovw.SoftAssignment(WORDS, 0.5)}, "sparse"),
        ({"classifier": bovw.KDA()}, "must be a SupportTensorMachine"),
        ({"flip": True}, "needs an extractor"),
    ],
)
def test_parts_that_do_not_fit_are_refused_before_any_data(change, message):
    with pytest.raises(ValueError, match=message):
        model_of(None).set_params(**change).check_params()
