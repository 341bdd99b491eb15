"""The manual's Python examples run as written, a page at a time and in order.

A page runs in a folder with photos/, new/, new.jpg, query.jpg and model.bovw. Any page but the
README may take `bovw` and a fitted `model` for granted.
"""

import ast
import inspect
import re
import shlex
import shutil
from pathlib import Path
from textwrap import dedent

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

import bovw
from bovw.cli import run
from bovw.recipes import list_recipes

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^ *```(\w+)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
# The commands of other pages train whole recipes, or need data sets.
PAGES_WITH_QUICK_COMMANDS = ("descriptors.md",)


def text_of(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def readers_folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("reader"), np.random.default_rng(0)
    for label, blur in (("grass", (3, 1)), ("water", (1, 3))):
        (folder / "photos" / label).mkdir(parents=True)
        for index in range(6):
            pixels = (128 + 400 * gaussian_filter(rng.normal(size=(120, 120)), blur) / 2).clip(
                0, 255
            )
            Image.fromarray(pixels.astype(np.uint8)).save(folder / f"photos/{label}/{index}.jpg")
    (folder / "new").mkdir()
    for name in ("new.jpg", "query.jpg", "new/a.jpg"):
        shutil.copy(folder / "photos/water/0.jpg", folder / name)
    data = bovw.read_dataset(folder / "photos")
    model = bovw.ImageClassifier(bovw.Encoder(bovw.DenseSIFT(), bovw.LcSA(8)), random_state=0)
    bovw.save(model.fit(data.paths, data.labels), folder / "model.bovw")
    return folder


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, readers_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(readers_folder, tmp_path / "reader"))
    names = {} if page.name == "README.md" else {"bovw": bovw, "model": bovw.load("model.bovw")}
    for language, block in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            code = compile(dedent(block), page.name, "exec")
            if "tcp://" not in block:  # a reader's own cluster, which a test must not call
                exec(code, names)
        elif page.name in PAGES_WITH_QUICK_COMMANDS:
            for line in re.findall(r"^\$ bovw (.*)", block, re.MULTILINE):
                assert run(shlex.split(line)) == 0, line


def test_the_api_page_has_every_public_name():
    text = text_of("api.md")
    names = [name for name in bovw.__all__ if name != "reference"]
    assert [name for name in names if not re.search(rf"\b{name}\b", text)] == []


def test_the_api_page_shows_the_real_defaults():
    calls = re.findall(r"`([A-Z]\w+\((?:[^`()]|\([^()]*\))*\))", text_of("api.md"))
    assert len(calls) > 15
    for call in calls:
        parsed = ast.parse(call.replace(", ...", "").replace("=...", "=Ellipsis")).body[0].value
        parameters = inspect.signature(getattr(bovw, parsed.func.id)).parameters
        for keyword in parsed.keywords:
            shown = eval(ast.unparse(keyword.value))
            assert shown in (..., parameters[keyword.arg].default), (call, keyword.arg)


@pytest.mark.parametrize("name", list_recipes())
def test_the_recipes_page_has_each_recipe_with_its_length(name):
    table = text_of("recipes.md").partition("## The named recipes")[2]
    row = re.search(rf"^\|[^|]*`{name}`.*\| ([^|]+) \|$", table, re.MULTILINE)
    assert row, f"docs/recipes.md has no row for {name}"
    model = bovw.recipe(name)
    if isinstance(model, bovw.ImageClassifier):
        lengths = [channel.encoder.signature_length() for channel in model.chosen_channels()]
        assert None in lengths or row[1].startswith(f"{sum(lengths):,}")
