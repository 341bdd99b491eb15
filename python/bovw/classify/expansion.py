"""Kernels by name, and scores of the form Σᵢ aᵢ k(xᵢ, x) over the training signatures."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.kernel_approximation import AdditiveChi2Sampler

from bovw import kernels
from bovw.progress import step
from bovw.runtime import one_blas_thread, parallel_map, tiles

KERNELS = ("linear", "chi2_rbf", "intersection")
NEEDS_NON_NEGATIVE = ("chi2_rbf", "intersection")
# The kernels that `feature_map` serves, and how many features it makes of each entry.
MAP_WIDTHS = {"linear": 1, "chi2_rbf": 3}
RHO_SAMPLE = 256


def training_kernel(X: Any, kernel: str, rho: float | None) -> tuple[np.ndarray, float | None]:
    """The kernel matrix of `X` with itself, and the ρ that it used, if it needs one."""
    with step("Computing the kernel"):
        if kernel != "chi2_rbf" or rho is not None:
            return cross_kernel(X, X, kernel, rho), rho
        distances = kernels.chi2_distances(X)
        rho = kernels.default_rho(distances)
        return kernels.rbf_in_place(distances, rho), rho


def cross_kernel(X: Any, training: Any, kernel: str, rho: float | None) -> np.ndarray:
    """The kernel matrix of new signatures with the training ones."""
    if kernel == "chi2_rbf":
        return kernels.chi2_rbf(X, training, rho)
    return getattr(kernels, kernel)(X, training)


def feature_map(X: Any, kernel: str, rho: float | None) -> Any:
    """Features whose dot products stand in for the kernel.

    For "chi2_rbf" they are ρ ψ(x), where |ψ(x) − ψ(y)|² approximates the χ² distance (Vedaldi and
    Zisserman). That is the additive χ² kernel, with about the variance of the exponential one.
    """
    if kernel == "linear":
        return X
    if sparse.issparse(X):
        X = sparse.csr_array(X, copy=True)
        X.sum_duplicates()
        X.eliminate_zeros()  # the sampler takes the logarithm of whatever is stored
    features = AdditiveChi2Sampler(sample_steps=2).transform(X)
    features *= np.float32(rho)
    return features


def rho_rows(n: int) -> np.ndarray:
    """Which of `n` rows to take ρ from, when there is no matrix of all distances."""
    return np.sort(np.random.default_rng(0).choice(n, min(n, RHO_SAMPLE), replace=False))


def dual_scores(kernel_rows: np.ndarray, dual_coef: np.ndarray) -> np.ndarray:
    """``kernel_rows @ dual_coef.T``, in float64 because the terms largely cancel."""
    return np.vstack([kernel_rows[rows] @ dual_coef.T for rows in tiles(len(kernel_rows))])


def linear_weights(dual_coef: np.ndarray, training: Any) -> np.ndarray:
    """Σᵢ aᵢ xᵢ for each row a of `dual_coef`: all that a linear model needs of the training set."""
    dual_coef = dual_coef.astype(np.float32)  # or NumPy would copy the signatures to float64
    with one_blas_thread():
        parts = parallel_map(lambda rows: dual_coef[rows] @ training, tiles(len(dual_coef), 32))
    return np.ascontiguousarray(np.vstack(parts), dtype=np.float32)
