import json
from typing import ClassVar

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyClassifier

import bovw
from bovw.evaluation import Evaluation, SplitResult


class Recorder(ClassifierMixin, BaseEstimator):
    """Always says the first class, and notes what it was trained on."""

    fits: ClassVar[list] = []

    def __init__(self, random_state=None):
        self.random_state = random_state

    def fit(self, X, y, groups=None):
        assert not hasattr(self, "classes_")
        self.fits.append((list(X), groups, self.random_state))
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X):
        return np.tile(-np.arange(len(self.classes_)), (len(X), 1))


@pytest.fixture(autouse=True)
def forget_fits():
    Recorder.fits.clear()


LABELS = np.repeat(["a", "b", "c"], [30, 12, 18])
ITEMS = list(range(60))


def counts(rows):
    return np.unique(LABELS[rows], return_counts=True)[1].tolist()


def test_each_split_trains_a_fresh_model_on_its_training_part_alone():
    result = bovw.evaluate(Recorder(), ITEMS, LABELS, train_per_class=5, splits=4)
    assert [fit[0] for fit in Recorder.fits] == [split.train.tolist() for split in result.splits]
    assert len({tuple(split.train) for split in result.splits}) == 4
    assert len({fit[2] for fit in Recorder.fits}) == 4
    for split in result.splits:
        assert counts(split.train) == [5, 5, 5]
        assert sorted([*split.train, *split.test]) == ITEMS


def test_accuracy_is_the_mean_over_classes_not_over_images():
    result = bovw.evaluate(Recorder(), ITEMS, LABELS)
    assert result.mean_accuracy == pytest.approx(1 / 3)
    assert result.confusion.tolist() == [[30, 0, 0], [12, 0, 0], [18, 0, 0]]
    assert sorted(np.concatenate([split.test for split in result.splits])) == ITEMS
    assert len(result.splits) == 5
    assert not hasattr(result, "mean_average_precision")


def test_a_seed_fixes_the_splits_and_more_splits_extend_them():
    def draws(**options):
        result = bovw.evaluate(Recorder(), ITEMS, LABELS, train_per_class=5, **options)
        return [split.train.tolist() for split in result.splits]

    assert (
        draws(splits=2) == draws(splits=3, test_per_class=2)[:2] != draws(splits=2, random_state=1)
    )


def test_the_test_part_can_be_capped():
    result = bovw.evaluate(Recorder(), ITEMS, LABELS, train_per_class=5, test_per_class=8)
    assert [counts(split.test) for split in result.splits] == [[8, 7, 8]] * 3


@pytest.mark.parametrize("options", [{"folds": 3}, {"train_per_class": 4, "splits": 10}])
@pytest.mark.parametrize("groups", [np.arange(60) // 3, np.arange(60) % 6])
def test_groups_stay_on_one_side_and_reach_the_model(options, groups):
    result = bovw.evaluate(Recorder(), ITEMS, LABELS, groups=groups, **options)
    for split, (_, given, _) in zip(result.splits, Recorder.fits, strict=True):
        assert not set(groups[split.train]) & set(groups[split.test])
        assert len(counts(split.test)) == 3
        assert "folds" in options or counts(split.train) == [4, 4, 4]
        np.testing.assert_array_equal(given, groups[split.train])


def test_a_class_of_one_image_is_named_and_counts_as_missed():
    with pytest.warns(UserWarning, match="too few images or groups of 'A'"):
        result = bovw.evaluate(Recorder(), [*ITEMS, 60], [*LABELS, "A"], folds=2)
    assert result.per_class[0] == 0
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["per_class"]["A"] == 0


def test_identical_files_on_both_sides_are_reported(tmp_path):
    paths = [tmp_path / f"{index}.png" for index in range(6)]
    for path, content in zip(paths, "xxabcd", strict=True):
        path.write_text(content)
    with pytest.warns(UserWarning, match=r"identical files .* 2 time.*[01]\.png and .*[01]\.png"):
        result = bovw.evaluate(Recorder(), paths, list("aabbcc"))
    assert [len(split.identical) for split in result.splits] == [1, 1]
    result = bovw.evaluate(Recorder(), paths, list("aaabbb"), groups=[0, 0, 1, 2, 3, 4], folds=2)
    assert [split.identical for split in result.splits] == [[], []]


def test_mean_average_precision_by_hand():
    truth = np.array([[1, 0, 0], [0, 1, 0], [1, 0, 0]], dtype=bool)
    scores = np.array([[3.0, 2, 0], [2, 1, 0], [1, 3, 0]])
    split = SplitResult(np.arange(2), np.arange(3), truth, scores, {}, [])
    figures = Evaluation(np.array(list("abc")), True, [split], None, None).to_dict()
    assert figures["per_class"] == pytest.approx({"a": (1 + 2 / 3) / 2, "b": 1 / 3, "c": None})
    assert figures["mean_average_precision"] == pytest.approx((5 / 6 + 1 / 3) / 2)
    assert figures["std"] is None


def test_multi_label_data_is_cross_validated_and_its_steps_are_timed(rng):
    X = rng.normal(size=(90, 4))
    result = bovw.evaluate(bovw.KDA(), list(X), X[:, :3] > [0, 0.5, 1], folds=3)
    assert result.mean_average_precision > 0.9
    assert result.seconds["Fitting the classifier"] > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"train_per_class": 12}, "leaves none to test: 'b' has 12"),
        ({"train_per_class": 2, "folds": 2}, "not both"),
        ({"splits": 2}, "needs train_per_class"),
        ({"folds": 1}, "folds must be a whole number from 2"),
        ({"folds": 31}, "31 images in a class; the data has 30"),
        ({"folds": 3, "groups": np.arange(60) % 2}, "3 groups; the data has 2"),
        ({"train_per_class": 2, "groups": LABELS}, "with groups kept whole"),
    ],
)
def test_impossible_splits_are_refused_before_any_training(options, message):
    with pytest.raises(ValueError, match=message):
        bovw.evaluate(Recorder(), ITEMS, LABELS, **options)
    assert not Recorder.fits


def test_the_model_meets_the_labels_themselves():
    model = DummyClassifier(strategy="constant", constant="b")
    assert bovw.evaluate(model, ITEMS, LABELS).per_class.tolist() == [0, 1, 0]
