"""Kernel matrices between the rows of dense X and Y."""

import numpy as np


def _pairs(X: np.ndarray, Y: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    return np.asarray(X, float)[:, None], np.asarray(X if Y is None else Y, float)[None]


def linear(X: np.ndarray, Y: np.ndarray | None = None) -> np.ndarray:
    x, y = _pairs(X, Y)
    return (x * y).sum(axis=2)


def intersection(X: np.ndarray, Y: np.ndarray | None = None) -> np.ndarray:
    x, y = _pairs(X, Y)
    return np.minimum(x, y).sum(axis=2)


def chi2_distances(X: np.ndarray, Y: np.ndarray | None = None) -> np.ndarray:
    x, y = _pairs(X, Y)
    return ((x - y) ** 2 / np.where(x + y > 0, x + y, 1)).sum(axis=2)


def chi2_rbf(X: np.ndarray, Y: np.ndarray | None = None, *, rho: float) -> np.ndarray:
    return np.exp(-(rho**2) * chi2_distances(X, Y))
