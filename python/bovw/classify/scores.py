"""From a score per class to labels and probabilities that always agree."""

from typing import Any

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from bovw.stage import Stage

# For SVM scores when no held-out ones exist: a score on the margin is then a probability of 0.88.
MARGIN_SLOPE = 2.0
# Slopes are sought between these, in units of one over the scores' deviation.
SLOPE_RANGE = (1e-3, 1e3)


class ScoreClassifier(ClassifierMixin, Stage):
    """A classifier that scores every class. A subclass has `column_scores` and sets these in `fit`.

    Attributes
    ----------
    classes_ : array
        The classes, or the labels of a multi-label problem.
    multilabel_ : bool
        If not, the best score wins and probabilities are softmax(slope · scores). If so, every
        label whose score is above zero is given, and its probability is sigmoid(slope · score).
    slope_ : float, or one per label
        Above zero.
    """

    classes_: np.ndarray
    multilabel_: bool
    slope_: float | np.ndarray

    def column_scores(self, X: Any) -> np.ndarray:
        """A column per class or label, even for two classes."""
        raise NotImplementedError

    def _fitted_scores(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "classes_")
        # A label's far threshold would round distinct float32 scores into ties.
        return self.column_scores(X).astype(np.float64 if self.multilabel_ else np.float32)

    def decision_function(self, X: Any) -> np.ndarray:
        """A score per class or label; for two classes, one that is positive for the second."""
        scores = self._fitted_scores(X)
        is_binary = len(self.classes_) == 2 and not self.multilabel_
        return scores[:, 1] - scores[:, 0] if is_binary else scores

    def predict(self, X: Any) -> np.ndarray:
        """A class per sample, or a 0/1 matrix with a column per label."""
        scores = self._fitted_scores(X)
        return (scores > 0).astype(int) if self.multilabel_ else self.classes_[scores.argmax(1)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """A probability per class or label. `predict` gives the largest, or those above 0.5."""
        scores = self._fitted_scores(X)
        logits = scores.astype(np.float64) * self.slope_
        return (expit(logits) if self.multilabel_ else softmax(logits, axis=1)).astype(scores.dtype)


def balanced_weights(members: np.ndarray) -> np.ndarray:
    """Row weights that sum to 1 and give each class that occurs the same share."""
    weights = 1 / members.sum(axis=0)[members.argmax(axis=1)]
    return weights / weights.sum()


def brier_score(logits: np.ndarray, members: np.ndarray) -> float:
    """The squared error of softmax(`logits`), with every class counting equally."""
    errors = ((softmax(logits, axis=1) - members) ** 2).sum(axis=1)
    return float(balanced_weights(members) @ errors)


def fit_softmax(scores: np.ndarray, members: np.ndarray) -> float:
    """The slope under which held-out `scores` make the true classes most likely.

    Every class counts equally. The truth is softened by one imagined mistake, after Platt, so that
    a perfect record on a few samples does not become certainty.
    """
    doubt = 1 / (len(scores) + 2)
    scores = scores - scores.mean(axis=1, keepdims=True)
    unit = scores.std() or 1.0
    scores = scores / unit
    weights = balanced_weights(members)
    true_score = (1 - doubt * (1 + 1 / (scores.shape[1] - 1))) * (weights @ scores[members])
    # Measured from each row's best score, no exponential can overflow.
    top = scores.max(axis=1)
    gaps, true_gap = scores - top[:, None], true_score - weights @ top

    def loss(log_slope: float) -> float:
        slope = np.exp(log_slope)
        return weights @ np.log(np.exp(slope * gaps).sum(axis=1)) - slope * true_gap

    best = minimize_scalar(loss, bounds=np.log(SLOPE_RANGE), method="bounded")
    return float(np.exp(best.x) / unit)


def fit_sigmoids(scores: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Platt's slope for each label of held-out `scores`, and the score of probability 0.5."""
    slopes, thresholds = np.transpose(list(map(_fit_sigmoid, scores.T, members.T)))
    return slopes, thresholds


def _fit_sigmoid(scores: np.ndarray, present: np.ndarray) -> tuple[float, float]:
    truth = np.where(present, 1 - 1 / (present.sum() + 2), 1 / ((~present).sum() + 2))
    centre, unit = scores.mean(), scores.std() if np.ptp(scores) > 1e-9 else 1.0
    scores = (scores - centre) / unit

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        logits = line[0] * scores + line[1]
        error = expit(logits) - truth
        value = np.sum(np.logaddexp(0, logits) - truth * logits)
        return value, np.array([error @ scores, error.sum()])

    slope, offset = minimize(loss, [1.0, 0.0], jac=True, bounds=[SLOPE_RANGE, (None, None)]).x
    return slope / unit, centre - offset * unit / slope
