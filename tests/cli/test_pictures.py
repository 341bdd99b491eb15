import html
import json
import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import bovw
from bovw.cli import run

SMALL = ["--recipe", "spm", "--set", "coder.vocabulary=8", "--set", "extractor.size=40,40", "-q"]
NAMES = ["$a_$ & {{ 1 }}", "é 'b'" if os.name == "nt" else "<b>é"]


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    for name in NAMES:
        Path("photos", name).mkdir(parents=True)
        for index in range(6):
            pixels = rng.integers(0, 255, (40, 40), np.uint8)
            Image.fromarray(pixels).save(f"photos/{name}/{name}{index}.png")
    Image.fromarray(pixels).save("new.png")


def test_the_report_stands_alone_and_names_stay_text(capsys):
    arguments = ["evaluate", Path("photos").resolve(), "--folds", 2, "--json", *SMALL]
    assert run([*arguments, "--report", "out.html"]) == 0
    page = Path("out.html").read_text(encoding="utf-8")
    assert f"<b>{json.loads(capsys.readouterr().out)['mean_accuracy']:.1%}</b>" in page
    for name in NAMES:
        assert name not in page
        assert name in html.unescape(page)
    assert set(re.findall(r'(?:src|href)="(.{10})', page)) == {"data:image"}
    assert Path.cwd().name not in page
    Path("again.toml").write_text(html.unescape(re.search("(?s)<pre>(.*)</pre>", page)[1]))
    assert bovw.recipe("again.toml").encoder.coder.vocabulary == 8


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("missing/out.html", "there is no folder"),
        ("photos", "it is a folder"),
        (f"photos/{NAMES[0]}/{NAMES[0]}0.png", "one of the inputs"),
    ],
)
def test_a_bad_report_path_is_refused_before_the_work(path, cause, capsys, monkeypatch):
    monkeypatch.setattr(bovw, "evaluate", None)
    assert run(["evaluate", "photos", "--report", path]) == 1
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("library", "package", "arguments"),
    [
        ("jinja2", "report", ["evaluate", "nowhere", "--report", "out.html"]),
        ("matplotlib", "plot", ["explain", "nothing", "new.png", "-o", "out.png"]),
    ],
)
def test_a_missing_extra_is_named_first(library, package, arguments, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, f"bovw.{package}", raising=False)
    monkeypatch.delitem(vars(bovw), package, raising=False)
    assert run(arguments) == 1
    assert 'pip install ".[report]"' in capsys.readouterr().err


def test_explain_draws_the_predicted_class(capsys):
    assert run(["train", "photos", "-o", "model.bovw", *SMALL]) == 0
    capsys.readouterr()
    explain = ["explain", "model.bovw", "new.png", "-o"]
    assert run([*explain, "out.PNG", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["label"] == bovw.load("model.bovw").predict(
        ["new.png"]
    )
    with Image.open("out.PNG") as picture:
        assert picture.format == "PNG"
    assert run([*explain, "out.svg", "--label", NAMES[0]]) == 0
    assert capsys.readouterr().out.startswith(NAMES[0])
    for arguments, cause in [
        (["new.png"], "one of the inputs"),
        (["out.txt"], "must end in"),
        (["other.png", "--label", "cat"], "no class 'cat'"),
    ]:
        assert run([*explain, *arguments]) == 1
        assert cause in capsys.readouterr().err
    assert not Path("other.png").exists()
