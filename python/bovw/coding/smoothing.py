"""Choosing σ without labels, as the value of least quantisation error (Koniusz et al., eq. 12)."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize_scalar

from bovw._core import coding as core
from bovw._core.search import WordIndex

SAMPLE_SIZE = 3072
# Natural logarithms of σ over the typical distance to the nearest word.
GRID = np.arange(-5, 1.6, 0.8)


def thin(X: np.ndarray) -> np.ndarray:
    """Evenly spaced rows, enough to estimate a mean error."""
    return np.ascontiguousarray(X[:: -(-len(X) // SAMPLE_SIZE)])


def typical_distance(index: WordIndex, words: np.ndarray, X: np.ndarray) -> float:
    """The root mean square distance to the nearest word or, if that is zero, the words' spread."""
    nearest = index.nearest(X, 1)[0].mean(dtype=np.float64)
    return float(np.sqrt(nearest or words.var(axis=0, dtype=np.float64).sum() or 1))


def best_sigma(
    make_coder: Callable[[float], core.Coder], words: np.ndarray, X: np.ndarray, distance: float
) -> float:
    def error(log_ratio: float) -> float:
        return make_coder(distance * np.exp(log_ratio)).quantisation_error(words, X)

    # The error is flat where σ is so small that it assigns hard, so first bracket it on a grid.
    best, step = min(GRID, key=error), GRID[1] - GRID[0]
    found = minimize_scalar(
        error, bounds=(best - step, best + step), method="bounded", options={"xatol": 0.02}
    )
    return float(distance * np.exp(found.x))
