import os
import shutil
import tracemalloc
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest

from bovw import Encoder, HardAssignment, SignatureStore, SpatialPyramid, progress
from bovw.io.datasets import find_inputs, read_dataset
from bovw.io.store.encoding import cut_into_chunks
from bovw.io.store.lock import writing


@pytest.fixture
def encode(tmp_path, data, model):
    def encode(name="store", **options):
        return SignatureStore.encode(model, data, tmp_path / name, chunk_size=8, **options)

    return encode


@pytest.fixture
def encoded(monkeypatch):
    """The files that reach the encoder."""
    seen, transform = [], Encoder.transform
    monkeypatch.setattr(Encoder, "transform", lambda self, X: seen.extend(X) or transform(self, X))
    return seen


def test_a_second_run_encodes_nothing(encode, encoded, contents):
    before = contents(encode().path)
    assert contents(encode().path) == before
    assert len(encoded) == 40


def test_a_kill_at_any_write_resumes_to_the_same_store(
    tmp_path, data, model, contents, monkeypatch
):
    def encode(folder):
        return SignatureStore.encode(model, find_inputs(data)[:3], folder, chunk_size=2)

    # A copy of the folder at each sync is what a kill at that moment would have left.
    states = []
    monkeypatch.setattr(
        os,
        "fsync",
        lambda _: states.append(shutil.copytree(tmp_path / "store", tmp_path / str(len(states)))),
    )
    expected = contents(encode(tmp_path / "store").path)
    monkeypatch.undo()
    assert len(states) >= 7
    for state in states:
        assert contents(encode(state).path) == expected


def test_changed_added_and_removed_files_are_followed(encode, data, encoded, contents):
    encode()
    changed = data / "38.npy"
    before = changed.stat()
    changed.write_bytes((data / "00.npy").read_bytes())
    os.utime(changed, ns=(before.st_atime_ns, before.st_mtime_ns))
    encoded.clear()
    store = encode()
    assert str(changed) in encoded
    assert len(encoded) <= 8
    np.testing.assert_array_equal(store.read()[38], store.read()[0])
    (data / "05.npy").rename(data / "new.npy")
    assert contents(encode().path) == contents(encode("fresh").path)


def test_one_more_file_changes_few_chunks():
    paths = [f"/photos/{index:05}.jpg" for index in range(20_000)]
    before, after = ({*map(tuple, cut_into_chunks(run, 64))} for run in (paths, ["new", *paths]))
    assert len(before) > 300
    assert len(after - before) <= 5


def test_a_file_that_changes_while_it_is_encoded_is_not_recorded(encode, data, monkeypatch):
    transform = Encoder.transform

    def meddle(self, X):
        np.save(X[0], np.ones((2, 2, 4)))
        return transform(self, X)

    monkeypatch.setattr(Encoder, "transform", meddle)
    with pytest.raises(OSError, match=r"00\.npy changed"):
        encode()


def test_a_damaged_chunk_is_reported_and_mended(encode, contents):
    store = encode()
    expected = contents(store.path)
    next(store.path.glob("chunks/*.npy")).write_bytes(b"\x93NUMPY")
    with pytest.raises(ValueError, match="damaged"):
        store.read()
    (store.path / "model.bovw").write_bytes(b"")
    assert contents(encode().path) == expected


def test_an_unreadable_file_stops_the_run_or_is_skipped(encode, data, model, contents):
    before = contents(encode().path)
    (bad := data / "20.npy").write_bytes(b"")
    with pytest.raises(ValueError, match=r"20\.npy"):
        encode()
    assert contents(data.parent / "store") == before
    store = encode(on_error="skip")
    assert list(store.skipped) == [str(bad)]
    assert store.paths == [path for path in find_inputs(data) if path != str(bad)]
    np.testing.assert_array_equal(store.read(), model.transform(store.paths))
    with pytest.raises(ValueError, match=r"20\.npy"):
        encode()


def test_a_chunk_may_be_skipped_whole(tmp_path, data, model):
    paths = [data / "gone.npy", data / "00.npy"]
    store = SignatureStore.encode(model, paths, tmp_path / "store", on_error="skip", chunk_size=1)
    assert store.search(paths[1:]).paths == [[str(paths[1])]]
    with pytest.raises(ValueError, match="none of the files"):
        SignatureStore.encode(model, paths[:1], tmp_path / "store", on_error="skip")


def test_another_model_is_refused(encode, data, model, make_model, contents):
    folder = encode().path
    before = contents(folder)
    assert len(SignatureStore(folder, model)) == 40
    with pytest.raises(ValueError, match="another model"):
        SignatureStore(folder, make_model())
    with pytest.raises(ValueError, match="another model"):
        SignatureStore.encode(model.set_params(normalize=False), data, folder)
    assert contents(folder) == before


@pytest.mark.parametrize("name", ["thesis.txt", "manifest.json", "model.bovw"])
def test_a_folder_that_is_not_a_store_is_left_alone(tmp_path, encode, contents, name):
    (tmp_path / "store").mkdir()
    (tmp_path / "store" / name).write_text("{}")
    with pytest.raises((FileExistsError, ValueError), match="a signature store"):
        encode()
    assert contents(tmp_path / "store") == {Path(name): b"{}"}


def test_a_store_may_lie_among_its_data_and_keeps_the_users_files(encode):
    store = encode("data/store")
    (notes := store.path / "chunks/notes.npy").touch()
    assert encode("data/store").paths == store.paths
    assert notes.exists()


def test_a_store_that_was_only_begun_is_no_class(tmp_path, data):
    (photos := tmp_path / "photos").mkdir()
    for name in "ab":
        shutil.copytree(data, photos / name)
    with writing(photos / "store"):
        pass
    assert read_dataset(photos).label_names == ["a", "b"]


def test_a_model_without_signatures_is_refused(tmp_path, data, model):
    for unsuitable, cause in [(model.coder_, "no signature"), (Encoder(), "not fitted")]:
        with pytest.raises(ValueError, match=cause):
            SignatureStore.encode(unsuitable, data, tmp_path / "store")
    assert not (tmp_path / "store").exists()


def test_progress_is_one_step_for_the_whole_run(encode):
    steps, units = [], []
    with progress.listen(lambda *step: steps.append(step) or nullcontext(units.append)):
        encode()
    assert (steps, sum(units)) == ([("Encoding", 40)], 40)


def test_memory_does_not_grow_with_the_signatures(tmp_path, data, rng):
    coder = HardAssignment(rng.random((512, 4), np.float32))
    model = Encoder(coder=coder, layout=SpatialPyramid((8,))).fit(find_inputs(data))

    def peak(count):
        paths = find_inputs(data)[:count]
        tracemalloc.start()
        store = SignatureStore.encode(model, paths, tmp_path / str(count), chunk_size=2)
        store.search(paths[:1])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert peak(4) + 4 * 4 * model.n_features_out_ > peak(40)
