"""Kernel discriminant analysis on signatures."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_non_negative, validate_data

from bovw import kernels
from bovw.classify.discriminant import calibrate_labels, fit_discriminant, kernel_bytes
from bovw.classify.expansion import (
    KERNELS,
    NEEDS_NON_NEGATIVE,
    cross_kernel,
    dual_scores,
    linear_weights,
    training_kernel,
)
from bovw.classify.scores import ScoreClassifier
from bovw.classify.targets import as_groups, as_targets
from bovw.coding.smoothing import check_positive_or_auto
from bovw.memory import require_memory
from bovw.validation import check_choice, check_real


class KDA(ScoreClassifier):
    """Kernel discriminant analysis by spectral regression (Cai, He and Han).

    It solves (K + δI) A = Y for responses Y that are constant within a class and sum to zero. With
    one class a sample, the nearest class mean in the embedding k(x)ᵀA wins; all classes count
    equally, whatever their size. With a 0/1 matrix of labels, each label has one response and a
    threshold, and samples rank as they do under kernel ridge regression on centred labels.
    Probabilities and thresholds are calibrated on leave-one-out scores.

    Parameters
    ----------
    kernel : "linear", "chi2_rbf", "intersection" or "precomputed"
    delta : float or "auto"
        δ. "auto" chooses it by leave-one-out: for the best Brier score, or with several labels a
        sample, the best mean average precision.
    rho : float, optional
        ρ of "chi2_rbf". By default ρ² is 1 / (the mean training distance).

    Attributes
    ----------
    delta_, rho_ : float
        The values in use.
    coef_ : (n_classes, D) array
        With the linear kernel, scores are ``X @ coef_.T + intercept_``.
    dual_coef_ : (n_classes, n) array
        With any other, they are ``kernel(X, signatures_) @ dual_coef_.T + intercept_``.
    thresholds_ : (n_labels,) array
        With several labels a sample: the regression values at which a label is as likely as not.
        `decision_function` has them subtracted.
    """

    def __init__(
        self, kernel: str = "linear", delta: float | str = "auto", rho: float | None = None
    ) -> None:
        self.kernel = kernel
        self.delta = delta
        self.rho = rho

    def check_params(self) -> None:
        check_choice("kernel", self.kernel, (*KERNELS, "precomputed"))
        check_positive_or_auto("delta", self.delta)
        if self.rho is not None:
            check_real("rho", self.rho, above=True)

    def fit(
        self, X: Any, y: Any, groups: Any = None, label_names: Sequence[str] | None = None
    ) -> Self:
        """Learn from dense or CSR signatures, or from a kernel matrix.

        Rows of one of the `groups`, and equal rows, are left out together. `label_names` names the
        columns of a 0/1 matrix `y`.
        """
        self.check_params()
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)  # an earlier fit may have had another kernel
        X = self._signatures(X, reset=True)
        n = X.shape[0]
        targets, groups = as_targets(y, n, label_names), as_groups(groups, n)
        require_memory(kernel_bytes(n), f"the kernel of {n:,} samples", "train on fewer")
        if self.kernel != "precomputed":
            kernel, self.rho_ = training_kernel(X, self.kernel, self.rho)
        elif X.shape == (n, n):
            kernel = X
        else:
            raise ValueError(f"a precomputed kernel matrix must be square; got shape {X.shape}")

        delta = None if self.delta == "auto" else float(self.delta)
        found = fit_discriminant(kernel, targets, groups, delta)
        self.delta_, self.intercept_, self.slope_ = found.delta, found.intercept, 1.0
        if targets.multilabel:
            self.slope_, self.thresholds_ = calibrate_labels(found, targets.members)
            self.intercept_ = -self.thresholds_
        dual_coef = np.ascontiguousarray(found.coef.T)
        if self.kernel == "linear":
            self.coef_ = linear_weights(dual_coef, X)
        else:
            self.dual_coef_ = dual_coef
            self.signatures_ = None if self.kernel == "precomputed" else X
        self.classes_, self.multilabel_ = targets.classes, targets.multilabel
        return self

    def _signatures(self, X: Any, reset: bool) -> Any:
        sparse_format = False if self.kernel == "precomputed" else "csr"
        X = validate_data(self, X, reset=reset, accept_sparse=sparse_format, dtype=np.float32)
        if self.kernel in NEEDS_NON_NEGATIVE:
            check_non_negative(X, f"KDA with the {self.kernel} kernel")
        return X

    def _scores(self, X: Any) -> np.ndarray:
        X = self._signatures(X, reset=False)
        if self.kernel == "linear":
            return kernels.linear(X, self.coef_) + self.intercept_
        if self.kernel != "precomputed":
            X = cross_kernel(X, self.signatures_, self.kernel, self.rho_)
        return dual_scores(X, self.dual_coef_) + self.intercept_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        tags.input_tags.positive_only = self.kernel in NEEDS_NON_NEGATIVE
        tags.classifier_tags.multi_label = True
        return tags
