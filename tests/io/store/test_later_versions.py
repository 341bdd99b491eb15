"""A store outlives a change in the parameters of its model's classes."""

import numpy as np
import pytest
from distributed import Client
from sklearn.svm import SVC

import bovw
from bovw import Encoder, HardAssignment, ImageClassifier, SignatureStore
from bovw.io.datasets import find_inputs
from bovw.io.models import fingerprint

LABELS = np.arange(40) % 2


def classifier():
    return ImageClassifier(Encoder(coder=HardAssignment(8)), SVC(kernel="linear"), random_state=0)


@pytest.fixture(params=[Encoder, SVC])
def old(request, tmp_path, data, monkeypatch):
    """A store and its model's file, loaded now that a class has one more parameter."""
    cls = request.param
    earlier = [name for name in cls._get_param_names() if name not in ("normalize", "verbose")]
    model = classifier().fit(find_inputs(data), LABELS)
    with monkeypatch.context() as patch:
        patch.setattr(cls, "_get_param_names", classmethod(lambda _: earlier))
        bovw.save(model, tmp_path / "model.bovw")
        SignatureStore.encode(model, data, tmp_path / "store", chunk_size=8)
        written = fingerprint(model)
    loaded = bovw.load(tmp_path / "model.bovw")
    assert fingerprint(loaded) != written
    return tmp_path / "store", loaded


def test_it_opens_and_is_searched(old, data):
    folder, model = old
    assert len(SignatureStore(folder, model)) == 40
    found = SignatureStore(folder).search([data / "07.npy"], top=1)
    assert found.paths == [[str(data / "07.npy")]]


@pytest.mark.parametrize("on_dask", [False, True])
def test_it_resumes_to_the_same_bytes(old, data, contents, on_dask):
    folder, model = old
    expected = contents(folder)
    next(folder.glob("chunks/*.json")).unlink()
    if on_dask:
        options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
        options |= {"scheduler_port": 0, "local_directory": folder.parent}
        with Client(processes=False, set_as_default=False, **options) as client:
            SignatureStore.encode(model, data, folder, chunk_size=8, scheduler=client)
    else:
        SignatureStore.encode(model, data, folder, chunk_size=8)
    assert contents(folder) == expected


def test_it_resumes_after_a_kill_before_the_model_was_copied(old, data):
    folder, model = old
    (killed := folder.with_name("killed")).mkdir()
    manifest = (folder / "manifest.json").read_text()
    (killed / "manifest.json").write_text(manifest.replace('"complete": true', '"complete": false'))
    SignatureStore.encode(model, data, killed)
    np.testing.assert_array_equal(
        SignatureStore(killed, model).read(), SignatureStore(folder).read()
    )


def test_training_takes_it_over(old, data):
    folder, model = old
    paths = find_inputs(data)
    trained = classifier().fit(paths, LABELS, store=folder)
    np.testing.assert_array_equal(trained.predict(paths), model.predict(paths))


def test_another_model_is_still_refused_even_in_the_place_of_the_copy(old, data, contents):
    folder, other = old
    other.channels_[0].encoder.set_params(normalize=False)
    with pytest.raises(ValueError, match="another model"):
        SignatureStore(folder, other)
    bovw.save(other, folder / "model.bovw")
    before = contents(folder)
    with pytest.raises(ValueError, match="another model"):
        SignatureStore.encode(other, data, folder)
    with pytest.raises(ValueError, match="another model"):
        SignatureStore(folder).search([data / "07.npy"])
    assert contents(folder) == before


def test_a_lost_copy_of_the_model_is_named_and_can_be_put_back(old, data):
    folder, model = old
    (folder / "model.bovw").unlink()
    with pytest.raises(ValueError, match=r"copy .* to .*model\.bovw"):
        SignatureStore.encode(model, data, folder)
    folder.with_name("model.bovw").rename(folder / "model.bovw")
    assert len(SignatureStore.encode(model, data, folder)) == 40
