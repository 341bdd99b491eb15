import tempfile
import tracemalloc

import numpy as np
import pytest
from PIL import Image

import bovw
from bovw import KDA, Channel, Encoder, ImageClassifier, SignatureStore
from bovw.classify import chunked
from bovw.cli import run
from bovw.io.store import encoding

RECIPE = """
[extractor]
type = "DenseSIFT"
bin_sizes = [3]
[coder]
type = "HardAssignment"
vocabulary = 12
[classifier]
type = "KDA"
solver = "primal"
"""


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(encoding, "_MOST_ROWS", 8)


@pytest.fixture
def data(tmp_path, rng):
    y, x = np.mgrid[:24, :24]
    for name, wave in {"across": y, "leaning": x + y, "upright": x}.items():
        (tmp_path / "photos" / name).mkdir(parents=True)
        for index in range(10):
            pixels = 128 + 60 * np.sin(wave + rng.uniform(0, 6)) + rng.uniform(-40, 40, x.shape)
            Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / f"photos/{name}/{index}.png")
    return bovw.read_dataset(tmp_path / "photos")


def encoder(words=12, **options):
    return Encoder(bovw.DenseSIFT(bin_sizes=(3,)), bovw.LcSA(words, 3), bovw.Avg(), **options)


def chunk_times(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*.npy")}


@pytest.mark.parametrize("solver", ["dual", "primal"])
@pytest.mark.parametrize("several", [False, True])
def test_a_store_changes_no_result_and_is_used_again(solver, several, data, tmp_path):
    channels = [Channel(encoder(), weight=3), Channel(encoder(9, output="csr"), "chi2_rbf")]
    model = ImageClassifier(channels[: 1 + several], KDA(solver=solver), flip=True, random_state=0)
    expected = model.fit(data.paths, data.labels).predict_proba(data.paths)
    np.testing.assert_array_equal(model.classes_[expected.argmax(axis=1)], data.labels)

    model.fit(data.paths, data.labels, store=tmp_path / "store")
    written = chunk_times(tmp_path / "store")
    bovw.save(model.fit(data.paths, data.labels, store=tmp_path / "store"), tmp_path / "m.bovw")
    assert written == chunk_times(tmp_path / "store")
    found = bovw.load(tmp_path / "m.bovw").predict_proba(data.paths)
    np.testing.assert_allclose(found, expected, atol=5e-3)
    flipped = [np.fliplr(bovw.read_image(path)) for path in data.paths]
    stored = SignatureStore(tmp_path / "store/mirrored").read()
    np.testing.assert_array_equal(stored, model.channels_[0].encoder.transform(flipped))


def test_channels_are_weighted_as_in_the_dual(data):
    tags = np.column_stack([data.labels == "across", data.labels != "upright"]).astype(int)
    channels, values = [Channel(encoder(), weight=3), encoder(9, output="csr")], []
    for solver in ("dual", "primal"):
        model = ImageClassifier(channels, KDA(delta=0.1, solver=solver), random_state=0)
        scores = model.fit(data.paths, tags).decision_function(data.paths)
        values.append(scores + model.classifier_.thresholds_)
    np.testing.assert_allclose(*values, atol=2e-3)


def test_a_changed_file_is_encoded_again(data, tmp_path):
    model = ImageClassifier(encoder()).fit(data.paths, data.labels, store=tmp_path / "store")
    Image.open(data.paths[-1]).save(data.paths[0])
    model.fit(data.paths, data.labels, store=tmp_path / "store")
    stored = SignatureStore(tmp_path / "store").read()
    np.testing.assert_array_equal(stored, model.transform(data.paths))
    np.testing.assert_array_equal(stored[0], stored[-1])


def test_a_store_that_does_not_match_is_refused_and_loses_nothing(data, tmp_path):
    store, paths, labels = tmp_path / "store", data.paths, data.labels
    model = ImageClassifier(encoder(), random_state=0).fit(paths, labels, store=store)
    written = chunk_times(store)
    for other in (ImageClassifier(encoder(13)), ImageClassifier(encoder(), random_state=1)):
        with pytest.raises(ValueError, match="these settings and this seed"):
            other.fit(paths, labels, store=store)
    with pytest.raises(ValueError, match="also holds other files"):
        model.fit(paths[1:], labels[1:], store=store)
    with pytest.raises(FileExistsError, match="not a signature store"):
        model.fit(paths, labels, store=tmp_path / "photos")
    with pytest.raises(ValueError, match="made from files"):
        model.fit([np.zeros((24, 24))] * 30, labels, store=store)
    assert written == chunk_times(store)


def test_train_takes_over_the_store_that_encode_wrote(data, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "recipe.toml").write_text(RECIPE)
    train = ["train", "photos", "--recipe", "recipe.toml", "-o"]
    assert run([*train, "first.bovw"]) == 0
    assert run(["encode", "first.bovw", "photos", "-o", "store"]) == 0
    capsys.readouterr()
    assert run([*train, "second.bovw", "--store", "store", "--set", "classifier.delta=0.5"]) == 0
    said = capsys.readouterr().err
    assert "solving in the primal" in said
    assert "30 of 30 signatures were in the store already" in said
    np.testing.assert_array_equal(bovw.load("second.bovw").predict(data.paths), data.labels)
    assert run([*train, "store/model.bovw", "--store", "store"]) != 0
    assert "outside the store" in capsys.readouterr().err


@pytest.mark.parametrize("solver", ["dual", "primal"])
@pytest.mark.parametrize("output", ["dense", "csr"])
def test_a_whole_models_store_serves_all_its_channels(solver, output, data, tmp_path):
    channels = [Channel(encoder(), weight=3), Channel(encoder(7, output=output), weight="auto")]
    model = ImageClassifier(channels, KDA(delta=0.1, solver=solver), flip=True, random_state=0)
    expected = model.fit(data.paths, data.labels).decision_function(data.paths)
    store = SignatureStore.encode(model, data.paths, tmp_path / "store").path
    written = chunk_times(store)
    model.fit(data.paths, data.labels, store=store)
    np.testing.assert_allclose(model.decision_function(data.paths), expected, atol=0.01, rtol=0.01)
    assert written.items() <= chunk_times(store).items()
    assert not (store / "channel-2").exists()
    for other in (channels[:1], channels[::-1], [*channels, encoder(5)]):
        with pytest.raises(ValueError, match="these settings and this seed"):
            model.set_params(encoder=other).fit(data.paths, data.labels, store=store)


def test_the_primal_solver_weighs_channels_as_the_dual_does(data):
    channels = [encoder(3), Channel(encoder(), weight="auto")]
    models = (ImageClassifier(channels, KDA(solver=s), random_state=0) for s in ("dual", "primal"))
    dual, primal = (model.fit(data.paths, data.labels).channels_[1].weight for model in models)
    assert primal == dual != 0.5


def test_signatures_wait_on_disk_and_leave_nothing_behind(tmp_path, monkeypatch, rng):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(chunked, "WAITING_BYTES", 1 << 18)
    labels = np.arange(600) % 2
    sets = list(rng.normal(size=(600, 20, 2)) + labels[:, None, None])
    wide = Encoder(coder=bovw.HardAssignment(rng.normal(size=(8192, 2))), sample_size=100)
    model = ImageClassifier(wide, KDA(delta=1, solver="primal"))
    tracemalloc.start()
    try:
        model.fit(sets, labels)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 4 * 600 * 8192 / 4
    assert model.score(sets, labels) > 0.95
    assert not list(tmp_path.iterdir())


def test_too_little_disk_is_refused_before_any_file_is_read():
    large = Encoder(coder=bovw.HardAssignment(1 << 20), layout=bovw.SpatialPyramid((2,)))
    with pytest.raises(OSError, match=r"3,000,000 images would take 50\.3 TB .* TMPDIR"):
        ImageClassifier(large).fit(["missing.npy"] * 3_000_000, np.arange(3_000_000) % 2)
