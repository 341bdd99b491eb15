"""Checks of a loaded SVC. libsvm trusts the sizes of its arrays, so they must agree first."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.svm import SVC

_KERNELS = ("linear", "poly", "rbf", "sigmoid", "precomputed")


def check_svm_state(estimator: Any) -> None:
    """Raise a ValueError if `estimator` is a fitted SVC whose arrays do not belong together."""
    if not isinstance(estimator, SVC):
        return
    counts = estimator._n_support
    _require(isinstance(counts, np.ndarray) and counts.ndim == 1, "_n_support")
    _require(counts.dtype == np.int32 and len(counts) >= 2 and counts.min() >= 0, "_n_support")
    _require(estimator.kernel in _KERNELS, "kernel")
    n_classes, n_vectors = len(counts), int(counts.sum(dtype=np.int64))
    n_pairs = n_classes * (n_classes - 1) // 2
    n_samples, n_features = estimator.shape_fit_
    is_precomputed = estimator.kernel == "precomputed"
    _require(estimator.n_features_in_ == n_features, "n_features_in_")
    _require(not is_precomputed or (n_samples == n_features and not estimator._sparse), "kernel")

    shapes: dict[str, list[tuple[int, ...]]] = {
        "classes_": [(n_classes,)],
        "support_": [(n_vectors,)],
        "support_vectors_": [(0, 0) if is_precomputed else (n_vectors, n_features)],
        "_dual_coef_": [(n_classes - 1, n_vectors)],
        "_intercept_": [(n_pairs,)],
        "_probA": [(0,), (n_pairs,)],
        "_probB": [np.shape(estimator._probA)],
        "class_weight_": [(n_classes,)],
    }
    for name, allowed in shapes.items():
        array = getattr(estimator, name)
        is_sparse = bool(estimator._sparse) and name in ("support_vectors_", "_dual_coef_")
        _require(sparse.issparse(array) if is_sparse else isinstance(array, np.ndarray), name)
        _require(array.shape in allowed, name)
        if name not in ("classes_", "support_"):
            _require(array.dtype == np.float64, name)
    support = estimator.support_
    _require(
        support.dtype == np.int32 and ((support >= 0) & (support < n_samples)).all(), "support_"
    )
    if estimator._sparse:  # libsvm reads the coefficients as if they were dense
        _require(estimator._dual_coef_.data.size == (n_classes - 1) * n_vectors, "_dual_coef_")


def _require(holds: Any, name: str) -> None:
    if not holds:
        raise ValueError(f"an SVC's {name} does not fit its other arrays")
