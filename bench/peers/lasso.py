"""SPAMS's non-negative lasso."""

import numpy as np
import spams
from scipy.sparse import csr_matrix


def spams_codes(X: np.ndarray, words: np.ndarray, alpha: float) -> csr_matrix:
    """On one thread. It builds the words' Gram matrix on each call, so give it many descriptors."""
    return spams.lasso(X.T, D=words.T, lambda1=alpha / 2, pos=True, mode=2, numThreads=1).T
