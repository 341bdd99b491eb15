"""Nearest words, by brute force."""

import numpy as np


def squared_distances(X: np.ndarray, words: np.ndarray) -> np.ndarray:
    words = np.asarray(words, dtype=float)
    return np.array([((words - x) ** 2).sum(axis=1) for x in X]).reshape(len(X), len(words))


def nearest(X: np.ndarray, words: np.ndarray, n_neighbors: int) -> np.ndarray:
    """The indices of each descriptor's nearest words, nearest first; ties go to the lower one."""
    return np.argsort(squared_distances(X, words), axis=1, kind="stable")[:, :n_neighbors]


def dilated_words(
    X: np.ndarray, words: np.ndarray, parents: np.ndarray, dilation: int
) -> np.ndarray:
    """The words that each descriptor meets (Koniusz et al., sec. 2.7), in ascending order."""
    return np.sort(nearest(parents, words, dilation))[nearest(X, parents, 1)[:, 0]]
