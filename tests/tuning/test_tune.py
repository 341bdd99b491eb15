import threading
from contextlib import closing, nullcontext

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC, LinearSVC

import bovw
from bovw.classify.targets import as_targets
from bovw.progress import listen
from bovw.stage import seeded_clone
from bovw.tuning.grids import with_settings
from bovw.tuning.passes import Passes, parts_of
from bovw.tuning.scoring import Scorer


def stripes(angles, seed=0, noise=1.0):
    random, (y, x) = np.random.default_rng(seed), np.mgrid[:24, :24]
    waves = [np.sin(0.8 * (x * np.cos(a) + y * np.sin(a)) + random.random() * 6) for a in angles]
    return [(1 + wave + noise * random.random(x.shape)) / (2 + noise) for wave in waves]


LABELS = np.arange(18) % 3
IMAGES = stripes(LABELS * 0.6, noise=8)
SIFT = bovw.DenseSIFT((4,), (3,), size=(24, 24))


def encoder(coder=None, **options):
    return bovw.Encoder(SIFT, coder or bovw.SparseCoding(12), **options)


@pytest.fixture
def steps():
    """The names of the steps of work, in order."""
    names = []
    with listen(lambda name, total: names.append(name) or nullcontext(lambda units: None)):
        yield names


CHANNELS = [bovw.Channel(encoder(), "chi2_rbf", 2), encoder(bovw.VLAD(2))]
MODELS = {
    "kda": bovw.ImageClassifier(encoder(), bovw.KDA("chi2_rbf"), flip=True),
    "channels": bovw.ImageClassifier(CHANNELS),
    "weights": bovw.ImageClassifier([*CHANNELS, bovw.Channel(encoder(bovw.LLC(8)), weight="auto")]),
    "svc": bovw.ImageClassifier(encoder(), SVC(kernel="linear")),
    "liblinear": bovw.ImageClassifier([encoder(), encoder(bovw.LLC(8))], LinearSVC()),
    "machine": bovw.ImageClassifier(encoder(), bovw.SupportTensorMachine()),
    "geometric": bovw.GeometricPoolingClassifier(encoder(layout=bovw.SpatialPyramid((1, 2)))),
}


@pytest.mark.parametrize("name", MODELS)
def test_shared_work_scores_as_the_fitted_model_does(name):
    model = seeded_clone(MODELS[name], 5)
    train, test = np.arange(12), np.arange(12, 18)
    # This model's words are handed on to the next.
    earlier = with_settings(model, {"coder.type": "HardAssignment"})
    with closing(Passes(IMAGES, learn_from=train, mirror=train)) as passes:
        *_, (_, parts) = passes.visit([earlier, model])
        scorer = Scorer(model, parts, passes, as_targets(LABELS, 18), np.arange(18))
        (scores,) = scorer.test_scores([(train, test)])
    expected = model.fit(IMAGES[:12], LABELS[:12]).decision_function(IMAGES[12:])
    np.testing.assert_allclose(scores, expected, atol=2e-3 * np.abs(expected).max())


def test_each_pooling_of_one_pass_gets_its_own_kernel():
    start = bovw.ImageClassifier(encoder(output="csr"), random_state=0)
    models = [with_settings(start, {"pooling": name}) for name in ("Max", "Avg", "Gamma")]
    with closing(Passes(IMAGES)) as passes:
        found = {index: passes.matrix(part) for index, (part,) in passes.visit(models)}
    for index, model in enumerate(models):
        signatures = model.fit(IMAGES, LABELS).transform(IMAGES).toarray()
        np.testing.assert_allclose(found[index], signatures @ signatures.T, atol=1e-5)


@pytest.mark.parametrize("name", ["channels", "svc", "geometric"])
def test_the_default_search_gives_a_model_that_trains(name):
    tuning = bovw.tune(MODELS[name], IMAGES, LABELS)
    assert tuning.trials[0].settings == {}
    assert tuning.best.score >= tuning.trials[0].score
    assert tuning.best.loss < tuning.trials[0].loss
    assert any("coder.alpha" in key for trial in tuning.trials for key in trial.settings)
    model = seeded_clone(tuning.model, 0).fit(IMAGES, LABELS)
    assert model.score(stripes(LABELS * 0.6, seed=1, noise=8), LABELS) > 0.5


@pytest.mark.parametrize(
    ("coder", "key"),
    [(bovw.LcSA(8), "sigma"), (bovw.LLC(8), "n_neighbors"), (bovw.FisherVector(2), "vocabulary")],
)
def test_each_coder_has_a_default_grid(coder, key):
    model = bovw.ImageClassifier(encoder(coder, preprocess=[bovw.SpatialCoordinates()]))
    tried = {key for t in bovw.tune(model, IMAGES[:9], LABELS[:9]).trials for key in t.settings}
    assert {f"coder.{key}", "preprocess.0.weight"} <= tried


def test_a_pass_serves_all_that_follows_the_coder(steps):
    grid = {
        "classifier.delta": [0.01, 1],
        "pooling": ["Max", "Avg"],
        "layout": ["none", {"type": "SpatialPyramid", "levels": [1, 2]}],
        "coder.alpha": [0.1, 0.2],
    }
    model = bovw.ImageClassifier(encoder(bovw.SparseCoding(12, alpha=0.1)))
    assert len(bovw.tune(model, IMAGES, LABELS, grid=grid).trials) == 17
    assert steps.count("Encoding") == 2
    assert steps.count("Learning words") == 1
    assert steps.count("Computing the kernel") == 8


def test_it_leaves_a_bad_start_and_later_grids_build_on_earlier_ones():
    model = bovw.ImageClassifier(encoder(bovw.SparseCoding(1)))
    grid = [{"coder.vocabulary": [16]}, {"classifier.delta": [0.1]}]
    tuning = bovw.tune(model, stripes(LABELS * 0.6), LABELS, grid=grid)
    assert tuning.trials[0].score < 0.5
    assert tuning.best.score == 1
    assert tuning.trials[-1].settings == {"coder.vocabulary": 16, "classifier.delta": 0.1}
    assert model.encoder.coder.vocabulary == 1


@pytest.mark.parametrize("classifier", [bovw.KDA(), SVC(kernel="linear", C=1000)])
def test_groups_do_not_give_their_labels_away(classifier, rng):
    groups = np.repeat(np.arange(24), 3)
    bases = rng.random((24, 30, 4))
    sets = [bases[group] + 0.08 * rng.random((30, 4)) for group in groups]
    model = bovw.ImageClassifier(bovw.Encoder(coder=bovw.HardAssignment(100)), classifier)
    assert bovw.tune(model, sets, groups % 2, grid={}).best.score > 0.85
    assert bovw.tune(model, sets, groups % 2, groups=groups, grid={}).best.score < 0.7


def test_mirror_images_do_not_give_their_labels_away(rng):
    halves = rng.random((40, 22, 11))
    images = [0.9 * np.hstack([h, h[:, ::-1]]) + 0.1 * rng.random((22, 22)) for h in halves]
    labels = np.arange(40) % 2
    model = bovw.ImageClassifier(bovw.Encoder(bovw.DenseSIFT(4, 3), bovw.LLC(200)))
    by_hand = [*images, *(image[:, ::-1] for image in images)]
    assert bovw.tune(model, by_hand, np.tile(labels, 2), grid={}).best.score > 0.9
    assert bovw.tune(model.set_params(flip=True), images, labels, grid={}).best.score < 0.75


@pytest.mark.parametrize("classifier", [None, LinearSVC()])
def test_several_labels_are_judged_by_average_precision(classifier):
    labels = np.column_stack([LABELS == 0, LABELS < 2, np.zeros(18)])
    model = bovw.ImageClassifier(encoder(), classifier)
    tuning = bovw.tune(model, stripes(LABELS * 0.6), labels, grid={"pooling": ["Avg"]})
    assert tuning.metric == "mean_average_precision"
    assert tuning.best.score > 0.95


def test_max_images_keeps_rare_classes(caplog):
    labels = ["common"] * 14 + ["rare"] * 3 + ["lone"]
    tuning = bovw.tune(bovw.ImageClassifier(encoder()), IMAGES, labels, grid={}, max_images=7)
    assert tuning.n_images == 6
    assert "'lone'" in caplog.text


class Rows:
    def extract(self, image):
        return image


def test_objects_that_no_recipe_can_hold_are_kept(steps):
    words = IMAGES[0][:6]
    model = bovw.ImageClassifier(bovw.Encoder(Rows(), bovw.LLC(words)), LogisticRegression())
    tuned = bovw.tune(model, IMAGES, LABELS, grid={"pooling": ["Avg", "Gamma"]}).model
    np.testing.assert_array_equal(tuned.encoder.coder.vocabulary, words)
    assert steps.count("Encoding") == 1


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"coder.alpa": [1]}, "alpha"),
        ([{"pooling": ["Avg"]}, {"coder.alpha": [0.1, -1]}], "coder.alpha"),
        ({"pooling": "Max"}, "a list of values for pooling"),
        ({"coder.alpha": range(1, 200), "classifier.delta": range(1, 200)}, "combinations"),
    ],
)
def test_a_bad_grid_is_refused_before_any_work(grid, message, steps):
    with pytest.raises(ValueError, match=message):
        bovw.tune(bovw.ImageClassifier(encoder()), IMAGES, LABELS, grid=grid)
    assert not steps


def test_one_image_a_class_is_refused():
    with pytest.raises(ValueError, match="two images or more"):
        bovw.tune(bovw.ImageClassifier(encoder()), IMAGES[:3], LABELS[:3])


@pytest.mark.parametrize("name", ["channels", "geometric"])
def test_a_model_without_a_classifier_is_tuned_from_its_own_default(name):
    default = MODELS[name].chosen_classifier().get_params()
    assert with_settings(MODELS[name], {}).classifier.get_params() == default


def test_a_grid_form_is_tuned_at_the_size_that_it_trains_at():
    model = bovw.GeometricPoolingClassifier(bovw.Encoder(bovw.DenseSIFT()), random_state=0)
    (part,) = parts_of(model)
    assert part.channel.encoder.extractor.size == (256, 256)
    assert model.encoder.extractor.size is None


class Locked(Rows):
    """Like OpenCV's detectors, it can be neither copied nor pickled."""

    def __init__(self):
        self.handle = threading.Lock()


class Halves(bovw.SpatialPyramid):
    pass


MIXTURE = IMAGES[0][:2], np.ones((2, 24)), np.full(2, 0.5)


@pytest.mark.parametrize(
    "parts",
    [
        {"extractor": Locked()},
        {"layout": Halves([1])},
        {"coder": bovw.FisherVector(MIXTURE)},
        {"coder": bovw.HardAssignment(KMeans(3, n_init=1))},
        {"random_state": np.random.RandomState(0)},
    ],
    ids=["handle", "subclass", "mixture", "namesake", "generator"],
)
def test_any_encoder_that_trains_can_be_tuned(parts, steps):
    given = bovw.Encoder(**{"extractor": Rows(), "coder": bovw.HardAssignment(3)} | parts)
    model = bovw.ImageClassifier([given, given])
    tuning = bovw.tune(model, IMAGES, LABELS, grid={"classifier.delta": [0.1]})
    assert steps.count("Encoding") == 1
    kept = tuning.model.encoder[0].encoder
    assert (kept.extractor, type(kept.layout)) == (given.extractor, type(given.layout))
    np.testing.assert_array_equal(
        *(seeded_clone(e, 0).fit_transform(IMAGES) for e in (kept, given))
    )


def test_class_weights_are_kept():
    model = bovw.ImageClassifier(encoder(), LinearSVC(class_weight={2: 5}))
    tuning = bovw.tune(model, IMAGES, LABELS, grid={"classifier.C": [3]})
    assert tuning.model.classifier.class_weight == {"2": 5}
