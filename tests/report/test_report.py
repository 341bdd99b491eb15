import re

import numpy as np
import pytest

import bovw
from bovw.evaluation.results import Evaluation, SplitResult
from bovw.report import write_report
from bovw.report.mistakes import worst_mistakes


def evaluation(truth, scores, multilabel):
    rows = np.arange(len(truth))
    split = SplitResult(rows, rows, np.array(truth, bool), np.array(scores), {"Coding": 1.0}, [])
    return Evaluation(np.array(["a", "b", "c"]), multilabel, [split, split], bovw.recipe(), None)


def test_the_surest_mistake_comes_first_and_each_image_once(tmp_path):
    scores = [[1, 2, 0], [9, 0, 0], [0, 1, 7.0]]
    result = evaluation([[1, 0, 0], [1, 0, 0], [0, 1, 0]], scores, multilabel=False)
    found = [(one.name, one.truth, one.predicted) for one in worst_mistakes(result, 9)]
    assert found == [("input 2", ["b"], ["c"]), ("input 0", ["a"], ["b"])]
    write_report(result, tmp_path / "out.html", "data", "folds", 0)
    page = (tmp_path / "out.html").read_text(encoding="utf-8")
    assert "b as c: 2 (100.0%)" in page
    assert "not tested" in page


def test_the_area_under_each_curve_is_its_average_precision(tmp_path, rng):
    result = evaluation(rng.random((30, 3)) < 0.4, rng.normal(size=(30, 3)), multilabel=True)
    write_report(result, tmp_path / "out.html", "data", "folds", 0)
    lines = re.findall(r'points="(.*?)"', (tmp_path / "out.html").read_text(encoding="utf-8"))
    for line, expected in zip(lines, result.values.T.ravel(), strict=True):
        x, y = np.array([point.split(",") for point in line.split()], float).T / 100
        assert -np.diff(x) @ (1 - y[1:]) == pytest.approx(expected, abs=2e-3)
    assert all(one.truth != one.predicted for one in worst_mistakes(result, 30))
