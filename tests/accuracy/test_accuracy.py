import json

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from bench.accuracy.__main__ import TABLES, main, summary
from bench.accuracy.protocols import FLOWERS, MULTILABEL, Protocol
from bench.accuracy.running import Run
from bovw.tuning.passes import Passes

NUMBERS = np.array([range(1, 9), range(81, 89)])


@pytest.fixture(scope="module", autouse=True)
def data(tmp_path_factory):
    """Two classes of stripes, named as Flowers17 is, with its splits and two label tables."""
    folder, random = tmp_path_factory.mktemp("data"), np.random.default_rng(0)
    rows = []
    for label, places in enumerate(np.mgrid[:24, :24]):
        (folder / "photos" / str(label)).mkdir(parents=True)
        for number in NUMBERS[label]:
            pixels = 60 + 50 * np.sin(places)[..., None] + 140 * random.random((24, 24, 3))
            name = f"photos/{label}/image_{number:04}.jpg"
            Image.fromarray(pixels.astype(np.uint8)).save(folder / name)
            rows.append(f"{name},{label},{1 - label},{label}")
    for name, part in {"all": rows, "train": rows[::2], "test": rows[1::2]}.items():
        (folder / f"{name}.csv").write_text("\n".join(["path,a,b,c", *part]))
    splits = {}
    for n in (1, 2):
        parts = np.split(np.roll(NUMBERS, 2 * n, axis=1), [4, 6], axis=1)
        splits |= {
            f"{key}{n}": p.ravel() for key, p in zip(("trn", "val", "tst"), parts, strict=True)
        }
    savemat(folder / "datasplits.mat", splits)
    return folder


@pytest.mark.parametrize(
    ("table", "arguments", "n_cells"),
    [
        ("table3", ["photos"], 18),
        ("table5", ["photos", "--test", "datasplits.mat"], 9),
        ("table6", ["all.csv"], 8),
        ("curves", ["photos", "--plot", "curves.png"], 48),
        ("weng", ["photos"], 8),
        ("flowers17", ["photos", "--test", "datasplits.mat"], 2),
    ],
)
def test_a_tiny_table_runs_and_resumes(table, arguments, n_cells, data, monkeypatch, capsys):
    monkeypatch.chdir(data)
    assert main([table, *arguments, "--tiny", "--json"]) == 0
    cells = json.loads(capsys.readouterr().out)["cells"]
    assert len(cells) == n_cells
    assert all(cell["met"] is None for cell in cells)
    assert np.mean([cell["mean"] for cell in cells]) > 80
    monkeypatch.setattr(Passes, "visit", lambda *_: pytest.fail("it worked again"))
    assert main([table, *arguments, "--tiny"]) == 0
    assert capsys.readouterr().out.count("\n") == n_cells + 4


@pytest.mark.parametrize("table", TABLES)
def test_each_row_builds_at_full_size(table, tmp_path):
    run = Run(None, tmp_path, tiny=False)
    cells = TABLES[table]().cells
    for cell in {(cell.row, cell.paper): cell for cell in cells}.values():
        run._build(cell.method.recipe, cell.method.settings, cell.settings).check_params()


@pytest.mark.parametrize(
    ("protocol", "path", "test", "size"),
    [
        (Protocol(pool=7, test_per_class=2), "photos", None, 4),
        (FLOWERS, "photos", "datasplits.mat", None),
        (MULTILABEL, "all.csv", None, None),
        (MULTILABEL, "train.csv", "test.csv", None),
    ],
)
def test_words_are_learned_only_from_training_images(protocol, path, test, size, data):
    plan = protocol.plan(data / path, None, test and data / test, {size})
    assert len(plan.pinned)
    for train, tested in plan.splits[size]:
        assert set(plan.pinned) <= set(train)
        assert not set(tested) & {*train, *(() if size else plan.development)}
        assert size is None or (len(train), len(tested)) == (8, 4)


def test_the_floor_is_a_point_or_two_deviations_under_the_paper():
    narrow, wide = TABLES["table5"]().cells[:2]  # 90.0 ± 0.2 and 89.4 ± 1.6
    cases = [(narrow, 89.1), (narrow, 88.9), (wide, 86.3), (wide, 86.1)]
    met = [summary(cell, {"per_split": [value]}, True)["met"] for cell, value in cases]
    assert met == [True, False, True, False]
