"""Kernel discriminant analysis on signatures."""

import logging
from collections.abc import Collection, Sequence
from contextlib import nullcontext
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_non_negative, validate_data

from bovw import kernels
from bovw.classify.chunked import Chunked, in_memory, row_tiles, spooled
from bovw.classify.discriminant import Discriminant, fit_discriminant, kernel_bytes
from bovw.classify.expansion import (
    KERNELS,
    MAP_WIDTHS,
    NEEDS_NON_NEGATIVE,
    cross_kernel,
    dual_scores,
    feature_map,
    linear_weights,
    rho_rows,
    training_kernel,
)
from bovw.classify.primal import fit_primal
from bovw.classify.scores import ScoreClassifier, fit_sigmoids
from bovw.classify.targets import Targets, as_groups, as_targets
from bovw.memory import available_memory, require_memory
from bovw.runtime import one_blas_thread
from bovw.validation import check_choice, check_positive_or_auto, check_real

# The kernel matrix of this many rows takes 2.7 GB with its factor, and time grows as their cube.
KERNEL_LIMIT = 15_000

log = logging.getLogger(__name__)


class KDA(ScoreClassifier):
    """Kernel discriminant analysis by spectral regression (Cai, He and Han).

    It solves (K + δI) A = Y for responses Y that are constant within a class and sum to zero. With
    one class a sample, the nearest class mean in the embedding k(x)ᵀA wins, by distance or by
    angle; all classes count equally, whatever their size. With a 0/1 matrix of labels, each label
    has one response and a threshold, and samples rank as they do under kernel ridge regression on
    centred labels. Leave-one-out scores choose between distance and angle, and calibrate
    probabilities and thresholds.

    Parameters
    ----------
    kernel : "linear", "chi2_rbf", "intersection" or "precomputed"
    delta : float or "auto"
        δ. "auto" chooses it by leave-one-out: for the best Brier score, or with several labels a
        sample, the best mean average precision.
    rho : float, optional
        ρ of "chi2_rbf". By default ρ² is 1 / (the mean training distance).
    solver : "auto", "dual" or "primal"
        "dual" factors the kernel matrix. "primal" iterates on the signatures instead, and holds out
        a fifth of them in place of leave-one-out. It serves the linear kernel, and replaces
        "chi2_rbf" by a feature map of the additive χ² kernel. "auto" takes it for more than 15,000
        samples, or if the kernel matrix does not fit in memory.

    Attributes
    ----------
    delta_, rho_ : float
        The values in use.
    solver_ : "dual" or "primal"
    coef_ : (n_classes, D) array
        With the linear kernel, scores are ``X @ coef_.T + intercept_``. The primal solver has
        them for χ² too, where they multiply the 3 D mapped features.
    dual_coef_ : (n_classes, n) array
        With any other, they are ``kernel(X, signatures_) @ dual_coef_.T + intercept_``.
    thresholds_ : (n_labels,) array
        With several labels a sample: the regression values at which a label is as likely as not.
        `decision_function` has them subtracted.
    """

    def __init__(
        self,
        kernel: str = "linear",
        delta: float | str = "auto",
        rho: float | None = None,
        solver: str = "auto",
    ) -> None:
        self.kernel = kernel
        self.delta = delta
        self.rho = rho
        self.solver = solver

    def check_params(self) -> None:
        check_choice("kernel", self.kernel, (*KERNELS, "precomputed"))
        check_positive_or_auto("delta", self.delta)
        if self.rho is not None:
            check_real("rho", self.rho, above=True)
        check_choice("solver", self.solver, ("auto", "dual", "primal"))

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
        if not self.goes_primal([self.kernel], n, kernel_bytes(n)):
            return self._fit_dual(X, targets, groups)
        self.rho_ = self.rho
        if self.kernel == "chi2_rbf" and self.rho is None:
            self.rho_ = kernels.default_rho(kernels.chi2_distances(X[rho_rows(n)]))
        mapped = (feature_map(X[rows], self.kernel, self.rho_) for rows in row_tiles(X.shape))
        with nullcontext(in_memory(X)) if self.kernel == "linear" else spooled(mapped) as features:
            return self.fit_chunked(features, targets, groups)

    def goes_primal(self, in_use: Collection[str], n: int, dual_bytes: int) -> bool:
        """Whether `n` rows under the kernels `in_use` are solved in the primal. If so, log it."""
        unmapped = sorted(set(in_use) - MAP_WIDTHS.keys())
        if self.solver == "primal" and unmapped:
            raise ValueError(f"the primal solver takes linear or chi2_rbf, not {unmapped[0]}")
        is_large = n > KERNEL_LIMIT or dual_bytes > available_memory()
        if self.solver == "dual" or unmapped or (self.solver == "auto" and not is_large):
            return False
        cause = "are too many for a kernel matrix" if is_large else "to learn from"
        mapped = ", with a feature map of the additive chi-squared kernel" * ("chi2_rbf" in in_use)
        log.info(f"{n:,} signatures {cause}: solving in the primal{mapped}")
        return True

    def _fit_dual(self, X: Any, targets: Targets, groups: np.ndarray) -> Self:
        n = X.shape[0]
        require_memory(kernel_bytes(n), f"the kernel of {n:,} samples", "train on fewer")
        if self.kernel != "precomputed":
            kernel, self.rho_ = training_kernel(X, self.kernel, self.rho)
        elif X.shape == (n, n):
            kernel = X
        else:
            raise ValueError(f"a precomputed kernel matrix must be square; got shape {X.shape}")
        found = fit_discriminant(kernel, targets, groups, self.given_delta)
        dual_coef = np.ascontiguousarray(found.coef.T)
        if self.kernel == "linear":
            self.coef_ = linear_weights(dual_coef, X)
        else:
            self.dual_coef_ = dual_coef
            # A copy, or the model would change with the caller's array.
            self.signatures_ = None if self.kernel == "precomputed" else X.copy()
        return self._adopt(found, targets, "dual")

    def fit_chunked(self, features: Chunked, targets: Targets, groups: np.ndarray) -> Self:
        """Solve in the primal, on features that `feature_map` has made."""
        found = fit_primal(features, targets, groups, self.given_delta)
        self.coef_ = np.ascontiguousarray(found.coef.T, dtype=np.float32)
        self.n_features_in_ = features.width // MAP_WIDTHS[self.kernel]
        return self._adopt(found, targets, "primal")

    @property
    def given_delta(self) -> float | None:
        """δ, or None if it is to be chosen."""
        return None if self.delta == "auto" else float(self.delta)

    def _adopt(self, found: Discriminant, targets: Targets, solver: str) -> Self:
        self.delta_, self.intercept_, self.slope_ = found.delta, found.intercept, 1.0
        if targets.multilabel:
            with one_blas_thread():
                self.slope_, self.thresholds_ = fit_sigmoids(found.held_out, found.members)
            self.intercept_ = -self.thresholds_
        self.classes_, self.multilabel_, self.solver_ = targets.classes, targets.multilabel, solver
        return self

    def _signatures(self, X: Any, reset: bool) -> Any:
        sparse_format = False if self.kernel == "precomputed" else "csr"
        X = validate_data(self, X, reset=reset, accept_sparse=sparse_format, dtype=np.float32)
        if self.kernel in NEEDS_NON_NEGATIVE:
            check_non_negative(X, f"KDA with the {self.kernel} kernel")
        return X

    def column_scores(self, X: Any) -> np.ndarray:
        X = self._signatures(X, reset=False)
        if self.kernel == "linear":
            return kernels.linear(X, self.coef_) + self.intercept_
        if hasattr(self, "coef_"):
            mapped = (feature_map(X[rows], self.kernel, self.rho_) for rows in row_tiles(X.shape))
            return (
                np.vstack([kernels.linear(part, self.coef_) for part in mapped]) + self.intercept_
            )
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
