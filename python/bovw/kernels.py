"""Kernel matrices between signatures.

Each function takes `X` of shape (n, D) and optionally `Y` of shape (m, D), dense or sparse in any
mix, and returns an (n, m) float32 array. Without `Y`, `X` meets itself in half the time, and the
result is exactly symmetric. Float32 arrays and CSR matrices are read where they lie; anything else
is converted first. Zeros cost next to nothing, even in a dense array.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from bovw._core import kernels as core
from bovw.limits import MAX_MAGNITUDE
from bovw.memory import require_memory
from bovw.validation import check_real

__all__ = ["chi2_distances", "chi2_rbf", "default_rho", "intersection", "linear"]


def linear(X: Any, Y: Any = None) -> np.ndarray:
    """The dot products Σ x y."""
    return _compare(core.linear, X, Y)


def intersection(X: Any, Y: Any = None) -> np.ndarray:
    """The histogram intersections Σ min(x, y) of non-negative signatures."""
    return _compare(core.intersection, X, Y)


def chi2_distances(X: Any, Y: Any = None) -> np.ndarray:
    """The distances Σ (x − y)² / (x + y) of non-negative signatures; 0/0 adds nothing."""
    return _compare(core.chi2, X, Y)


def chi2_rbf(X: Any, Y: Any = None, rho: float | None = None) -> np.ndarray:
    """exp(−ρ² d), where d is `chi2_distances`.

    Without `rho`, it is `default_rho` of the training signatures, which are `Y` if it is given. So
    ``chi2_rbf(test, train)`` matches ``chi2_rbf(train)``; pass `rho` to spare that extra work.
    """
    if rho is not None:
        check_real("rho", rho, above=True)
    distances = chi2_distances(X, Y)
    if rho is None:
        rho = default_rho(distances if Y is None or Y is X else chi2_distances(Y))
    return rbf_in_place(distances, rho)


def rbf_in_place(distances: np.ndarray, rho: float) -> np.ndarray:
    """Overwrite float32 distances d with exp(−ρ² d)."""
    with np.errstate(over="ignore", under="ignore"):
        distances *= -min(float(rho) * float(rho), float(np.finfo(np.float32).max))
        return np.exp(distances, out=distances)


def default_rho(distances: Any) -> float:
    """The ρ for which ρ² is 1 / (the mean distance between two training signatures).

    `distances` is the square matrix of the training set. If they are all zero, ρ is 1.
    """
    distances = np.asarray(distances)
    if distances.ndim != 2 or distances.shape[0] != distances.shape[1]:
        raise ValueError(f"distances must be a square matrix; got shape {distances.shape}")
    total = distances.sum(dtype=np.float64) - distances.trace(dtype=np.float64)
    if not 0 <= total < math.inf:
        raise ValueError("distances must be finite and not negative")
    return math.sqrt(len(distances) * (len(distances) - 1) / total) if total else 1.0


def _compare(measure: Callable[[Any, Any, float], np.ndarray], X: Any, Y: Any) -> np.ndarray:
    left = _as_signatures(X, "X")
    right = left if Y is None or Y is X else _as_signatures(Y, "Y")
    (n, dim), (m, other_dim) = left.shape, right.shape
    if dim != other_dim:
        raise ValueError(f"X has {dim:,} columns but Y has {other_dim:,}; they must be equal")
    require_memory(4 * n * m, f"a {n:,} x {m:,} kernel matrix", "use fewer signatures at a time")
    return measure(left, None if right is left else right, MAX_MAGNITUDE)


def _as_signatures(values: Any, name: str) -> Any:
    """A float32 array or a canonical CSR matrix. The core checks the values as it reads them."""
    is_native = type(values) is np.ndarray or (sparse.issparse(values) and values.format == "csr")
    if not (is_native and values.dtype == np.float32 and values.ndim == 2 and values.shape[1]):
        with np.errstate(over="ignore"):
            values = check_array(
                values,
                accept_sparse="csr",
                dtype=np.float32,
                ensure_all_finite=False,
                ensure_min_samples=0,
                input_name=name,
            )
    if sparse.issparse(values) and not values.has_canonical_format:
        values = values.copy()
        values.sum_duplicates()
    return values
