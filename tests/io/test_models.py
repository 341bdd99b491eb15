import hashlib
import io
import json
import pickle
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.frozen import FrozenEstimator
from sklearn.svm import SVC, LinearSVC

from bovw import DenseSIFT, load, save
from bovw.io import models
from bovw.io.models import fingerprint

X = np.random.default_rng(0).random((18, 4))
Y = np.array(["a", "b", "c"] * 6, object)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.bovw"


def rewrite(path, change, sign=True):
    """Let `change` edit the manifest and the members, as a faulty writer might have."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["model.json"])
    change(manifest, members)
    if sign:
        text = json.dumps(manifest["model"], sort_keys=True)
        manifest["sha256"] = hashlib.sha256(text.encode()).hexdigest()
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (members | {"model.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)


def holding(value):
    stage = DenseSIFT()
    stage.value_ = value
    return stage


@pytest.mark.parametrize(
    ("svm", "inputs"),
    [
        (SVC(), X),
        (SVC(), sparse.csr_array(X)),
        (SVC(kernel="precomputed"), X @ X.T),
        (LinearSVC(), X),
    ],
)
@pytest.mark.parametrize("labels", [Y, Y == "a"])
def test_svms_round_trip(path, svm, inputs, labels):
    model = FrozenEstimator(svm.fit(inputs, labels))
    save(model, path)
    loaded = load(path)
    np.testing.assert_array_equal(loaded.decision_function(inputs), model.decision_function(inputs))
    np.testing.assert_array_equal(loaded.predict(inputs), model.predict(inputs))
    assert (
        fingerprint(loaded) == fingerprint(model) == fingerprint(pickle.loads(pickle.dumps(model)))
    )


@pytest.mark.parametrize(
    "value",
    [
        [None, True, 1 << 70, -0.1, float("inf"), "é", (1, (2,)), {3: "x", "kind": [4]}],
        [np.float32(0.1), np.int8(3), np.bool_(True), np.float64("nan")],
        [np.asfortranarray(X), X[::2, 1:], np.zeros((0, 3)), np.array(2), np.array(["é", "bc"])],
    ],
)
def test_state_keeps_its_values_and_types(path, value):
    save(holding(value), path)
    assert repr(load(path).value_) == repr(value)


def test_a_random_state_goes_on_where_it_was(path):
    generator = np.random.RandomState(3)
    generator.rand(5)
    save(holding(generator), path)
    assert load(path).value_.rand() == generator.rand()


def test_equal_arrays_are_stored_once_and_files_are_repeatable(path, tmp_path):
    save(holding([X, X.copy(), holding(X)]), path)
    with zipfile.ZipFile(path) as archive:
        assert len(archive.namelist()) == 2
    save(load(path), tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == path.read_bytes()


def test_a_shared_stage_stays_one_object(path):
    inner = holding(X)
    save(holding([holding(inner), inner, holding(X)]), path)
    outer, shared, equal = load(path).value_
    assert outer.value_ is shared
    assert equal is not shared


def test_the_fingerprint_sees_parameters_and_state():
    stages = [DenseSIFT(), DenseSIFT(root=True), holding(X), holding(X.T), holding(X + 1e-12)]
    assert len({fingerprint(stage) for stage in stages}) == len(stages)


@pytest.mark.parametrize("value", [type("DenseSIFT", (DenseSIFT,), {})(), len, object()])
def test_the_users_own_code_is_refused_at_save(path, value):
    path.write_bytes(b"old")
    with pytest.raises(ValueError, match=r"model\.value_.*holds no code"):
        save(holding(value), path)
    assert path.read_bytes() == b"old"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda manifest, _: manifest.update(version=2), "version 2.*newer bovw"),
        (lambda manifest, _: manifest["model"].update(type="pathlib.Path"), "unknown type"),
        (lambda manifest, _: manifest["model"].update(type="SignatureStore"), "unknown type"),
        (lambda manifest, _: manifest["model"]["fitted"].update(extract=1), "no fitted attribute"),
        (lambda manifest, _: manifest["model"]["params"].update(extra=1), "extra"),
        (lambda _, members: members.popitem(), "damaged"),
    ],
)
def test_a_file_of_other_content_is_refused(path, change, cause):
    save(holding(X), path)
    rewrite(path, change)
    with pytest.raises(ValueError, match=rf"model\.bovw: .*{cause}"):
        load(path)


def test_an_svm_loads_after_scikit_learn_has_dropped_a_parameter(path):
    svm = SVC().fit(X, Y)
    save(svm, path)
    rewrite(path, lambda manifest, _: manifest["model"]["params"].update(gone="deprecated"))
    np.testing.assert_array_equal(load(path).decision_function(X), svm.decision_function(X))


def test_an_altered_description_is_noticed(path):
    save(holding(X), path)
    rewrite(path, lambda manifest, _: manifest["model"]["params"].update(root=True), sign=False)
    with pytest.raises(ValueError, match="checksum"):
        load(path)


@pytest.mark.parametrize("array", [X + 1, np.array([{}]), None])
def test_an_altered_array_is_noticed(path, array):
    content = io.BytesIO()
    if array is None:
        header = {"descr": "<f8", "fortran_order": False, "shape": (1 << 50,)}
        np.lib.format.write_array_header_1_0(content, header)
    else:
        np.save(content, array)
    save(holding(X), path)
    rewrite(path, lambda _, members: members.update({min(members): content.getvalue()}))
    with pytest.raises(ValueError, match="checksum"):
        load(path)


def test_the_unpacked_size_is_checked_before_unpacking(path, monkeypatch):
    save(holding(np.zeros(300_000)), path)
    rewrite(path, lambda *_: None)
    monkeypatch.setattr(models, "MAX_MODEL_BYTES", 1_000_000)
    monkeypatch.delattr(zipfile.ZipFile, "open")
    assert path.stat().st_size < 10_000
    with pytest.raises(ValueError, match=r"2\.4 MB unpacked; the limit is 1\.0 MB"):
        load(path)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("support_", lambda array: array[1:]),
        ("support_", lambda array: array + 100),
        ("support_vectors_", lambda array: array[:, 1:]),
        ("_dual_coef_", lambda array: array[1:]),
        ("_dual_coef_", lambda array: array.astype(np.float32)),
        ("_intercept_", lambda array: array[1:]),
        ("_n_support", lambda array: array + np.array([-50, 50, 0], np.int32)),
        ("_probB", lambda array: np.ones(1)),
        ("n_features_in_", lambda count: count + 1),
    ],
)
@pytest.mark.parametrize("inputs", [X, sparse.csr_array(X)])
def test_an_inconsistent_svm_never_reaches_libsvm(path, name, change, inputs):
    svm = SVC().fit(inputs, Y)
    setattr(svm, name, change(getattr(svm, name)))
    save(svm, path)
    with pytest.raises(ValueError, match=f"{name} does not fit"):
        load(path)


@pytest.mark.parametrize("part", ["indices", "indptr"])
def test_sparse_indices_must_stay_inside(path, part):
    matrix = sparse.csr_array(X)
    getattr(matrix, part)[1] = 1000
    save(holding(matrix), path)
    with pytest.raises(ValueError, match="indices"):
        load(path)


def attempt(path):
    try:
        return load(path)
    except ValueError as error:
        message = str(error)
    assert path.name in message
    assert "\n" not in message
    return None


@settings(max_examples=150)
@given(st.data())
def test_a_cut_or_changed_file_gives_the_model_or_an_error(path, data):
    model = holding(X[:2])
    save(model, path)
    content = bytearray(path.read_bytes())
    position = data.draw(st.integers(0, len(content) - 1))
    path.write_bytes(content[:position])
    assert attempt(path) is None
    content[position] ^= data.draw(st.integers(1, 255))
    path.write_bytes(content)
    loaded = attempt(path)
    assert loaded is None or fingerprint(loaded) == fingerprint(model)


def slots(tree):
    keys = tree if isinstance(tree, dict) else range(len(tree)) if isinstance(tree, list) else ()
    return [slot for key in keys for slot in [(tree, key), *slots(tree[key])]]


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=150)
@given(st.sampled_from([X, sparse.csr_array(X)]), st.data())
def test_any_description_gives_a_safe_svm_or_an_error(path, inputs, data):
    def change(manifest, _):
        places = slots(manifest["model"])
        values = [None, -1, 1 << 70, "precomputed", [], {}, *(tree[key] for tree, key in places)]
        tree, key = places[data.draw(st.integers(0, len(places) - 1))]
        tree[key] = json.loads(json.dumps(values[data.draw(st.integers(0, len(values) - 1))]))

    save(SVC().fit(inputs, Y), path)
    rewrite(path, change)
    if (svm := attempt(path)) is not None:
        try:
            predicted = svm.predict(inputs)
        except (ValueError, TypeError, AttributeError, OverflowError, IndexError):
            return
        assert len(predicted) == len(X)
