"""VLFeat's Gaussian mixtures, Fisher vectors and VLAD."""

import ctypes as c
from functools import cache

import numpy as np

from bench.peers.vlfeat import FLOATS, library
from bovw.vocabulary.mixture import Mixture

TYPE_FLOAT = 1
FISHER_IMPROVED = 3
VLAD_NORMALIZE_COMPONENTS = 1


@cache
def _library() -> c.CDLL:
    vl, size, handle = library(), c.c_size_t, c.c_void_p
    words = (FLOATS, c.c_uint, FLOATS, size, size)
    vl.vl_fisher_encode.argtypes = (*words, FLOATS, FLOATS, FLOATS, size, c.c_int)
    vl.vl_vlad_encode.argtypes = (*words, FLOATS, size, FLOATS, c.c_int)
    vl.vl_gmm_new.argtypes, vl.vl_gmm_new.restype = (c.c_uint, size, size), handle
    vl.vl_gmm_set_max_num_iterations.argtypes = (handle, size)
    vl.vl_gmm_set_covariance_lower_bounds.argtypes = (handle, np.ctypeslib.ndpointer(np.float64))
    vl.vl_gmm_em.argtypes = (handle, FLOATS, size)
    vl.vl_gmm_delete.argtypes = (handle,)
    for part in ("means", "covariances", "priors"):
        getattr(vl, f"vl_gmm_set_{part}").argtypes = (handle, FLOATS)
        getter = getattr(vl, f"vl_gmm_get_{part}")
        getter.argtypes, getter.restype = (handle,), c.POINTER(c.c_float)
    return vl


def fisher_vector(X: np.ndarray, mixture: Mixture) -> np.ndarray:
    means, variances, weights = mixture
    out = np.empty(2 * means.size, np.float32)
    _library().vl_fisher_encode(
        out, TYPE_FLOAT, means, *means.shape[::-1], variances, weights, X, len(X), FISHER_IMPROVED
    )
    return out


def vlad(X: np.ndarray, words: np.ndarray, assignments: np.ndarray) -> np.ndarray:
    """VLFeat leaves the search to its caller, and takes an (n, K) matrix of zeros and ones."""
    out, flags = np.empty(words.size, np.float32), VLAD_NORMALIZE_COMPONENTS
    _library().vl_vlad_encode(
        out, TYPE_FLOAT, words, *words.shape[::-1], X, len(X), assignments, flags
    )
    return out


def em(X: np.ndarray, start: Mixture, rounds: int, floors: np.ndarray) -> Mixture:
    """At most `rounds`: it has a test of convergence that cannot be turned off."""
    vl, parts = _library(), dict(zip(("means", "covariances", "priors"), start, strict=True))
    gmm = vl.vl_gmm_new(TYPE_FLOAT, X.shape[1], len(start[0]))
    for name, values in parts.items():
        getattr(vl, f"vl_gmm_set_{name}")(gmm, values)
    vl.vl_gmm_set_covariance_lower_bounds(gmm, floors)
    vl.vl_gmm_set_max_num_iterations(gmm, rounds)
    vl.vl_gmm_em(gmm, X, len(X))
    means, variances, weights = (
        np.ctypeslib.as_array(getattr(vl, f"vl_gmm_get_{name}")(gmm), values.shape).copy()
        for name, values in parts.items()
    )
    vl.vl_gmm_delete(gmm)
    return means, variances, weights
