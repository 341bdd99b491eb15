"""What earlier versions wrote still opens, and gives what it gave then. See saved/write.py."""

import json
import re
import tarfile
import tomllib
import zipfile
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import bovw
from bovw.catalog import CLASSES
from bovw.io import models
from bovw.io.store import files
from bovw.recipes import recipe_table

ARCHIVES = sorted(Path(__file__).with_name("saved").glob("*.tar.xz"))


@pytest.fixture(scope="module")
def every_saved(tmp_path_factory):
    root = tmp_path_factory.mktemp("saved")
    for path in ARCHIVES:
        with tarfile.open(path) as archive:
            for member in filter(tarfile.TarInfo.isfile, archive):
                target = root / path.name / member.name
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(archive.extractfile(member).read())
    return root


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name)
def saved(request, every_saved, monkeypatch):
    monkeypatch.chdir(every_saved / request.param.name)


def listed(pattern, folder=Path()):
    found = sorted(folder.glob(pattern))
    assert found
    return found


def holds(table, written):
    """Whether `table` has all that is `written`. A later version may add keys."""
    if isinstance(written, dict):
        return all(key in table and holds(table[key], value) for key, value in written.items())
    if isinstance(written, list):
        return len(table) == len(written) and all(map(holds, table, written))
    return table == written


@pytest.mark.usefixtures("saved")
def test_old_models_predict_as_they_did():
    loaded = {path.stem: bovw.load(path) for path in listed("models/*")}
    for path in listed("expected/*"):
        with np.load(path) as expected:
            model, inputs = loaded[path.stem], expected["inputs"]
            found = model.predict_proba(inputs)
            np.testing.assert_allclose(
                found, expected["probabilities"], atol=1e-3, err_msg=path.stem
            )
            np.testing.assert_array_equal(model.predict(inputs), expected["labels"], path.stem)


@pytest.mark.usefixtures("saved")
def test_old_recipes_build_the_same_models():
    for path in listed("recipes/*"):
        assert holds(recipe_table(bovw.recipe(path)), tomllib.loads(path.read_text())), path.stem


@pytest.mark.usefixtures("saved")
def test_old_stores_match_their_models_and_can_be_searched():
    inputs = listed("sets/*")
    for path in listed("stores/*"):
        model = bovw.load(f"models/{path.name}.bovw")
        store = bovw.SignatureStore(path, model)
        assert [Path(file).name for file in store.paths] == [file.name for file in inputs]
        assert abs(sparse.csr_array(store.read() - model.transform(inputs))).max() < 1e-5
        np.testing.assert_allclose(store.search(inputs, top=1).similarities, 1, atol=1e-5)


def test_every_class_and_todays_formats_have_a_saved_example(every_saved):
    texts = []
    for path in listed("*/models/*", every_saved):
        with zipfile.ZipFile(path) as archive:
            texts.append(archive.read("model.json").decode())
    assert CLASSES.keys() - set(re.findall(r'"type": "(\w+)"', "".join(texts))) == set()
    assert models.FORMAT_VERSION in {json.loads(text)["version"] for text in texts}
    manifests = listed("*/stores/*/manifest.json", every_saved)
    assert files.FORMAT_VERSION in {json.loads(path.read_bytes())["version"] for path in manifests}
