import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC, LinearSVC

import bovw
from bovw import KDA, Channel, Encoder, ImageClassifier
from bovw.pipeline import batches


def stripes(degrees, rng):
    y, x = np.mgrid[:40, :40]
    angle = np.radians(degrees)
    wave = np.sin(0.8 * (x * np.cos(angle) + y * np.sin(angle)) + rng.uniform(0, 6))
    return np.clip(0.5 + 0.2 * wave + 0.1 * rng.normal(size=wave.shape), 0, 1).astype(np.float32)


def pictures(count, seed, angles=(0, 45, 90)):
    rng = np.random.default_rng(seed)
    degrees = np.tile(angles, count)
    return [stripes(angle, rng) for angle in degrees], degrees


def encoder(pooling=None, **options):
    sift = bovw.DenseSIFT(bin_sizes=(3,), steps=(4,))
    defaults = {"extractor": sift, "coder": bovw.LcSA(16, 3), "pooling": pooling or bovw.Avg()}
    return Encoder(**defaults | options)


X, y = pictures(6, seed=0)
NEW, TRUTH = pictures(4, seed=1)


@pytest.mark.parametrize(
    "classifier",
    [None, KDA("chi2_rbf"), KDA("intersection"), SVC(kernel="linear"), SVC(), LinearSVC()],
)
@pytest.mark.parametrize("output", ["dense", "csr"])
def test_learns_and_survives_saving_and_pickling(classifier, output, tmp_path):
    model = ImageClassifier(encoder(output=output), classifier, random_state=0).fit(X, y)
    probabilities = model.predict_proba(NEW)
    np.testing.assert_array_equal(model.predict(NEW), TRUTH)
    np.testing.assert_array_equal(model.classes_[probabilities.argmax(axis=1)], TRUTH)
    bovw.save(model, tmp_path / "model.bovw")
    for copy in (bovw.load(tmp_path / "model.bovw"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.predict_proba(NEW), probabilities)


def test_channels_give_kda_the_weighted_mean_of_their_kernels():
    channels = [Channel(encoder(), weight=3), Channel(encoder(bovw.Max()), "chi2_rbf")]
    model = ImageClassifier(channels, KDA(delta=0.1), random_state=0).fit(X, y)
    first, second = (channel.encoder for channel in model.channels_)

    def kernel(images):
        linear = first.transform(images) @ first.transform(X).T
        chi2 = bovw.kernels.chi2_rbf(second.transform(images), second.transform(X))
        return 0.75 * linear + 0.25 * chi2

    expected = KDA("precomputed", 0.1).fit(kernel(X), y).decision_function(kernel(NEW))
    np.testing.assert_allclose(model.decision_function(NEW), expected, atol=1e-3)
    assert not hasattr(model.channels_[0], "signatures_")
    assert channels[0].weight == 3


@pytest.mark.parametrize("output", ["dense", "csr"])
def test_transform_joins_channels_so_that_dot_products_are_weighted(output):
    channels = [Channel(encoder(), weight=3), encoder(bovw.Max(), output=output)]
    model = ImageClassifier(channels, LinearSVC(), random_state=0).fit(X, y)
    parts = [bovw.kernels.linear(channel.encoder.transform(NEW)) for channel in model.channels_]
    joined = model.transform(NEW)
    assert joined.shape == (len(NEW), model.n_features_out_)
    expected = 0.75 * parts[0] + 0.25 * parts[1]
    np.testing.assert_allclose(bovw.kernels.linear(joined), expected, atol=1e-5)


class Half:
    """Reads one half of an image's rows as descriptors."""

    def __init__(self, top):
        self.top = top

    def extract(self, image):
        return image[:8] if self.top else image[8:]


def test_an_automatic_weight_turns_down_a_channel_of_noise(rng):
    labels = np.arange(90) % 3
    images = rng.random((90, 16, 6)) * 0.8
    images[np.arange(90), :8, labels] += 0.2
    useful, noise = (Encoder(Half(top), bovw.LcSA(24, 2), bovw.Avg()) for top in (True, False))
    model = ImageClassifier([useful, Channel(noise, weight="auto")], random_state=0)
    weights = [channel.weight for channel in model.fit(list(images), labels).channels_]
    assert weights[1] < 0.3
    assert sum(weights) == pytest.approx(1)


def test_flips_teach_the_mirror_image_and_are_left_out_with_their_original(monkeypatch):
    seen, fit = [], KDA.fit
    monkeypatch.setattr(KDA, "fit", lambda *arguments: seen.append(arguments[3]) or fit(*arguments))
    images, labels = pictures(4, seed=2, angles=(0, 45, 90))
    words = Encoder(encoder().extractor, bovw.HardAssignment(16), random_state=0)
    words = words.fit(pictures(3, seed=3, angles=(0, 45, 90, 135))[0]).coder_.words_
    model = ImageClassifier(encoder(coder=bovw.HardAssignment(words)), flip=True)
    model.fit(images, labels, groups=np.arange(12) // 2)
    assert model.predict(pictures(3, seed=4, angles=(135,))[0]).tolist() == [45] * 3
    np.testing.assert_array_equal(seen[0], np.tile(np.arange(12) // 2, 2))


@pytest.mark.parametrize("classifier", [KDA(), LinearSVC(C=10)])
def test_several_labels_an_image_keep_their_names(classifier):
    def tags(degrees):
        return np.column_stack([degrees < 90, degrees > 0]).astype(int)

    model = ImageClassifier(encoder(), classifier, random_state=0)
    model.fit(X, tags(y), label_names=["steep", "leaning"])
    np.testing.assert_array_equal(model.predict(NEW), tags(TRUTH))
    assert model.classes_.tolist() == ["steep", "leaning"]


def test_chunks_and_threads_change_nothing(monkeypatch):
    model = ImageClassifier(encoder(), random_state=0).fit(X, y)
    whole = model.decision_function(NEW)
    monkeypatch.setattr(batches, "CHUNK_BYTES", 1)
    with bovw.threads(1):
        np.testing.assert_allclose(model.decision_function(NEW), whole, atol=1e-4)
        with pytest.warns(UserWarning, match="input 12"):
            model.predict([*NEW, np.zeros((40, 40))])
    with ThreadPoolExecutor(4) as pool:
        for scores in pool.map(model.decision_function, [NEW] * 8):
            np.testing.assert_allclose(scores, whole, atol=1e-4)
    assert model.predict([]).shape == (0,)


def test_works_under_clone_and_grid_search():
    model = ImageClassifier(encoder(), KDA(), random_state=0)
    grid = {"encoder__coder__n_neighbors": [2, 4], "classifier__kernel": ["chi2_rbf"]}
    search = GridSearchCV(model, grid, cv=2, error_score="raise").fit(X, y)
    assert search.score(NEW, TRUTH) == 1
    assert not hasattr(clone(search.best_estimator_), "classes_")
    assert not hasattr(model.encoder, "coder_")


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (ImageClassifier(encoder(coder=bovw.VLAD(4)), KDA("chi2_rbf")), "VLAD are signed"),
        (ImageClassifier(Channel(encoder(), "chi2_rbf"), LinearSVC()), "takes signatures"),
        (ImageClassifier(encoder(extractor=None), flip=True), "cannot be mirrored"),
        (ImageClassifier(Channel(encoder(), weight=0)), "weight.* a number above 0"),
        (ImageClassifier([]), "at least one Channel"),
        (ImageClassifier(bovw.Max()), "must be an Encoder"),
        (ImageClassifier(encoder(), SVC(C=-1)), "'C' parameter"),
    ],
)
def test_impossible_models_are_refused_before_any_file_is_read(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(["missing.png", "absent.png"], ["a", "b"])


def test_signatures_that_cannot_fit_are_refused_before_any_file_is_read():
    large = encoder(coder=bovw.HardAssignment(1 << 20), layout=bovw.SpatialPyramid((32,)))
    with pytest.raises(MemoryError, match=r"2,000 images would take 8\.6 TB .* output='csr'"):
        ImageClassifier(large, KDA(solver="dual")).fit(["missing.png"] * 2000, np.arange(2000) % 2)
    with pytest.raises(MemoryError, match=r"weights of 200 classes .* would take 15\.5 TB"):
        ImageClassifier(large).fit(["missing.png"] * 2000, np.arange(2000) % 200)
