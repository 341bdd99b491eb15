import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import bovw
from bovw import recipes
from bovw.cli import run

MANUAL = (Path(__file__).parents[2] / "docs/tuning.md").read_text(encoding="utf-8")
TUNE = ["tune", "photos", "--recipe", "spm", "-o", "tuned.toml", "--quiet"]


@pytest.fixture(autouse=True)
def small_world(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    y, x = np.mgrid[:24, :24]
    for name, wave in {"across": np.sin(y), "down": np.sin(x)}.items():
        Path("photos", name).mkdir(parents=True)
        for index in range(4):
            pixels = 30 + 30 * wave + 190 * rng.random(x.shape)
            Image.fromarray(pixels.astype(np.uint8)).save(f"photos/{name}/{index}.png")
    small = recipes.recipe_text(
        bovw.recipe("spm", {"coder.vocabulary": 8, "extractor.size": [30, 30]})
    )
    monkeypatch.setattr(recipes, "_named", lambda: {"spm": small})


def test_the_manuals_examples_run(capsys):
    for line in re.findall(r"^bovw (.*)$", MANUAL, re.MULTILINE):
        assert run(shlex.split(line)) == 0, capsys.readouterr().err
    assert "pooling.top_n=7" in capsys.readouterr().out
    assert list(bovw.load("model.bovw").classes_) == ["across", "down"]


def test_the_recipe_holds_the_best_trial(capsys):
    grid = ["--grid", "coder.alpha=auto,0.1", "--grid", "layout.levels=[[1],[1,2]]"]
    assert (
        run([*TUNE, *grid, "--set", "coder.vocabulary=1", "--grid=Coder.Vocabulary=6", "--json"])
        == 0
    )
    result = json.loads(capsys.readouterr().out)
    assert len(result["trials"]) == 5
    assert result["loss"] == min(trial["loss"] for trial in result["trials"])
    expected = recipes.recipe_table(bovw.recipe("spm", result["settings"]))
    assert recipes.recipe_table(bovw.recipe("tuned.toml")) == expected
    assert expected["coder"]["vocabulary"] == 6


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--grid", "coder.alpha"], "KEY=VALUE"),
        (["--grid", "pooling=Max,Mux"], "Mux"),
        (["--set", "coder.vocabulary=words.npy"], "given words"),
    ],
)
def test_a_mistake_gets_one_line_and_keeps_the_old_file(arguments, cause, capsys):
    np.save("words.npy", np.eye(128)[:4])
    Path("tuned.toml").write_text("old")
    assert run([*TUNE, *arguments]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert Path("tuned.toml").read_text() == "old"
