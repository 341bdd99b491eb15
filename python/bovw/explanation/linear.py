"""A fitted `ImageClassifier`'s score for one class as weights and a bias, if it is linear."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.svm import SVC, NuSVC

from bovw.classify.calibrated import CalibratedClassifier
from bovw.classify.kda import KDA
from bovw.classify.tensor_machine import SupportTensorMachine
from bovw.pipeline.image import ImageClassifier


def linear_form(model: ImageClassifier, column: int) -> tuple[list[np.ndarray], float]:
    """The weights on each channel's signature, and the bias, of ``model.classes_[column]``."""
    channels, classifier = model.channels_, model.classifier_
    for channel in channels:
        if channel.kernel != "linear":
            raise _refusal(f"its {channel.kernel} kernel is not linear")
    if isinstance(classifier, KDA) and classifier.solver_ == "dual":
        return [c.coef_[column] for c in channels], float(classifier.intercept_[column])

    if isinstance(classifier, KDA):
        weights, bias = classifier.coef_[column], 0.0
    elif isinstance(classifier, SupportTensorMachine):
        weights, bias = classifier.u_[column] * classifier.v_[column, 0], 0.0
    elif isinstance(classifier, CalibratedClassifier):
        weights, bias = _calibrated_form(model, column)
    else:
        raise _refusal(f"{type(classifier).__name__} is not a linear classifier")
    # These classifiers saw the channels side by side, each times the root of its weight.
    ends = np.cumsum([channel.encoder.n_features_out_ for channel in channels])
    pairs = zip(channels, np.split(weights, ends[:-1]), strict=True)
    scaled = [np.sqrt(float(channel.weight)) * part for channel, part in pairs]
    return scaled, float(bias + classifier.intercept_[column])


def _calibrated_form(model: ImageClassifier, column: int) -> tuple[np.ndarray, float]:
    fitted = model.classifier_.classifiers_[column if model.multilabel_ else 0]
    if isinstance(fitted, float):  # a label that never varied
        return np.zeros(model.n_features_out_), fitted
    if model.multilabel_:
        row, share = 0, 1.0
    elif len(model.classes_) == 2:
        row, share = 0, column - 0.5
    elif isinstance(fitted, SVC | NuSVC):
        raise _refusal(f"{type(fitted).__name__} scores by votes between pairs of classes")
    else:
        row, share = column, 1.0
    return share * _coefficients(model, fitted, row), share * np.ravel(fitted.intercept_)[row]


def _coefficients(model: ImageClassifier, fitted: Any, row: int) -> np.ndarray:
    if isinstance(fitted, SVC | NuSVC) and fitted.kernel == "precomputed":
        dual, support = fitted.dual_coef_[row], fitted.support_
        return np.concatenate(
            [np.sqrt(float(c.weight)) * (dual @ c.signatures_[support]) for c in model.channels_]
        )
    if not (hasattr(fitted, "coef_") and hasattr(fitted, "decision_function")):
        raise _refusal(f"its {type(fitted).__name__} is not a linear classifier")
    coefficients = fitted.coef_.toarray() if sparse.issparse(fitted.coef_) else fitted.coef_
    return np.atleast_2d(coefficients)[row]


def _refusal(cause: str) -> ValueError:
    return ValueError(
        f"cannot explain this model: {cause}, so a score is not a sum of parts; "
        "train one with a linear kernel and KDA or LinearSVC"
    )
