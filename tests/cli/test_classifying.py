import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import bovw
from bovw.cli import run
from bovw.io.models import fingerprint

SMALL = ["--recipe", "spm", "--set", "coder.vocabulary=16", "--set", "extractor.size=40,40"]
ANGLES = {"=flat": 0.0, "007": 0.8, "é [b]": 1.6}


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    y, x = np.mgrid[:40, :40]
    for name, angle in ANGLES.items():
        Path("photos", name).mkdir(parents=True)
        for index in range(6):
            wave = np.sin(0.8 * (x * np.cos(angle) + y * np.sin(angle)) + index)
            pixels = 100 + 60 * wave + 40 * rng.random(x.shape)
            Image.fromarray(pixels.astype(np.uint8)).save(f"photos/{name}/{index}.png")


@pytest.fixture
def succeed(capsys):
    def call(*arguments):
        status = run(arguments)
        out, err = capsys.readouterr()
        assert status == 0, err
        return json.loads(out) if "--json" in arguments else out

    return call


@pytest.fixture
def fail(capsys):
    def call(*arguments):
        assert run([*arguments, "--quiet"]) == 1
        out, err = capsys.readouterr()
        assert not out
        assert err.count("\n") == 1
        return err

    return call


@pytest.fixture
def no_training(monkeypatch):
    monkeypatch.setattr(bovw.ImageClassifier, "fit", lambda *_, **__: pytest.fail("it trained"))


def test_train_then_predict_with_names_kept_as_text(succeed):
    assert "3 classes from 18 images" in succeed("train", "photos", "-o", "m.bovw", *SMALL)
    table = succeed("predict", "m.bovw", "photos")
    header, *rows = csv.reader(table.splitlines())
    assert header == ["path", "label", "probability"]
    assert [row[1] for row in rows] == ["007"] * 6 + ["'=flat"] * 6 + ["é [b]"] * 6
    assert all(0.5 < float(row[2]) <= 1 for row in rows)
    entries = succeed("predict", "m.bovw", "photos", "--json", "-o", "out.csv")["predictions"]
    assert all(entry["label"] == Path(entry["path"]).parent.name for entry in entries)
    assert Path("out.csv").read_text("utf-8") == table


def test_a_seed_gives_the_same_model_file_on_any_number_of_threads(succeed):
    for name, more in {"a": ["--threads", 1], "b": ["--threads", 3], "c": ["--seed", 1]}.items():
        succeed("train", "photos", "-o", name, *SMALL, *more)
    assert Path("a").read_bytes() == Path("b").read_bytes() != Path("c").read_bytes()


def test_info_shows_the_model_and_writes_a_recipe_that_trains_it_again(succeed):
    succeed("train", "photos", "-o", "m.bovw", *SMALL)
    facts = succeed("info", "m.bovw", "--json", "--threads", 3)
    assert (facts["threads"], facts["simd"]) == (3, bovw.show_config()["simd"])
    assert (facts["classes"], facts["signature_length"]) == (sorted(ANGLES), 16 * 21)
    assert "é [b]" in succeed("info", "m.bovw")
    Path("r.toml").write_text(succeed("info", "m.bovw", "--as-recipe"), "utf-8")
    succeed("train", "photos", "-o", "again.bovw", "--recipe", "r.toml")
    assert fingerprint(bovw.load("again.bovw")) == fingerprint(bovw.load("m.bovw"))


def test_recipes_are_listed_and_printed(succeed):
    assert {"default", "spm", "fast", "small-data", "large-data"} <= set(
        succeed("recipes", "--json")
    )
    assert "alpha = 0.125\n" in succeed("recipes", "spm", "--set", "coder.alpha=0.125")


def test_evaluate_reports_accuracy_and_identical_files(succeed, capsys):
    result = succeed("evaluate", "photos", *SMALL, "--train-per-class", 4, "--splits", 2, "--json")
    assert (result["mean_accuracy"], result["n_train"], result["n_test"]) == (1, [12, 12], [6, 6])
    for index in range(1, 6):
        shutil.copy("photos/007/0.png", f"photos/007/{index}.png")
    assert run(["evaluate", "photos", *SMALL, "--folds", 2]) == 0
    out, err = capsys.readouterr()
    assert "mean accuracy: 100.00% ± 0.00 over 2 folds" in out
    assert "warning: identical files" in err


def test_a_multi_label_table_with_its_images_elsewhere(succeed):
    tags = dict(zip(ANGLES, ["sea", "sea;sky", "sky"], strict=True))
    rows = [f"{name}/{index}.png,{tags[name]},{index}" for name in ANGLES for index in range(6)]
    Path("t.csv").write_text("\n".join(["path,labels,group", *rows]), "utf-8")
    data = ["t.csv", "--images", "photos", *SMALL]
    assert succeed("evaluate", *data, "--folds", 2, "--json")["mean_average_precision"] == 1
    succeed("train", *data, "-o", "m.bovw")
    _, *rows = csv.reader(succeed("predict", "m.bovw", "photos").splitlines())
    for path, labels, probabilities in rows:
        assert ";".join(sorted(labels.split(";"))) == tags[Path(path).parent.name]
        assert probabilities.count(";") == labels.count(";")


def test_descriptor_files_stand_for_images(succeed, rng):
    for label in range(2):
        Path("sets", str(label)).mkdir(parents=True)
        for index in range(4):
            np.save(f"sets/{label}/{index}.npy", rng.random((6, 6, 5)) + 3 * np.eye(5)[label])
    succeed("train", "sets", "-o", "m.bovw", *SMALL, "--set", "flip=true")
    entries = succeed("predict", "m.bovw", "sets", "--json")["predictions"]
    assert [entry["label"] for entry in entries] == list("00001111")


def test_only_the_default_recipe_gives_up_its_pyramid_for_sets_without_positions(
    succeed, fail, rng
):
    for label in range(2):
        Path("sets", str(label)).mkdir(parents=True)
        for index in range(4):
            np.save(f"sets/{label}/{index}.npy", 1e-3 * (rng.random((30, 5)) + np.eye(5)[label]))
    evaluate = ["evaluate", "sets", "--folds", 2, "--set", "coder.vocabulary=8"]
    assert succeed(*evaluate, "--json")["mean_accuracy"] == 1
    assert "has no positions" in fail(*evaluate, "--recipe", "spm")


def test_descriptor_files_may_lie_among_images(succeed, rng):
    np.save("photos/007/set.npy", rng.random((6, 6, 128)))
    succeed("train", "photos", "-o", "m.bovw", "--set", "coder.vocabulary=8")
    assert succeed("predict", "m.bovw", "photos/007/set.npy", "--json")["predictions"]


def test_unreadable_files_stop_a_command_or_are_skipped(succeed, fail):
    Path("photos/007/1.png").write_bytes(Path("photos/007/1.png").read_bytes()[:300])
    train = ["train", "photos", "-o", "m.bovw", *SMALL]
    assert "1.png" in fail(*train)
    assert not Path("m.bovw").exists()
    result = succeed(*train, "--on-error", "skip", "--json")
    assert (result["images"], list(map(Path, result["skipped"]))) == (
        17,
        [Path("photos/007/1.png")],
    )
    assert "--on-error skip" in fail("predict", "m.bovw", "photos")
    entries = succeed("predict", "m.bovw", "photos", "--on-error", "skip", "--json")["predictions"]
    assert [entry["label"] for entry in entries] == [Path(e["path"]).parent.name for e in entries]
    assert len(entries) == 17


def test_an_output_never_replaces_a_skipped_input(succeed, capsys):
    succeed("train", "photos", "-o", "m.bovw", *SMALL)
    damaged = Path("photos/007/1.png")
    damaged.write_text("damaged")
    for command in (["train", *SMALL], ["tune", *SMALL], ["predict", "m.bovw"]):
        assert run([*command, "photos", "--on-error", "skip", "-o", damaged]) == 1
        assert "one of the inputs" in capsys.readouterr().err
    assert damaged.read_text() == "damaged"


@pytest.mark.usefixtures("no_training")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "photos", "-o", "nowhere/m.bovw"], "there is no folder"),
        (["train", "photos", "-o", "photos"], "it is a folder"),
        (["train", "photos", "-o", "photos/007/0.png"], "one of the inputs"),
        (["train", "absent", "-o", "m.bovw"], "absent"),
        (["train", "photos", "-o", "m.bovw", "--set", "coder.alfa=1"], "did you mean 'alpha'"),
        (["evaluate", "photos", "--train-per-class", 6], "leaves none to test"),
        (["evaluate", "photos", "--splits", 2], "--splits needs --train-per-class"),
        (["predict", "photos/007/0.png", "photos"], "not a model file"),
        (["demo", "--keep", "photos"], "not empty"),
    ],
)
def test_mistakes_are_named_before_any_training(arguments, message, fail):
    assert message in fail(*arguments)


def test_one_class_and_an_untrained_model_are_named(fail):
    shutil.copytree("photos/007", "one/007")
    assert "only one class, '007'" in fail("train", "one", "-o", "m.bovw")
    bovw.save(bovw.recipe(), "m.bovw")
    assert "no trained image classifier" in fail("predict", "m.bovw", "photos")


def test_ctrl_c_leaves_the_old_model(monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    Path("m.bovw").write_text("old")
    monkeypatch.setattr(bovw.KDA, "fit", interrupt)
    assert run(["train", "photos", "-o", "m.bovw", *SMALL]) == 130
    assert Path("m.bovw").read_text() == "old"


def test_the_demo_labels_tiles_that_it_never_saw(succeed):
    assert "bovw train photos/ -o model.bovw" in succeed("demo", "--keep", "demo")
    _, *rows = csv.reader(Path("demo/labels.csv").read_text("utf-8").splitlines())
    assert np.mean([Path(path).name.startswith(label) for path, label, _ in rows]) > 0.85
