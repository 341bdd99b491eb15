import csv
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import bovw
from bovw.cli import run


@pytest.fixture
def workspace(tmp_path, rng, monkeypatch):
    """The current folder, with photos/ and a model of two channels."""
    monkeypatch.chdir(tmp_path)
    for index in range(6):
        folder = tmp_path / "photos" / "ab"[index % 2]
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(0, 256, (48, 48), np.uint8)).save(folder / f"{index}.png")
    channels = [
        bovw.Channel(bovw.Encoder(bovw.DenseSIFT(), bovw.LcSA(n_words), bovw.Avg()))
        for n_words in (8, 12)
    ]
    data = bovw.read_dataset("photos")
    model = bovw.ImageClassifier(channels, bovw.KDA(), random_state=0)
    bovw.save(model.fit(data.paths, data.labels), "model.bovw")
    return tmp_path


def test_encode_then_search_without_the_model(workspace, capsys, monkeypatch):
    assert run(["encode", "model.bovw", "photos", "-o", "store"]) == 0
    assert capsys.readouterr().out == "store holds 6 signatures of length 20\n"
    (workspace / "model.bovw").unlink()
    monkeypatch.chdir("photos")
    assert run(["search", "../store", "b/3.png", "--top", 2, "--json", "-o", "out.csv"]) == 0
    best, second = json.loads(capsys.readouterr().out)["matches"]
    assert (best["path"], best["rank"]) == (str(workspace / "photos/b/3.png"), 1)
    assert second["similarity"] < best["similarity"] == pytest.approx(1)
    with (workspace / "photos/out.csv").open() as file:
        assert [row["path"] for row in csv.DictReader(file)] == [best["path"], second["path"]]
    assert run(["search", "../store", "a", "--top", 1]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 1 + 3


def test_a_table_needs_no_labels_and_may_name_missing_files(workspace, capsys):
    (workspace / "list.csv").write_text("path\nb/1.png\ngone.png\na/0.png\n")
    command = ["encode", "model.bovw", "list.csv", "--images", "photos", "-o", "store", "--json"]
    assert run(command) == 1
    assert "row 3" in capsys.readouterr().err
    assert run([*command, "--on-error", "skip"]) == 0
    assert list(json.loads(capsys.readouterr().out)["skipped"]) == [f"{workspace}/photos/gone.png"]
    assert [path[-7:] for path in bovw.SignatureStore("store").paths] == ["b/1.png", "a/0.png"]


def test_searching_what_is_no_store_is_one_line(tmp_path, capsys):
    assert run(["search", tmp_path, "a.png"]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert "is not a signature store" in line


def test_the_manuals_examples_run(workspace):
    manual = (Path(__file__).parents[2] / "docs/formats.md").read_text(encoding="utf-8")
    shutil.copy("photos/a/2.png", "query.jpg")
    for line in re.findall(r"^bovw ((?:encode|search) .*)$", manual, re.MULTILINE):
        assert run(line.split()) == 0
    names = {"bovw": bovw, "model": bovw.load("model.bovw")}
    exec("\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)), names)
    assert names["matches"].paths[0][0] == str(workspace / "photos/a/2.png")
    np.testing.assert_array_equal(names["signatures"], names["store"].read())


@pytest.mark.parametrize("output", ["photos/a/0.png", "photos/b/1.png", "store/manifest.json"])
def test_matches_never_replace_an_image_or_the_store(workspace, capsys, output):
    assert run(["encode", "model.bovw", "photos", "-o", "store", "--seed", 1]) == 0
    before = Path(output).read_bytes()
    assert run(["search", "store", "photos/a/0.png", "-o", output, "--seed", 1]) == 1
    assert "one of the inputs" in capsys.readouterr().err
    assert Path(output).read_bytes() == before
