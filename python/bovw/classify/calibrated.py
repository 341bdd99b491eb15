"""scikit-learn's classifiers, with the labels, scores and probabilities of our own."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.svm import SVC
from sklearn.utils import get_tags

from bovw.classify.folds import calibration_folds
from bovw.classify.scores import MARGIN_SLOPE, ScoreClassifier, fit_sigmoids, fit_softmax
from bovw.classify.targets import Targets, as_groups, as_targets
from bovw.progress import step
from bovw.stage import draw_seed, seeded_clone
from bovw.validation import suggest


class CalibratedClassifier(ScoreClassifier):
    """A scikit-learn classifier, fitted as it is, whose scores are scaled into probabilities.

    The scale comes from three-fold cross-validation that keeps groups whole. Unlike scikit-learn's
    calibration per class, one scale never changes which class is best. With several labels a
    sample, there is a classifier, a scale and a threshold per label.

    Attributes
    ----------
    classifiers_ : list
        The fitted classifier, or one per label. A label that never varies has its constant score.
    """

    def __init__(self, classifier: Any, random_state: Any = None) -> None:
        self.classifier = classifier
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, groups: Any = None, label_names: Sequence[str] | None = None
    ) -> Self:
        targets, groups = as_targets(y, X.shape[0], label_names), as_groups(groups, X.shape[0])
        seed = draw_seed(self.random_state)
        folds = calibration_folds(targets, groups, seed)
        self.classes_, self.multilabel_ = targets.classes, targets.multilabel
        self.slope_, self.intercept_ = MARGIN_SLOPE, np.zeros(len(targets.classes))

        held_out = np.zeros(targets.members.shape)
        judged = np.zeros(len(targets), dtype=bool)
        is_pairwise = get_tags(self.classifier).input_tags.pairwise
        with step("Fitting the classifier", len(folds) + 1) as advance:
            self.classifiers_ = _fit_classifiers(self.classifier, X, targets, seed)
            advance(1)
            for train, test in folds:
                if targets.multilabel or targets.members[train].any(axis=0).sum() > 1:
                    known = X[:, train] if is_pairwise else X
                    held_out[test] = uncalibrated_scores(
                        self.classifier, known[train], targets.take(train), known[test], seed
                    )
                    judged[test] = targets.can_judge(train, test)
                advance(1)

        if judged.any() and targets.multilabel:
            self.slope_, thresholds = fit_sigmoids(held_out[judged], targets.members[judged])
            self.intercept_ = -thresholds
        elif judged.any():
            self.slope_ = fit_softmax(held_out[judged], targets.members[judged])
        return self

    def column_scores(self, X: Any) -> np.ndarray:
        scores = _raw_scores(self.classifiers_, X, len(self.classes_), self.multilabel_)
        return scores + self.intercept_


def uncalibrated_scores(
    classifier: Any, known: Any, targets: Targets, new: Any, seed: int
) -> np.ndarray:
    """The scores of `new` rows, a column per class or label, after a fit to the `known` ones."""
    classifiers = _fit_classifiers(classifier, known, targets, seed)
    return _raw_scores(classifiers, new, len(targets.classes), targets.multilabel)


def _fit_classifiers(classifier: Any, X: Any, targets: Targets, seed: int) -> list[Any]:
    def fit(column: np.ndarray) -> Any:
        copy = seeded_clone(classifier, seed)
        if isinstance(weights := getattr(copy, "class_weight", None), dict):
            classes = (0, 1) if targets.multilabel else targets.classes
            copy.set_params(class_weight=_by_column(weights, classes))
        if isinstance(copy, SVC):
            copy.set_params(decision_function_shape="ovr")
        return copy.fit(X, column)

    if not targets.multilabel:
        return [fit(targets.members.argmax(axis=1))]
    columns = targets.members.T.astype(int)
    return [fit(column) if np.ptp(column) else 2.0 * column[0] - 1 for column in columns]


def _by_column(weights: dict[Any, float], classes: Any) -> dict[int, float]:
    """`class_weight` for a classifier that sees columns, not names. A recipe's keys are text."""
    names = [str(name) for name in classes]
    by_value = {name: str(name) for name in classes}  # 1, 1.0 and True are one label
    given = {by_value.get(key, str(key)): weight for key, weight in weights.items()}
    # As in scikit-learn, a spare key is a mistake only if some class has none.
    if (spare := sorted(given.keys() - names)) and names - given.keys():
        hint = suggest(spare[0], names)
        raise ValueError(f"class_weight has {spare[0]!r}, which is not a class{hint}")
    return {column: given.get(name, 1.0) for column, name in enumerate(names)}


def _raw_scores(classifiers: list[Any], X: Any, n_classes: int, multilabel: bool) -> np.ndarray:
    if multilabel:
        return np.column_stack([_label_score(classifier, X) for classifier in classifiers])
    seen = class_scores(classifiers[0], X)
    scores = np.repeat(seen.min(axis=1, keepdims=True), n_classes, axis=1)
    scores[:, classifiers[0].classes_] = seen
    return scores


def class_scores(classifier: Any, X: Any) -> np.ndarray:
    """Any fitted classifier's scores, with a column per class even if there are two."""
    if not hasattr(classifier, "decision_function"):
        return np.log(np.maximum(classifier.predict_proba(X), 1e-6))
    scores = np.asarray(classifier.decision_function(X))
    return np.column_stack([-scores, scores]) / 2 if scores.ndim == 1 else scores


def _label_score(classifier: Any, X: Any) -> np.ndarray:
    if isinstance(classifier, float):
        return np.full(X.shape[0], classifier)
    return np.diff(class_scores(classifier, X))[:, 0]
