"""k-means."""

import numpy as np

from .search import nearest, squared_distances


def kmeans_round(X: np.ndarray, words: np.ndarray) -> np.ndarray:
    """One of Lloyd's rounds: each word moves to the mean of the descriptors nearest to it."""
    owners = nearest(X, words, 1)[:, 0]
    return np.array([X[owners == k].mean(axis=0, dtype=float) for k in range(len(words))])


def kmeans_objective(X: np.ndarray, words: np.ndarray) -> float:
    return float(squared_distances(X, words).min(axis=1).mean())
