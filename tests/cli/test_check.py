import json
import shutil

import numpy as np
import pytest
from PIL import Image

from bovw.cli import run


@pytest.fixture
def photos(tmp_path, rng):
    for name, width in [("cat/a.jpg", 20), ("cat/b.png", 30), ("[b]dog/c.jpg", 50)]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(rng.integers(0, 256, (40, width), np.uint8)).save(tmp_path / name)
    shutil.copy(tmp_path / "cat/b.png", tmp_path / "[b]dog/copy.png")
    (tmp_path / "cat/notes.txt").touch()
    return tmp_path


def test_check_shows_classes_and_suspect_files(photos, capsys):
    assert run(["check", photos]) == 0
    shown = capsys.readouterr().out
    for part in ("files: 4, classes: 2", "[b]dog", "notes.txt", "copy.png = "):
        assert part in shown


def test_check_lists_every_unreadable_file_and_fails(photos, capsys):
    half, empty = photos / "cat/half.jpg", photos / "cat/empty.png"
    half.write_bytes((photos / "cat/a.jpg").read_bytes()[:-200])
    empty.touch()
    assert run(["check", photos, "--json"]) == 1
    found = json.loads(capsys.readouterr().out)
    assert found["classes"] == {"[b]dog": 2, "cat": 4}
    assert found["sizes"]["width"] == {"min": 20, "median": 30, "max": 50}
    assert list(found["unreadable"]) == [str(empty), str(half)]
    assert found["identical"] == [[str(photos / "[b]dog/copy.png"), str(photos / "cat/b.png")]]


def test_check_counts_a_tables_labels_and_lists_its_missing_files(photos, capsys):
    np.save(photos / "set.npy", np.ones((7, 3)))
    (photos / "t.csv").write_text("path,sea,sky,group\nset.npy,1,1,a\ngone.npy,0,1,a\n")
    assert run(["check", photos / "t.csv", "--json"]) == 1
    found = json.loads(capsys.readouterr().out)
    assert (found["classes"], found["groups"]) == ({"sea": 1, "sky": 2}, 1)
    assert found["sizes"]["descriptors"]["max"] == 7
    assert list(found["unreadable"]) == [str(photos / "gone.npy")]
