"""What an evaluation found. Every figure is derived from the test scores, which are kept."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score


@dataclass(frozen=True, eq=False)
class SplitResult:
    """One split.

    Attributes
    ----------
    train, test : arrays of indices into the data
    truth, scores : (n_test, n_classes) arrays
        Which classes or labels each test image has, and the model's scores. A class that was not in
        the training part scores −∞.
    seconds : dict
        The time in each step of the work, not counting the steps within it.
    identical : list of pairs of paths
        Test files, each after a training file that has the same bytes.
    """

    train: np.ndarray
    test: np.ndarray
    truth: np.ndarray
    scores: np.ndarray
    seconds: dict[str, float]
    identical: list[tuple[str, str]]


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The result of `evaluate`. A class or label with no test image in a split is NaN there.

    Attributes
    ----------
    classes : array
    multilabel : bool
    splits : list of SplitResult
    model : estimator
        The unfitted model.
    paths : list of str, or None
        The files that the splits' indices refer to.
    """

    classes: np.ndarray
    multilabel: bool
    splits: list[SplitResult]
    model: Any = field(repr=False)
    paths: list[str] | None = field(repr=False)

    def __repr__(self) -> str:
        spread = "" if self.std is None else f" ± {self.std:.4f}"
        return f"<Evaluation {self.metric}={self.mean:.4f}{spread}, {len(self.splits)} splits>"

    @property
    def metric(self) -> str:
        return "mean_average_precision" if self.multilabel else "mean_accuracy"

    @cached_property
    def values(self) -> np.ndarray:
        """The accuracy, or the average precision, of each class (column) in each split (row)."""
        measure = _average_precisions if self.multilabel else _accuracies
        return np.array([measure(split.truth, split.scores) for split in self.splits])

    @property
    def per_class(self) -> np.ndarray:
        return _mean(self.values, axis=0)

    @property
    def per_split(self) -> np.ndarray:
        return _mean(self.values, axis=1)

    @property
    def mean(self) -> float:
        """The mean of `per_class`, from 0 to 1."""
        return float(_mean(self.per_class, axis=0))

    @property
    def std(self) -> float | None:
        """The sample deviation of `per_split`; None for a single split."""
        known = self.per_split[~np.isnan(self.per_split)]
        return float(known.std(ddof=1)) if len(known) > 1 else None

    @property
    def mean_accuracy(self) -> float:
        return self._mean_as("mean_accuracy")

    @property
    def mean_average_precision(self) -> float:
        return self._mean_as("mean_average_precision")

    def _mean_as(self, metric: str) -> float:
        if metric != self.metric:
            raise AttributeError(f"this data is measured by {self.metric}, not {metric}")
        return self.mean

    @property
    def confusion(self) -> np.ndarray | None:
        """Test images by true class (row) and predicted class (column), over all splits."""
        if self.multilabel:
            return None
        counts = np.zeros((len(self.classes), len(self.classes)), dtype=int)
        for split in self.splits:
            np.add.at(counts, (split.truth.argmax(axis=1), split.scores.argmax(axis=1)), 1)
        return counts

    @property
    def seconds(self) -> dict[str, float]:
        """The time in each step of the work, over all splits."""
        total: Counter[str] = Counter()
        for split in self.splits:
            total.update(split.seconds)
        return dict(total)

    def to_dict(self) -> dict[str, Any]:
        """The figures, as JSON can hold them."""
        names = [str(name) for name in self.classes]
        return {
            self.metric: _number(self.mean),
            "std": self.std,
            "per_split": list(map(_number, self.per_split)),
            "per_class": dict(zip(names, map(_number, self.per_class), strict=True)),
            "classes": names,
            "confusion": None if self.confusion is None else self.confusion.tolist(),
            "n_train": [len(split.train) for split in self.splits],
            "n_test": [len(split.test) for split in self.splits],
            "identical": [split.identical for split in self.splits],
            "seconds": self.seconds,
        }


def mean_score(truth: np.ndarray, scores: np.ndarray, multilabel: bool) -> float:
    """The mean average precision, or the mean accuracy, over the columns that occur in `truth`."""
    return float(_mean((_average_precisions if multilabel else _accuracies)(truth, scores), axis=0))


def _accuracies(truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
    is_right = scores.argmax(axis=1) == truth.argmax(axis=1)
    return _mean(np.where(truth, is_right[:, None], np.nan), axis=0)


def _average_precisions(truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return np.array(
        [
            average_precision_score(present, column) if present.any() else np.nan
            for present, column in zip(truth.T, scores.T, strict=True)
        ]
    )


def _mean(values: np.ndarray, axis: int) -> np.ndarray:
    """The mean of what is not NaN, without NumPy's warning when that is nothing."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=axis) / (~np.isnan(values)).sum(axis=axis)


def _number(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
