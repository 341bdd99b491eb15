"""Steps between the extractor and the coder."""

import numpy as np


def unit_length(X: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(X.astype(float), axis=1, keepdims=True)
    return X / np.where(lengths > 0, lengths, 1)


def spatial_coordinates(X: np.ndarray, positions: np.ndarray, weight: float) -> np.ndarray:
    """Koniusz et al., sec. 4.1."""
    return np.hstack([np.sqrt(1 - weight) * X, np.sqrt(weight) * positions])


def pca(X: np.ndarray, n_components: int, whiten: bool = False) -> np.ndarray:
    """The coordinates of `X` on its own principal axes, each up to its sign."""
    u, s, _ = np.linalg.svd(X - X.mean(axis=0, dtype=float), full_matrices=False)
    return (u * (np.sqrt(len(X) - 1) if whiten else s))[:, :n_components]
